"""Settling doubts: is it this page, or has the site changed?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from scrapy_exsynth import limits
from scrapy_exsynth.errors import LimitError
from scrapy_exsynth.healing import symptoms
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.diagnosis import Diagnosis, diagnose
from scrapy_exsynth.healing.dossier import Dossier, dossiers_for
from scrapy_exsynth.healing.ledger import NEW_EXAMPLES
from scrapy_exsynth.healing.memory import ALWAYS, without_password
from scrapy_exsynth.healing.outcome import Outcome
from scrapy_exsynth.healing.reader import Reader
from scrapy_exsynth.healing.sheet import leaves
from scrapy_exsynth.healing.survey import take_survey
from scrapy_exsynth.healing.symptoms import PAGE, Exam
from scrapy_exsynth.healing.template import survival
from scrapy_exsynth.healing.triage import dismiss, is_bare, is_redesigned, was_missed
from scrapy_exsynth.healing.verdicts import Verdict
from scrapy_exsynth.healing.workshop import Workshop
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.anchors import is_anchored

_AT_HAND = 16  # pages of a batch that are evidence for a repair
_INTACT = 0.85  # the share of its markup that a sparse page of the same design keeps
_MISREAD = {symptoms.STRUCK, symptoms.MERGED, symptoms.CONSTANT, symptoms.UNIFORM}
_NOISY = {symptoms.DISPUTED, symptoms.MOVED, symptoms.CONSTANT}
_OTHER_KIND = "the page is of another kind than those that have records"
_UNREADABLE = "the page's design has changed, and its fields were not found with confidence"

Decision = tuple[Exam, Verdict]


def _labelled(exam: Exam) -> set[str]:
    """The fields that a page names itself, with just one value. They hold in any design."""
    return {
        path
        for path, leaf in (() if exam.layout.many else leaves(exam.layout))
        if "." not in path
        and exam.sound(path)
        and exam.kinds(path) <= {symptoms.MOVED}
        and all(map(_is_by_name, leaf.rules))
        and len({str(match.value) for match in leaf.matches(exam.page, exam.page.root)}) == 1
    }


def _is_by_name(rule: Rule) -> bool:
    """Whether a rule goes by a label, a key, an id or an attribute's value."""
    return (
        is_anchored(rule)
        or bool(rule.jmespath)
        or any(mark in (rule.css or "") for mark in ("#", '="'))
    )


class Inquiry:
    """Lasts one crawl."""

    def __init__(self, reader: Reader, declared: Declared) -> None:
        self.reader = reader
        self.declared = declared
        self.book, self.memory, self.ledger = reader.book, reader.memory, reader.ledger
        self.workshop = Workshop(reader)

    def settle(self, pages: Sequence[Page], witnesses: Sequence[Page], *, heal: bool) -> Outcome:
        """The records of `pages`, with the repairs that they took."""
        ailing = [page for page in witnesses if self._hear(page)]
        for page in pages:
            self._hear(page)
        self.workshop.heal, self.workshop.others = heal, [*ailing, *pages[:_AT_HAND]]
        # Known pages go first: their remembered values make the surest repairs.
        queue = sorted([*pages, *ailing], key=lambda page: not self._is_known(page))
        decisions = {page: (self._decide(page), self.book.revision) for page in queue}
        records = []
        for page in pages:
            (exam, verdict), revision = decisions[page]
            if exam.symptoms and revision != self.book.revision:  # a later repair may serve it
                exam, verdict = self._decide(page)
            records.append(self.reader.give_out(exam, verdict))
        return Outcome(records, self.workshop.take(), self.ledger.take())

    def _is_known(self, page: Page) -> bool:
        url = without_password(page.url)
        return url in self.memory.snapshots or url in self.reader.example_urls

    def _hear(self, page: Page) -> bool:
        """Note which rules still work on a page. True if it has symptoms that need a verdict."""
        exam = self.reader.examine(page)
        survey = self.memory.survey(exam.number)
        if exam.symptoms and dismiss(exam, survey, redesigned=is_redesigned(page, survey)):
            return False
        for path, cells in exam.sheet.cells.items():
            if cells and not exam.kinds(path):
                self.ledger.working.add((exam.number, path))
        self.ledger.is_alive |= not exam.symptoms
        return bool(exam.symptoms)

    def _decide(self, page: Page) -> Decision:
        exam = self.reader.examine(page)
        if not exam.symptoms:
            return exam, Verdict()
        if not self._is_known(page) and (verdict := self.reader.verdicts.find(exam)):
            return exam, verdict
        try:
            with limits.time_limit():
                exam, verdict = self._investigate(exam)
        except LimitError as error:
            verdict = Verdict(f"the page is in doubt, and {error}", is_alarming=True)
        self.reader.verdicts.add(exam, verdict)
        return exam, verdict

    def _investigate(self, exam: Exam) -> Decision:
        survey = self.memory.survey(exam.number)
        redesigned = is_redesigned(exam.page, survey)
        if verdict := dismiss(exam, survey, redesigned=redesigned):
            return exam, verdict
        if not survey.sketch and {each.kind for each in exam.symptoms} == {symptoms.UNSEEN}:
            return self._conclude(exam, Diagnosis())  # rules that came without a memory
        redesigned = redesigned or self._is_collapsed(exam)
        if not redesigned and (refined := self.workshop.refine(exam)):
            return self._investigate(refined) if refined.symptoms else (refined, Verdict())
        dossiers = {
            path: replace(
                each,
                works_elsewhere=(exam.number, path) in self.ledger.working,
                is_unproven=exam.number in self.reader.on_probation,
                may_be_absent=not redesigned and self._may_lack(exam, each),
            )
            for path, each in dossiers_for(
                exam, self.memory, self.declared, self.book.taught
            ).items()
        }
        diagnosis = diagnose(exam, dossiers, redesigned=redesigned)
        if not self._has_enough(exam, diagnosis, dossiers, redesigned=redesigned):
            if redesigned and (exam.snapshot or not self.ledger.site_works):
                return exam, Verdict(_UNREADABLE, is_alarming=was_missed(exam))
            if redesigned and (labelled := _labelled(exam)):
                return exam, Verdict(
                    is_strange=True, distrusted=frozenset(exam.sheet.cells) - labelled
                )
            return exam, Verdict(_OTHER_KIND, is_strange=redesigned)
        if not diagnosis.finding.records:
            return self._conclude(exam, diagnosis)
        if mended := self.workshop.repair(exam, diagnosis, dossiers):
            self._note_gaps(mended, set())
            is_partial = any(
                each.kind in (symptoms.STRUCK, symptoms.GAPS) for each in mended.symptoms
            )
            if is_partial and (diagnosis.anew or redesigned):
                return self._investigate(mended)
            return mended, Verdict(cleared=frozenset(diagnosis.cleared))
        if symptoms.FEWER not in exam.kinds(PAGE):  # what lost to a rival is not given out
            beaten = diagnosis.finding.evidence
            diagnosis.distrusted |= {
                path for path in beaten if symptoms.GAPS not in exam.kinds(path)
            }
        return self._conclude(exam, diagnosis)

    def _is_collapsed(self, exam: Exam) -> bool:
        """Whether most rules fail, and not because this page has little to show."""
        usual = [path for path in exam.sheet.cells if self.memory.profile(path).is_usual]
        broken = [path for path in usual if not exam.sound(path)]
        if exam.sheet.records and (len(broken) < 2 or 2 * len(broken) <= len(usual)):
            return False
        sketch = self.memory.survey(exam.number).sketch
        is_changed = not exam.sheet.records or survival(sketch, exam.page) < _INTACT
        if is_changed and len(broken) > 1 and not exam.layout.many:
            return True
        return bool(exam.snapshot) or all(
            number != exam.number for number, _ in self.ledger.working
        )

    def _may_lack(self, exam: Exam, dossier: Dossier) -> bool:
        """Whether other pages of this design suggest that this one just has no such value."""
        kinds, key = exam.kinds(dossier.path), (exam.number, dossier.path)
        if kinds & _MISREAD or symptoms.FEWER in exam.kinds(PAGE):
            return False
        if (
            kinds & {symptoms.GAPS, symptoms.NO_AMOUNT}
            and exam.layout.many
            and dossier.is_code
            and dossier.fill > ALWAYS
        ):
            return False
        return key in self.ledger.working or self.ledger.is_doubted(*key)

    def _has_enough(
        self, exam: Exam, diagnosis: Diagnosis, dossiers: Mapping[str, Dossier], *, redesigned: bool
    ) -> bool:
        """Whether enough of the usual fields are on a page for it to be one with records."""
        profiles = {path: self.memory.profile(path) for path in exam.sheet.cells}
        many, evidence = exam.layout.many, diagnosis.finding.evidence
        if exam.sheet.records and not (redesigned or diagnosis.anew):
            proven = sum(each.is_usual and each.pages > 2 for each in profiles.values())
            return bool(many or evidence or exam.snapshot) or proven < 3 or not is_bare(exam)
        found = diagnosis.found(exam, exam.sheet.cells)
        if exam.snapshot and not many:
            return bool(found)
        usual = [path for path in dossiers if self.memory.profile(path).page_fill > 0.5]
        share = len(found.intersection(usual)) / len(usual) if usual else len(found)
        if exam.snapshot or not self.ledger.site_works:
            return share >= (0.5 if many else 0.3)
        looks = {path: each.candidate.look for path, each in evidence.items()}
        entries = sum(
            look.alike > 2 * dossiers[path].look.alike and not look.is_labelled
            for path, look in looks.items()
        )
        is_a_list = not many and 2 * entries > len(looks)  # whose first entry looks like a record
        return share > (0.5 if redesigned else 0.9) and not is_a_list

    def _conclude(self, exam: Exam, diagnosis: Diagnosis) -> Decision:
        """The verdict on a page whose rules stay as they are."""
        distrusted = diagnosis.distrusted
        for path in sorted(distrusted):
            kinds = exam.kinds(path) - {symptoms.MARGIN, symptoms.NO_AMOUNT} - {symptoms.ODD}
            is_absent = symptoms.RELABELLED in kinds and (exam.number, path) in self.ledger.working
            if exam.sheet.cells.get(path) and kinds and not is_absent:
                cause = f"its rule may read the wrong thing ({', '.join(sorted(kinds))})"
                message = f"{cause}, so the value is withheld; {NEW_EXAMPLES}"
                self.ledger.fail(path, self.reader.affected(exam, path), message)
        self._note_gaps(exam, distrusted)
        self._acquit(exam, distrusted)
        return exam, Verdict(distrusted=frozenset(distrusted), cleared=frozenset(diagnosis.cleared))

    def _note_gaps(self, exam: Exam, distrusted: set[str]) -> None:
        """An empty field is this page's own affair if its rule works on other pages."""
        for path in exam.sheet.cells:
            profile = self.memory.profile(path)
            is_settled = self.ledger.used_to_work or exam.number in self.reader.on_probation
            is_owed = exam.expects(path, profile) and (is_settled or profile.pages > 2)
            is_empty = not exam.sound(path) or path in distrusted
            if is_owed and is_empty and (exam.number, path) not in self.ledger.working:
                self.ledger.doubt(exam.number, path)

    def _acquit(self, exam: Exam, distrusted: set[str]) -> None:
        """Learn from the symptoms that came to nothing."""
        survey, renewed = self.memory.survey(exam.number), []
        for symptom in exam.symptoms:
            path, kind, _ = symptom
            if path in distrusted or path in exam.suspects:
                continue
            if kind in _NOISY:
                survey.muted.append(str(symptom))
            elif kind == symptoms.UNSEEN or (kind == symptoms.RELABELLED and exam.snapshot):
                renewed.append(path)
        take_survey(survey, exam.sheet, renewed)
        if renewed:
            self.reader.examiner.reset()

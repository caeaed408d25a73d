"""Settling doubts: is it this page, or has the site changed? And if it has, the repair."""

from collections.abc import Sequence
from dataclasses import replace

from scrapy_exsynth import limits
from scrapy_exsynth.errors import LimitError
from scrapy_exsynth.healing import symptoms
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.diagnosis import Diagnosis, diagnose
from scrapy_exsynth.healing.dossier import Dossier, dossiers_for
from scrapy_exsynth.healing.ledger import NEW_EXAMPLES
from scrapy_exsynth.healing.mender import mend, refine, was_rejected
from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.healing.reader import Reader
from scrapy_exsynth.healing.rulebook import MAX_LAYOUTS
from scrapy_exsynth.healing.sheet import Sheet, top
from scrapy_exsynth.healing.survey import take_survey
from scrapy_exsynth.healing.symptoms import PAGE, Exam
from scrapy_exsynth.healing.template import sketch, survival
from scrapy_exsynth.healing.triage import dismiss, is_bare, is_redesigned, was_missed
from scrapy_exsynth.healing.verdicts import Verdict
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.synthesis.lesson import Lesson

_OTHERS = 4  # pages that a repair is tried on
_LESSONS = 3  # kept for each layout of this crawl, so that it can be amended
_MAX_REPAIRS = 20  # in one crawl
_NOISY = {symptoms.DISPUTED, symptoms.MOVED, symptoms.CONSTANT, symptoms.SWAPPED}
_REFINABLE = {symptoms.MISSING, symptoms.GAPS, symptoms.DISPUTED, symptoms.ODD, symptoms.MOVED}
_OTHER_KIND = "the page is of another kind than those that have records"
_UNREADABLE = "the page's design has changed, and its fields were not found with confidence"


class Inquiry:
    """Lasts one crawl."""

    def __init__(self, reader: Reader, declared: Declared) -> None:
        self.reader = reader
        self.declared = declared
        self.book, self.memory, self.ledger = reader.book, reader.memory, reader.ledger
        self._lessons: dict[int, list[Lesson]] = {}
        self._evidence: dict[int, list[Page]] = {}  # the pages that have refined each
        self._mends = 0

    def hear(self, witness: Page) -> bool:
        """Note what still works on a known page. True if it has symptoms of its own."""
        exam = self.reader.examine(witness)
        survey = self.memory.survey(exam.number)
        if exam.symptoms and dismiss(exam, survey, redesigned=is_redesigned(witness, survey)):
            return False
        for path in exam.sheet.cells:
            if not exam.kinds(path) and exam.sheet.cells[path]:
                self.ledger.working.add((exam.number, path))
        self.ledger.is_alive |= not exam.symptoms
        return bool(exam.symptoms)

    def settle(
        self, page: Page, others: Sequence[Page], repairs: list[Repair], *, heal: bool
    ) -> tuple[Exam, Verdict]:
        """A page's final reading. Any repairs that it takes are added to `repairs`."""
        exam = self.reader.examine(page)
        if not exam.symptoms:
            return exam, Verdict()
        if not exam.snapshot and (verdict := self.reader.verdicts.find(exam)):
            return exam, verdict
        try:
            with limits.time_limit():
                exam, verdict = self._decide(exam, others, repairs, heal=heal)
        except LimitError as error:
            self.ledger.fail(
                None, [page.url], f"the page is in doubt and can't be checked: {error}"
            )
            verdict = Verdict(distrusted=frozenset(each.path for each in exam.symptoms))
        self.reader.verdicts.add(exam, verdict)
        return exam, verdict

    def _decide(
        self, exam: Exam, others: Sequence[Page], repairs: list[Repair], *, heal: bool
    ) -> tuple[Exam, Verdict]:
        page, survey = exam.page, self.memory.survey(exam.number)
        redesigned = is_redesigned(page, survey)
        if verdict := dismiss(exam, survey, redesigned=redesigned):
            return exam, verdict
        redesigned = redesigned or self.is_collapsed(exam)
        if (
            not survey.sketch
            and exam.sheet.records
            and {each.kind for each in exam.symptoms} == {symptoms.UNSEEN}
        ):
            self._acquit(exam, set())  # rules that came without a memory
            return exam, Verdict()
        if not redesigned and (refined := self._refine(exam)):
            return (
                self._decide(refined, others, repairs, heal=heal)
                if refined.symptoms
                else (refined, Verdict())
            )
        dossiers = dossiers_for(exam, self.memory, self.declared, self.book.taught)
        for path, dossier in dossiers.items():
            key = exam.number, path
            is_there = exam.kinds(path) & {
                symptoms.STRUCK,
                symptoms.MERGED,
            } or symptoms.FEWER in exam.kinds(PAGE)
            is_there = is_there or (
                symptoms.GAPS in exam.kinds(path) and dossier.is_code and dossier.fill > 0.97
            )
            if not (redesigned or is_there) and (
                key in self.ledger.working or self.ledger.is_doubted(*key)
            ):
                dossiers[path] = replace(dossier, may_be_absent=True)
        diagnosis = diagnose(exam, dossiers, redesigned=redesigned)
        if cause := self._too_little(exam, diagnosis, dossiers, redesigned=redesigned):
            return exam, Verdict(cause, is_alarming=cause == _UNREADABLE and was_missed(exam))
        distrusted = diagnosis.distrusted
        if diagnosis.finding.records:
            if mended := self._repair(exam, diagnosis, dossiers, others, repairs, heal=heal):
                self._explain_gaps(mended, set())
                is_partial = any(
                    each.kind in (symptoms.STRUCK, symptoms.GAPS) for each in mended.symptoms
                )
                if is_partial and (diagnosis.anew or redesigned):
                    return self._decide(mended, others, repairs, heal=heal)
                return mended, Verdict(cleared=frozenset(diagnosis.cleared))
            distrusted = distrusted | {
                path
                for path in diagnosis.finding.evidence
                if not exam.kinds(path) & {symptoms.GAPS}
            }
            distrusted -= (
                set(diagnosis.finding.evidence) if symptoms.FEWER in exam.kinds(PAGE) else set()
            )
        for path in sorted(distrusted):
            kinds = exam.kinds(path) - {symptoms.MARGIN}
            is_absent = symptoms.RELABELLED in kinds and (exam.number, path) in self.ledger.working
            if exam.sheet.cells.get(path) and kinds and not is_absent:
                cause = f"its rule may read the wrong thing ({', '.join(sorted(kinds))}), so the value is withheld"
                self.ledger.fail(path, self._affected(exam, path), f"{cause}; {NEW_EXAMPLES}")
        self._explain_gaps(exam, distrusted)
        self._acquit(exam, distrusted)
        return exam, Verdict(distrusted=frozenset(distrusted), cleared=frozenset(diagnosis.cleared))

    def _refine(self, exam: Exam) -> Exam | None:
        """A fresh repair has met few pages. If this one changes its rules, the page as they read it."""
        pages = self._evidence.setdefault(exam.number, [])
        if exam.number not in self._lessons or len(pages) >= _OTHERS or exam.page in pages:
            return None
        pages.append(exam.page)
        names = {top(each.path) for each in exam.symptoms if each.kind in _REFINABLE}
        layout = refine(exam.layout, names, self._lessons[exam.number], pages)
        changed = {
            name for name in names if str(layout.fields[name]) != str(exam.layout.fields[name])
        }
        if not changed:
            return None
        self.book.put(layout, exam.number)
        for lesson in self._lessons[exam.number]:
            sheet = Sheet(layout, lesson.page)
            take_survey(
                self.memory.survey(exam.number),
                sheet,
                [path for path in sheet.cells if top(path) in changed],
            )
        self.reader.refresh()
        return self.reader.examine(exam.page)

    def is_collapsed(self, exam: Exam) -> bool:
        """Whether most rules fail, on a known page or with no page to show that they still work."""
        paths = [path for path in exam.sheet.cells if self.memory.profile(path).is_usual]
        broken = [path for path in paths if not exam.sound(path)]
        if exam.sheet.records and (len(broken) < 2 or 2 * len(broken) <= len(paths)):
            return False
        return bool(exam.snapshot) or not any(
            number == exam.number for number, _ in self.ledger.working
        )

    def _too_little(
        self, exam: Exam, diagnosis: Diagnosis, dossiers: dict[str, Dossier], *, redesigned: bool
    ) -> str | None:
        """Why a page has no records, if too few of the usual fields are on it."""
        if not (redesigned or diagnosis.anew or not exam.sheet.records):
            is_apology = is_bare(exam) and not (
                exam.snapshot or diagnosis.finding.evidence or exam.layout.many
            )
            usual = [
                path
                for path in exam.sheet.cells
                if self.memory.profile(path).pages > 2 and self.memory.profile(path).is_usual
            ]
            return _OTHER_KIND if is_apology and len(usual) > 2 else None
        usual = [path for path in dossiers if self.memory.profile(path).page_fill > 0.5]
        found = diagnosis.found(exam, dossiers)
        share = len(found.intersection(usual)) / len(usual) if usual else 1
        works = self.ledger.is_alive or self.ledger.gave_records
        if not exam.layout.many and exam.snapshot:
            is_enough = bool(found)
        elif works and not exam.snapshot:
            is_enough = share > (0.5 if redesigned else 0.9) and not _is_a_list(
                exam, diagnosis, dossiers
            )
        else:
            is_enough = share >= (0.5 if exam.layout.many else 0.3)
        return (
            None
            if is_enough
            else _UNREADABLE
            if redesigned and (exam.snapshot or not works)
            else _OTHER_KIND
        )

    def _repair(
        self,
        exam: Exam,
        diagnosis: Diagnosis,
        dossiers: dict[str, Dossier],
        others: Sequence[Page],
        repairs: list[Repair],
        *,
        heal: bool,
    ) -> Exam | None:
        """The page as a repaired layout reads it; None, with a failure, if there is no such layout."""
        page, reader = exam.page, self.reader
        amending = exam.number in self._lessons and not is_redesigned(
            page, self.memory.survey(exam.number)
        )
        earlier = self._lessons[exam.number] if amending else []
        made = None
        if not heal:
            cause = "EXSYNTH_HEAL is off; turn it on"
        elif self._mends >= _MAX_REPAIRS:
            cause = f"this crawl has made {_MAX_REPAIRS} repairs already; crawl again"
        else:
            own = sketch(page)
            alike = [
                each
                for each in others[: 4 * _OTHERS]
                if each.url != page.url and survival(own, each) > 0.7
            ]
            made = mend(exam, diagnosis, dossiers, earlier, alike[:_OTHERS])
            if not made and earlier:
                amending, earlier, made = (
                    False,
                    [],
                    mend(exam, diagnosis, dossiers, [], alike[:_OTHERS]),
                )
            cause = "no new rule reads it reliably; pin a selector"
            if made and was_rejected(made, self.book.rejected):
                made, cause = None, "the only repair was rolled back; pin a selector"
        if made is None:
            for path in diagnosis.finding.evidence:
                self.ledger.fail(
                    path,
                    self._affected(exam, path),
                    f"its rule is broken, and {cause}, or {NEW_EXAMPLES}",
                )
            return None
        self._name_missed_pages(exam, made.paths)
        self._mends += 1
        number = self.book.repair(made.layout, made.repairs, exam.number if amending else None)
        repairs += made.repairs
        self._lessons[number] = [made.lesson, *earlier][:_LESSONS]
        reader.on_probation.add(number)
        survey = self.memory.survey(number)
        survey.used = self.memory.crawls
        mended = reader.examiner.examine(number, made.layout, page, thorough=False)
        take_survey(
            survey,
            mended.sheet,
            [path for path in mended.sheet.cells if path in made.paths or path not in survey.looks],
        )
        reader.refresh()
        for stale in reader.order[MAX_LAYOUTS:]:
            self.book.drop(stale)
            del self.memory.surveys[stale]
        reader.refresh()
        return reader.examiner.examine(number, made.layout, page, thorough=False)

    def _name_missed_pages(self, exam: Exam, paths: Sequence[str]) -> None:
        """A small change may be noticed late. A redesign is noticed on its first page."""
        survey = self.memory.survey(exam.number)
        for path in () if is_redesigned(exam.page, survey) else paths:
            if path in survey.looks and (missed := self._affected(exam, path)[:-1]):
                cause = "its rule was found broken, and repaired, after these pages were given out"
                self.ledger.fail(path, missed, f"{cause}; crawl them again")

    def _affected(self, exam: Exam, path: str) -> list[str]:
        """The pages that a break has touched, this one last."""
        is_constant = symptoms.CONSTANT in exam.kinds(path)
        earlier = (
            self.reader.examiner.run_of(path) if is_constant else self.ledger.gap(exam.number, path)
        )
        return [*earlier, exam.page.url]

    def _explain_gaps(self, exam: Exam, distrusted: set[str]) -> None:
        """An empty field is this page's own affair if its rule works on other pages."""
        for path in exam.sheet.cells:
            profile = self.memory.profile(path)
            expected = (
                profile.is_usual
                or profile.is_overdue
                or bool(exam.snapshot and path in exam.snapshot.values)
            )
            is_empty = not exam.sound(path) or path in distrusted
            if expected and is_empty and (exam.number, path) not in self.ledger.working:
                if profile.pages > 2 or self.memory.crawls > 1 or not self.ledger.gave_records:
                    self.ledger.doubt(exam.number, path)

    def _acquit(self, exam: Exam, distrusted: set[str]) -> None:
        """Learn from symptoms that came to nothing."""
        survey = self.memory.survey(exam.number)
        innocent = [
            each
            for each in exam.symptoms
            if each.path not in distrusted and each.path not in exam.suspects
        ]
        survey.muted += [str(each) for each in innocent if each.kind in _NOISY]
        renew = {
            each.path
            for each in innocent
            if each.kind == symptoms.UNSEEN or (each.kind == symptoms.RELABELLED and exam.snapshot)
        }
        take_survey(survey, exam.sheet, sorted(renew))
        if renew:
            self.reader.examiner.reset()


def _is_a_list(exam: Exam, diagnosis: Diagnosis, dossiers: dict[str, Dossier]) -> bool:
    """Whether the values found for a page's one record are those of an entry among many."""
    looks = {path: each.candidate.look for path, each in diagnosis.finding.evidence.items()}
    crowded = [
        path
        for path, look in looks.items()
        if look.alike > 2 * dossiers[path].look.alike and not look.is_labelled
    ]
    return not exam.layout.many and 2 * len(crowded) > len(looks)

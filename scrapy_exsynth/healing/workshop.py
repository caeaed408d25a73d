"""Making a crawl's repairs: each is tried, recorded, and amended as more pages come."""

from collections.abc import Mapping, Sequence

from scrapy_exsynth.healing import symptoms
from scrapy_exsynth.healing.diagnosis import Diagnosis
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.ledger import NEW_EXAMPLES
from scrapy_exsynth.healing.mender import Mend, mend, refine, was_rejected
from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.healing.reader import Reader
from scrapy_exsynth.healing.sheet import Sheet, top
from scrapy_exsynth.healing.survey import take_survey
from scrapy_exsynth.healing.symptoms import Exam
from scrapy_exsynth.healing.template import sketch, survival
from scrapy_exsynth.healing.triage import is_redesigned
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.synthesis.lesson import Lesson

MAX_REPAIRS = 20  # in one crawl

_OTHERS = 4  # pages that a repair is tried on
_ALIKE = 0.7  # the share of the repaired page's markup that they must have
_LESSONS = 3  # kept for each layout of this crawl, so that it can be amended
_REFINABLE = {symptoms.MISSING, symptoms.GAPS, symptoms.DISPUTED, symptoms.ODD, symptoms.MOVED}


class Workshop:
    """Lasts one crawl. Set `heal` and `others`, the pages at hand, for each batch of doubts."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.book, self.memory, self.ledger = reader.book, reader.memory, reader.ledger
        self.heal = True
        self.others: Sequence[Page] = ()
        self._repairs: list[Repair] = []
        self._lessons: dict[int, list[Lesson]] = {}  # by layout
        self._evidence: dict[int, list[Page]] = {}  # the pages that have refined each
        self._count = 0

    def take(self) -> list[Repair]:
        """The repairs that have not been handed over yet."""
        repairs, self._repairs, self.others = self._repairs, [], ()
        return repairs

    def repair(
        self, exam: Exam, diagnosis: Diagnosis, dossiers: Mapping[str, Dossier]
    ) -> Exam | None:
        """The page as a repaired layout reads it; None, with a failure, if none can be made."""
        if not self.heal:
            return self._refuse(exam, diagnosis, "EXSYNTH_HEAL is off; turn it on")
        if self._count >= MAX_REPAIRS:
            return self._refuse(
                exam, diagnosis, f"{MAX_REPAIRS} repairs are the limit; crawl again"
            )
        page, own = exam.page, sketch(exam.page)
        alike = [
            each for each in self.others if each.url != page.url and survival(own, each) > _ALIKE
        ]
        redesigned = is_redesigned(page, self.memory.survey(exam.number))
        earlier = [] if redesigned else self._lessons.get(exam.number, [])
        made = mend(exam, diagnosis, dossiers, earlier, alike[:_OTHERS])
        if not made and earlier:  # no one rule serves both, so this page gets a layout of its own
            earlier = []
            made = mend(exam, diagnosis, dossiers, earlier, alike[:_OTHERS])
        if not made:
            return self._refuse(exam, diagnosis, "no new rule reads it reliably; pin a selector")
        if was_rejected(made, self.book.rejected):
            return self._refuse(exam, diagnosis, "the only repair was rolled back; pin a selector")
        if not redesigned:
            self._name_missed_pages(exam, made.paths)
        return self._install(made, exam.number if earlier else None, earlier)

    def refine(self, exam: Exam) -> Exam | None:
        """A fresh repair has met few pages. If this one changes its rules, its new reading."""
        number, old = exam.number, exam.layout
        pages = self._evidence.setdefault(number, [])
        if number not in self._lessons or len(pages) >= _OTHERS or exam.page in pages:
            return None
        pages.append(exam.page)
        names = {top(each.path) for each in exam.symptoms if each.kind in _REFINABLE}
        new = refine(old, names, self._lessons[number], pages)
        changed = {name for name in names if str(new.fields[name]) != str(old.fields[name])}
        if not changed:
            return None
        self.book.put(new, number)
        for lesson in self._lessons[number]:
            sheet = Sheet(new, lesson.page)
            paths = [path for path in sheet.cells if top(path) in changed]
            take_survey(self.memory.survey(number), sheet, paths)
        self.reader.refresh()
        return self.reader.examine(exam.page)

    def _install(self, made: Mend, amended: int | None, earlier: Sequence[Lesson]) -> Exam:
        page, reader = made.lesson.page, self.reader
        number = self.book.repair(made.layout, made.repairs, amended)
        self._count += 1
        self._repairs += made.repairs
        self._lessons[number] = [made.lesson, *earlier][:_LESSONS]
        reader.on_probation.add(number)
        survey, sheet = self.memory.survey(number), Sheet(made.layout, page)
        survey.used = self.memory.crawls
        paths = [path for path in sheet.cells if path in made.paths or path not in survey.looks]
        take_survey(survey, sheet, paths)
        reader.refresh()
        return reader.examiner.examine(number, made.layout, page, thorough=False)

    def _refuse(self, exam: Exam, diagnosis: Diagnosis, cause: str) -> Exam | None:
        for path in diagnosis.finding.evidence:
            message = f"its rule is broken, and {cause}, or {NEW_EXAMPLES}"
            self.ledger.fail(path, self.reader.affected(exam, path), message)
        return None

    def _name_missed_pages(self, exam: Exam, paths: Sequence[str]) -> None:
        """A small change may be noticed late, and a field may be found on a later page."""
        looks = self.memory.survey(exam.number).looks
        for path in paths:
            was_owed = path in looks or self.ledger.is_doubted(exam.number, path)
            if was_owed and (missed := self.reader.affected(exam, path)[:-1]):
                cause = "its rule was repaired only after these pages were given out"
                self.ledger.fail(path, missed, f"{cause}; crawl them again")

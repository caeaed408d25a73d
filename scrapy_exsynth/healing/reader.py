"""Reading pages with a site's layouts, and learning from those that are given out."""

from scrapy_exsynth.healing.ledger import NEW_EXAMPLES, Ledger
from scrapy_exsynth.healing.memory import Memory
from scrapy_exsynth.healing.rulebook import MAX_LAYOUTS, Rulebook
from scrapy_exsynth.healing.symptoms import CONSTANT, EMPTY, MISSING, PAGE, Exam, Examiner
from scrapy_exsynth.healing.triage import NO_RESULTS
from scrapy_exsynth.healing.verdicts import Verdict, Verdicts
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record

_CLOSE_WATCH = 8  # a crawl's first pages get the costlier checks, and are remembered
_SAMPLING = 64  # after them, one page in this many


class Reader:
    def __init__(self, book: Rulebook, memory: Memory, ledger: Ledger) -> None:
        self.book = book
        self.memory = memory
        self.ledger = ledger
        self.examiner = Examiner(memory)
        self.verdicts = Verdicts()
        self.on_probation: set[int] = set()  # repaired in this crawl, so kept out of the memory
        self.example_urls: list[str] = []
        self.order: list[int] = []
        self._pages = 0
        self.refresh()

    def refresh(self) -> None:
        """Call this when layouts or looks have changed. Those unused for longest are dropped."""
        survey = self.memory.survey
        self.order = sorted(self.book.layouts, key=lambda n: (survey(n).used, n), reverse=True)
        for number in self.order[MAX_LAYOUTS:]:
            self.book.drop(number)
        del self.order[MAX_LAYOUTS:]
        self.memory.surveys = {number: survey(number) for number in sorted(self.order)}
        self.examiner.reset()

    @property
    def _is_sampled(self) -> bool:
        return self._pages < _CLOSE_WATCH or not self._pages % _SAMPLING

    def examine(self, page: Page) -> Exam:
        """The page as read by the first layout without symptoms, else the least troubled."""
        exams = []
        for number in self.order:
            exam = self.examiner.examine(
                number, self.book.layouts[number], page, thorough=self._is_sampled
            )
            if not exam.symptoms:
                return exam
            exams.append(exam)
        return max(exams, key=_soundness)

    def affected(self, exam: Exam, path: str) -> list[str]:
        """The pages that a break has touched, this one last."""
        if CONSTANT in exam.kinds(path):
            return [*self.examiner.run_of(path), exam.page.url]
        return [*self.ledger.gap(exam.number, path), exam.page.url]

    def give_out(self, exam: Exam, verdict: Verdict) -> list[Record]:
        """The records that a verdict leaves."""
        ledger, sheet, url = self.ledger, exam.sheet, exam.page.url
        for path in {*verdict.distrusted, *exam.suspects} - verdict.cleared:
            sheet.withhold(path, exam.suspects.get(path) or sheet.cells.get(path, []))
        for path, problem in sheet.problems.items() if not verdict.void else ():
            ledger.fail(path, [url], problem)
        if verdict.is_strange:
            ledger.unread(url)
        if verdict.void or not sheet.records:
            if verdict.is_alarming:
                ledger.fail(None, [url], f"{verdict.void}; check the URL, or {NEW_EXAMPLES}")
            ledger.is_alive |= verdict.void == NO_RESULTS
            ledger.void(url, verdict.void or EMPTY, is_blocked=verdict.is_blocked)
            return []
        if verdict.is_strange:  # it says nothing of how usual the fields are
            return sheet.records
        ledger.gave_records = True
        lost = []
        for path, cells in sheet.cells.items():
            if cells:
                ledger.filled(exam.number, path)
            else:
                ledger.unfilled(exam.number, path, url)
                lost += [path] if ledger.is_doubted(exam.number, path) else []
            if path not in lost:
                self.memory.profile(path).count(sheet.fill(path))
        if exam.number in self.book.layouts:
            self.memory.survey(exam.number).used = self.memory.crawls
        self.examiner.passed(exam)
        if (exam.snapshot or self._is_sampled) and exam.number not in self.on_probation:
            self.memory.remember(sheet, self.example_urls, lost)
        self._pages += 1
        return sheet.records


def _soundness(exam: Exam) -> tuple[int, int]:
    if EMPTY in exam.kinds(PAGE):
        return -1, 0
    troubled = {symptom.path for symptom in exam.symptoms if symptom.kind != MISSING}
    filled = [path for path, cells in exam.sheet.cells.items() if cells]
    return sum(1 if path in troubled else 2 for path in filled), len(exam.sheet.records)

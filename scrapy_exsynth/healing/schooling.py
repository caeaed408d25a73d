"""Learning from the declared examples: at first, after an edit, and as pages refine the rules."""

from collections.abc import Sequence

from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.memory import without_password
from scrapy_exsynth.healing.mender import only, retired
from scrapy_exsynth.healing.reader import Reader
from scrapy_exsynth.healing.sheet import Sheet, top
from scrapy_exsynth.healing.survey import take_survey
from scrapy_exsynth.healing.symptoms import MARGIN, MOVED, Exam
from scrapy_exsynth.healing.template import says_not_found
from scrapy_exsynth.healing.triage import is_redesigned
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Layout, count_values
from scrapy_exsynth.synthesis.explain import blank_reason
from scrapy_exsynth.synthesis.lesson import Lesson
from scrapy_exsynth.synthesis.study import Study


class Schooling:
    def __init__(self, reader: Reader, declared: Declared) -> None:
        self.reader = reader
        self.declared = declared
        self.book, self.memory = reader.book, reader.memory
        self._marks = declared.fingerprints()
        self._study: Study | None = None
        self._lessons: Sequence[Lesson] = ()
        self._names: set[str] = set()  # the fields under study
        self._numbers: list[int] = []  # the layouts under study
        self._in_hand: dict[str, Page] = {}  # the examples' pages, while the rules are unconfirmed
        urls = {without_password(sample.url or "") for sample in declared.samples}
        is_new = (
            self.book.layouts and not self.book.history and self.memory.snapshots.keys() <= urls
        )
        self._awaited = urls if is_new and "" not in urls else set()

    @property
    def untaught(self) -> list[str]:
        return [name for name, mark in self._marks.items() if self.book.taught.get(name) != mark]

    @property
    def is_open(self) -> bool:
        return self._study is not None

    def drop_undeclared(self) -> None:
        """Forget the fields whose examples have been removed."""
        names = {name for layout in self.book.layouts.values() for name in layout.fields}
        if self._marks and (gone := names - self._marks.keys()):
            for number, layout in self.book.layouts.items():
                self.book.put(
                    Layout(
                        {k: v for k, v in layout.fields.items() if k not in gone}, layout.records
                    ),
                    number,
                )
            self.book.taught = {
                name: mark for name, mark in self.book.taught.items() if name not in gone
            }
            self.book.forget_changes()
            self.memory.forget(gone, looks=True)

    def teach(self, lessons: Sequence[Lesson], unlabelled: Sequence[Page]) -> None:
        book, names = self.book, set(self.untaught)
        base = self._base(lessons) if names != set(self._marks) else None
        if base is None:  # no kept rule reads the examples' pages, so all is learned from them
            names |= {name for lesson in lessons for record in lesson.records for name in record}
        self._lessons = [
            narrow for each in lessons if (narrow := only(each, names)).records or not each.records
        ]
        self._names, self._numbers = names, [] if base is None else [base]
        pins = {path: pin for path, pin in self.declared.pins.items() if top(path) in names}
        layout = None if base is None else book.layouts[base]
        self._study = Study(self._lessons, _evidence(unlabelled), pins=pins, base=layout)
        learned, edited = self._study.learned, set(self.untaught)
        for path, cause in learned.failures.items():
            if top(path) in edited or top(path) not in self._marks:
                self.reader.ledger.fail(
                    path or None, [lesson.page.url for lesson in lessons], cause
                )
        taught = edited - set(map(top, learned.failures)) if learned.layouts else set()
        changed = {name for name in edited if name in taught or name in book.taught}
        if taught:
            book.taught |= {name: self._marks[name] for name in self._marks if name in taught}
            book.revision += 1
            book.forget_changes()
        if learned.layouts:
            self._replace_in_others(changed, learned.layouts[0])
            self.memory.forget(changed, looks=True)
        self._install()

    def agrees(self, page: Page) -> bool:
        """False if the page should refine the rules before it is read."""
        if self._study and not self._study.open:
            self.end()
        return not self._study or self._study.agrees(page) or not _evidence([page])

    def refine(self, pages: Sequence[Page]) -> None:
        if self._study and pages:
            self._study.refine(pages)
            self._install()

    def notice(self, page: Page) -> None:
        """Keep an example's page that reads well, while no other has confirmed the rules."""
        if self._awaited and (url := without_password(page.url)) in self._awaited:
            self._in_hand[url] = page

    def wanted(self, exams: Sequence[Exam]) -> list[str]:
        """The examples' pages that `reopen` lacks."""
        return (
            sorted(self._awaited - self._in_hand.keys())
            if any(map(self._is_evidence, exams))
            else []
        )

    def reopen(self, pages: Sequence[Page], witnesses: Sequence[Page]) -> None:
        """Resume the study of rules that were learned from the examples' pages alone."""
        if not self._awaited or self._study:
            return
        exams = [self.reader.examine(page) for page in (*pages, *witnesses)]
        for exam in exams:
            if not exam.symptoms:
                self.notice(exam.page)
        evidence = _evidence([exam.page for exam in exams if self._is_evidence(exam)])
        if not evidence or self._awaited != self._in_hand.keys():
            return
        lessons = [
            Lesson(self._in_hand[without_password(url or "")], records, many)
            for url, records, many in self.declared.samples
        ]
        self._awaited, self._in_hand = set(), {}
        study = Study(lessons, evidence, pins=self.declared.pins)
        if (
            not study.learned.failures
            and len(study.learned.layouts) == len(self.book.layouts)
            and not self.book.history
        ):
            self._study, self._lessons = study, lessons
            self._names, self._numbers = set(self._marks), sorted(self.book.layouts)
            self._install()

    def _is_evidence(self, exam: Exam) -> bool:
        """Whether a doubted page is a new one of the examples' own design."""
        is_new = bool(self._awaited and exam.symptoms) and not exam.snapshot
        return is_new and not is_redesigned(exam.page, self.memory.survey(exam.number))

    def end(self) -> None:
        self._study, self._lessons = None, ()
        self._awaited, self._in_hand = set(), {}

    def _base(self, lessons: Sequence[Lesson]) -> int | None:
        """The layout that reads the examples' pages best, if any does."""
        counts = {
            number: sum(
                count_values(self.book.layouts[number].extract(each.page)) for each in lessons
            )
            for number in self.reader.order
        }
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None

    def _replace_in_others(self, names: set[str], learned: Layout) -> None:
        """In the site's other layouts, edited fields are left for healing to find."""
        fields = {name: retired(field) for name, field in learned.fields.items() if name in names}
        for number, layout in list(self.book.layouts.items()):
            if number in self._numbers:
                continue
            if layout.fields.keys() <= fields.keys():
                self.book.drop(number)
            else:
                self.book.put(Layout({**layout.fields, **fields}, layout.records), number)

    def _install(self) -> None:
        """Make the study's layouts the site's, and note how they read the examples' pages."""
        assert self._study
        book, memory, layouts = self.book, self.memory, self._study.learned.layouts
        for n, layout in enumerate(layouts):
            number = self._numbers[n] if n < len(self._numbers) else None
            before = book.layouts.get(number or 0)
            changed = {
                k for k in self._names if not before or before.fields.get(k) != layout.fields.get(k)
            }
            if before == layout and memory.survey(number or 0).looks:
                continue
            number = book.put(layout, number)
            self._numbers[n : n + 1] = [number]
            self._note(number, changed)
        self.reader.refresh()

    def _note(self, number: int, changed: set[str]) -> None:
        layout, survey = self.book.layouts[number], self.memory.survey(number)
        survey.used = self.memory.crawls
        sheets = [Sheet(layout, lesson.page) for lesson in self._lessons if lesson.records]
        unseen = {
            path
            for sheet in sheets
            for path in sheet.cells
            if top(path) in changed or path not in survey.looks
        }
        for sheet in sorted(sheets, key=lambda each: -count_values(each.records[:1])):
            found = [path for path, cells in sheet.cells.items() if cells]
            take_survey(survey, sheet, [path for path in found if path in unseen])
            unseen.difference_update(found)
            if sheet.records:
                self.memory.remember(sheet, self.reader.example_urls)
            for path in found:
                if not self.memory.profile(path).pages:
                    self.memory.profile(path).count(sheet.fill(path))
            self.reader.ledger.is_alive |= bool(found)
            self.reader.ledger.working.update((number, path) for path in found)
        self.reader.examiner.reset()
        for sheet in sheets:  # where the user's own examples are is beyond suspicion
            exam = self.reader.examiner.examine(number, layout, sheet.page, thorough=False)
            survey.muted += [str(each) for each in exam.symptoms if each.kind in (MARGIN, MOVED)]


def _evidence(pages: Sequence[Page]) -> list[Page]:
    """Error pages say nothing about rules."""
    return [
        page
        for page in pages
        if not says_not_found(page) and "script" in (blank_reason(page) or "script")
    ]

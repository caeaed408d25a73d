"""The rules and the memory of one site and item."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from scrapy_exsynth.errors import LimitError
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.inquiry import Inquiry
from scrapy_exsynth.healing.ledger import Ledger
from scrapy_exsynth.healing.memory import Memory, without_password
from scrapy_exsynth.healing.outcome import Failure, Health, Outcome, Reading, Repair
from scrapy_exsynth.healing.reader import Reader
from scrapy_exsynth.healing.rulebook import Rulebook
from scrapy_exsynth.healing.schooling import Schooling
from scrapy_exsynth.healing.sheet import leaves, top
from scrapy_exsynth.healing.symptoms import MISSING, PAGE, RELABELLED, Exam
from scrapy_exsynth.healing.template import says_no_results, says_not_found
from scrapy_exsynth.healing.triage import is_bare, is_redesigned
from scrapy_exsynth.healing.verdicts import Verdict
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Layout
from scrapy_exsynth.synthesis.lesson import Lesson

_WITNESSES = 3  # for one doubt
_MAX_WITNESSES = 9  # in one crawl
_LONG_GAP = 12  # pages without a usual field, after which a page that had it is asked again
_UNCONFIRMED = "the rules are not confirmed yet"


class Site:
    """One object lasts one crawl. It does no I/O, and only one thread may use it at a time."""

    def __init__(self, declared: Declared | None = None) -> None:
        self.declared = declared or Declared()
        self._ledger = Ledger()
        self._asked: set[str] = set()
        self._questioned: set[tuple[str, str]] = set()
        self._start(Rulebook(), Memory())

    def _start(self, book: Rulebook, memory: Memory) -> None:
        self._book, self._memory = book, memory
        self._ledger.used_to_work |= bool(book.layouts)
        memory.crawls += 1
        self._reader = Reader(book, memory, self._ledger)
        urls = [
            without_password(sample.url)
            for sample in self.declared.samples
            if sample.url and sample.records
        ]
        self._reader.example_urls = urls
        self._inquiry = Inquiry(self._reader, self.declared)
        self._schooling = Schooling(self._reader, self.declared)
        self._schooling.drop_undeclared()
        for path, field in (leaf for layout in book.layouts.values() for leaf in leaves(layout)):
            if field.rules and not memory.profile(path).pages:
                memory.profile(path).count(1)  # its examples had a value, whatever is remembered

    @classmethod
    def load(
        cls,
        rules: Mapping[str, Any],
        memory: Mapping[str, Any] | None = None,
        declared: Declared | None = None,
    ) -> "Site":
        """Raises ValueError if either is malformed. Rules work without their memory."""
        site = cls(declared)
        with _as_value_error():
            site._start(Rulebook.from_json(rules), Memory.from_json(memory) if memory else Memory())
        return site

    def adopt(self, rules: Mapping[str, Any], memory: Mapping[str, Any] | None = None) -> None:
        """Take up another worker's rules in mid-crawl. Raises ValueError if they are malformed."""
        with _as_value_error():
            book = Rulebook.from_json(rules)
            theirs = Memory.from_json(memory) if memory else self._memory
        news = {n for n, layout in book.layouts.items() if self._book.layouts.get(n) != layout}
        probation = self._reader.on_probation | (news if book.history else set())
        theirs.crawls = max(theirs.crawls, self._memory.crawls) - 1
        for number in news:
            theirs.survey(number).used = theirs.crawls + 1
        book.revision = self.revision
        self._start(book, theirs)
        self._reader.on_probation = probation

    def rules_json(self) -> dict[str, Any]:
        return self._book.to_json()

    def memory_json(self) -> dict[str, Any]:
        return self._memory.to_json()

    def fork(self) -> "Site":
        """A site for another host, with these rules and what is known of the fields."""
        rules = {**self.rules_json(), "history": [], "undo": []}
        return Site.load(rules, self.memory_json() | {"pages": [], "problems": {}}, self.declared)

    @property
    def revision(self) -> int:
        """Grows whenever `rules_json` changes."""
        return self._book.revision

    @property
    def history(self) -> list[Repair]:
        """The oldest first."""
        return self._book.history

    @property
    def layouts(self) -> list[Layout]:
        """The one that was last in use first."""
        return [self._book.layouts[number] for number in self._reader.order]

    @property
    def untaught(self) -> list[str]:
        """The declared fields that are new or edited, or that could not be learned last time."""
        return self._schooling.untaught

    @property
    def is_studying(self) -> bool:
        """Whether the examples' pages are being held, so that other pages can refine the rules."""
        return self._schooling.is_open

    def end_study(self) -> None:
        """Let those pages go. The rules stay as they are."""
        self._schooling.end()

    def teach(self, lessons: Sequence[Lesson], unlabelled: Sequence[Page] = ()) -> Outcome:
        """Learn the untaught fields. Heavy. Pass `unlabelled` pages to `read` afterwards."""
        try:
            self._schooling.teach(lessons, unlabelled)
        except LimitError as error:
            self._ledger.fail(None, [lesson.page.url for lesson in lessons], str(error))
        return Outcome(failures=self._ledger.take())

    def read(self, page: Page) -> Reading:
        """A page's records, or a doubt. Cheap."""
        reader = self._reader
        if not reader.order:
            return Reading(page, [])
        if not self._schooling.agrees(page):
            return Reading(page, [], _UNCONFIRMED)
        exam, verdict = reader.examine(page), Verdict()
        if exam.symptoms or page.status >= 400:
            self._reopen_long_gaps(exam)
            settled = None if exam.snapshot else reader.verdicts.find(exam)
            if settled is None:
                return Reading(
                    page,
                    exam.sheet.records,
                    "; ".join(map(str, exam.symptoms)) or f"status {page.status}",
                )
            verdict = settled
        else:
            self._schooling.notice(page)
        return Reading(page, reader.give_out(exam, verdict), None, self._ledger.take())

    def _reopen_long_gaps(self, exam: Exam) -> None:
        """A rule that worked earlier in this crawl may have broken since."""
        for symptom in exam.symptoms:
            key = exam.number, symptom.path
            if (
                symptom.kind == MISSING
                and key in self._ledger.working
                and len(self._ledger.gap(*key)) == _LONG_GAP
            ):
                self._ledger.working.discard(key)
                self._reader.verdicts.reopen(symptom.path)
                self._questioned.discard((symptom.path, MISSING))

    def witnesses(self, readings: Sequence[Reading]) -> list[str]:
        """The few known pages worth fetching before `settle`. No URL is asked for twice."""
        if not self._reader.order or len(self._asked) >= _MAX_WITNESSES:
            return []
        exams = [self._reader.examine(each.page) for each in readings[:8]]
        questions = {each for exam in exams for each in self._questions(exam)} - self._questioned
        self._questioned |= {each for each in questions if each[0] != PAGE}
        wanted = {path for path, _ in questions}
        skipped = self._asked | {without_password(each.page.url) for each in readings}
        urls = [url for url in self._schooling.wanted(exams) if url not in skipped]
        for url in self.known_urls(None) if wanted else ():
            snapshot = self._memory.snapshots.get(url)
            if url not in (*skipped, *urls) and (not snapshot or wanted & {PAGE, *snapshot.values}):
                urls.append(url)
        is_routine = wanted == {PAGE} and bool(self._asked)  # one more page of another kind
        del urls[min(1 if is_routine else _WITNESSES, _MAX_WITNESSES - len(self._asked)) :]
        self._asked.update(urls)
        return urls

    def _questions(self, exam: Exam) -> Iterator[tuple[str, str]]:
        """What a known page could settle: a symptom of a path, or of the whole PAGE."""
        ledger = self._ledger
        if not exam.symptoms or says_not_found(exam.page):
            return
        if not exam.sheet.records or is_redesigned(exam.page, self._memory.survey(exam.number)):
            is_plain = ledger.site_works and not exam.sheet.records and says_no_results(exam.page)
            if (exam.layout.many or not exam.snapshot) and not is_plain:
                yield PAGE, "the site may have changed since it last worked"
        elif not self._schooling.is_open or is_bare(exam):
            for path, kind, _ in exam.symptoms:
                key = exam.number, path
                is_open = key not in ledger.working or is_bare(exam)
                if kind in (MISSING, RELABELLED) and is_open and not ledger.is_doubted(*key):
                    yield path, kind

    def settle(
        self, readings: Sequence[Reading], witnesses: Sequence[Page] = (), *, heal: bool = True
    ) -> Outcome:
        """Decide the records of doubted pages, repairing the rules if they broke. Heavy."""
        pages = [reading.page for reading in readings]
        try:
            self._schooling.reopen(pages, witnesses)
            self._schooling.refine([each.page for each in readings if each.doubt == _UNCONFIRMED])
        except LimitError:
            self._schooling.end()
        if not self._reader.order:
            return Outcome([[] for _ in pages])
        return self._inquiry.settle(pages, witnesses, heal=heal)

    def close(self) -> list[Failure]:
        """What only the end of a crawl shows. Call it before the last `memory_json`."""
        self._schooling.end()
        self._ledger.close()
        self._memory.problems = {path or PAGE: why for path, why in self._ledger.reported.items()}
        return self._ledger.take()

    def misgivings(self) -> list[str]:
        """Warnings for the end of a crawl."""
        pins = self._schooling.declared.pins
        return self._ledger.misgivings(
            path
            for path in pins
            if not self._memory.profile(path).texts and not self._ledger.has_worked(path)
        )

    def check(self, pages: Sequence[Page]) -> list[Failure]:
        """What is broken on the pages of `known_urls`. Heavy; changes nothing."""
        trial = Site.load(self.rules_json(), self.memory_json(), self.declared)
        outcome = trial.settle([Reading(page, [], "it is being checked") for page in pages])
        broken = {repair.field: repair for repair in outcome.repairs}.values()
        mendable = [
            Failure(
                each.field,
                (each.url,),
                f"its rule ({each.old}) is broken; the next crawl can repair it",
            )
            for each in broken
        ]
        return [*mendable, *outcome.failures, *trial.close()]

    def rollback(self) -> list[Repair]:
        """Undo the latest change of rules, never to make it again. Returns what was undone."""
        undone = self._book.rollback()
        self._memory.forget({top(repair.field) for repair in undone}, looks=False)
        self._reader.refresh()
        return undone

    def health(self) -> dict[str, Health]:
        """By field; a nested one is "branches.city"."""
        problems, health = self._memory.problems, {}
        for path in (path for layout in self.layouts for path, _ in leaves(layout)):
            profile = self._memory.profile(path)
            filled = (
                profile.page_fill * profile.row_fill * profile.pages / (profile.pages + profile.gap)
                if profile.pages
                else None
            )
            health[path] = Health(
                filled, tuple(profile.texts[-3:]), problems.get(path) or problems.get(PAGE)
            )
        return health

    def known_urls(self, limit: int | None = 5) -> list[str]:
        """Pages that gave records: the first example's, then the latest seen."""
        examples = self._reader.example_urls
        urls = [*examples[:1], *reversed(self._memory.snapshots), *examples]
        return [*dict.fromkeys(urls)][:limit]


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"malformed rules or memory: {error!r}") from error

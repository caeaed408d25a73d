"""One site and item during a crawl. Its pages take turns, so each job is done once for them all."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from scrapy_exsynth.crawl.alerts import SiteAlerts
from scrapy_exsynth.crawl.archive import Entry
from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.downloads import ShutdownError, download
from scrapy_exsynth.crawl.finder import Finder
from scrapy_exsynth.crawl.storage import Storage
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.waiting import Held, Queue
from scrapy_exsynth.errors import LimitError, PageError
from scrapy_exsynth.healing.outcome import Reading
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record

WAIT_SECONDS = 30.0  # for the page of examples that have no URL,
QUIET_SECONDS = 1.0  # unless the crawl downloads nothing for this long
POLL_SECONDS = 0.1
SYNC_PAGES = 200  # a long crawl exchanges rules and memory with the store after this many pages
SYNC_SECONDS = 60.0  # and this much time

Lender = Callable[[Response | None], Awaitable[Site | None]]


class Keeper:
    """`borrow` offers another host's rules, if there are any that this host may start from."""

    def __init__(
        self,
        crawler: Crawler,
        storage: Storage,
        alerts: SiteAlerts,
        entry: Entry,
        syllabus: Syllabus,
        borrow: Lender,
    ) -> None:
        self.alerts = alerts
        self.entry = entry
        self.syllabus = syllabus
        self.site = Site(syllabus.declared)
        self.pages_read = 0
        self.example_urls: list[str] = []  # where the examples' pages were found, after redirects
        self._crawler = crawler
        self._storage = storage
        self._borrow = borrow
        self._heal = crawler.settings.getbool("EXSYNTH_HEAL", True)
        self._queue = Queue()
        self._turn = asyncio.Lock()
        self._finder = Finder(crawler, alerts, syllabus, self._queue)
        self._opened = False
        self._untaught = True  # and no attempt has had the examples' pages
        self._lasting = True  # False if the rules lack a lesson, so must be learned again
        self._stopping = False
        self._synced = (0, time.monotonic())

    @property
    def is_taught(self) -> bool:
        return not self._untaught

    @property
    def is_busy(self) -> bool:
        """If not, `site` is in no other thread's hands."""
        return self._turn.locked()

    async def records(self, response: Response) -> list[Record]:
        """Raises PageError, LimitError, NewerStoreError or ShutdownError."""
        held = self._queue.add(response)
        try:
            async with self._turn:
                if held.records is None:
                    await self._serve(held)
        except ShutdownError:
            self._stopping = True
            raise
        finally:
            self._queue.remove(held)
        return held.records or []

    async def prepare(self, like: Response | None = None) -> None:
        """Load or learn the rules now, with no page waiting."""
        async with self._turn:
            if self._untaught:
                await self._get_rules(like)

    async def lend(self) -> Site | None:
        """A copy of the rules, for another host."""
        async with self._turn:
            return self.site.fork() if self.site.layouts else None

    def conclude(self) -> bool:
        """Report what only the end of a crawl shows. True if the site as a whole failed."""
        failures = self.site.close()
        for failure in failures:
            self.alerts.fail(failure)
        return any(failure.field is None for failure in failures)

    async def save(self) -> None:
        if self._lasting:
            await self._storage.save(self.entry, self.site)

    async def _serve(self, held: Held) -> None:
        page = await held.page()
        if self._untaught:
            await self._get_rules(held.response)
        if self.pages_read - self._synced[0] >= SYNC_PAGES:
            await self._sync()
        self.pages_read += 1
        if reading := await self._read(held):
            await self._settle(held, reading)
        elif not held.records and not self.site.layouts:
            self.alerts.skip(page.url)

    async def _read(self, held: Held) -> Reading | None:
        """Give `held` its records, or return the reading that puts them in doubt."""
        reading = await held.run(self.site.read, await held.page())
        for failure in reading.failures:
            self.alerts.fail(failure)
        if reading.doubt is not None:
            return reading
        held.records = reading.records
        return None

    async def _sync(self) -> None:
        if time.monotonic() - self._synced[1] >= SYNC_SECONDS:
            self._synced = (self.pages_read, time.monotonic())
            async with self._storage.locked(self.entry):
                await self._adopt()
                await self.save()

    async def _adopt(self) -> bool:
        """Take up rules that another worker has stored."""
        if adopted := await self._storage.update(self.entry, self.site):
            self.alerts.rules("adopted", self.site.layouts)
        return adopted

    async def _settle(self, first: Held, reading: Reading | None) -> None:
        """Decide the records of a doubted page, and of those behind it."""
        if self._stopping:
            raise ShutdownError
        async with self._storage.locked(self.entry):
            if await self._adopt():
                reading = await self._read(first)
            if reading is None:
                return
            doubted = {first: reading}
            await self._add_doubted(doubted)
            urls = await in_background(partial(self.site.witnesses, list(doubted.values())))
            witnesses = await asyncio.gather(*(self._witness(url, first.response) for url in urls))
            await self._add_doubted(doubted)
            revision, layouts = self.site.revision, self.site.layouts
            pages = [page for page in witnesses if page]
            job = partial(self.site.settle, list(doubted.values()), pages, heal=self._heal)
            outcome = await in_background(job)
            for held, records in zip(doubted, outcome.records, strict=True):
                held.records = records
            self.alerts.outcome(outcome)
            if not outcome.repairs and set(map(str, layouts)) != set(map(str, self.site.layouts)):
                self.alerts.rules("refined", self.site.layouts)
            if revision != self.site.revision:
                await self.save()

    async def _add_doubted(self, doubted: dict[Held, Reading]) -> None:
        async for held in self._queue.batch():
            if held not in doubted and (reading := await self._read(held)):
                doubted[held] = reading

    async def _witness(self, url: str, doubted: Response) -> Page | None:
        """A cached page may show an older design, so it speaks only for another cached one."""
        pages = (example.page for example in self.syllabus.examples if example.url == url)
        target = next((page for page in pages if isinstance(page, Request)), url)
        try:
            return await download(
                self._crawler, target, doubted, live="cached" not in doubted.flags
            )
        except (PageError, LimitError):
            return None

    async def _get_rules(self, like: Response | None) -> None:
        """From the store, from a related host, or from the examples."""
        if self._stopping:
            raise ShutdownError
        first = not self._opened
        if first:
            self.site = await self._storage.load(self.entry, self.syllabus.declared) or self.site
            self._opened = True
        if not self.site.untaught or await self._start_from_kin(like):
            self._untaught = False
        elif self.syllabus.examples[0].page is None:
            await self._await_examples(like, WAIT_SECONDS if first else 0)
        elif self.entry.source != self.entry.host and not self.site.layouts:
            return  # the host that has the examples has said why it has no rules
        elif first or self._finder.has_come():
            async with self._storage.locked(self.entry):
                if await self._still_untaught():
                    await self._teach(await self._finder.pages(like))

    async def _still_untaught(self) -> bool:
        await self._adopt()
        self._untaught = bool(self.site.untaught)
        return self._untaught

    async def _start_from_kin(self, like: Response | None) -> bool:
        if self.site.layouts or not (site := await self._borrow(like)):
            return False
        self.site = site
        self.alerts.rules("borrowed", site.layouts)
        await self.save()
        return True

    async def _await_examples(self, like: Response | None, seconds: float) -> None:
        """Learn from the first response that shows them, unless another worker or host does."""
        assert self._crawler.engine
        start = active = time.monotonic()
        page = await self._finder.showing()
        if seconds and not page:
            page = await self._finder.showing_at(self.site.known_urls(), like)
        while not page and (now := time.monotonic()) < min(start + seconds, active + QUIET_SECONDS):
            if self._crawler.engine.downloader.active:
                active = now
            await asyncio.sleep(POLL_SECONDS)
            if not await self._still_untaught() or await self._start_from_kin(like):
                self._untaught = False
                return
            page = await self._finder.showing()
        async with self._storage.locked(self.entry):
            if not await self._still_untaught():
                return
            if page:
                await self._teach([page])
            elif not self._crawler.crawling:
                raise ShutdownError
            elif seconds:
                await self._finder.report_missing(self.site.untaught)

    async def _teach(self, pages: list[Page | None]) -> None:
        lessons = self.syllabus.lessons(pages)
        complete = len(lessons) == len(pages)
        if not any(lesson.records for lesson in lessons) or (self.site.layouts and not complete):
            return
        self._untaught, self._lasting = False, complete
        self.example_urls = [lesson.page.url for lesson in lessons]
        before = self.site.untaught
        unlabelled = [await held.page() async for held in self._queue.batch()]
        outcome = await in_background(partial(self.site.teach, lessons, unlabelled))
        if self.site.untaught != before:
            self.alerts.rules("learned", self.site.layouts)
        self.alerts.outcome(outcome)
        await self.save()

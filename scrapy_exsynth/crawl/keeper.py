"""One site and item during a crawl. Its pages take turns, so each job is done once for them all."""

import asyncio
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.downloads import ShutdownError, download
from scrapy_exsynth.crawl.shared import SharedSite
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.tutor import Lender, Tutor
from scrapy_exsynth.crawl.waiting import Held, Queue
from scrapy_exsynth.errors import LimitError, PageError
from scrapy_exsynth.healing.outcome import Reading
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record


class Keeper:
    def __init__(
        self, crawler: Crawler, shared: SharedSite, syllabus: Syllabus, borrow: Lender
    ) -> None:
        self.shared = shared
        self.alerts = shared.alerts
        self.entry = shared.entry
        self.syllabus = syllabus
        self.pages_read = 0
        self._crawler = crawler
        self._heal = crawler.settings.getbool("EXSYNTH_HEAL", True)
        self._queue = Queue()
        self._turn = asyncio.Lock()
        self._stopping = False
        self.tutor = Tutor(crawler, shared, syllabus, self._queue, borrow)

    @property
    def site(self) -> Site:
        return self.shared.site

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

    async def lend(self, like: Response | None) -> Site | None:
        """A copy of the rules, for another host. They are loaded or learned first, if need be."""
        async with self._turn:
            try:
                await self._get_rules(like)
            except ShutdownError:
                self._stopping = True
                raise
            return self.site.fork() if self.site.layouts else None

    def conclude(self) -> bool:
        """Report what only the end of a crawl shows. True if the site as a whole failed."""
        failures = self.site.close()
        for failure in failures:
            self.alerts.fail(failure)
        for misgiving in self.site.misgivings():
            self.alerts.warn(misgiving)
        return any(failure.field is None for failure in failures)

    async def _serve(self, held: Held) -> None:
        page = await held.page()
        await self._get_rules(held.response)
        if self.shared.is_due(self.pages_read):
            await self.shared.sync(self.pages_read)
        self.pages_read += 1
        if reading := await self._read(held):
            await self._settle(held, reading)
        elif not held.records and not self.site.layouts:
            self.alerts.skip(page.url)

    async def _get_rules(self, like: Response | None) -> None:
        if self.tutor.is_done:
            return
        if self._stopping:
            raise ShutdownError
        await self.tutor.get_rules(like)

    async def _read(self, held: Held) -> Reading | None:
        """Give `held` its records, or return the reading that puts them in doubt."""
        reading = await held.run(self.site.read, await held.page())
        for failure in reading.failures:
            self.alerts.fail(failure)
        if reading.doubt is not None:
            return reading
        held.records = reading.records
        return None

    async def _settle(self, first: Held, reading: Reading | None) -> None:
        """Decide the records of a doubted page, and of those behind it."""
        if self._stopping:
            raise ShutdownError
        site = self.site
        async with self.shared.locked():
            if await self.shared.adopt():
                reading = await self._read(first)
            if reading is None:
                return
            doubted = {first: reading}
            await self._add_doubted(doubted)
            urls = await in_background(partial(site.witnesses, list(doubted.values())))
            witnesses = await asyncio.gather(*(self._witness(url, first.response) for url in urls))
            await self._add_doubted(doubted)
            revision, layouts = site.revision, set(map(str, site.layouts))
            pages = [page for page in witnesses if page]
            job = partial(site.settle, list(doubted.values()), pages, heal=self._heal)
            outcome = await in_background(job)
            for held, records in zip(doubted, outcome.records, strict=True):
                held.records = records
            self.alerts.outcome(outcome)
            if not outcome.repairs and layouts != set(map(str, site.layouts)):
                self.alerts.rules("refined", site.layouts)
            if revision != site.revision:
                await self.shared.save()

    async def _add_doubted(self, doubted: dict[Held, Reading]) -> None:
        async for held in self._queue.batch():
            if held not in doubted and (reading := await self._read(held)):
                doubted[held] = reading

    async def _witness(self, url: str, doubted: Response) -> Page | None:
        """A cached page may show an older design, so it speaks only for another cached one."""
        pages = (example.page for example in self.syllabus.examples if example.url == url)
        target = next((page for page in pages if isinstance(page, Request)), url)
        live = "cached" not in doubted.flags
        try:
            return await download(self._crawler, target, doubted, live=live)
        except (PageError, LimitError):
            return None

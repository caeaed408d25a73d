"""Gets a site its first rules: from the store, from a related host, or from the examples."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_exsynth.crawl.archive import NewerStoreError
from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.downloads import ShutdownError
from scrapy_exsynth.crawl.finder import Finder
from scrapy_exsynth.crawl.shared import SharedSite
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.waiting import Queue
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page

WAIT_SECONDS = 30.0  # for the page of examples that have no URL,
QUIET_SECONDS = 1.0  # unless the crawl downloads nothing for this long
POLL_SECONDS = 0.1

page_found = object()  # a signal, with the `item` name and the `page` of examples without a URL

Lender = Callable[[Response | None], Awaitable[Site | None]]


class Tutor:
    """`borrow` offers another host's rules, if there are any that this host may start from."""

    def __init__(
        self, crawler: Crawler, shared: SharedSite, syllabus: Syllabus, queue: Queue, borrow: Lender
    ) -> None:
        self.is_done = False  # there is nothing to learn, or the examples have been tried
        self.example_urls: list[str] = []  # where the examples' pages were found, after redirects
        self._crawler = crawler
        self._shared = shared
        self._syllabus = syllabus
        self._queue = queue
        self._borrow = borrow
        self._finder = Finder(crawler, shared.alerts, syllabus, queue)
        self._has_tried = False

    async def get_rules(self, like: Response | None) -> None:
        """Only the first call waits or downloads. Later ones use what has turned up since."""
        first, self._has_tried = not self._has_tried, True
        try:
            await self._try(like, first=first)
        except (asyncio.CancelledError, NewerStoreError):  # the next page takes this one's place
            self._has_tried = not first
            raise

    async def _try(self, like: Response | None, *, first: bool) -> None:
        await (self._shared.load() if first else self._shared.adopt())
        site, entry = self._shared.site, self._shared.entry
        if not site.untaught or await self._start_from_kin(like):
            self.is_done = True
        elif self._syllabus.examples[0].page is None:
            await self._teach_unplaced(like, wait=first)
        elif entry.source != entry.host and not site.layouts:
            return  # the host that has the examples has said why it has no rules
        elif first or self._finder.has_come():
            async with self._shared.locked():
                if not await self._is_taught_elsewhere():
                    await self._teach(await self._finder.pages(like))

    async def _is_taught_elsewhere(self) -> bool:
        await self._shared.adopt()
        self.is_done = not self._shared.site.untaught
        return self.is_done

    async def _start_from_kin(self, like: Response | None) -> bool:
        if self._shared.site.layouts or not (site := await self._borrow(like)):
            return False
        self._shared.site, self.is_done = site, True
        self._shared.alerts.rules("borrowed", site.layouts)
        await self._shared.save()
        return True

    async def _teach_unplaced(self, like: Response | None, *, wait: bool) -> None:
        """For examples without a URL: learn from the first response that shows them."""
        page = await self._finder.showing() or (await self._wait_for_page(like) if wait else None)
        page, self._finder.mention = page or self._finder.mention, None
        if self.is_done or not (page or wait):
            return
        async with self._shared.locked():
            if await self._is_taught_elsewhere():
                return
            if page:
                item = self._shared.entry.item
                self._crawler.signals.send_catch_log(page_found, item=item, page=page)
                await self._teach([page])
            elif self._crawler.crawling:
                await self._finder.report_missing(self._shared.site.untaught)
            else:
                raise ShutdownError

    async def _wait_for_page(self, like: Response | None) -> Page | None:
        """None if it doesn't come, or if another worker or host gets it."""
        assert self._crawler.engine
        page = await self._finder.showing_at(self._shared.site.known_urls(), like)
        start = active = time.monotonic()
        while not page and time.monotonic() < min(start + WAIT_SECONDS, active + QUIET_SECONDS):
            await asyncio.sleep(POLL_SECONDS)
            if await self._is_taught_elsewhere() or await self._start_from_kin(like):
                break
            page = await self._finder.showing()
            if self._crawler.engine.downloader.active:
                active = time.monotonic()
        return page

    async def _teach(self, pages: list[Page | None]) -> None:
        shared, site = self._shared, self._shared.site
        lessons = self._syllabus.lessons(pages)
        complete = len(lessons) == len(pages)
        if not any(lesson.records for lesson in lessons) or (site.layouts and not complete):
            return
        self.is_done, shared.is_provisional = True, not complete
        self.example_urls = [lesson.page.url for lesson in lessons]
        before = site.untaught
        unlabelled = [await held.page() async for held in self._queue.batch()]
        outcome = await in_background(partial(site.teach, lessons, unlabelled))
        if site.untaught != before:
            shared.alerts.rules("learned", site.layouts)
        shared.alerts.outcome(outcome)
        await shared.save()

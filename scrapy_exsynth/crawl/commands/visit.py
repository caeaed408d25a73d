"""Downloads for a command: through the spider's own downloader, but with none of its output."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, default_settings

from scrapy_exsynth.crawl.commands.job import Job
from scrapy_exsynth.crawl.downloads import ShutdownError, download
from scrapy_exsynth.crawl.tutor import page_found
from scrapy_exsynth.errors import ExsynthError, LimitError, PageError
from scrapy_exsynth.pages.page import Page

T = TypeVar("T")

START_SECONDS = 5  # the longest wait for a spider's first request
MAX_SEARCHED_PAGES = 200

_REASON = "shutdown"  # so that the add-on doesn't judge a crawl that was never meant to finish

# A command must not overwrite a crawl's feed, log or queue, nor set off its pipelines and monitors.
_ASIDE: dict[str, Any] = {
    "DUPEFILTER_CLASS": default_settings.DUPEFILTER_CLASS,
    "EXTENSIONS": {},
    "FEEDS": {},
    "FEED_URI": None,
    "ITEM_PIPELINES": {},
    "JOBDIR": None,
    "LOG_FILE": None,
    "LOG_LEVEL": "WARNING",
    "LOG_STDOUT": False,
    "MEMUSAGE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "SCHEDULER": default_settings.SCHEDULER,
    "TELNETCONSOLE_ENABLED": False,
}


class Visit:
    """A running spider that is sent nowhere unless asked."""

    def __init__(self, spider: Spider, start: AsyncIterator[Any]) -> None:
        self.spider = spider
        self.first_request: Request | None = None
        self._requests = (output async for output in start if isinstance(output, Request))
        self._downloads: MutableMapping[object, asyncio.Future[Page]] = WeakValueDictionary()
        self._is_last: Callable[[str, Page], bool] | None = None
        self._seen = count(1)
        self._closing: asyncio.Future[None] | None = None

    async def open(self) -> None:
        """Note the first request, whose proxy, headers and browser meta ours will imitate."""
        if hasattr(self.spider, "redis_key"):  # asking would take it off scrapy-redis's queue
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                self.first_request = await anext(self._requests, None)

    async def download(self, target: str | Request, *, live: bool = False) -> Page:
        """Raises PageError or LimitError. Those who ask at the same time share a download."""
        if not (pending := self._downloads.get(target)):
            first = self.first_request
            like = Response(first.url, request=first) if first else None
            pending = asyncio.ensure_future(download(self.spider.crawler, target, like, live=live))
            self._downloads[target] = pending
        try:
            return await pending
        except ShutdownError:
            raise ExsynthError("interrupted") from None

    async def fetch(self, target: str | Request, *, live: bool = False) -> Page | str:
        """The page, or why it can't be had."""
        try:
            return await self.download(target, live=live)
        except (PageError, LimitError) as error:
            return str(error)

    def search(self, is_last: Callable[[str, Page], bool]) -> None:
        """After the errand, let the spider crawl until it finds the last item's examples' page."""
        self._is_last = is_last

    async def onward(self) -> AsyncIterator[Request]:
        """The start requests, if there is a search."""
        if self._is_last and self.first_request:
            connect = partial(self.spider.crawler.signals.connect, weak=False)
            connect(self._found, page_found)
            connect(self._count, signals.response_received)
            yield self.first_request
            async for request in self._requests:
                yield request

    def _found(self, item: str, page: Page) -> None:
        if self._is_last and self._is_last(item, page):
            self._stop()

    def _count(self) -> None:
        if next(self._seen) >= MAX_SEARCHED_PAGES:
            self._stop()

    def _stop(self) -> None:
        assert self.spider.crawler.engine
        if not self._closing:
            closing = self.spider.crawler.engine.close_spider_async(reason=_REASON)
            self._closing = asyncio.ensure_future(closing)


def visit(job: Job, errand: Callable[[Visit], Awaitable[T]]) -> T:
    """Open the spider, run `errand` in place of its start requests, and close it."""
    results: list[T] = []
    errors: list[Exception] = []

    async def start(spider: Spider) -> AsyncIterator[Any]:
        spider.crawler.signals.disconnect_all(signals.spider_idle)
        spider.crawler.signals.connect(_close, signals.spider_idle)
        each = Visit(spider, job.spider_class.start(spider))
        try:
            await each.open()
            results.append(await errand(each))
        except Exception as error:  # Scrapy would only log it
            errors.append(error)
        async for request in each.onward():
            yield request

    settings = job.settings.copy()
    for name, value in _ASIDE.items():
        if settings.getpriority(name) != SETTINGS_PRIORITIES["cmdline"]:
            settings.set(name, value, "cmdline")
    members = {"start": start, "closed": None, "__module__": job.spider_class.__module__}
    process = AsyncCrawlerProcess(settings)
    process.crawl(
        type(job.spider_class.__name__, (job.spider_class,), members), **job.options.spargs
    )
    process.start()
    if errors:
        raise errors[0]
    if not results:
        raise ExsynthError(f"{job.name} stopped before its pages were fetched")
    return results[0]


def _close() -> None:
    raise CloseSpider(_REASON)

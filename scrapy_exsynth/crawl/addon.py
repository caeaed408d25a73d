"""What a project imports: the add-on, and `extract`, which finds it. Both load quickly."""

import logging
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self, TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.http import Request, Response
from scrapy.settings import Settings

from scrapy_exsynth.errors import ExsynthError

if TYPE_CHECKING:
    from scrapy_exsynth.crawl.extension import Extraction

ItemT = TypeVar("ItemT")

_current: ContextVar["Extraction | None"] = ContextVar("extraction", default=None)


class StopCrawlError(ExsynthError, CloseSpider):
    """Leaving a callback, it closes the spider, and the crawl ends with status 1."""

    def __init__(self, reason: str, message: str) -> None:
        CloseSpider.__init__(self, reason)
        self.args = (message,)
        self.error = True


class Addon:
    def update_settings(self, settings: Settings) -> None:
        from scrapy_exsynth.crawl.extension import Extraction

        # After CoreStats, whose verdict it amends, and before monitors, which read its stats.
        settings.setdefault_in_component_priority_dict("EXTENSIONS", Extraction, 1)
        # Before HttpErrorMiddleware, so that errbacks can extract too.
        settings.setdefault_in_component_priority_dict("SPIDER_MIDDLEWARES", Middleware, 10)


class Middleware:
    """The spider middleware: it tells `extract` its crawl, and that crawl which hosts answer."""

    def __init__(self, extraction: "Extraction") -> None:
        self._extraction = extraction

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        from scrapy_exsynth.crawl.extension import Extraction

        extraction = crawler.get_extension(Extraction)
        if extraction is None:
            raise NotConfigured("it needs the extension that scrapy_exsynth.Addon installs")
        return cls(extraction)

    def process_spider_input(self, response: Response) -> None:
        _current.set(self._extraction)
        self._extraction.reception.answered(response)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        _current.set(self._extraction)
        async for output in start:
            if isinstance(output, Request):
                self._extraction.reception.asked(output)
            yield output


async def extract(response: Response, item_class: type[ItemT]) -> list[ItemT]:
    """The `item_class` records on the page. It waits while their rules are learned or repaired.

    What can't be extracted is logged as an ERROR rather than raised, so the callback goes on.
    """
    extraction = _current.get()
    if extraction is None or extraction.closed:
        message = (
            'extract() needs a running crawl with ADDONS = {"scrapy_exsynth.Addon": 100} '
            "in its settings. Outside a crawl, as in scrapy shell, use learn()."
        )
        logging.getLogger("scrapy_exsynth").error(message)
        raise StopCrawlError("exsynth_addon_missing", message)
    return await extraction.extract(response, item_class)

"""Gets hold of the examples' pages: among the waiting responses, or by downloading them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from weakref import WeakSet

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_exsynth.crawl.alerts import SiteAlerts
from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.downloads import answers, download
from scrapy_exsynth.crawl.examples import Example
from scrapy_exsynth.crawl.responses import page_of
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.waiting import Held, Queue
from scrapy_exsynth.errors import LimitError, PageError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.synthesis.explain import blank_reason, is_on
from scrapy_exsynth.synthesis.synthesiser import synthesise
from scrapy_exsynth.synthesis.views import scalars

_NAMED_URLS = 10


class Finder:
    def __init__(
        self, crawler: Crawler, alerts: SiteAlerts, syllabus: Syllabus, queue: Queue
    ) -> None:
        self.mention: Page | None = None  # the first that shows the examples, but only in passing
        self._crawler = crawler
        self._alerts = alerts
        self._syllabus = syllabus
        self._queue = queue
        self._examined: WeakSet[Held] = WeakSet()

    async def pages(self, like: Response | None) -> list[Page | None]:
        """Each example's page, or None after an ERROR if it can't be had."""
        examples = self._syllabus.examples
        keys = [
            example.page if isinstance(example.page, str) else id(example.page)
            for example in examples
        ]
        distinct = dict(zip(keys, examples, strict=True))
        pages = await asyncio.gather(*(self._page(example, like) for example in distinct.values()))
        by_key = dict(zip(distinct, pages, strict=True))
        return [by_key[key] for key in keys]

    def has_come(self) -> bool:
        """Whether the crawl itself has brought the page of an example."""
        newcomers = self._newcomers()
        return any(_page_of_example(each, newcomers) for each in self._syllabus.examples)

    async def showing(self) -> Page | None:
        """For examples without a URL: the first waiting page that shows them."""
        for held in self._newcomers():
            # A copy, so that hundreds of waiting responses don't each keep a tree.
            page = await Held(held.response.replace()).usable_page()
            if page and await self._shows(page):
                return page
        return None

    async def showing_at(self, urls: Sequence[str], like: Response | None) -> Page | None:
        """For examples without a URL: the page where they were last found, if they still are."""
        for url in urls[:1]:
            try:
                page = await download(self._crawler, url, like)
            except (PageError, LimitError):
                return None
            return page if await self._shows(page) else None
        return None

    async def report_missing(self, fields: Sequence[str]) -> None:
        """No page has shown the examples: say what the likeliest one had instead."""
        urls = tuple(held.response.url for held in self._queue)
        pages = [await held.page() async for held in self._queue.batch()]
        causes = await in_background(partial(self._why_not, pages)) if pages else ""
        more = f" nor in {len(urls) - _NAMED_URLS} more," if len(urls) > _NAMED_URLS else ""
        message = (
            f"the examples of {', '.join(fields)} are not in the responses so far,{more} so they "
            f"can't be learned. Set example_url on the item class to the URL of their page.{causes}"
        )
        self._alerts.fail_once("no page", Failure(None, urls[:_NAMED_URLS], message))

    def _why_not(self, pages: Sequence[Page]) -> str:
        labels = list(scalars(list(self._syllabus.declared.samples[0].records)))
        try:
            page = max(pages, key=lambda each: sum(is_on(each, label) for label in labels))
            failures = synthesise(self._syllabus.lessons([page])).failures
        except LimitError as error:
            return f"\n  {error}"
        return "".join(f"\n  {name}: {cause}" for name, cause in failures.items())

    async def _shows(self, page: Page) -> bool:
        if not await in_background(partial(self._syllabus.is_shown_by, page)):
            return False
        if await in_background(partial(self._syllabus.is_only_mentioned_by, page)):
            self.mention = self.mention or page
            return False
        return True

    def _newcomers(self) -> list[Held]:
        newcomers = [held for held in self._queue if held not in self._examined]
        self._examined.update(newcomers)
        return newcomers

    async def _page(self, example: Example, like: Response | None) -> Page | None:
        async def fetch(target: str | Request) -> Page:
            held = _page_of_example(example, self._queue)
            return await (held.page() if held else download(self._crawler, target, like))

        found = await page_to_learn_from(example, fetch)
        if isinstance(found, Page):
            return found
        self._alerts.fail_once(example.url, found)
        return None


async def page_to_learn_from(
    example: Example, fetch: Callable[[str | Request], Awaitable[Page]]
) -> Page | Failure:
    """The page of an example that names one, or why it can't be used."""
    assert example.page is not None
    try:
        if isinstance(example.page, Response):
            return page_of(example.page)
        page = await fetch(example.page)
        if page.status >= 400 and example.records:
            raise PageError(blank_reason(page))
        return page
    except (PageError, LimitError) as error:
        message = (
            f"can't use the examples' page: {error}. Check its URL, robots.txt and "
            "allowed_domains, or give the examples of another page"
        )
        return Failure(None, (example.url or "",), message)


def _page_of_example(example: Example, waiting: Iterable[Held]) -> Held | None:
    url = example.url if isinstance(example.page, str) else None
    return next((held for held in waiting if url and answers(held.response, url)), None)

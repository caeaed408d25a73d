"""The responses of one site and item whose callbacks are waiting for records."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from scrapy.http import Response

from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.responses import page_of
from scrapy_exsynth.errors import LimitError, PageError
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record

BATCH_PAGES = 16  # at most this many waiting pages are parsed to serve as evidence,
BATCH_BYTES = 8_000_000  # and no more once they come to this size
LARGE_BYTES = 300_000

A = TypeVar("A")
T = TypeVar("T")


class Held:
    """A waiting response. It is parsed only when its page is needed."""

    records: list[Record] | None = None
    _page: Page | None = None

    def __init__(self, response: Response) -> None:
        self.response = response

    async def page(self) -> Page:
        """Raises PageError or LimitError."""
        self._page = self._page or await self.run(page_of, self.response)
        return self._page

    async def usable_page(self) -> Page | None:
        """A response that is no page is reported when its own turn comes."""
        with suppress(PageError, LimitError):
            return await self.page()
        return None

    async def run(self, job: Callable[[A], T], argument: A) -> T:
        """A job whose cost grows with the page. On a large one, it would hold up downloads."""
        if len(self.response.body) < LARGE_BYTES:
            return job(argument)
        return await in_background(partial(job, argument))


class Queue:
    def __init__(self) -> None:
        self._held: dict[Held, None] = {}

    def add(self, response: Response) -> Held:
        self._held[held := Held(response)] = None
        return held

    def remove(self, held: Held) -> None:
        del self._held[held]

    def __iter__(self) -> Iterator[Held]:
        """Those with no records yet, oldest first."""
        return iter([held for held in self._held if held.records is None])

    async def batch(self) -> AsyncIterator[Held]:
        """The oldest few, parsed, with a turn for the event loop after each."""
        size = 0
        for held in list(self)[:BATCH_PAGES]:
            if size < BATCH_BYTES and await held.usable_page():
                size += len(held.response.body)
                yield held
                await asyncio.sleep(0)

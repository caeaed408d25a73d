"""An example: a page and the items on it."""

from typing import Any

from scrapy import Request
from scrapy.http import Response

from scrapy_exsynth.crawl.urls import page_url


class Example:
    """`page` is a URL, a Request or a response. Records are items, or dicts with `item=`.

    Two or more records mean a list page. One means one record per page, unless it is plainly an
    entry of the page's main list; `many` settles it. None at all says that the page has none.

    Examples are checked when they are used, so that a slip doesn't stop a project from loading.
    """

    def __init__(
        self,
        page: str | Request | Response | None,
        *records: Any,
        item: type | None = None,
        many: bool | None = None,
    ) -> None:
        self.page = page
        self.records = records
        self.item = item
        self.many = many

    @property
    def url(self) -> str | None:
        """Without its password. None if the page is the first response that shows the records."""
        page = self.page
        if isinstance(page, Request | Response):
            return page_url(page.url, page if isinstance(page, Request) else page.request)
        return page_url(page.strip(), None) if isinstance(page, str) else None

    @property
    def item_class(self) -> type | None:
        return self.item or (type(self.records[0]) if self.records else None)

    def __repr__(self) -> str:
        return f"Example({', '.join(map(repr, (self.url, *self.records)))})"

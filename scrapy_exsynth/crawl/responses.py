"""From Scrapy's responses to pages."""

from lxml import etree
from scrapy.http import HtmlResponse, Response, TextResponse, XmlResponse

from scrapy_exsynth import limits
from scrapy_exsynth.crawl.urls import page_url
from scrapy_exsynth.errors import LimitError, PageError
from scrapy_exsynth.pages.page import Page


def page_of(response: Response) -> Page:
    """Shares the tree that Scrapy parses. Raises PageError or LimitError."""
    if not isinstance(response, TextResponse):
        raise _not_a_page(response)
    if len(response.body) > limits.MAX_PAGE_BYTES:
        raise LimitError(f"the page is larger than the limit of {limits.MAX_PAGE_BYTES:,} bytes")
    root = response.selector.root
    if not (isinstance(root, dict | list) or (etree.iselement(root) and _is_markup(response))):
        raise _not_a_page(response)
    return Page(page_url(response.url, response.request), root, response.status)


def _is_markup(response: TextResponse) -> bool:
    """Parsel takes any text for HTML, even a PDF or a CSV file."""
    return isinstance(response, HtmlResponse | XmlResponse) or response.text.lstrip()[:1] in "<"


def _not_a_page(response: object) -> PageError:
    if not isinstance(response, Response):
        return PageError(f"expected a Scrapy response, not {type(response).__name__}")
    kind = (response.headers.get("Content-Type") or b"missing").decode("latin-1")
    return PageError(f"the response is not HTML, XML or JSON (its Content-Type is {kind})")

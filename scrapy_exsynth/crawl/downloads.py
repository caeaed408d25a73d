"""Our own downloads. They pass through the crawl's downloader, as the spider's requests do."""

import asyncio
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from w3lib.http import basic_auth_header
from w3lib.url import canonicalize_url

from scrapy_exsynth.crawl.urls import was_submitted, without_passwords
from scrapy_exsynth.crawl.waiting import Held
from scrapy_exsynth.errors import PageError
from scrapy_exsynth.pages.page import Page

_META = frozenset(
    """_auth_proxy _scheme_proxy bindaddress cookiejar dont_merge_cookies download_timeout
    impersonate proxy zyte_api zyte_api_automap""".split()
)
_LOGIN_META = ("http_user", "http_pass")
_PAGE_HANDLES = ("playwright_page", "playwright_include_page")  # which we would have to close
_HEADERS = (b"Accept-Language", b"Proxy-Authorization", b"User-Agent")
_PARTICULAR_HEADERS = (b"Content-", b"Host", b"If-", b"Range", b"Referer")


class ShutdownError(Exception):
    """The crawl is being stopped, so what a page is waiting for will not come."""


async def download(
    crawler: Crawler, target: str | Request, like: Response | None = None, *, live: bool = False
) -> Page:
    """The page at `target`, whatever its status. Raises PageError, LimitError or ShutdownError.

    It is asked for as `like` was: through the same proxy, cookie jar and browser.
    `live` bypasses the HTTP cache.
    """
    assert crawler.engine and crawler.stats
    if isinstance(target, str) and was_submitted(target):
        raise PageError("it was the answer to a form, which only the spider may submit")
    try:
        request = _request(crawler, target, like.request if like else None)
        if live:
            request.meta["dont_cache"] = True
        crawler.stats.inc_value("exsynth/downloads")
        response = await crawler.engine.download_async(request)
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():  # as by a callback's timeout
            raise
        raise ShutdownError from error  # a second Ctrl-C. If it escapes, Scrapy hangs
    except Exception as error:
        if not crawler.crawling:
            raise ShutdownError from error
        raise PageError(
            without_passwords(f"{type(error).__name__}: {error}".rstrip(": "))
        ) from None
    return await Held(response).page()


def answers(response: Response, url: str) -> bool:
    """Whether `response` is what a plain GET of `url` gave."""
    request = response.request
    if request is None or request.method != "GET":
        return False
    asked = (response.url, *request.meta.get("redirect_urls", ()))
    return canonicalize_url(url) in (canonicalize_url(without_passwords(each)) for each in asked)


def _request(crawler: Crawler, target: str | Request, model: Request | None) -> Request:
    request = target.copy() if isinstance(target, Request) else Request(target.strip())
    if model:
        _imitate(request, model, jar=crawler.settings.getbool("COOKIES_ENABLED"))
    parts = urlsplit(request.url)
    if parts.password is None:
        return request
    login = basic_auth_header(unquote(parts.username or ""), unquote(parts.password))
    request.headers.setdefault(b"Authorization", login)  # as Scrapy logs the URLs that it fetches
    return request.replace(url=without_passwords(request.url))


def _imitate(request: Request, model: Request, *, jar: bool) -> None:
    """What may hold credentials goes only to the origin that it was meant for."""
    own_proxy, same_origin = "proxy" in request.meta, _origin(request) == _origin(model)
    meta: dict[str, Any] = {
        key: value
        for key, value in model.meta.items()
        if key in _META
        or (same_origin and key in _LOGIN_META)
        or (str(key).startswith("playwright") and key not in _PAGE_HANDLES)
        if not (own_proxy and key.endswith("_proxy"))
    }
    request.meta.update(meta | request.meta)
    if same_origin and b"Cookie" not in model.headers:  # it was never sent, so no jar has them
        request.cookies = request.cookies or model.cookies
    skipped = _PARTICULAR_HEADERS + (b"Cookie",) * jar + (b"Proxy-",) * own_proxy
    for name, values in model.headers.items():
        if (same_origin or name in _HEADERS) and not name.startswith(skipped):
            request.headers.setdefault(name, values)


def _origin(request: Request) -> tuple[str, str]:
    return urlsplit(without_passwords(request.url))[:2]

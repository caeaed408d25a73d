"""How each host receives the crawl. Error statuses reach no callback, so no `extract` sees them."""

from collections import defaultdict
from dataclasses import dataclass, field

from scrapy.http import Request, Response

from scrapy_exsynth.crawl.responses import page_of
from scrapy_exsynth.crawl.urls import host_of
from scrapy_exsynth.errors import ExsynthError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.synthesis.explain import blank_reason

_REFUSALS = frozenset({401, 403, 405, 407, 429, 451, *range(500, 1000)})
_STREAK = 5  # a crawl that ends in this many refusals was cut off
_RETRIED_SHARE = 0.1  # retries go last in any crawl, so theirs must also be this share of it
_NAMED_URLS = 5
_BLANK_PAGE_BYTES = 50_000


@dataclass(slots=True)
class _Host:
    pages: int = 0
    errors: int = 0  # answers that were not a page
    redirects: bool = False  # to another host
    refused: bool = False
    streak: int = 0  # refusals since the last page
    retried: int = 0  # those of them that had been retried
    answer: str | None = None  # what the latest error was
    urls: list[str] = field(default_factory=list)

    @property
    def is_cut_off(self) -> bool:
        return self.streak - self.retried >= _STREAK or self.streak >= max(
            _STREAK, self.pages * _RETRIED_SHARE
        )

    def add_error(self, url: str, answer: str) -> None:
        self.urls = [*(self.urls if self.errors else []), url][-_NAMED_URLS:]
        self.errors += 1
        self.answer = answer


class Reception:
    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = defaultdict(_Host)

    def asked(self, request: Request) -> None:
        host = self._hosts[host_of(request.url)]
        host.urls = host.urls or [request.url]

    def answered(self, response: Response) -> None:
        host = self._hosts[host_of(response.url)]
        meta = response.request.meta if response.request else {}
        if response.status >= 400:
            host.add_error(response.url, f"status {response.status}")
            if response.status in _REFUSALS:
                host.refused = True
                host.streak += 1
                host.retried += "retry_times" in meta
        elif host.urls and not host.pages and (blank := _why_blank(response)):
            host.add_error(response.url, f"no content ({blank})")
            host.refused = True
        else:
            host.pages += 1
            host.streak = host.retried = 0
        for url in meta.get("redirect_urls", ()):
            if (origin := self._hosts[host_of(url)]) is not host:
                origin.redirects = True

    def forget(self, name: str) -> None:
        """The host's trouble has been reported."""
        self._hosts.pop(name, None)

    def troubled(self) -> set[str]:
        return {name for name, host in self._hosts.items() if host.errors or not host.pages}

    def visited(self) -> set[str]:
        """The start hosts that gave pages."""
        return {name for name, host in self._hosts.items() if host.urls and host.pages}

    def failure(
        self, name: str, *, item_read: bool, host_read: bool, downloads_failed: bool
    ) -> Failure | None:
        """Why a troubled host gave no pages, or no more.

        `item_read`: some page of it was read for this item. `host_read`: for any item.
        """
        host = self._hosts[name]
        withheld = not item_read and host.errors > host.pages
        if host.is_cut_off or (host.refused and (withheld or not host_read)):
            cause = f"the site blocks the crawl, or is down: it answers with {host.answer}"
            advice = "check the crawl's rate, proxy and headers"
        elif withheld or (downloads_failed and not (item_read or host.pages or host.redirects)):
            answer = f"it answers with {host.answer}" if host.answer else "downloads fail"
            cause = f"the site gave no page to read: {answer}"
            advice = "check the URLs and robots.txt"
        else:
            return None
        return Failure(None, tuple(host.urls), f"{cause}. The rules are unchanged; {advice}")


def _why_blank(response: Response) -> str | None:
    """A blank start page has no links to follow, so nothing is ever extracted."""
    try:
        return blank_reason(page_of(response)) if len(response.body) < _BLANK_PAGE_BYTES else None
    except ExsynthError:
        return None

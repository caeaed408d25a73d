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
_NAMED_URLS = 5
_BLOCK_PAGE_BYTES = 50_000


@dataclass(slots=True)
class _Host:
    served: bool = False
    refused: bool = False
    streak: int = 0
    answer: str | None = None  # the latest that was not a page
    urls: list[str] = field(default_factory=list)


class Reception:
    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = defaultdict(_Host)

    def asked(self, request: Request) -> None:
        host = self._hosts[host_of(request.url)]
        host.urls = host.urls or [request.url]

    def answered(self, response: Response) -> None:
        host = self._hosts[host_of(response.url)]
        if response.status < 400:
            if host.urls and not host.served and _is_block_page(response):
                host.refused, host.answer = True, "what looks like a block page"
            host.served, host.streak = True, 0
        else:
            earlier = host.urls if host.answer else []
            host.urls = [*earlier, response.url][-_NAMED_URLS:]
            host.answer = f"status {response.status}"
            if response.status in _REFUSALS:
                host.refused, host.streak = True, host.streak + 1
        for url in response.request.meta.get("redirect_urls", ()) if response.request else ():
            if (origin := self._hosts[host_of(url)]) is not host:
                origin.served = True

    def forget(self, name: str) -> None:
        """The host's trouble has been reported."""
        self._hosts.pop(name, None)

    def troubled(self) -> set[str]:
        return {name for name, host in self._hosts.items() if host.refused or not host.served}

    def failure(self, name: str, *, extracted: bool, downloads_failed: bool) -> Failure | None:
        """Why a troubled host gave no pages, or no more. `extracted`: some page of it was read."""
        host = self._hosts[name]
        if host.streak >= _STREAK or (host.refused and not extracted):
            cause = f"the site blocks the crawl, or is down: it answers with {host.answer}"
            advice = "check the crawl's rate, proxy and headers"
        elif not (extracted or host.served) and (host.answer or downloads_failed):
            answer = f"it answers with {host.answer}" if host.answer else "downloads fail"
            cause, advice = f"the site gave no page: {answer}", "check the URLs and robots.txt"
        else:
            return None
        return Failure(None, tuple(host.urls), f"{cause}. The rules are unchanged; {advice}")


def _is_block_page(response: Response) -> bool:
    """A start page that is one has no links to follow, so nothing is ever extracted."""
    try:
        small = len(response.body) < _BLOCK_PAGE_BYTES
        return small and "block page" in (blank_reason(page_of(response)) or "")
    except ExsynthError:
        return False

"""How each host receives the crawl. Error statuses reach no callback, so no `extract` sees them."""

from collections import defaultdict
from dataclasses import dataclass, field

from scrapy.http import Request, Response

from scrapy_exsynth.crawl.urls import host_of
from scrapy_exsynth.healing.outcome import Failure

_REFUSALS = frozenset({401, 403, 405, 407, 429, 451, *range(500, 1000)})
_STREAK = 5  # a crawl that ends in this many refusals was cut off
_NAMED_URLS = 5


@dataclass(slots=True)
class _Host:
    served: bool = False
    refused: bool = False
    streak: int = 0
    status: int | None = None  # of the latest error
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
            host.served, host.streak = True, 0
        else:
            earlier = host.urls if host.status else []
            host.status, host.urls = response.status, [*earlier, response.url][-_NAMED_URLS:]
            if response.status in _REFUSALS:
                host.refused, host.streak = True, host.streak + 1
        for url in response.request.meta.get("redirect_urls", ()) if response.request else ():
            if (origin := self._hosts[host_of(url)]) is not host:
                origin.served = True

    def troubled(self) -> set[str]:
        return {name for name, host in self._hosts.items() if host.refused or not host.served}

    def failure(self, name: str, *, extracted: bool, downloads_failed: bool) -> Failure | None:
        """Why a troubled host gave no pages, or no more. `extracted`: some page of it was read."""
        host = self._hosts[name]
        if host.streak >= _STREAK or (host.refused and not extracted):
            cause = f"the site blocks the crawl, or is down: it answers with status {host.status}"
            advice = "check the crawl's rate, proxy and headers"
        elif not (extracted or host.served) and (host.status or downloads_failed):
            answer = f"it answers with status {host.status}" if host.status else "downloads fail"
            cause, advice = f"the site gave no page: {answer}", "check the URLs and robots.txt"
        else:
            return None
        return Failure(None, tuple(host.urls), f"{cause}. The rules are unchanged; {advice}")

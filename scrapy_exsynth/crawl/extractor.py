"""One item class during a crawl: which rules serve each host, and items from their records."""

from collections import defaultdict
from functools import partial
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_exsynth.crawl.alerts import Alerts, SiteAlerts
from scrapy_exsynth.crawl.declarations import ANY_HOST, Declaration
from scrapy_exsynth.crawl.keeper import Keeper
from scrapy_exsynth.crawl.shared import SharedSite
from scrapy_exsynth.crawl.storage import Storage
from scrapy_exsynth.crawl.urls import domain_of, host_of
from scrapy_exsynth.errors import ExampleError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.healing.site import Site

MAX_STUDIES = 32


class Extractor:
    def __init__(
        self, crawler: Crawler, storage: Storage, alerts: Alerts, declaration: Declaration
    ) -> None:
        self.declaration = declaration
        self.keepers: dict[str, Keeper] = {}
        self._crawler = crawler
        self._storage = storage
        self._alerts = alerts
        self._studying: dict[Keeper, None] = {}  # the longest idle first
        self._strangers: set[str] = set()
        self._domains: dict[str, dict[str, None]] | None = None

    async def extract(self, response: Response, host: str) -> list[Any]:
        keeper = self.keepers.get(host) or await self._newcomer(host, response)
        records = await keeper.records(response)
        if keeper.site.is_studying:
            self._limit_studies(keeper)
        items = []
        for record in records:
            try:
                items.append(keeper.syllabus.build(record))
            except Exception as error:
                message = (
                    f"the class refuses the record {record!r:.500}, so it is dropped, like any "
                    f"other that fails in this way. Let its fields be None, or correct the "
                    f"examples. {type(error).__name__}: {error}"
                )
                keeper.alerts.count("records_refused")
                keeper.alerts.fail_once(_kind(error), Failure(None, (response.url,), message))
        return items

    def _keeper(self, host: str, source: str) -> Keeper:
        """`source` is the host whose examples serve it."""
        if host in self.keepers:
            return self.keepers[host]
        name, syllabus = self.declaration.name, self.declaration.syllabus(source)
        alerts = SiteAlerts(self._alerts, name, host)
        entry = self._storage.archive.entry(host, name)
        entry.source = source
        shared = SharedSite(self._storage, alerts, entry, syllabus.declared)
        borrow = partial(self._borrow, host, source)
        self.keepers[host] = Keeper(self._crawler, shared, syllabus, borrow)
        if self._domains is not None:
            self._domains[domain_of(host)][host] = None
        if self._alerts.is_news(name, source, "slips"):
            urls = tuple(example.url for example in syllabus.examples[:1] if example.url)
            for field, problem in syllabus.problems.items():
                alerts.fail(Failure(field, urls, problem))
        return self.keepers[host]

    def _limit_studies(self, latest: Keeper) -> None:
        """A site keeps pages while it refines new rules, so only so many may do so at once."""
        self._studying.pop(latest, None)
        self._studying[latest] = None
        for keeper in list(self._studying)[:-MAX_STUDIES]:
            if not keeper.is_busy:
                keeper.site.end_study()
                del self._studying[keeper]

    async def _newcomer(self, host: str, response: Response) -> Keeper:
        origins = _redirected_from(response)
        served = (
            self.keepers[each].entry.source or each for each in origins if each in self.keepers
        )
        source = self.declaration.source(host, [*origins, *served])
        if source is None and host not in self._strangers:
            source = await self._stored_source(host) or await self._redirecting_source(
                host, response
            )
        if source is None:
            self._strangers.add(host)
            hosts = ", ".join(list(self.declaration.examples)[:5])
            raise ExampleError(
                f"{host} has no examples, and those for {hosts} serve only their own domains; "
                "add an Example with a page of this site to the spider's `examples`"
            )
        return self._keeper(host, source)

    async def _stored_source(self, host: str) -> str | None:
        source = await self._storage.source(
            self._storage.archive.entry(host, self.declaration.name)
        )
        return source if source in self.declaration.examples else None

    async def _redirecting_source(self, host: str, response: Response) -> str | None:
        """The only host with examples, if their page turns out to redirect to this domain."""
        source, *others = self.declaration.examples
        if others:
            return None
        keeper = self._keeper(source, source)
        await keeper.lend(response)
        domains = {domain_of(host_of(url)) for url in keeper.tutor.example_urls}
        return source if domain_of(host) in domains else None

    async def _borrow(self, host: str, source: str, response: Response | None) -> Site | None:
        if source == host:
            return None
        if source != ANY_HOST:
            return await self._keeper(source, source).lend(response)
        for kin in await self._kin(host, response):
            if site := await self._rules_of(kin):
                return site
        return None

    async def _kin(self, host: str, response: Response | None) -> list[str]:
        """The other known hosts in this one's domain, or in one that redirected to it."""
        stored = await self._storage.hosts(self.declaration.name)
        if self._domains is None:
            if {*stored, *self.keepers} == {host}:  # which spares loading the suffix list
                return []
            self._domains = defaultdict(dict)
            for each in (*stored, *self.keepers):
                self._domains[domain_of(each)][each] = None
        domains = dict.fromkeys(map(domain_of, (host, *_redirected_from(response))))
        return [each for domain in domains for each in self._domains[domain] if each != host]

    async def _rules_of(self, host: str) -> Site | None:
        """It waits for no keeper, as that one may be waiting for the borrower."""
        if keeper := self.keepers.get(host):
            return await keeper.lend(None) if keeper.tutor.is_done else None
        entry = self._storage.archive.entry(host, self.declaration.name)
        site = await self._storage.load(entry, self.declaration.syllabus(ANY_HOST).declared)
        return site.fork() if site and not site.untaught else None


def _redirected_from(response: Response | None) -> list[str]:
    meta = response.request.meta if response and response.request else {}
    return [host_of(url) for url in meta.get("redirect_urls", ())]


def _kind(error: Exception) -> object:
    """What makes one refusal like another: its type and, for pydantic, the fields."""
    details = error.errors() if type(error).__module__.startswith("pydantic") else []  # type: ignore[attr-defined]
    return type(error), frozenset(detail["loc"][:1] for detail in details)

"""The extension that holds a crawl's state, and turns whatever goes wrong into one ERROR."""

import logging
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available

from scrapy_exsynth.crawl.addon import StopCrawlError
from scrapy_exsynth.crawl.alerts import Alerts, SiteAlerts
from scrapy_exsynth.crawl.archive import Archive, NewerStoreError
from scrapy_exsynth.crawl.declarations import Declaration, declarations_of
from scrapy_exsynth.crawl.downloads import ShutdownError
from scrapy_exsynth.crawl.extractor import Extractor
from scrapy_exsynth.crawl.keeper import Keeper
from scrapy_exsynth.crawl.reception import Reception
from scrapy_exsynth.crawl.storage import Storage
from scrapy_exsynth.crawl.urls import host_of
from scrapy_exsynth.errors import ExampleError, ExsynthError
from scrapy_exsynth.healing.outcome import Failure


class Extraction:
    """Its errors at start-up are not NotConfigured, which would only switch it off."""

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise ExsynthError(
                "scrapy-exsynth needs asyncio: remove the TWISTED_REACTOR setting, or set it to "
                "twisted.internet.asyncioreactor.AsyncioSelectorReactor"
            )
        crawler.settings.getbool("EXSYNTH_HEAL")  # a mistyped value stops the crawl now
        name = getattr(crawler.spider or crawler.spidercls, "name", None) or "default"
        self.archive = Archive(crawler.settings, name)
        self.alerts = Alerts(crawler)
        self.reception = Reception()
        self.closed = False
        self._crawler = crawler
        self._storage = Storage(self.archive, self.alerts)
        self._extractors: dict[type, Extractor] = {}
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def extractor(self, item_class: type) -> Extractor:
        """Raises ExampleError if the class has no examples."""
        if not (isinstance(item_class, type) and item_class in self._extractors):
            declaration = Declaration(self._crawler.spider, item_class)
            if any(cls.__name__ == declaration.name for cls in self._extractors):
                raise ExampleError(
                    "the spider extracts two classes of this name, under which their rules "
                    "are stored; rename one, or define it once, outside the callback"
                )
            extractor = Extractor(self._crawler, self._storage, self.alerts, declaration)
            self._extractors[item_class] = extractor
        return self._extractors[item_class]

    async def extract(self, response: Response, item_class: type) -> list[Any]:
        host = host_of(response.url)
        try:
            return await self.extractor(item_class).extract(response, host)
        except ShutdownError:
            self._put_back(response)
            raise CloseSpider("shutdown") from None
        except NewerStoreError as error:
            self._report(error, response, item_class, host)
            self._put_back(response)
            raise StopCrawlError("exsynth_store_is_newer", str(error)) from None
        except Exception as error:  # the callback's other output, such as its next link, must flow
            self._report(error, response, item_class, host)
            return []

    def _report(self, error: Exception, response: Response, item_class: type, host: str) -> None:
        alerts = SiteAlerts(self.alerts, getattr(item_class, "__name__", repr(item_class)), host)
        alerts.skip(response.url)
        if isinstance(error, ExsynthError):
            alerts.fail_once(type(error), Failure(None, (response.url,), str(error)))
        else:
            message = f"extraction failed unexpectedly with {error!r}; please report this"
            alerts.fail_once(type(error), Failure(None, (response.url,), message), error)

    def _put_back(self, response: Response) -> None:
        """Schedule the request again, for a crawl that resumes from JOBDIR or a shared queue."""
        assert self._crawler.engine
        if response.request:
            self._crawler.engine.crawl(response.request.replace(dont_filter=True))

    async def _close(self, spider: Spider, reason: str) -> None:
        """Failures come before the first await, so that monitors that run next can see them."""
        self.closed = True
        keepers = [k for extractor in self._extractors.values() for k in extractor.keepers.values()]
        for keeper in keepers:
            if keeper.conclude():
                self.reception.forget(keeper.entry.host)
        self._report_unserved(spider, keepers, finished=reason == "finished")
        if reason == "finished" and not self.alerts.failed:
            self._warn_of_unread(keepers)
        if self.alerts.failed:
            assert self._crawler.stats
            self._crawler.stats.set_value("finish_reason_error", True)
        self._storage.wake()
        for keeper in keepers:
            await keeper.shared.save()
        self.archive.store.close()

    def _report_unserved(self, spider: Spider, keepers: list[Keeper], *, finished: bool) -> None:
        """Report the sites that should have given records, but withheld their pages."""
        assert self._crawler.stats
        if not (troubled := self.reception.troubled()):
            return
        read = {(keeper.entry.host, keeper.entry.item) for keeper in keepers if keeper.pages_read}
        hosts_read = {host for host, _ in read}
        declarations = declarations_of(spider)
        expected = read | self._storage.stored_sites()
        expected = expected or {(host, item) for host in troubled for item in declarations}
        expected |= {(host, item) for item, each in declarations.items() for host in each.examples}
        downloads_failed = (
            finished and "downloader/exception_count" in self._crawler.stats.get_stats()
        )
        for host, item in sorted(site for site in expected if site[0] in troubled):
            failure = self.reception.failure(
                host,
                item_read=(host, item) in read,
                host_read=host in hosts_read,
                downloads_failed=downloads_failed,
            )
            if failure:
                self.reception.forget(host)
                SiteAlerts(self.alerts, item, host).fail(failure)

    def _warn_of_unread(self, keepers: list[Keeper]) -> None:
        """No failure, as a crawl that skips the pages it has seen may have nothing to read."""
        if unread := self.reception.visited() - {keeper.entry.host for keeper in keepers}:
            for host in sorted(unread & {host for host, _ in self._storage.stored_sites()}):
                message = (
                    f"{host} used to give records, but none of its pages reached extract() in "
                    "this crawl. If some should have, check the links that the spider follows"
                )
                self.alerts.log(logging.WARNING, message)

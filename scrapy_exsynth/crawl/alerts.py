"""How a crawl tells its operator what happened: log lines, stats and signals."""

import logging
from collections.abc import Sequence

from scrapy.crawler import Crawler

from scrapy_exsynth import signals
from scrapy_exsynth.crawl.urls import without_passwords
from scrapy_exsynth.healing.outcome import Failure, Outcome
from scrapy_exsynth.rules.layout import Layout

logger = logging.getLogger("scrapy_exsynth")


class Alerts:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.failed = False
        self._said: set[object] = set()

    def log(self, level: int, message: str, error: BaseException | None = None) -> None:
        extra = {"spider": self.crawler.spider}
        logger.log(level, "%s", without_passwords(message), exc_info=error, extra=extra)

    def count(self, name: str) -> None:
        assert self.crawler.stats
        self.crawler.stats.inc_value(f"exsynth/{name}")

    def is_news(self, *subject: object) -> bool:
        """True the first time in a crawl that it is asked about `subject`."""
        news = subject not in self._said
        self._said.add(subject)
        return news


class SiteAlerts:
    """The alerts about one site and item."""

    def __init__(self, alerts: Alerts, item: str, host: str) -> None:
        self._alerts = alerts
        self._item = item
        self._host = host
        self.count = alerts.count

    def rules(self, event: str, layouts: Sequence[Layout]) -> None:
        """Count and log an event, such as "learned", with the rules that it gave."""
        self.count(event)
        lines = "\nor\n".join(map(str, layouts)).replace("\n", "\n  ")
        title = f"{event.capitalize()} the rules for {self._item} on {self._host}"
        self._alerts.log(logging.INFO, f"{title}:\n  {lines}")

    def outcome(self, outcome: Outcome) -> None:
        for repair in outcome.repairs:
            self.count("healed")
            self._alerts.log(logging.WARNING, f"Repaired {self._item}.{repair} ({repair.url})")
            self._send(signals.rule_repaired, repair=repair)
        for failure in outcome.failures:
            self.fail(failure)

    def fail(self, failure: Failure, error: BaseException | None = None) -> None:
        """One ERROR, and status 1 when the crawl ends."""
        urls = tuple(map(without_passwords, failure.urls))
        failure = Failure(failure.field, urls, without_passwords(failure.message))
        self._alerts.failed = True
        self.count("failed")
        subject = f"{self._item}.{failure.field}" if failure.field else self._item
        first, *others = urls or [self._host]
        more = f"\n  Also on: {', '.join(others)}" if others else ""
        self._alerts.log(logging.ERROR, f"{subject} on {first}: {failure.message}{more}", error)
        self._send(signals.extraction_failed, failure=failure)

    def fail_once(self, kind: object, failure: Failure, error: Exception | None = None) -> None:
        """`fail`, unless this kind of failure was reported for the site already."""
        if self._alerts.is_news(self._item, self._host, kind):
            self.fail(failure, error)

    def warn(self, message: str) -> None:
        self._alerts.log(logging.WARNING, f"{self._item} on {self._host}: {message}")

    def skip(self, url: str) -> None:
        """A page gives no records because of a failure that is reported elsewhere."""
        self.count("pages_skipped")
        self._alerts.log(logging.DEBUG, f"No {self._item} is extracted from {url}")

    def _send(self, signal: object, **details: object) -> None:
        crawler = self._alerts.crawler
        crawler.signals.send_catch_log(
            signal, spider=crawler.spider, item_name=self._item, host=self._host, **details
        )

"""Real crawls of a case. A download handler replays its pages, so nothing touches a network."""

import asyncio
import time
from typing import Any, NamedTuple

import scrapy
from itemadapter import ItemAdapter
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.http import HtmlResponse
from w3lib.url import canonicalize_url

from benchmarks import cases
from benchmarks.cases import Case, Page, Record
from scrapy_exsynth import Example, extract

SETTINGS = {
    "ADDONS": {"scrapy_exsynth.Addon": 100},
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "CRITICAL",
    "METAREFRESH_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "ROBOTSTXT_OBEY": False,
    "TELNETCONSOLE_ENABLED": False,
}
LATENCY = 0.005
NOT_FOUND = {"url": "", "status": 404, "html": "<h1>Not found</h1>"}


class Visit(NamedTuple):
    output: list[list[Record]] | None  # by page; None if a callback did not finish
    stats: dict[str, Any]
    background_seconds: (
        float  # of CPU outside the reactor's thread: learning, repairs and the store
    )


def response_of(page: Page, url: str | None = None) -> HtmlResponse:
    body = page["html"].encode("utf-8", "replace")
    return HtmlResponse(
        url or page["url"], status=page.get("status", 200), body=body, encoding="utf-8"
    )


def crawl(spider: type[scrapy.Spider], settings: dict[str, Any], **arguments: Any) -> Crawler:
    """Call it once per process."""
    process = AsyncCrawlerProcess(SETTINGS | settings)
    crawler = process.create_crawler(spider)
    process.crawl(crawler, **arguments)
    process.start()
    return crawler


def visit(case: Case, served: list[Page], wanted: list[Page], store: str, serial: bool) -> Visit:
    """Crawl the `wanted` pages of a site that answers 404 to all but the `served` ones."""
    site = {canonicalize_url(page["url"]): page for page in served}
    item = type("Record", (scrapy.Item,), {name: scrapy.Field() for name in cases.fields(case)})
    example_page, records = cases.examples(case)
    output: list[Any] = [None] * len(wanted)

    class Replay(BaseDownloadHandler):
        async def download_request(self, request):
            await asyncio.sleep(LATENCY)
            return response_of(site.get(canonicalize_url(request.url), NOT_FOUND), request.url)

    class Spider(scrapy.Spider):
        name = "case"
        examples = [Example(example_page["url"], *map(item, records), many=case["many"])]

        def request(self, n):
            url = wanted[n]["url"]
            return scrapy.Request(url, cb_kwargs={"n": n}, priority=-n, dont_filter=True)

        async def start(self):
            for n in range(1 if serial else len(wanted)):
                yield self.request(n)

        async def parse(self, response, n):
            output[n] = [ItemAdapter(each).asdict() for each in await extract(response, item)]
            if serial and n + 1 < len(wanted):
                yield self.request(n + 1)

    handlers = {"http": Replay, "https": Replay}
    crawler = crawl(Spider, {"EXSYNTH_STORE": store, "DOWNLOAD_HANDLERS": handlers})
    background = time.process_time() - time.thread_time()
    return Visit(None if None in output else output, crawler.stats.get_stats(), background)

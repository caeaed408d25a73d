"""Any number of shops, served by a download handler, and a spider that crawls them."""

import time
from functools import cache

import scrapy
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import HtmlResponse

from benchmarks.speed.shapes import CARD, by_hand, document, menu, product
from scrapy_exsynth import Example, extract

SETTINGS = {"DOWNLOAD_HANDLERS": {"https": "benchmarks.speed.shops.Handler"}}
RECORDS = {"list": 20, "detail": 1, "long-detail": 1}  # on a page of each kind
DISTINCT_PAGES = 500

_MENU, _LONG_MENU = menu(90), menu(400)


@cache
def body(kind: str, page: int) -> bytes:
    count = RECORDS[kind]
    cards = "".join(CARD.format(**product(page * count + n)) for n in range(count))
    above, below = (_LONG_MENU, _LONG_MENU) if kind == "long-detail" else (_MENU, "")
    return document(f"{above}<div>{cards}</div>{below}").encode()


class Handler(BaseDownloadHandler):
    async def download_request(self, request):
        *_, kind, page = request.url.split("/")
        content = body(kind, int(page) % DISTINCT_PAGES)
        return HtmlResponse(request.url, body=content, encoding="utf-8")


class Product(scrapy.Item):
    name = scrapy.Field()
    link = scrapy.Field()
    maker = scrapy.Field()
    price = scrapy.Field()
    stock = scrapy.Field()


class ShopSpider(scrapy.Spider):
    """It takes the sites in turn, so all are in hand until the end."""

    name = "shops"

    def __init__(self, kind="list", pages=10, sites=1):
        super().__init__()
        self.kind, self.pages, self.sites = kind, int(pages), int(sites)
        self.many = RECORDS[kind] > 1
        records = [Product(product(n)) for n in range(1 + self.many)]
        self.examples = [Example(self.url(site, 0), *records) for site in range(self.sites)]

    def url(self, site, page):
        return f"https://shop{site}.example/{self.kind}/{page}"

    async def start(self):
        self.started = time.process_time()
        for n in range(self.pages):
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(scrapy.signals.scheduler_empty)
            yield scrapy.Request(self.url(n % self.sites, n // self.sites + 1), dont_filter=True)

    async def parse(self, response):
        for item in await extract(response, Product):
            yield item


class HandWrittenSpider(ShopSpider):
    name = "hand-written"

    async def parse(self, response):
        for item in by_hand(response, Product, many=self.many):
            yield item

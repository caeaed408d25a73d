"""First learning, the warm crawl that follows, and bad input."""

import asyncio
import json
import logging
import threading
from dataclasses import dataclass, field

import pydantic
import pytest
import scrapy
import shop
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule
from server import Reply, redirect
from shop import Book

from scrapy_exsynth import Example, extract, signals
from scrapy_exsynth.crawl import tutor
from scrapy_exsynth.crawl.downloads import download

RULES = "rules/books/127.0.0.1/Book.json"


@pytest.fixture
def urls(server):
    server.pages = shop.catalogue(4)
    return [server.url(f"/{n}") for n in range(4)]


def example(page, records=None):
    return Example(page, *(records or shop.books(0, 2)), item=Book)


def titled(*titles, **attributes):
    return type("Book", (scrapy.Item,), {"title": scrapy.Field(examples=titles)} | attributes)


@pytest.mark.parametrize("concurrency", [1, 8])
async def test_learns_once_then_uses_the_store(server, crawl, urls, store_path, concurrency):
    spider = shop.spider(urls, examples=[example(urls[0])])
    cold = await crawl(spider, CONCURRENT_REQUESTS=concurrency)
    assert shop.by_price(cold.records) == shop.stock(4)
    assert (cold.counts, cold.failed) == ((1, 0, 0), False)
    assert any("Book on 127.0.0.1" in m and "title: " in m for m in cold.messages(logging.INFO))
    assert json.loads((store_path / RULES).read_text())["version"] == 1

    written = (store_path / RULES).stat().st_mtime_ns
    server.requests.clear()
    warm = await crawl(spider, CONCURRENT_REQUESTS=concurrency)
    assert shop.by_price(warm.records) == shop.stock(4)
    assert (warm.counts, warm.errors, warm.warnings) == ((0, 0, 0), [], [])
    assert sorted(server.requests) == ["/0", "/1", "/2", "/3"]
    assert (store_path / RULES).stat().st_mtime_ns == written


async def test_the_examples_page_is_fetched_once_however_many_wait(server, crawl, urls):
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.1)
    result = await crawl(shop.spider(urls[1:] * 10, examples=[example(urls[0])]))
    assert (len(result.items), result.counts) == (150, (1, 0, 0))
    assert server.requests.count("/0") == 1


async def test_the_examples_page_is_not_fetched_if_it_is_at_hand(server, crawl, urls):
    await crawl(shop.spider(urls[:1], examples=[example(urls[0] + "#top")]))
    assert server.requests == ["/0"]


async def test_a_response_as_the_examples_page(server, crawl, urls):
    saved = HtmlResponse(server.url("/saved"), body=server.pages["/0"], encoding="utf-8")
    result = await crawl(shop.spider(urls[1:2], examples=[example(saved)]))
    assert (result.records, server.requests) == (shop.books(1), ["/1"])


async def test_a_request_as_the_examples_page(server, crawl, urls):
    request = scrapy.Request(urls[0], method="POST", headers={"X-Shelf": "new"})
    result = await crawl(shop.spider(urls[1:2], examples=[example(request)]))
    method, _, headers = server.received[-1]
    assert (result.records, method, headers["X-Shelf"]) == (shop.books(1), "POST", "new")


async def test_our_download_is_a_get_made_as_the_crawls_requests_are(server, crawl):
    server.pages = {f"http://shop.test/{n}": shop.list_page(shop.books(n)) for n in range(2)}
    seen = []

    async def start(self):
        meta = {"proxy": server.url(""), "cookiejar": 7, "playwright": True, "mine": 1}
        yield scrapy.Request("http://shop.test/1", method="POST", meta=meta, headers={"X-Key": "k"})

    def before(request):
        seen.append(request.meta)
        assert request.meta["proxy"] == server.url("")

    class Guard:
        process_request = staticmethod(before)

    spider = shop.spider([], examples=[example("http://shop.test/0")], start=start)
    result = await crawl(spider, DOWNLOADER_MIDDLEWARES={Guard: 1})
    assert result.records == shop.books(1)
    assert (seen[1]["cookiejar"], seen[1]["playwright"], "mine" in seen[1]) == (7, True, False)
    assert (server.received[1][0], server.received[1][2]["X-Key"]) == ("GET", "k")


@pytest.mark.parametrize(("host", "is_sent"), [("shop.example", True), ("b.shop.example", False)])
async def test_the_login_of_a_request_that_was_never_sent_stays_in_its_origin(
    server, crawl, host, is_sent
):
    login = {"http_user": "me", "http_pass": "secret"}
    model = scrapy.Request("http://shop.example/", cookies={"adult": "1"}, meta=login)
    seen = []

    async def start(self):
        await download(self.crawler, f"http://{host}/0", model_response)
        yield {}

    model_response = scrapy.http.Response(model.url, request=model)
    on = {scrapy.signals.request_reached_downloader: lambda request: seen.append(request)}
    await crawl(shop.spider([], start=start), on)
    [request] = seen
    assert (bool(request.cookies), "http_pass" in request.meta) == (is_sent, is_sent)


async def test_example_url_on_the_class(server, crawl, urls):
    item = titled("The Silent Harbour", "The Crimson Orchard", example_url=urls[0])
    result = await crawl(shop.spider(urls[1:2], item))
    assert result.records == [{"title": book["title"]} for book in shop.books(1)]


async def test_without_a_url_earlier_pages_wait_for_the_examples_page(server, crawl, urls):
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.3)
    result = await crawl(shop.spider(urls, titled("The Silent Harbour", "The Crimson Orchard")))
    assert (len(result.items), result.counts, len(server.requests)) == (20, (1, 0, 0), 4)


async def test_without_a_url_the_wait_outlasts_the_download_delay(crawl, urls, monkeypatch):
    monkeypatch.setattr(tutor, "QUIET_SECONDS", 0.15)
    spider = shop.spider(urls[1::-1], titled("The Silent Harbour", "The Crimson Orchard"))
    result = await crawl(spider, DOWNLOAD_DELAY=0.6, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert (len(result.items), result.errors) == (10, [])


async def test_without_a_url_an_edit_is_learned_where_the_examples_were(server, crawl, urls):
    await crawl(shop.spider(urls[:1], titled("The Silent Harbour", "The Crimson Orchard")))
    result = await crawl(
        shop.spider(urls[1:2], titled("The Crimson Orchard", "The Hollow Lantern"))
    )
    assert (len(result.items), result.counts) == (5, (1, 0, 0))


async def test_without_a_url_the_wait_ends_when_nothing_more_comes(crawl, urls, monkeypatch):
    monkeypatch.setattr(tutor, "QUIET_SECONDS", 0.2)
    result = await crawl(shop.spider(urls[1:], titled("The Silent Harbour", "The Crimson Orchard")))
    [error] = result.errors
    assert "example_url" in error and "nearest text" in error
    assert all(url in error for url in urls[1:])
    assert (result.items, result.failed) == ([], True)


async def test_without_a_url_a_late_examples_page_still_teaches(server, crawl, urls, monkeypatch):
    monkeypatch.setattr(tutor, "WAIT_SECONDS", 0.1)
    page, gave_up = server.pages["/0"], threading.Event()
    server.pages["/0"] = lambda _: gave_up.wait(30) and page
    spider = shop.spider(urls[:2], titled("The Silent Harbour", "The Crimson Orchard"))
    result = await crawl(spider, on={signals.extraction_failed: lambda: gave_up.set()})
    assert (len(result.items), result.counts) == (5, (1, 0, 1))
    assert urls[1] in result.errors[0]


async def test_a_field_that_is_added_later_is_learned(crawl, urls):
    titles = [{"title": book["title"]} for book in shop.books(0, 2)]
    await crawl(shop.spider(urls, examples=[example(urls[0], titles)]))
    result = await crawl(shop.spider(urls[1:], examples=[example(urls[0])]))
    assert shop.by_price(result.records) == shop.stock(4)[5:]
    assert result.counts == (1, 0, 0)


async def test_a_class_with_only_pins(server, crawl):
    class Pinned(scrapy.Item):
        title = scrapy.Field(css="h1.title::text")

    server.pages = {"/": shop.detail_page(shop.book(3))}
    result = await crawl(shop.spider([server.url()], Pinned))
    assert (result.records, result.errors) == ([{"title": shop.book(3)["title"]}], [])


async def test_an_example_with_no_records(server, crawl, urls):
    server.pages["/none"] = shop.list_page([])
    examples = [example(urls[0]), Example(server.url("/none"))]
    result = await crawl(shop.spider([urls[1], server.url("/none")], examples=examples))
    assert (result.records, result.errors) == (shop.books(1), [])


async def test_crawl_spider(server, crawl, urls):
    server.pages["/"] = "".join(f'<a href="{url}">page</a>' for url in urls)

    class Spider(CrawlSpider):
        name = "books"
        start_urls = [server.url()]
        rules = [Rule(LinkExtractor(allow=r"/\d$"), callback="parse_list")]
        examples = [example(urls[0])]

        async def parse_list(self, response):
            return await extract(response, Book)

    assert shop.by_price((await crawl(Spider)).records) == shop.stock(4)


async def test_extract_in_start_and_in_an_errback(server, crawl, urls):
    server.pages["/1"] = Reply(server.pages["/1"], 404)

    class Spider(scrapy.Spider):
        name = "books"
        examples = [example(urls[0])]

        async def start(self):
            response = await self.crawler.engine.download_async(scrapy.Request(urls[0]))
            yield (await extract(response, Book))[0]
            yield scrapy.Request(urls[1], errback=self.failed)

        async def failed(self, failure):
            yield {"is_list": isinstance(await extract(failure.value.response, Book), list)}

    assert (await crawl(Spider)).records == [shop.book(0), {"is_list": True}]


async def test_the_http_cache_replays_a_crawl_offline(server, crawl, urls, tmp_path):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    spider = shop.spider(urls[1:], examples=[example(urls[0])])
    first = await crawl(spider, **cache)
    server.requests.clear()
    second = await crawl(spider, **cache, EXSYNTH_STORE=str(tmp_path / "empty"))
    assert shop.by_price(second.records) == shop.by_price(first.records) == shop.stock(4)[5:]
    assert (second.counts, server.requests) == ((1, 0, 0), [])


async def test_a_missing_example_fails_its_field_only(crawl, urls):
    records = [{"title": "The Silent Harbor", "price": 10.25}, shop.book(1)]
    failures = []
    on = {signals.extraction_failed: lambda failure, host: failures.append((host, failure.field))}
    result = await crawl(shop.spider(urls, examples=[example(urls[0], records)]), on=on)
    [error] = result.errors
    assert f"Book.title on {urls[0]}" in error and "The Silent Harbour" in error
    assert shop.by_price(result.records) == [book | {"title": None} for book in shop.stock(4)]
    assert (result.failed, failures) == (True, [("127.0.0.1", "title")])


@pytest.mark.parametrize("empty", [[""], [], [None]])
async def test_an_empty_example_fails_its_field_only(crawl, urls, empty):
    item = titled("The Silent Harbour", "The Crimson Orchard", price=scrapy.Field(examples=empty))
    result = await crawl(shop.spider(urls[:1], item))
    [error] = result.errors
    assert "Book.price" in error and "empty" in error
    assert (result.records, result.failed) == ([b | {"price": None} for b in shop.books(0)], True)


@pytest.mark.parametrize(
    ("item", "examples", "message"),
    [
        (Book, [], "it has no examples"),
        (Book, [Example("http://shop.example/", {"title": "A"})], "need item=Book"),
        (Book, [Example("/0", Book("A"))], "must be an absolute URL"),
        (Book("A"), [], "is not a scrapy.Item"),
    ],
)
async def test_malformed_declarations_give_one_error(crawl, urls, item, examples, message):
    result = await crawl(shop.spider(urls, item, examples=examples))
    [error] = result.errors
    assert message in error and result.failed


async def test_two_classes_of_one_name_are_refused(crawl, urls):
    async def parse(self, response):
        for _ in range(2):
            for item in await extract(response, titled("The Silent Harbour", "The Hollow Lantern")):
                yield item

    result = await crawl(shop.spider(urls[:1], parse=parse))
    assert len(result.items) == 5 and "two classes of this name" in result.errors[0]


async def test_a_response_that_is_no_page_loses_nothing_else(server, crawl, urls):
    server.pages["/1"] = Reply(b"%PDF\x00\x01", headers={"Content-Type": "application/pdf"})

    async def parse(self, response):
        for book in await extract(response, Book):
            yield book
        if response.url == urls[1]:
            yield response.follow(urls[0])

    result = await crawl(shop.spider(urls[1:2], parse=parse, examples=[example(urls[0])]))
    [error] = result.errors
    assert urls[1] in error and "application/pdf" in error
    assert (result.records, result.failed) == (shop.books(0), True)


async def test_a_record_that_its_class_refuses(crawl, urls):
    class Cheap(pydantic.BaseModel):
        price: float = pydantic.Field(examples=[10.25, 11.62], lt=13)

    result = await crawl(shop.spider(urls[:1], Cheap))
    [error] = result.errors
    assert f"Cheap on {urls[0]}" in error and "price" in error
    assert (len(result.items), result.stats["exsynth/records_refused"]) == (3, 2)
    assert result.failed


async def test_without_the_addon_the_crawl_stops(crawl, urls):
    result = await crawl(shop.spider(urls[:1], examples=[example(urls[0])]), ADDONS={})
    assert "scrapy_exsynth.Addon" in result.errors[0]
    assert result.stats["finish_reason"] == "exsynth_addon_missing"


async def test_two_items_on_one_page(server, crawl, urls):
    @dataclass
    class Heading:
        text: str = field(metadata={"examples": ["Catalogue"]})

    async def parse(self, response):
        return await extract(response, Book) + await extract(response, Heading)

    result = await crawl(shop.spider(urls[:1], parse=parse, examples=[example(urls[0])]))
    assert (result.records, result.counts) == ([*shop.books(0), {"text": "Catalogue"}], (2, 0, 0))


async def test_an_examples_page_that_redirects(server, crawl, urls):
    server.pages["/old"] = redirect("/0")
    result = await crawl(shop.spider(urls[1:2], examples=[example(server.url("/old"))]))
    assert (result.records, result.counts) == (shop.books(1), (1, 0, 0))


async def test_a_callback_that_gives_up_waiting_leaves_the_job_to_the_next(server, crawl, urls):
    asked, gave_up, page = threading.Event(), threading.Event(), server.pages["/0"]

    def slow(request):
        asked.set()
        gave_up.wait(60)
        return page

    async def parse(self, response):
        waiting = asyncio.ensure_future(extract(response, shop.Book))
        await asyncio.to_thread(asked.wait, 60)
        waiting.cancel()
        await asyncio.wait([waiting])
        gave_up.set()
        return await extract(response, shop.Book)

    server.pages["/0"] = slow
    result = await crawl(shop.spider(urls[1:2], examples=[example(urls[0])], parse=parse))
    assert (result.records, result.errors) == (shop.books(1), [])


def with_neighbours(n):
    links = "".join(
        '<li><a href="/{m}">{title}</a> <i>£{price:.2f}</i></li>'.format(m=m, **shop.book(m))
        for m in range(4)
        if m != n
    )
    return shop.detail_page(shop.book(n)).replace("</main>", f"<ul>{links}</ul></main>")


async def test_without_a_url_a_page_that_only_links_to_the_example_gives_way(server, crawl):
    server.pages = {f"/{n}": with_neighbours(n) for n in range(4)}
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.2)
    result = await crawl(shop.spider(map(server.url, server.pages), titled("The Silent Harbour")))
    titles = sorted(book["title"] for book in shop.books(0, 4))
    assert sorted(record["title"] for record in result.records) == titles


async def test_without_a_url_a_lone_example_may_still_be_a_link_in_a_list(server, crawl):
    links = (f'<li><a href="/{n}">{shop.book(n)["title"]}</a></li>' for n in range(8))
    server.pages["/"] = shop.document(f"<ul>{''.join(links)}</ul>")
    result = await crawl(shop.spider([server.url()], titled("The Silent Harbour")))
    assert (len(result.items), result.errors) == (8, [])

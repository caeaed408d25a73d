"""Redesigns and blocks, as a crawl reports them, and workers that share a store."""

import pytest
import shop
from scrapy import Field, Item, Request
from scrapy.utils.defer import maybe_deferred_to_future
from server import Reply
from shop import Book
from twisted.internet.defer import Deferred, gatherResults

from scrapy_exsynth import Example, extract, signals
from scrapy_exsynth.crawl import shared, tutor
from scrapy_exsynth.stores import Store

RULES = "rules/books/127.0.0.1/Book.json"


def spider_for(server, pages=range(6)):
    examples = [Example(server.url("/0"), *shop.books(0, 2), item=Book)]
    return shop.spider([server.url(f"/{n}") for n in pages], examples=examples)


@pytest.fixture
def spider(server):
    server.pages = shop.catalogue(6)
    return spider_for(server)


def together(*crawls):
    return gatherResults([Deferred.fromCoroutine(each) for each in crawls])


@pytest.mark.parametrize("concurrency", [1, 8])
async def test_a_redesign_is_repaired_and_loses_no_page(server, crawl, spider, concurrency):
    await crawl(spider)
    server.pages = shop.catalogue(6, design=2)
    repairs = []
    on = {signals.rule_repaired: lambda repair, item_name: repairs.append((item_name, repair))}
    result = await crawl(spider, on=on, CONCURRENT_REQUESTS=concurrency)
    assert shop.by_price(result.records) == shop.stock(6)
    assert (result.counts, result.failed) == ((0, len(repairs), 0), False)
    assert {"title", "price"} <= {repair.field for _, repair in repairs}
    for (name, repair), warning in zip(repairs, result.warnings, strict=True):
        assert name == "Book" and repair.old in warning and repair.new in warning
    assert (await crawl(spider)).counts == (0, 0, 0)


async def test_a_redesign_fetches_few_known_pages(server, crawl, spider):
    await crawl(spider)
    server.pages = shop.catalogue(12, design=2)
    server.requests.clear()
    result = await crawl(spider_for(server, range(6, 12)))
    assert shop.by_price(result.records) == shop.stock(12)[30:]
    assert 0 < result.stats["exsynth/downloads"] == len(server.requests) - 6 <= 9


async def test_a_live_page_is_not_judged_by_a_cached_one(server, crawl, spider, tmp_path):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    await crawl(spider, **cache)
    server.pages = shop.catalogue(7, design=2)
    server.requests.clear()
    result = await crawl(spider_for(server, [6]), **cache)
    assert result.records == shop.books(6) and "/0" in server.requests


async def test_healing_can_be_turned_off(server, crawl, spider, store_path):
    await crawl(spider)
    rules = (store_path / RULES).read_bytes()
    server.pages = shop.catalogue(6, design=2)
    result = await crawl(spider, EXSYNTH_HEAL="False")
    assert (result.items, result.counts[1], result.failed) == ([], 0, True)
    assert (store_path / RULES).read_bytes() == rules


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("<h1>Access denied</h1>"), "block page"),
        (Reply("<h1>Access denied</h1>", 403), "status 403"),
        (Reply("", 503), "status 503"),
        (Reply("", 404), "status 404"),
        (Reply("", delay=5), "downloads fail"),
    ],
)
async def test_a_site_that_withholds_its_pages(server, crawl, spider, store_path, reply, message):
    await crawl(spider)
    rules = (store_path / RULES).read_bytes()
    server.pages = dict.fromkeys(server.pages, reply)
    result = await crawl(spider, DOWNLOAD_TIMEOUT=0.2 if reply.delay else 60)
    [error] = [error for error in result.errors if error.startswith("Book on ")]
    assert message in error and server.url() in error
    assert (result.items, result.failed) == ([], True)
    assert (store_path / RULES).read_bytes() == rules


async def test_a_first_crawl_that_is_blocked(server, crawl, spider):
    server.pages = dict.fromkeys(server.pages, Reply("", 403))
    result = await crawl(spider)
    assert result.failed and "status 403" in result.errors[0]


async def test_a_block_that_starts_in_mid_crawl(server, crawl, spider):
    server.pages |= {f"/{n}": Reply("", 429) for n in range(1, 6)}

    async def parse(self, response):
        return [*await extract(response, Book), *response.follow_all(spider.start_urls[1:])]

    result = await crawl(type("Spider", (spider_for(server, [0]),), {"parse": parse}))
    assert result.records == shop.books(0) and "status 429" in result.errors[0]


async def test_a_few_error_pages_are_no_failure(server, crawl, spider):
    await crawl(spider)
    server.pages |= {"/2": Reply("", 500), "/3": Reply("", 404), "/4": shop.list_page([])}
    result = await crawl(spider)
    assert (len(result.items), result.counts, result.errors) == (15, (0, 0, 0), [])


async def test_workers_learn_and_repair_once_between_them(server, crawl, spider):
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.1)
    workers = [spider_for(server, [1, 2]), spider_for(server, [3, 4, 5])]
    results = await together(*map(crawl, workers))
    assert sorted(result.counts for result in results) == [(0, 0, 0), (1, 0, 0)]
    assert shop.by_price(results[0].records + results[1].records) == shop.stock(6)[5:]
    assert server.requests.count("/0") == 1

    server.pages = shop.catalogue(6, design=2)
    results = await together(*map(crawl, workers))
    assert sorted(bool(result.counts[1]) for result in results) == [False, True]
    assert shop.by_price(results[0].records + results[1].records) == shop.stock(6)[5:]


async def test_without_a_url_a_worker_that_never_sees_the_examples_takes_up_anothers_rules(
    server, crawl, spider, monkeypatch
):
    class Title(Item):
        title = Field(examples=[book["title"] for book in shop.books(0, 2)])

    monkeypatch.setattr(tutor, "QUIET_SECONDS", 30)
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.2)
    results = await together(*(crawl(shop.spider([server.url(p)], Title)) for p in ("/1", "/0")))
    assert [(len(each.items), each.counts) for each in results] == [(5, (0, 0, 0)), (5, (1, 0, 0))]


async def test_a_worker_takes_up_a_repair_in_mid_crawl(server, crawl, spider):
    await crawl(spider)
    others = []

    async def parse(self, response):
        for book in await extract(response, Book):
            yield book
        if not others:
            server.pages = shop.catalogue(6, design=2)
            other = Deferred.fromCoroutine(crawl(spider))
            others.append(await maybe_deferred_to_future(other))
            yield response.follow("/1")

    result = await crawl(type("Worker", (spider_for(server, [0]),), {"parse": parse}))
    assert others[0].counts[1] and result.counts == (0, 0, 0)
    assert (result.records, result.stats["exsynth/adopted"]) == (shop.stock(2), 1)


async def test_the_store_is_not_written_per_page(server, crawl, spider, monkeypatch):
    await crawl(spider)
    writes, write = [], Store.write
    monkeypatch.setattr(Store, "write", lambda *call: writes.append(call[1]) or write(*call))
    await crawl(spider_for(server, list(range(6)) * 5))
    assert writes == [RULES.replace("rules", "memory")]


async def test_a_long_crawl_stores_its_memory_as_it_goes(server, crawl, spider, monkeypatch):
    await crawl(spider)
    monkeypatch.setattr(shared, "SYNC_PAGES", 10)
    monkeypatch.setattr(shared, "SYNC_SECONDS", 0)
    writes, write = [], Store.write
    monkeypatch.setattr(Store, "write", lambda *call: writes.append(call[1]) or write(*call))
    await crawl(spider_for(server, list(range(6)) * 5))
    assert writes == [RULES.replace("rules", "memory")] * 3


async def test_a_block_page_where_the_links_should_be(server, crawl, spider):
    await crawl(spider)
    server.pages["/"] = "<h1>Access denied</h1>"
    attributes = {"start_urls": [server.url()], "parse": lambda self, response: []}
    result = await crawl(type("Spider", (spider,), attributes))
    [error] = result.errors
    assert "block page" in error and result.failed


async def test_error_pages_that_reach_the_callback_give_one_error(server, crawl, spider):
    await crawl(spider)
    server.pages = dict.fromkeys(server.pages, Reply("<h1>No</h1>", 403))
    assert len((await crawl(spider, HTTPERROR_ALLOW_ALL=True)).errors) == 1


async def test_posted_pages_are_told_apart_and_never_fetched_again(server, crawl):
    def poster(pages, design):
        def reply(handler):
            return shop.list_page(shop.books(int(handler.headers["X-Page"])), design)

        async def start(self):
            for n in pages:
                options = {"body": str(n), "headers": {"X-Page": n}, "dont_filter": True}
                yield Request(server.url(), method="POST", **options)

        server.pages = {"/": reply}
        return shop.spider([], Title, start=start)

    class Title(Item):
        title = Field(examples=[book["title"] for book in shop.books(0, 2)])

    await crawl(poster(range(4), design=1))
    assert (await crawl(poster(range(4, 8), design=1))).counts == (0, 0, 0)
    result = await crawl(poster(range(1, 4), design=2))
    assert (len(result.items), result.errors) == (15, [])
    assert {method for method, _, _ in server.received} == {"POST"}


async def test_the_examples_own_request_is_used_to_check_their_page(server, crawl):
    request = Request(server.url("/0"), headers={"X-Shelf": "new"})
    examples = [Example(request, *shop.books(0, 2), item=Book)]
    server.pages = shop.catalogue()
    await crawl(shop.spider([server.url("/1")], examples=examples))
    server.pages = shop.catalogue(design=2)
    await crawl(shop.spider([server.url("/2")], examples=examples))
    assert [each[2]["X-Shelf"] for each in server.received if each[1] == "/0"] == ["new", "new"]


def behind_links(server, paths):
    """A spider that extracts only from the pages that its start page links to."""
    server.pages["/"] = shop.document("".join(f'<a class="go" href="{p}">Go</a>' for p in paths))
    reader = spider_for(server, [])

    def parse(self, response):
        return response.follow_all(css="a.go", callback=self.read)

    attributes = {"start_urls": [server.url()], "parse": parse, "read": reader.parse}
    return type("Spider", (reader,), attributes)


async def test_a_script_shell_where_the_links_should_be(server, crawl, spider):
    follower = behind_links(server, ["/0", "/1"])
    await crawl(follower)
    server.pages["/"] = '<script src="/app.js"></script><div id="app"></div>'
    [error] = (await crawl(follower)).errors
    assert "script shell" in error


async def test_links_that_all_lead_nowhere(server, crawl, spider):
    await crawl(spider)
    result = await crawl(behind_links(server, ["/old/0", "/old/1"]))
    [error] = result.errors
    assert "status 404" in error and server.url("/old/1") in error and result.failed


async def test_a_crawl_that_reads_no_page_of_a_known_site_warns(server, crawl, spider):
    await crawl(spider)
    result = await crawl(behind_links(server, []))
    assert any("used to give records" in each for each in result.warnings) and not result.failed


async def test_an_item_that_is_no_longer_read_raises_no_alarm(server, crawl, spider):
    class Title(Item):
        title = Field(examples=[book["title"] for book in shop.books(0, 2)])

    await crawl(shop.spider([server.url("/0")], Title))
    server.pages["/2"] = Reply("", 500)
    assert (await crawl(spider)).errors == []


async def test_a_few_broken_pages_that_are_retried_last_are_no_block(server, crawl, spider):
    good, bad = [f"/0?{n}" for n in range(60)], [f"/broken/{n}" for n in range(5)]
    server.pages |= dict.fromkeys(good, server.pages["/0"]) | dict.fromkeys(bad, Reply("", 500))
    follower = behind_links(server, good + bad)
    result = await crawl(follower, RETRY_ENABLED=True, CONCURRENT_REQUESTS=1)
    assert set(server.requests[-5:]) <= set(bad)
    assert (len(result.items), result.failed) == (300, False)


async def test_a_new_url_in_an_unreadable_design_is_named_in_a_warning(server, crawl, spider):
    await crawl(spider)
    server.pages["/6"] = "<section><blockquote>" + "Our story began long ago. " * 20
    result = await crawl(spider_for(server, range(7)))
    assert (shop.by_price(result.records), result.failed) == (shop.stock(6), False)
    [warning] = result.warnings
    assert "unknown design" in warning and server.url("/6") in warning


async def test_a_pin_that_never_matches_is_named_in_a_warning(server, crawl):
    class Pinned(Item):
        title = Field(css="h1.title::text")
        subtitle = Field(css="h2.mistyped::text")

    server.pages = {"/": shop.detail_page(shop.book(3))}
    [warning] = (await crawl(shop.spider([server.url()], Pinned))).warnings
    assert "subtitle has never matched" in warning


async def test_a_labelled_value_holds_in_an_unknown_design(server, crawl):
    class Part(Item):
        name = Field(examples=["Hinge 0"])
        code = Field(examples=["H-100"])
        size = Field(examples=["10 mm"])

    usual = (
        '<nav class="top"><a class="home">Parts</a></nav><main class="part"><h1>Hinge {0}</h1>'
        '<p class="size">1{0} mm</p><dl class="facts"><dt>Code</dt><dd>H-10{0}</dd></dl></main>'
    )
    server.pages = {f"/{n}": usual.format(n) for n in range(4)}
    urls = [server.url(f"/{n}") for n in range(5)]
    await crawl(shop.spider(urls[:4], Part))
    server.pages["/4"] = "<section><dl><dt>Code</dt><dd>H-104</dd></dl></section>"
    result = await crawl(shop.spider(urls, Part), CONCURRENT_REQUESTS=1)
    assert {"name": None, "code": "H-104", "size": None} in result.records
    assert urls[4] in "".join(result.warnings)

"""Examples' pages that can't be had, pages past a limit, and many pages waiting at once."""

import threading

import pytest
import shop
from scrapy import Request, signals
from server import Reply, redirect
from shop import Book

from scrapy_exsynth import Example, limits
from scrapy_exsynth.healing.site import Site


def spider_for(server, paths, page=None, **attributes):
    examples = [Example(page or server.url("/0"), *shop.books(0, 2), item=Book)]
    return shop.spider(map(server.url, paths), examples=examples, **attributes)


@pytest.fixture(autouse=True)
def catalogue(server):
    server.pages = shop.catalogue(4)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("<h1>Not found</h1>", 404), "status 404"),
        (Reply("", delay=5), "Timeout"),
        (redirect("/0"), "redirections"),
        (Reply(b"\x89PNG\x00", headers={"Content-Type": "image/png"}), "image/png"),
        (Reply("<h1>Please verify that you are human</h1>"), "block page"),
        (Reply('<body><div id="app"></div><script src="a.js"></script></body>'), "script shell"),
    ],
)
async def test_an_unusable_examples_page(server, crawl, store_path, reply, message):
    server.pages["/0"] = reply
    request = Request(server.url("/0"), meta={"download_timeout": 0.1 if reply.delay else 60})
    result = await crawl(spider_for(server, ["/1", "/2", "/3"], request), REDIRECT_MAX_TIMES=2)
    assert result.errors and len(result.errors) <= 2  # at most one for each field
    assert all(message in error and server.url("/0") in error for error in result.errors)
    assert (result.items, result.failed, result.stats["exsynth/downloads"]) == ([], True, 1)
    assert result.stats["exsynth/pages_skipped"] == 3

    server.pages = shop.catalogue(4)
    assert (await crawl(spider_for(server, ["/1"]))).counts == (1, 0, 0)


async def test_an_examples_page_that_robots_txt_forbids(server, crawl):
    server.pages["/robots.txt"] = "User-agent: *\nDisallow: /0"
    result = await crawl(spider_for(server, ["/1"]), ROBOTSTXT_OBEY=True)
    [error] = result.errors
    assert "Forbidden by robots.txt" in error and "/0" not in server.requests


async def test_an_examples_page_that_is_offsite(server, crawl):
    examples = [Example("http://old.shop.example/0", *shop.books(0, 2), item=Book)]
    server.pages["http://new.shop.example/1"] = server.pages["/1"]
    spider = shop.spider(
        ["http://new.shop.example/1"], examples=examples, allowed_domains=["new.shop.example"]
    )
    result = await crawl(spider)
    assert "allowed_domains" in result.errors[0]
    assert server.requests == ["http://new.shop.example/1"]


async def test_an_examples_page_that_the_crawl_brings_later(server, crawl):
    page = server.pages["/0"]
    server.pages["/0"] = Reply("", 503)

    async def parse(self, response):
        async for book in spider.parse(self, response):
            yield book
        server.pages["/0"] = page
        yield response.follow("/0")

    spider = spider_for(server, ["/1"])
    result = await crawl(type("Spider", (spider,), {"parse": parse}))
    assert (result.records, result.counts[0], result.failed) == (shop.books(0), 1, True)


async def test_rules_that_lack_one_of_their_examples_are_used_but_not_stored(server, crawl):
    spider = spider_for(server, ["/1"])
    spider.examples.append(Example(server.url("/2"), *shop.books(2)[:2], item=Book))
    server.pages["/2"] = Reply("", 503)
    result = await crawl(spider)
    assert (result.records, result.failed) == (shop.books(1), True)
    server.pages = shop.catalogue(4)
    assert (await crawl(spider)).counts == (1, 0, 0)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_PAGE_BYTES", 100), ("MAX_NODES", 10), ("MAX_DEPTH", 3)]
)
async def test_past_a_limit_comes_a_refusal(server, crawl, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    result = await crawl(spider_for(server, ["/0", "/1"]))
    [error] = result.errors
    assert f"limit of {value}" in error and result.failed


async def test_learning_that_runs_out_of_time(server, crawl, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", -1)
    result = await crawl(spider_for(server, ["/0", "/1"]))
    [error] = result.errors
    assert "learning took more than the limit" in error


async def test_hundreds_of_large_responses_wait_on_one_job(server, crawl):
    server.pages["/1"] += f"<!--{'x' * 200_000}-->"
    server.pages["/0"] = Reply(server.pages["/0"], delay=0.3)
    result = await crawl(spider_for(server, ["/1"] * 200))
    assert (len(result.items), result.counts, result.errors) == (1000, (1, 0, 0), [])
    assert server.requests.count("/0") == 1


async def test_downloads_go_on_during_learning(server, crawl, monkeypatch):
    learning, downloaded, teach = threading.Event(), threading.Event(), Site.teach
    server.pages["/1"] = lambda _: learning.wait(10) and shop.list_page(shop.books(1))

    def slow_teach(*arguments):
        learning.set()
        assert downloaded.wait(10)
        return teach(*arguments)

    def received(response):
        if response.url.endswith("/1"):
            downloaded.set()

    monkeypatch.setattr(Site, "teach", slow_teach)
    result = await crawl(spider_for(server, ["/0", "/1"]), on={signals.response_received: received})
    assert (shop.by_price(result.records), result.errors) == (shop.stock(2), [])


async def test_a_fault_of_ours_is_reported_and_the_crawl_goes_on(server, crawl, monkeypatch):
    monkeypatch.setattr(Site, "teach", lambda *_: 1 / 0)
    result = await crawl(spider_for(server, ["/0", "/1", "/2"]))
    [error] = result.errors
    assert "ZeroDivisionError" in error and result.failed
    assert "spider_exceptions/count" not in result.stats

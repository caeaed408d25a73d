"""Which hosts a set of examples serves."""

import pytest
import scrapy
import shop
from scrapy import signals
from server import Reply, redirect
from shop import Book

from scrapy_exsynth import Example
from scrapy_exsynth.crawl import extractor, tutor
from scrapy_exsynth.crawl.extension import Extraction

EXAMPLES = [Example("http://www.shop.example/0", *shop.books(0, 2), item=Book)]


class Title(scrapy.Item):
    title = scrapy.Field(examples=["The Silent Harbour", "The Crimson Orchard"])


@pytest.fixture(autouse=True)
def hosts(server, monkeypatch):
    monkeypatch.setattr(tutor, "QUIET_SECONDS", 0.2)
    for host in ("www.shop", "shop", "de.shop", "other"):
        server.pages |= {f"http://{host}.example{k}": v for k, v in shop.catalogue().items()}


def stored_hosts(store_path):
    return sorted(path.name for path in (store_path / "rules/books").iterdir())


async def test_www_is_the_same_site(crawl, store_path):
    urls = ["http://shop.example/1", "http://www.shop.example/2"]
    result = await crawl(shop.spider(urls, examples=EXAMPLES))
    assert (shop.by_price(result.records), result.counts) == (shop.stock()[5:], (1, 0, 0))
    assert stored_hosts(store_path) == ["shop.example"]


async def test_each_site_learns_from_its_own_examples(server, crawl):
    server.pages |= {f"http://other.example{k}": v for k, v in shop.catalogue(design=2).items()}
    examples = [*EXAMPLES, Example("http://other.example/0", *shop.books(0, 2), item=Book)]
    urls = ["http://shop.example/1", "http://other.example/2"]
    result = await crawl(shop.spider(urls, examples=examples))
    assert (shop.by_price(result.records), result.counts) == (shop.stock()[5:], (2, 0, 0))


async def test_a_host_starts_from_the_rules_of_its_domain(server, crawl, store_path):
    spider = shop.spider(["http://de.shop.example/1"], examples=EXAMPLES)
    result = await crawl(spider)
    assert (result.records, result.counts) == (shop.books(1), (1, 0, 0))
    assert stored_hosts(store_path) == ["de.shop.example", "shop.example"]
    server.requests.clear()
    assert (await crawl(spider)).counts == (0, 0, 0)
    assert server.requests == ["http://de.shop.example/1"]


async def test_a_host_in_another_domain_gets_an_error(crawl):
    urls = ["http://shop.example/0", "http://other.example/1", "http://other.example/2"]
    result = await crawl(shop.spider(urls, examples=EXAMPLES))
    [error] = result.errors
    assert "other.example has no examples" in error
    assert (result.records, result.failed) == (shop.books(0), True)


async def test_a_redirect_carries_the_rules_to_another_domain(server, crawl):
    server.pages["http://shop.example/1"] = redirect("http://other.example/1")
    result = await crawl(shop.spider(["http://shop.example/1"], examples=EXAMPLES))
    assert (result.records, result.errors) == (shop.books(1), [])
    later = await crawl(shop.spider(["http://other.example/2"], examples=EXAMPLES))
    assert (later.records, later.counts) == (shop.books(2), (0, 0, 0))


async def test_so_does_a_redirect_of_the_examples_page(server, crawl):
    server.pages["http://www.shop.example/0"] = redirect("http://other.example/0")
    result = await crawl(shop.spider(["http://other.example/1"], examples=EXAMPLES))
    assert (result.records, result.errors) == (shop.books(1), [])


async def test_examples_without_a_url_serve_the_domain_that_shows_them(server, crawl):
    server.pages["http://shop.example/0"] = Reply(shop.list_page(shop.books(0)), delay=0.1)
    urls = ["http://de.shop.example/1", "http://other.example/2", "http://shop.example/0"]
    result = await crawl(shop.spider(urls, Title))
    assert {item["title"] for item in result.items} == {book["title"] for book in shop.stock(2)}
    [error] = result.errors
    assert "http://other.example/2" in error


async def test_and_in_later_crawls_too(crawl):
    await crawl(shop.spider(["http://shop.example/0"], Title))
    result = await crawl(shop.spider(["http://de.shop.example/1"], Title))
    assert (len(result.items), result.counts) == (5, (0, 0, 0))


async def test_spiders_keep_their_own_rules(server, crawl):
    server.pages["http://shop.example/b"] = shop.detail_page(shop.book(9))
    lists = shop.spider(["http://shop.example/1"], examples=EXAMPLES)
    examples = [Example("http://shop.example/b", Book(**shop.book(9)))]
    await crawl(lists)
    await crawl(shop.spider(["http://shop.example/b"], name="details", examples=examples))
    assert (await crawl(lists)).counts == (0, 0, 0)


async def test_unreachable_examples_are_one_error_for_the_whole_domain(server, crawl):
    del server.pages["http://www.shop.example/0"]
    urls = ["http://de.shop.example/1", "http://de.shop.example/2", "http://shop.example/1"]
    result = await crawl(shop.spider(urls, examples=EXAMPLES))
    assert (len(result.errors), result.stats["exsynth/downloads"]) == (1, 1)


async def test_only_so_many_sites_keep_pages_to_refine_their_rules(server, crawl, monkeypatch):
    monkeypatch.setattr(extractor, "MAX_STUDIES", 2)
    urls = [f"http://shop{n}.example/" for n in range(5)]
    server.pages = dict.fromkeys(urls, shop.list_page(shop.books(0)))
    examples = [Example(url, *shop.books(0, 2), item=Book) for url in urls]
    studying = []

    def count(spider):
        keepers = spider.crawler.get_extension(Extraction).extractor(Book).keepers
        studying.append(sum(each.site.is_studying for each in keepers.values()))

    result = await crawl(shop.spider(urls, examples=examples), on={signals.spider_idle: count})
    assert (len(result.items), result.counts, studying[-1]) == (25, (5, 0, 0), 2)


async def test_a_new_site_that_is_blocked_beside_one_that_works(server, crawl):
    urls = ["http://one.example/", "http://two.example/"]
    server.pages = {urls[0]: shop.list_page(shop.books(0)), urls[1]: Reply("", 403)}
    examples = [Example(url, *shop.books(0, 2), item=shop.Book) for url in urls]
    result = await crawl(shop.spider(urls, examples=examples))
    [error] = result.errors
    assert urls[1] in error and "status 403" in error and result.records == shop.books(0)

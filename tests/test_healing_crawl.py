"""Healing as a user meets it: through real crawls that share a store."""

import pytest
import scrapy
from homeware import BLOCK_PAGE, DETAILS, FIELDS, details, products, values
from shop import spider

from scrapy_exsynth import Example

Product = type("Product", (scrapy.Item,), {name: scrapy.Field() for name in FIELDS})


@pytest.fixture
def visit(server, crawl):
    async def run(stock, design=DETAILS[0], **settings):
        server.pages.clear()
        server.pages.update(
            {url.replace("https", "http"): html for url, html in details(stock, design).items()}
        )
        first = products(0, 1)[0]
        example = Example(
            first["url"].replace("https", "http"), Product(values([first])[0]), many=False
        )
        return await crawl(spider(list(server.pages), Product, examples=[example]), **settings)

    return run


def by_code(result):
    return sorted(values(result.records), key=lambda record: record["code"] or "")


async def test_a_redesign_after_every_known_page_has_gone(visit):
    await visit(products(0, 10))
    result = await visit(products(20, 30), DETAILS[1])
    assert by_code(result) == values(products(20, 30))
    assert (result.counts[1] > 0, result.errors) == (True, [])
    again = await visit(products(20, 30), DETAILS[1])
    assert (again.counts, again.stats["downloader/request_count"]) == ((0, 0, 0), 10)


async def test_a_removed_field_fails_the_crawl_and_the_others_flow(visit):
    await visit(products(0, 10))
    result = await visit(
        products(0, 10), DETAILS[1].replace("Maker", "Colour").replace("{maker}", "Moss")
    )
    assert by_code(result) == values(products(0, 10, maker=None))
    assert (len(result.errors), result.failed) == (1, True)
    assert "maker" in result.errors[0]


async def test_a_blocked_crawl_fails_and_the_next_one_is_warm(visit, monkeypatch):
    await visit(products(0, 10))
    with monkeypatch.context() as patch:
        patch.setattr("homeware.detail", lambda *_: BLOCK_PAGE)
        blocked = await visit(products(0, 10))
    assert (blocked.records, len(blocked.errors), blocked.failed) == ([], 1, True)
    assert (await visit(products(0, 10))).counts == (0, 0, 0)


async def test_healing_can_be_turned_off(visit):
    await visit(products(0, 10))
    result = await visit(products(0, 10), DETAILS[1], EXSYNTH_HEAL=False)
    assert (result.counts[1], result.failed) == (0, True)
    assert {record["price"] for record in result.records} == {None}

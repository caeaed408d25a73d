"""Stores that earlier releases wrote. Every later release must use them as they are.

Never edit old_stores/, or the pages and examples here: add a folder for each new format version.
"""

import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import scrapy
import shop

from scrapy_exsynth import Example

OLD_STORES = sorted(Path(__file__).with_name("old_stores").glob("*"))
RULES = "rules/books/shop.example/Volume.json"
CITIES = ["Leeds", "Cork", "Ghent", "Porto", "Turin"]
WORDS = ["Harbour", "Orchard", "Lantern", "River", "Atlas", "Meadow", "Signal", "Tower", "Garden"]

DESIGNS = {
    1: """<article><h1 class="title">{title}</h1><p class="price">£{price}</p>
    <p class="rank">Ranked #{rank} in Travel</p><a class="author" href="/by/{rank}">The author</a>
    <table><tr><th>Format</th><td>Paperback</td></tr><tr><th>Published</th><td>{day}</td></tr></table>
    <p class="tags">{tags}</p><ul class="shops">{shops}</ul></article>""",
}
DESIGNS[2] = DESIGNS[1].replace('<p class="price">£{price}</p>', '<b id="cost">£{price}</b>')


class Volume(scrapy.Item):
    title = scrapy.Field()
    price = scrapy.Field()
    rank = scrapy.Field()
    author = scrapy.Field()
    published = scrapy.Field()
    tags = scrapy.Field()
    shops = scrapy.Field()


def volume(n):
    return {
        "title": f"The {WORDS[n]} of {CITIES[n % 5]}",
        "price": Decimal("10.25") + n * Decimal("1.37"),
        "rank": 470 + n * 13,
        "author": f"http://shop.example/by/{470 + n * 13}",
        "published": date(2019, 3 + n, 21),
        "tags": [WORDS[(n + k) % 9].lower() + "s" for k in (1, 2)],
        "shops": [{"name": f"{CITIES[(n + k) % 5]} Books", "copies": 30 + n + k} for k in (1, 2)],
    }


def pages(design):
    def page(record):
        shops = "".join(
            "<li><b>{name}</b> <i>{copies}</i></li>".format(**s) for s in record["shops"]
        )
        tags = "".join(f"<span>{tag}</span>" for tag in record["tags"])
        parts = record | {"shops": shops, "tags": tags, "day": f"{record['published']:%d %B %Y}"}
        return f"<html><body><nav>Paper Moon</nav>{DESIGNS[design].format(**parts)}</body></html>"

    return {f"http://shop.example/{n}": page(volume(n)) for n in range(8)}


SPIDER = shop.spider(
    list(pages(1))[1:], Volume, examples=[Example("http://shop.example/0", Volume(volume(0)))]
)


@pytest.fixture(params=OLD_STORES, ids=lambda path: path.name)
def old_store(request, store_path):
    return shutil.copytree(request.param, store_path)


def test_there_is_one():
    assert OLD_STORES


@pytest.mark.parametrize("design", DESIGNS)
async def test_its_rules_serve_without_learning(server, crawl, old_store, design):
    server.pages = pages(design)
    rules = (old_store / RULES).read_bytes()
    result = await crawl(SPIDER)
    assert shop.by_price(result.records) == [volume(n) for n in range(1, 8)]
    assert (result.counts, result.warnings) == ((0, 0, 0), [])
    assert (old_store / RULES).read_bytes() == rules


async def test_its_memory_serves_a_repair(server, crawl, old_store):
    renamed = {'<h1 class="title">': '<div id="name">', "</h1>": "</div>"}
    server.pages = pages(2)
    del server.pages["http://shop.example/0"]
    for old, new in renamed.items():
        server.pages = {url: page.replace(old, new) for url, page in server.pages.items()}
    result = await crawl(SPIDER)
    assert shop.by_price(result.records) == [volume(n) for n in range(1, 8)]
    assert result.counts == (0, 1, 0)

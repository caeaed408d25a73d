"""A small bookshop in two designs, and spiders for it."""

from dataclasses import dataclass

import scrapy

from scrapy_exsynth import extract

ADJECTIVES = ["Silent", "Crimson", "Hollow", "Winter", "Distant", "Golden", "Broken"]
NOUNS = ["Harbour", "Orchard", "Lantern", "River", "Atlas", "Meadow", "Signal", "Tower", "Garden"]


def book(n):
    """The n-th book. Titles repeat after 63."""
    title = f"The {ADJECTIVES[n % len(ADJECTIVES)]} {NOUNS[n % len(NOUNS)]}"
    return {"title": title, "price": round(10.25 + n * 1.37, 2)}


def books(page, size=5):
    return [book(n) for n in range(page * size, (page + 1) * size)]


def document(body):
    return (
        "<html><head><title>Paper Moon Books</title></head><body>"
        '<nav><a href="/">Home</a> <a href="/about">About us</a></nav>'
        f"<main>{body}</main><footer>Open every day</footer></body></html>"
    )


def list_page(records, design=1):
    if design == 1:
        entry = (
            '<li class="book"><h3 class="title">{title}</h3><p class="price">£{price:.2f}</p></li>'
        )
        around = '<h1>Catalogue</h1><ul class="books">{}</ul>'
    else:
        entry = (
            '<div class="card"><b class="cost">£{price:.2f}</b><a class="name">{title}</a></div>'
        )
        around = '<h1>Catalogue</h1><section class="grid">{}</section>'
    return document(around.format("".join(entry.format(**record) for record in records)))


def detail_page(record, design=1):
    if design == 1:
        body = '<article><h1 class="title">{title}</h1><p class="price">£{price:.2f}</p></article>'
    else:
        body = (
            '<div id="product"><h2 class="name">{title}</h2><b class="cost">£{price:.2f}</b></div>'
        )
    return document(body.format(**record))


def catalogue(pages=3, design=1):
    """List pages by path: /0, /1 and so on."""
    return {f"/{n}": list_page(books(n), design) for n in range(pages)}


def stock(pages=3):
    """Every book in the catalogue, ordered as `by_price` orders them."""
    return [record for n in range(pages) for record in books(n)]


def by_price(records):
    return sorted(records, key=lambda record: record["price"] or 0)


@dataclass
class Book:
    title: str | None = None
    price: float | None = None


def spider(urls, item=Book, base=scrapy.Spider, **attributes):
    """A spider class that yields the `item` records of each of `urls`."""

    async def parse(self, response):
        for record in await extract(response, item):
            yield record

    return type(
        "Spider", (base,), {"name": "books", "start_urls": list(urls), "parse": parse} | attributes
    )

"""Each item says what it looks like on one page of the shop."""

import os
from dataclasses import dataclass, field
from datetime import date
from typing import ClassVar

import scrapy

SHOP_URL = os.environ.get("SHOP_URL", "http://127.0.0.1:8000")


class Listing(scrapy.Item):
    """Two examples of each field: a page has many of these."""

    example_url = f"{SHOP_URL}/"

    title = scrapy.Field(examples=["The Salt Orchard", "A Map of Small Winds"])
    price = scrapy.Field(examples=[12.5, 19.87])
    url = scrapy.Field(examples=["/books/the-salt-orchard", "/books/a-map-of-small-winds"])


class NextPage(scrapy.Item):
    example_url = f"{SHOP_URL}/"

    url = scrapy.Field(examples=["/?page=2"])


@dataclass
class Book:
    """One example of each field: a page has one of these. Dataclasses work as items do."""

    example_url: ClassVar[str] = f"{SHOP_URL}/books/the-salt-orchard"

    title: str | None = field(metadata={"examples": ["The Salt Orchard"]})
    price: float | None = field(metadata={"examples": [12.5]})
    stock: int | None = field(metadata={"examples": [14]})
    published: date | None = field(metadata={"examples": [date(2019, 3, 21)]})
    tags: list[str] = field(metadata={"examples": [["fiction", "coast"]]})
    url: str = ""  # no examples, so the spider fills it

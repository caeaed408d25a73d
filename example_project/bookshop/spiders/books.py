import scrapy

from bookshop.items import SHOP_URL, Book, Listing, NextPage
from scrapy_exsynth import extract


class BooksSpider(scrapy.Spider):
    name = "books"
    start_urls = [f"{SHOP_URL}/"]

    async def parse(self, response):
        for listing in await extract(response, Listing):
            if listing["url"]:
                yield response.follow(listing["url"], self.parse_book)
        for link in await extract(response, NextPage):
            yield response.follow(link["url"])

    async def parse_book(self, response):
        for book in await extract(response, Book):
            book.url = response.url
            yield book

"""A small made-up bookshop on loopback, in two designs. Run it with `python shop.py [1|2]`."""

import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PER_PAGE = 6
TITLES = [
    "The Salt Orchard",
    "A Map of Small Winds",
    "Lanterns for the Ferry",
    "Bread, Slowly",
    "The Clockmaker's Goat",
    "Notes from a Dry Canal",
    "Seven Kinds of Rain",
    "Under the Tram Wires",
    "An Almanac of Moss",
    "The Quiet Quarry",
    "Letters to a Lighthouse",
    "Walking with Herons",
    "Paper Harbours",
    "The Last Night Bus",
    "Soup for Astronomers",
    "A Winter of Bees",
]
TAGS = ["fiction", "coast", "travel", "poetry", "food", "nature", "history"]


@dataclass(frozen=True)
class Stocked:
    title: str
    price: float
    stock: int
    published: date
    tags: list[str]

    @property
    def path(self):
        words = self.title.lower().replace("'", "").replace(",", "").split()
        return f"/books/{'-'.join(words)}"


BOOKS = [
    Stocked(
        title,
        price=(1250 + n * 737 % 2900) / 100,
        stock=(13 + n * 7) % 31 + 1,
        published=date(2019, 3, 21) + timedelta(days=n * 131),
        tags=[TAGS[(n * 2 + k) % len(TAGS)] for k in range((n + 1) % 3 + 1)],
    )
    for n, title in enumerate(TITLES)
]


class FirstDesign:
    style = """body { font-family: Georgia, serif; margin: 1.5em }
        .books { display: grid; grid-template-columns: repeat(3, 1fr); gap: 1em; padding: 0 }
        .book { list-style: none; border: 1px solid #ccc; padding: 0 1em }"""

    def frame(self, content):
        return f"""<header><a href="/">Inkwell Books</a> <span>Free delivery over £25</span>
            </header><main>{content}</main><footer>Open every day</footer>"""

    def listing(self, books, next_path):
        cards = "".join(
            f"""<li class="book"><h3><a href="{book.path}">{book.title}</a></h3>
            <p class="price">£{book.price:.2f}</p></li>"""
            for book in books
        )
        link = f'<a class="next" href="{next_path}">Next</a>' if next_path else ""
        return f'<h2>All books</h2><ul class="books">{cards}</ul><nav class="pager">{link}</nav>'

    def detail(self, book):
        tags = " ".join(f'<span class="tag">{tag}</span>' for tag in book.tags)
        return f"""<article><h1>{book.title}</h1><p class="price">£{book.price:.2f}</p>
            <p class="availability">In stock ({book.stock} available)</p>
            <table><tr><th>Format</th><td>Paperback</td></tr>
            <tr><th>Published</th><td>{book.published.day} {book.published:%B %Y}</td></tr></table>
            <p class="tags">{tags}</p></article>"""


class SecondDesign:
    """Other tags, classes and spellings. The class `price` now holds a struck-out price."""

    style = """body { font-family: sans-serif; margin: 1.5em; color: #234 }
        .grid { display: grid; grid-template-columns: repeat(3, 1fr); gap: 1em }
        .tile { background: #f1f4f8; border-radius: 8px; padding: 1em; line-height: 2 }
        .tile-name { color: inherit; font-weight: bold; display: block } s { color: #789 }"""

    def frame(self, content):
        return f"""<div id="app"><div class="bar"><a href="/">Inkwell</a> · a fresh look</div>
            <div class="view">{content}</div></div>"""

    def prices(self, book):
        return f"""<s class="price">£{book.price + 5:.2f}</s>
            <span class="amount">£{book.price:.2f}</span>"""

    def listing(self, books, next_path):
        tiles = "".join(
            f"""<div class="tile"><a class="tile-name" href="{book.path}">{book.title}</a>
            <div class="tile-foot">{self.prices(book)}</div></div>"""
            for book in books
        )
        link = f'<a class="more" href="{next_path}">Next page</a>' if next_path else ""
        return f'<h2>Browse</h2><div class="grid">{tiles}</div><p class="paging">{link}</p>'

    def detail(self, book):
        tags = "".join(f"<li>{tag}</li>" for tag in book.tags)
        return f"""<section class="product"><h2 class="product-name">{book.title}</h2>
            <ul class="chips">{tags}</ul><div class="buy">{self.prices(book)}</div>
            <dl><dt>Published</dt><dd>{book.published}</dd>
            <dt>In stock</dt><dd>{book.stock}</dd></dl></section>"""


DESIGNS = {1: FirstDesign(), 2: SecondDesign()}


def pages(design):
    """Each page's HTML, by path."""
    contents = {book.path: design.detail(book) for book in BOOKS}
    for number, start in enumerate(range(0, len(BOOKS), PER_PAGE), 1):
        next_path = f"/?page={number + 1}" if start + PER_PAGE < len(BOOKS) else None
        path = f"/?page={number}" if start else "/"
        contents[path] = design.listing(BOOKS[start : start + PER_PAGE], next_path)
    return {
        path: f"""<!doctype html><html lang="en"><head><title>Inkwell Books</title>
            <style>{design.style}</style></head><body>{design.frame(content)}</body></html>"""
        for path, content in contents.items()
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        html = pages(DESIGNS[self.server.design]).get(self.path)
        body = (html or "<h1>Not found</h1>").encode()
        self.send_response(200 if html else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Shop(ThreadingHTTPServer):
    design = 1  # set it to 2 to redesign the shop
    request_queue_size = 64

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"


@contextmanager
def open_shop(port=0):
    with Shop(("127.0.0.1", port), Handler) as shop:
        threading.Thread(target=shop.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield shop
        finally:
            shop.shutdown()


if __name__ == "__main__":
    with open_shop(8000) as shop, suppress(KeyboardInterrupt):
        shop.design = 2 if sys.argv[1:] == ["2"] else 1
        print(f"Design {shop.design} is at {shop.url}/ until Ctrl-C")
        threading.Event().wait()

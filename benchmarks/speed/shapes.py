"""Pages of any size, each with examples, that stress one feature or one dimension."""

import json
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from scrapy.http import HtmlResponse, TextResponse

URL = "https://shop.example/all"
CARD = (
    '<article class="card"><h3><a href="{link}">{name}</a></h3><p class="maker">{maker}</p>'
    '<div class="buy"><p class="price">{price}</p><p class="stock">{stock}</p></div></article>'
)
_WORDS = "Amber Birch Cedar Delft Ebony Flint Glass Hazel Ivory Jade Larch Maple Nickel".split()


class Shape(NamedTuple):
    text: str
    examples: list[Any]
    count: int  # of the records that it holds


def parsed(text: str, url: str = URL) -> TextResponse:
    """A response as a callback has it after its first query."""
    kind = TextResponse if text.startswith("{") else HtmlResponse
    response = kind(url, body=text, encoding="utf-8")
    response.selector  # noqa: B018
    return response


def product(n: int) -> dict[str, str]:
    return {
        "name": f"{_WORDS[n % 13]} {_WORDS[n % 11].lower()} bowl {n + 100}",
        "link": f"/product/{n}",
        "maker": f"{_WORDS[n % 7]} & {_WORDS[n * 5 % 12]}",
        "price": f"£{n * 37 % 90 + 5}.{n * 13 % 90 + 10}",
        "stock": f"{n * 7 % 60 + 2} in stock",
    }


def by_hand(response: TextResponse, item: type, *, many: bool = True) -> Iterator[Any]:
    """Each CARD, or the only one, as idiomatic parsel reads it."""
    for card in response.css("article.card") if many else [response]:
        yield item(
            name=card.css("h3 a::text").get(),
            link=response.urljoin(card.css("h3 a::attr(href)").get()),
            maker=card.css(".maker::text").get(),
            price=card.css(".price::text").get(),
            stock=card.css(".stock::text").get(),
        )


def document(body: str) -> str:
    return f"<html><head><title>Shop</title></head><body><main>{body}</main></body></html>"


def menu(count: int) -> str:
    links = "".join(f'<li><a href="/c/{n}">Range {_word(n)}</a></li>' for n in range(count))
    return f"<nav><ul>{links}</ul></nav>"


def _listing(row: str, count: int, around: str = "<div>{}</div>") -> str:
    rows = "".join(row.format(n=n, day=_day(n), **product(n)) for n in range(count))
    return document(around.format(rows))


def _day(n: int) -> date:
    return date(2021, 3, 14) + timedelta(n % 1500)


def _two(*names: str) -> list[dict[str, Any]]:
    return [{name: product(n)[name] for name in names} for n in range(2)]


def _word(n: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in f"{n:04}")


def cards(count: int) -> Shape:
    return Shape(_listing(CARD, count), [product(0), product(1)], count)


def many_nodes(count: int) -> Shape:
    """Twenty records, beside a menu of `count` elements."""
    page = _listing(CARD, 20, menu(count // 2) + "<div>{}</div>")
    return Shape(page, [product(0), product(1)], 20)


def many_examples(count: int) -> Shape:
    total = max(count, 500)
    return Shape(_listing(CARD, total), list(map(product, range(count))), total)


def labelled_fields(count: int) -> Shape:
    record = {_word(n): product(n)["name"] for n in range(count)}
    rows = "".join(f"<tr><th>Part {name}</th><td>{text}</td></tr>" for name, text in record.items())
    return Shape(document(f"<table>{rows}</table>"), [record], 1)


def wide_table(count: int) -> Shape:
    records = [{_word(n): f"r{row}c{n}" for n in range(count)} for row in range(30)]
    head = "".join(f"<th>Part {name}</th>" for name in records[0])
    rows = "".join(f"<tr><td>{'</td><td>'.join(each.values())}</td></tr>" for each in records)
    return Shape(document(f"<table><tr>{head}</tr>{rows}</table>"), records[:2], 30)


def deep_records(depth: int) -> Shape:
    row = f"<section>{'<div>' * depth}<b>{{name}}</b>{'</div>' * depth}<i>{{price}}</i></section>"
    return Shape(_listing(row, 20), _two("name", "price"), 20)


def repeated_value(count: int) -> Shape:
    row = "<li><b>{name}</b><i>Yes</i><u>Yes</u></li>"
    examples = [each | {"stocked": "Yes"} for each in _two("name")]
    return Shape(_listing(row, count, "<ul>{}</ul>"), examples, count)


def numbers(count: int) -> Shape:
    examples = [
        {"price": Decimal(each["price"][1:]), "stock": int(each["stock"].split()[0])}
        for each in _two("price", "stock")
    ]
    return Shape(_listing(CARD, count), examples, count)


def dates(count: int) -> Shape:
    examples = [each | {"day": _day(n)} for n, each in enumerate(_two("name"))]
    return Shape(_listing("<p><b>{name}</b><i>{day:%d %B %Y}</i></p>", count), examples, count)


def landmarks(count: int) -> Shape:
    row = "<p>{name} (by {maker}), now {price} each</p>"
    return Shape(_listing(row, count), _two("name", "maker", "price"), count)


def sibling_runs(count: int) -> Shape:
    page = _listing("<dt>{name}</dt><dd>{price}</dd>", count, "<dl>{}</dl>")
    return Shape(page, _two("name", "price"), count)


def nested_items(count: int) -> Shape:
    offers = "<li><b>S-{n}</b><i>{price}</i></li><li><b>L-{n}</b><i>£99.00</i></li>"
    examples = [
        {
            "name": each["name"],
            "offers": [{"code": f"S-{n}", "price": each["price"]}, {"code": f"L-{n}"}],
        }
        for n, each in enumerate(_two("name", "price"))
    ]
    row = f"<section><h2>{{name}}</h2><ul>{offers}</ul></section>"
    return Shape(_listing(row, count), examples, count)


def json_response(count: int) -> Shape:
    text = json.dumps({"data": {"products": list(map(product, range(count)))}})
    return Shape(text, _two("name", "maker", "price"), count)


def embedded_json(count: int) -> Shape:
    shape = json_response(count)
    return shape._replace(text=document(f"<script>window.state = {shape.text};</script>"))


# By name: a shape, and the smaller of the two sizes at which it is timed.
Sized = dict[str, tuple[Callable[[int], Shape], int]]

DIMENSIONS: Sized = {
    "records": (cards, 500),
    "nodes": (many_nodes, 5000),
    "fields": (labelled_fields, 10),
    "examples": (many_examples, 10),
}
FEATURES: Sized = {
    "Numbers (records)": (numbers, 300),
    "Dates (records)": (dates, 300),
    "Landmarks (records)": (landmarks, 300),
    "Runs of siblings (records)": (sibling_runs, 300),
    "Nested items (records)": (nested_items, 300),
    "JSON response (records)": (json_response, 300),
    "Embedded JSON (records)": (embedded_json, 300),
    "A repeated value (records)": (repeated_value, 300),
    "Wide table (columns)": (wide_table, 10),
    "Deep nesting (levels)": (deep_records, 20),
}

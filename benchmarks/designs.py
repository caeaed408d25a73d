"""Made-up records, and the many ways in which a site may show them."""

import json
from html import escape
from random import Random
from typing import Any

Record = dict[str, Any]

LISTS = ("cards", "table", "runs", "grid", "lines", "script")
DETAILS = ("blocks", "table", "terms", "inline")
NAMINGS = ("semantic", "hashed", "utility", "bare")

_KINDS = "Alpine Coastal Dwarf Early Golden Hardy Marsh Night Scarlet Silver Trailing Wild".split()
_PLANTS = "Aster Basil Clover Fennel Heather Iris Lupin Mallow Poppy Sorrel Thyme Yarrow".split()
_PLACES = "Brook Cliff Dale Fen Glen Heath Mill Moor Ridge Vale".split()
_TRADES = ["Nursery", "Gardens", "Seeds & Bulbs", "Farm"]
_TAGS = "annual biennial climber edible evergreen fragrant native shade sun".split()
_MONTHS = "January February March April May June July August September October".split()
_UTILITIES = "flex mt-1 mt-2 p-2 px-4 text-sm text-lg w-full gap-2 rounded".split()
_LABELS = {"price": "Price", "grower": "Grower", "sown": "Sown on", "code": "Order code"}


def plant(random: Random, *, gaps: bool = True) -> Record:
    """With `gaps`, some have no grower."""
    pick, number = random.choice, random.randint(1000, 9999)
    grower = f"{pick(_PLACES)}{pick(_PLACES).lower()} {pick(_TRADES)}"
    return {
        "name": f"{pick(_KINDS)} {pick(_PLANTS)} '{pick(_PLACES)} {pick(_KINDS)}'",
        "link": f"https://plants.example/plant/{number}{random.randint(10, 99)}",
        "price": f"£{random.randint(150, 4999) / 100:.2f}",
        "grower": None if gaps and random.random() < 0.2 else grower,
        "sown": f"{random.randint(1, 28)} {pick(_MONTHS)} {random.randint(2020, 2026)}",
        "code": f"{pick('ABCDE')}{pick('KLMNP')}-{number}",
        "tags": random.sample(_TAGS, random.randint(2, 4)),
    }


class Design:
    """`shape` is one of LISTS or DETAILS, and `naming` one of NAMINGS. The rest is by chance."""

    def __init__(self, random: Random, shape: str, naming: str) -> None:
        self.shape = shape
        self._random, self._naming = random, naming
        self._classes: dict[str, str] = {}
        self._prefix = random.choice(["", "item-", "c-", "plant__"]) + random.choice(["", "x"])
        self._cell = random.choice(["div", "p", "span"])
        self._order = random.sample(list(_LABELS), len(_LABELS))
        self._depth = random.randint(0, 4)
        self._menu = random.randint(20, 120)

    def list_page(self, records: list[Record]) -> str:
        return self.page("All plants", f"<h1>All plants</h1>{self._list(records)}")

    def detail_page(self, record: Record) -> str:
        name = escape(record["name"])
        offer = self._tag("p", "offer", "Free delivery this week") * (self._random.random() < 0.3)
        body = self._tag("h1", "name", name) + offer + self._facts(record) + self._tags(record)
        return self.page(name, self._tag("article", "plant", body))

    def page(self, title: str, content: str) -> str:
        """`content` amid a menu and suggestions, which look much like the records."""
        for level in range(self._depth):
            content = self._tag("div", f"wrap{level}", content)
        menu = "".join(
            f'<li><a href="/kind/{n}">{_KINDS[n % 12]} {_PLANTS[n // 12]}s</a></li>'
            for n in range(self._menu)
        )
        suggestions = "".join(
            self._tag("div", "teaser", self._link(other) + self._value(other, "price"))
            for other in (plant(self._random) for _ in range(3))
        )
        return (
            f"<!doctype html><html><head><title>{title} | Plants</title></head><body>"
            f"<nav><ul>{menu}</ul></nav><main>{content}</main>"
            f"<aside><h4>You may also like</h4>{suggestions}</aside>"
            "<footer><p>Delivery from £3.95</p></footer></body></html>"
        )

    def _list(self, records: list[Record]) -> str:
        if self.shape == "script":
            data = json.dumps({"props": {"total": len(records), "results": records}})
            return f'<div id="app"></div><script type="application/json">{data}</script>'
        entries = [self._entry(record) for record in records]
        if self.shape == "table":
            headers = ["Plant", *map(_LABELS.get, self._order), "Tags"]
            head = "".join(f"<th>{header}</th>" for header in headers)
            return self._tag("table", "results", f"<tr>{head}</tr>{''.join(entries)}")
        if self.shape == "grid":
            rows = ("".join(entries[n : n + 3]) for n in range(0, len(entries), 3))
            entries = [self._tag("div", "row", row) for row in rows]
        if self.shape == "cards":
            advert = self._tag("div", "advert", '<a href="/club">Join our seed club</a>')
            entries.insert(self._random.randint(1, len(entries)), advert)
        return self._tag("dl" if self.shape == "runs" else "div", "results", "".join(entries))

    def _entry(self, record: Record) -> str:
        link, tags = self._link(record), self._tags(record)
        texts = {name: escape(record[name] or "") for name in self._order}
        if self.shape == "table":
            cells = "".join(self._tag("td", name, text) for name, text in texts.items())
            return f"<tr><td>{link}</td>{cells}<td>{tags}</td></tr>"
        if self.shape == "lines":
            facts = "; ".join(f"{_LABELS[name]}: {text}" for name, text in texts.items() if text)
            return self._tag("div", "entry", f"{link}<br>{facts}{tags}")
        values = "".join(self._value(record, name) for name in self._order)
        if self.shape == "runs":
            return f"<dt>{link}</dt><dd>{values}</dd><dd>{tags}</dd>"
        badge = self._tag("em", "badge", "New") * (self._random.random() < 0.25)
        body = f"{badge}<h3>{link}</h3>{self._tag('div', 'facts', values)}{tags}"
        return self._tag("div", "entry", body)

    def _facts(self, record: Record) -> str:
        if self.shape == "blocks":
            return self._tag("div", "facts", "".join(self._value(record, n) for n in self._order))
        pairs = [(_LABELS[name], escape(record[name])) for name in self._order if record[name]]
        if self._random.random() < 0.5:
            pairs.insert(0, ("Height", f"{self._random.randint(10, 200)} cm"))
        outer, row = {
            "table": ("table", "<tr><th>{}</th><td>{}</td></tr>"),
            "terms": ("dl", "<dt>{}</dt><dd>{}</dd>"),
            "inline": ("p", "<b>{}:</b> {}<br>"),
        }[self.shape]
        return self._tag(outer, "facts", "".join(row.format(*pair) for pair in pairs))

    def _link(self, record: Record) -> str:
        path = record["link"].removeprefix("https://plants.example")
        return f'<a href="{path}"{self._class("name")}>{escape(record["name"])}</a>'

    def _value(self, record: Record, name: str) -> str:
        return self._tag(self._cell, name, escape(record[name])) if record[name] else ""

    def _tags(self, record: Record) -> str:
        return self._tag("ul", "tags", "".join(f"<li>{tag}</li>" for tag in record["tags"]))

    def _tag(self, tag: str, role: str, content: str) -> str:
        return f"<{tag}{self._class(role)}>{content}</{tag}>"

    def _class(self, role: str) -> str:
        if role not in self._classes:
            self._classes[role] = {
                "semantic": self._prefix + role,
                "hashed": f"css-{self._random.getrandbits(24):06x}",
                "utility": " ".join(self._random.sample(_UTILITIES, 3)),
                "bare": "",
            }[self._naming]
        return f' class="{self._classes[role]}"' if self._classes[role] else ""

"""Where a label is on a page, and how its spelling there is read."""

import html
import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import MAX_SPOTS, Search, Spot, looks_like_url
from scrapy_exsynth.pages.text import squeeze
from scrapy_exsynth.rules.dates import DATE, ORDERS, languages, parse_date
from scrapy_exsynth.rules.numbers import NUMBER, number_readings
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.lesson import Typed
from scrapy_exsynth.synthesis.priors import spot_cost

TEXT, URL = Rule(), Rule(type="url")

_SHORT = 120  # a number or a date that tags split up is looked for in texts up to this long


class Found(NamedTuple):
    spot: Spot
    reading: Rule  # only its type settings
    cost: float


def locate(page: Page, label: Any, scope: int = 0) -> list[Found]:
    """The places in `scope` that show `label`, likeliest first."""
    key = locate, type(label), label, scope
    if key not in page.cache:
        found = [
            Found(
                spot,
                reading,
                spot_cost(
                    page.tree, spot if reading.type in ("text", "url") else _as_whole(spot), label
                ),
            )
            for spot, reading in _occurrences(page, label, scope)
        ]
        page.cache[key] = sorted(found, key=lambda each: each.cost)
    cached: list[Found] = page.cache[key]
    return cached


def _as_whole(spot: Spot) -> Spot:
    """A unit or a currency beside a number doesn't make it a mere part of its text."""
    rest = spot.text[: spot.start] + spot.text[spot.stop :]
    return (
        spot._replace(start=0, stop=len(spot.text))
        if len(rest) < 12 and not re.search(r"\d", rest)
        else spot
    )


def _occurrences(page: Page, label: Any, scope: int) -> list[tuple[Spot, Rule]]:
    if isinstance(label, Spot | Typed):
        spot = label if isinstance(label, Spot) else label.spot
        if not page.tree.contains(scope, spot.node):
            return []
        if isinstance(label, Spot):
            return [(spot, URL if spot.is_link else TEXT)]
        return [
            (spot._replace(start=start, stop=stop), reading)
            for start, stop, reading in spellings(spot.text, label.value)
            if start < spot.stop and stop > spot.start
        ]
    search = Search.of(page)
    if isinstance(label, str):
        spots = search.find(label, scope)
        if not spots and "&" in label:
            spots = search.find(html.unescape(label), scope)
        return [(spot, URL if spot.is_link else TEXT) for spot in spots]
    found: dict[Spot, Rule] = {}
    for source in _sources(search, label, scope):
        found |= {
            source._replace(start=start, stop=stop): reading
            for start, stop, reading in spellings(source.text, label)
        }
        if len(found) > 2 * MAX_SPOTS:
            break
    return list(found.items())


def _sources(search: Search, value: Any, scope: int) -> Iterator[Spot]:
    """The texts and attributes that have a number's last whole digits, or a date's year."""
    tree = search.tree
    key = f"{value.year % 100:02}" if isinstance(value, date) else str(int(abs(value)))[-3:]
    if key == "0" and value:
        key = f"{value:f}".partition(".")[2].rstrip("0")[:2]
    hits = search.visible.hits(key, tree.first_piece[scope], tree.end_piece[scope])
    seen = set()
    for piece in dict.fromkeys(first for _, first, _ in hits):
        source = Spot.of_piece(tree, piece)
        yield source
        if not any(spellings(source.text, value)):
            for node in [source.node, *tree.ancestors(source.node, scope)][:3]:
                if node not in seen and len(squeeze(source.text)) < search.length(node) < _SHORT:
                    seen.add(node)
                    yield (wider := Spot.of(tree, node))
                    if any(spellings(wider.text, value)):
                        break
    for node, name in dict.fromkeys(hit[:2] for hit in search.attributes_with(key, scope)):
        if len(tree.attributes[node][name]) < _SHORT and name != "d":
            yield Spot.of(tree, node, name)


def spellings(text: str, value: Any) -> Iterator[tuple[int, int, Rule]]:
    """Each span of `text` that spells a number or a date, with the settings that it proves."""
    if isinstance(value, date):
        yield from _date_spellings(text, value)
        return
    number, kind = Decimal(str(value)), type_name(value)
    digits = re.sub(r"\D", "", f"{number:f}").strip("0")
    for match in (
        NUMBER.finditer(text) if not text.isascii() or digits in re.sub(r"\D+", "", text) else ()
    ):
        points = [
            point for point, reading in number_readings(match[0]).items() if reading == number
        ]
        if points:
            yield *match.span(), Rule(type=kind, point=points[0] if len(points) == 1 else None)


def _date_spellings(text: str, value: date) -> Iterator[tuple[int, int, Rule]]:
    kind = type_name(value)
    matches = list(DATE.finditer(text))
    for n, match in enumerate(matches):
        numbers = [int(digits) for digits in re.findall(r"\d+", match[0])]
        if kind != "zoned" and (
            value.day not in numbers or not {value.year, value.year % 100} & set(numbers)
        ):
            continue
        # A time may stand on either side, but not beyond another date.
        start = match.start() if n or kind == "date" else 0
        stop = (
            match.end()
            if kind == "date"
            else matches[n + 1].start()
            if n + 1 < len(matches)
            else len(text)
        )
        span = text[start:stop].rstrip()
        if len(numbers) == 3:
            orders = [order for order in ORDERS if _reads_as(value, span, kind, order, None)]
            if orders:
                settled = len(orders) == 1 or not set(ORDERS[:2]) <= set(orders)
                yield (
                    start,
                    start + len(span),
                    Rule(type=kind, order=orders[0] if settled else None),
                )
            continue
        for language in (None, *(() if _reads_as(value, span, kind, None, None) else languages())):
            if _reads_as(value, span, kind, None, language):
                yield start, start + len(span), Rule(type=kind, language=language)
                break


def _reads_as(value: date, text: str, kind: str, order: str | None, language: str | None) -> bool:
    try:
        return parse_date(text, kind, order, language) == value
    except UnclearValueError:
        return False


def type_name(value: Any) -> str:
    if isinstance(value, datetime):
        return "zoned" if value.tzinfo else "datetime"
    kinds = {date: "date", int: "int", float: "float", Decimal: "decimal"}
    return next(name for kind, name in kinds.items() if isinstance(value, kind))


def plain(label: Any) -> Any:
    """The value that a label stands for."""
    return label.value if isinstance(label, Spot | Typed) else label


def same(page: Page, label: Any, value: Any) -> bool:
    """Whether `value`, read from `page`, is what `label` asks for."""
    wanted = plain(label)
    if not (isinstance(wanted, str) and isinstance(value, str)):
        return bool(wanted == value)
    key = squeeze(value)
    if key in (squeeze(wanted), squeeze(html.unescape(wanted))):
        return True
    return looks_like_url(value) and page.same_url(wanted.strip(), value)

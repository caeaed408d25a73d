"""The stages of a rule, over parsel selectors. Generated code carries the ones that it calls."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from lxml import etree
from parsel import Selector, SelectorList

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.embedded import decode_json, json_text
from scrapy_exsynth.pages.page import base_url, join_url, whole_document
from scrapy_exsynth.pages.text import collapse, text_of
from scrapy_exsynth.rules.cuts import cut_records
from scrapy_exsynth.rules.dates import parse_date
from scrapy_exsynth.rules.layout import count_values
from scrapy_exsynth.rules.numbers import parse_number
from scrapy_exsynth.rules.rule import search_json, table_headers


def root_of(source: Any) -> Any:
    """What a response or a selector holds: an element, a string or JSON data."""
    return getattr(getattr(source, "selector", source), "root", source)


def markup(response: Any) -> Selector | SelectorList[Selector]:
    """The whole document; nothing for a JSON response."""
    root = whole_document(root_of(response))
    return Selector(root=root, type="html") if etree.iselement(root) else SelectorList()


def link_base(response: Any, url: str) -> str:
    return base_url(whole_document(root_of(response)), url or getattr(response, "url", ""))


def column(row: Any, header: str) -> int:
    return table_headers(row.root).get(header, 0) if isinstance(row, Selector) else 0


def cut(found: Iterable[Selector], into: str) -> list[Selector]:
    records = cut_records([each.root for each in found], into)
    return [Selector(root=record, type="html") for record in records]


def embedded(found: Iterable[Selector], path: str, variable: str | None = None) -> list[Any]:
    """Like parsel's `jmespath`, also for loose JSON and for what a script assigns to a name."""
    scripts = (each.root.text or "" if etree.iselement(each.root) else each.root for each in found)
    return [value for text in scripts for value in search_json(path, _decoded(text, variable))]


_decoded = lru_cache(maxsize=16)(decode_json)


def texts(found: Iterable[Any]) -> Iterator[str]:
    roots = map(root_of, found)
    return filter(None, (text_of(x) if etree.iselement(x) else collapse(str(x)) for x in roots))


def json_texts(values: Iterable[Any]) -> Iterator[str]:
    return filter(None, map(json_text, values))


def matching(strings: Iterable[str], pattern: str) -> Iterator[str]:
    matches = (re.search(pattern, text) for text in strings)
    return filter(None, (match[1].strip() for match in matches if match))


def split(strings: Iterable[str], separator: str) -> Iterator[str]:
    return filter(None, (part.strip() for text in strings for part in text.split(separator)))


def urls(strings: Iterable[str], base: str) -> Iterator[Any]:
    return (join_url(base, text) for text in strings)


def numbers(strings: Iterable[str], kind: str, point: str | None = None) -> Iterator[Any]:
    return (parse_number(text, kind, point) for text in strings)


def dates(
    strings: Iterable[str], kind: str, order: str | None = None, language: str | None = None
) -> Iterator[Any]:
    return (parse_date(text, kind, order, language) for text in strings)


def first(*choices: Iterable[Any]) -> Any:
    """The first value of the first choice that has any."""
    try:
        return next((value for value in chain(*choices) if value is not None), None)
    except UnclearValueError as error:
        logging.getLogger(__name__).warning("%s", error)
        return None


def every(*choices: Iterable[Any]) -> list[Any]:
    """All values of the first choice that has any."""
    try:
        return next(filter(None, map(present, choices)), [])
    except UnclearValueError as error:
        logging.getLogger(__name__).warning("%s", error)
        return []


def present(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if value is not None and value != []]


def filled(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The records that have a value."""
    return [record for record in records if present(record.values())]


def fullest(*results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The records of the page design that finds most values."""
    return max(results, key=count_values)

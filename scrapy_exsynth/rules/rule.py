"""One way to read a value, or to find records, and the executor that runs it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import jmespath
from lxml import etree
from parsel import css2xpath

from scrapy_exsynth.pages.embedded import decode_json, json_text
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import Element, collapse, text_of, words_of
from scrapy_exsynth.rules.cuts import CUTS, cut_records
from scrapy_exsynth.rules.dates import ORDERS, parse_date
from scrapy_exsynth.rules.numbers import parse_number

Scope: TypeAlias = Any  # what a rule reads from: an element, or JSON data

NUMBER_TYPES = ("int", "float", "decimal")
DATE_TYPES = ("date", "datetime", "zoned")  # zoned: a datetime with its UTC offset

_NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}
_HAS_CLASS = re.compile(r"""has-class\("([^"]+)"\)|'[^']*'|"[^"]*["]""")  # or a literal, to skip


class Match(NamedTuple):
    value: Any
    text: str  # what the value was converted from
    source: Any  # what the query selected: an element, an attribute or text node, or JSON

    @property
    def element(self) -> Element | None:
        """The element that holds the value; None in JSON."""
        source = self.source
        if etree.iselement(source):
            return source
        owner = source.getparent() if hasattr(source, "getparent") else None
        return owner.getparent() if owner is not None and source.is_tail else owner


@dataclass(frozen=True)
class Rule:
    """The stages run in the order of these attributes, and each is optional."""

    column: str | None = None  # a table header, whose position the query gets as $column
    css: str | None = None
    xpath: str | None = None
    cut: str | None = None  # for records: see cuts.py
    variable: str | None = None  # the JSON is what a script assigns to this name
    jmespath: str | None = None
    regex: str | None = None  # its first group is the value
    split: str | None = None  # a separator between the entries of a list
    type: str = "text"  # or "url", or one of NUMBER_TYPES or DATE_TYPES
    point: str | None = None  # the decimal point
    order: str | None = None  # of day, month and year
    language: str | None = None  # of month names

    def select(self, page: Page, scope: Scope) -> list[Any]:
        """The elements, strings or JSON values that the query finds in `scope`."""
        query = self._query
        if query is None:
            found = [scope]
        elif not isinstance(scope, etree._Element):
            return []
        elif self.column is None:
            found = query(scope)
        else:
            found = query(scope, column=_column(page, scope, self.column))
        if type(found) is not list:  # a pinned string() or count()
            found = [str(found)]
        if self.cut:
            return cut_records(found, self.cut)
        if self.jmespath:
            documents = [self._decode(page, source) for source in found] if query else found
            return [value for data in documents for value in search_json(self.jmespath, data)]
        return found

    def find(self, page: Page, scope: Scope) -> Iterator[Match]:
        """Each value in `scope`, with where it came from."""
        return self.values(page, self.select(page, scope))

    def values(self, page: Page, sources: list[Any]) -> Iterator[Match]:
        """The stages after `select`."""
        for source in sources:
            for text in self._texts(source):
                if (value := self.convert(page, text)) is not None:
                    yield Match(value, text, source)

    def matches(self, page: Page, scope: Scope, *, first: bool = False) -> list[Match]:
        return list(islice(self.find(page, scope), 1 if first else None))

    def first(self, page: Page, scope: Scope) -> Any:
        """The first value in `scope`, or None."""
        for source in self.select(page, scope):
            for text in self._texts(source):
                if (value := self.convert(page, text)) is not None:
                    return value
        return None

    def text(self, source: Any) -> str:
        """All the text of something selected."""
        if self.jmespath:
            return json_text(source)
        return collapse(source) if isinstance(source, str) else text_of(source)

    def _texts(self, source: Any) -> list[str]:
        text = self.text(source)
        if self.regex:
            match = self._regex.search(text)
            text = match[1].strip() if match else ""
        if self.split:
            return [entry for part in text.split(self.split) if (entry := part.strip())]
        return [text] if text else []

    def convert(self, page: Page, text: str) -> Any:
        """`text` as the rule's type. Raises UnclearValueError rather than guess."""
        if self.type == "text":
            return text
        if self.type == "url":
            return page.absolute(text)
        if self.type in NUMBER_TYPES:
            return parse_number(text, self.type, self.point)
        return parse_date(text, self.type, self.order, self.language)

    def _decode(self, page: Page, source: Any) -> Any:
        key = source, self.variable
        if key not in page.cache:
            text = source if isinstance(source, str) else source.text or ""
            page.cache[key] = decode_json(text, self.variable)
        return page.cache[key]

    @cached_property
    def _query(self) -> Callable[..., Any] | None:
        query = css2xpath(self.css) if self.css else self.xpath
        return compile_xpath(query) if query else None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self.regex or "")

    def __str__(self) -> str:
        return (
            " | ".join(f"{stage} {setting}" for stage, setting in self.to_json().items())
            or "itself"
        )

    def to_json(self) -> dict[str, str]:
        return {
            each.name: value
            for each in fields(self)
            if (value := getattr(self, each.name)) != each.default
        }

    @classmethod
    def from_json(cls, data: Any) -> "Rule":
        """Raises ValueError unless `data` is a rule that can run."""
        try:
            rule = cls(**data)
            valid = (
                all(isinstance(setting, str) for setting in data.values())
                and rule.type in ("text", "url", *NUMBER_TYPES, *DATE_TYPES)
                and rule.cut in (None, *CUTS)
                and rule.point in (None, ".", ",")
                and rule.order in (None, *ORDERS)
                and (not rule.regex or rule._regex.groups > 0)
                and (not rule.jmespath or jmespath.compile(rule.jmespath))
            )
            if rule._query:
                rule._query(etree.Element("html"), column=1)
        except Exception as error:  # cssselect, lxml, re and jmespath share no other base
            raise ValueError(f"invalid rule {data!r}: {error}") from error
        if not valid:
            raise ValueError(f"invalid rule {data!r}")
        return rule


@lru_cache(maxsize=4096)
def compile_xpath(query: str) -> Callable[..., Any]:
    query = _HAS_CLASS.sub(_inline_has_class, query)
    namespaces = {prefix: uri for prefix, uri in _NAMESPACES.items() if f"{prefix}:" in query}
    return etree.XPath(query, namespaces=namespaces, regexp="re" in namespaces)


def _inline_has_class(match: re.Match[str]) -> str:
    """parsel's has-class() calls back into Python for each node; this is the same test in XPath."""
    if not (name := match[1]):
        return match[0]
    spaced = 'concat(" ", normalize-space(@class), " ")'
    return f'(contains(@class, "{name}") and contains({spaced}, " {name} "))'


def search_json(path: str, data: Any) -> list[Any]:
    """The results of a JMESPath, as parsel lists them."""
    found = jmespath.search(path, data)
    return found if isinstance(found, list) else [] if found is None else [found]


def table_headers(row: Element) -> dict[str, int]:
    """The position of each header above a table row, by its words. Repeated ones are left out."""
    table = next(row.iterancestors("table"), None)
    rows = [] if table is None else table.xpath("(thead/tr[last()] | descendant::tr[1])[last()]")
    positions: dict[str, int] = {}
    position = 1
    for cell in rows[0].iterchildren("th", "td") if rows else ():
        header = " ".join(words_of(text_of(cell)))
        positions[header] = 0 if header in positions else position
        span = cell.get("colspan", "")
        position += int(span) if span.isdecimal() else 1
    return positions


def _column(page: Page, row: Element, header: str) -> int:
    key = table_headers, row.getparent()
    if key not in page.cache:
        page.cache[key] = table_headers(row)
    position: int = page.cache[key].get(header, 0)
    return position

"""One way to read a value, or to find records, and the executor that runs it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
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
from scrapy_exsynth.rules.queries import Head, Query, compile_head, compile_xpath

Scope: TypeAlias = Any  # what a rule reads from: an element, or JSON data

NUMBER_TYPES = ("int", "float", "decimal")
DATE_TYPES = ("date", "datetime", "zoned")  # zoned: a datetime with its UTC offset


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
            found = compile_xpath(self._in_column(page, scope))(scope)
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
        if first:
            return [match] if (match := self.first(page, scope)) else []
        return list(self.find(page, scope))

    def first(self, page: Page, scope: Scope) -> Match | None:
        """The first of `find`. It is mostly in the first node selected, where scans can stop."""
        if (head := self._head(page, scope)) is not None:
            found = head.in_scope(scope)
            if match := self._match(page, found[0]) if found else None:
                return match
            if not found and head.is_complete:
                return None
        return next(self.find(page, scope), None)

    def firsts(self, page: Page, records: Sequence[Element]) -> list[Match | None]:
        """`first` for each of some records that do not nest, by one query for them all."""
        head = self._head(page, records[0])
        if head is None:
            return [self.first(page, record) for record in records]
        found = head.in_each(records[0], scopes=records)
        if len(found) < len(records):
            sources = dict(zip(head.having(records[0], scopes=records), found, strict=True))
            found = [sources.get(record) for record in records]
        return [
            None
            if source is None and head.is_complete
            else (source is not None and self._match(page, source))
            or next(self.find(page, record), None)
            for source, record in zip(found, records, strict=True)
        ]

    def _match(self, page: Page, source: Any) -> Match | None:
        text = collapse(source) if isinstance(source, str) else text_of(source)
        if self.regex:
            text = self._cut(text)
        if (
            text
            and (value := text if self.type == "text" else self.convert(page, text)) is not None
        ):
            return tuple.__new__(Match, (value, text, source))  # at a third of the cost of Match()
        return None

    def text(self, source: Any) -> str:
        """All the text of something selected."""
        if self.jmespath:
            return json_text(source)
        return collapse(source) if isinstance(source, str) else text_of(source)

    def _texts(self, source: Any) -> list[str]:
        text = self.text(source)
        if self.regex:
            text = self._cut(text)
        if self.split:
            return [entry for part in text.split(self.split) if (entry := part.strip())]
        return [text] if text else []

    def _cut(self, text: str) -> str:
        match = self._regex.search(text)
        return (match[1] or "").strip() if match else ""

    def convert(self, page: Page, text: str) -> Any:
        """`text` as the rule's type. Raises UnclearValueError rather than guess."""
        if self.type == "text":
            return text
        if self.type == "url":
            return page.absolute(text)
        if self.type in NUMBER_TYPES:
            return parse_number(text, self.type, self.point)
        return parse_date(text, self.type, self.order, self.language)

    def _in_column(self, page: Page, row: Element) -> str:
        """The XPath with the column's position in it."""
        key = table_headers, row.getparent()
        if key not in page.cache:
            page.cache[key] = table_headers(row)
        return (self._xpath or "").replace("$column", str(page.cache[key].get(self.column, 0)), 1)

    def _decode(self, page: Page, source: Any) -> Any:
        key = source, self.variable
        if key not in page.cache:
            text = source if isinstance(source, str) else source.text or ""
            page.cache[key] = decode_json(text, self.variable)
        return page.cache[key]

    @cached_property
    def _xpath(self) -> str | None:
        return css2xpath(self.css) if self.css else self.xpath

    @cached_property
    def _query(self) -> Query | None:
        return compile_xpath(self._xpath) if self._xpath else None

    def _head(self, page: Page, scope: Scope) -> Head | None:
        if not (self._xpath and isinstance(scope, etree._Element)) or self.jmespath or self.split:
            return None
        xpath = self._xpath if self.column is None else self._in_column(page, scope)
        return compile_head(xpath, from_root=scope is page.root)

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


def search_json(path: str, data: Any) -> list[Any]:
    """The results of a JMESPath, as parsel lists them."""
    if path.isidentifier():  # most fields of a record, at a tenth of the cost
        found = data.get(path) if isinstance(data, dict) else None
    else:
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

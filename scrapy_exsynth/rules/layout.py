"""The rules for one design of a page: where its records are, and each field within a record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from lxml import etree

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.rule import Match, Rule, Scope

Record: TypeAlias = dict[str, Any]

ENTRY = ""  # the only field of a layout that reads the inner lists of a list of lists


@dataclass(frozen=True)
class Field:
    """The first of `rules` that finds something gives the value. With no rules, it is empty.

    `spares` gave the examples too, from other evidence. They check the rules and never give output.
    """

    rules: tuple[Rule, ...]
    many: bool = False
    spares: tuple[Rule, ...] = ()

    def read(self, page: Page, scope: Scope) -> Any:
        if self.many:
            return [match.value for match in self.matches(page, scope)]
        for rule in self.rules:
            if match := rule.first(page, scope):
                return match.value
        return None

    def firsts(self, page: Page, scopes: Sequence[Scope]) -> list[Match | None]:
        """For a field with one value: its match in each scope of one of `batched`."""
        matches: list[Match | None] = [None] * len(scopes)
        for n, rule in enumerate(self.rules):
            if n == 0 and len(scopes) > 1:
                matches = rule.firsts(page, scopes)
            else:
                pairs = zip(matches, scopes, strict=True)
                matches = [match or rule.first(page, scope) for match, scope in pairs]
        return matches

    def matches(self, page: Page, scope: Scope, *, first: bool = False) -> list[Match]:
        """All that the deciding rule finds. A field that is not `many` takes the first."""
        for rule in self.rules:
            if matches := rule.matches(page, scope, first=first):
                return matches
        return []

    def __str__(self) -> str:
        return "; else ".join(map(str, self.rules)) or "no rule"

    def to_json(self) -> dict[str, Any]:
        data = {
            "many": self.many,
            "spares": [rule.to_json() for rule in self.spares],
        }
        return {"rules": [rule.to_json() for rule in self.rules]} | {
            k: v for k, v in data.items() if v
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Field":
        rules, spares = (
            tuple(map(Rule.from_json, each)) for each in (data["rules"], data.get("spares", ()))
        )
        return cls(rules, bool(data.get("many")), spares)


@dataclass(frozen=True)
class Layout:
    """Without `records`, the scope itself is the one record. A nested item is a layout too."""

    fields: Mapping[str, "Field | Layout"]
    records: Rule | None = None

    @property
    def many(self) -> bool:
        return self.records is not None

    def scopes(self, page: Page, scope: Scope) -> list[Scope]:
        return self.records.select(page, scope) if self.records else [scope]

    def extract(self, page: Page) -> list[Record]:
        """The page's records. Each has every field, and at least one value."""
        return self._records(page, page.root)

    def read(self, page: Page, scope: Scope) -> Any:
        """The value of a nested layout."""
        records = self._records(page, scope)
        if ENTRY in self.fields:
            return [record[ENTRY] for record in records]
        return records if self.records else next(iter(records), None)

    def record(self, page: Page, scope: Scope) -> Record | None:
        """The record in one of `scopes`, or None if it has no value at all."""
        record, filled = {}, False
        for name, field in self.fields.items():
            try:
                value = field.read(page, scope)
            except UnclearValueError as error:
                page.problems.setdefault(name, str(error))
                value = [] if field.many else None
            record[name] = value
            filled = filled or not (value is None or value == [])
        return record if filled else None

    def _records(self, page: Page, scope: Scope) -> list[Record]:
        return [
            record
            for scopes in batched(self.scopes(page, scope))
            for record in self._batch(page, scopes)
        ]

    def _batch(self, page: Page, scopes: Sequence[Scope]) -> list[Record]:
        """`record` for each scope, a field at a time where that is faster."""
        if len(scopes) > 1:
            with suppress(UnclearValueError):  # rare, and `record` leaves out only that value
                columns = [
                    [match and match.value for match in field.firsts(page, scopes)]
                    if isinstance(field, Field) and not field.many
                    else [field.read(page, scope) for scope in scopes]
                    for field in self.fields.values()
                ]
                rows = (
                    row
                    for row in zip(*columns, strict=True)
                    if row.count(None) + row.count([]) < len(row)
                )
                return [dict(zip(self.fields, row, strict=True)) for row in rows]
        return [record for scope in scopes if (record := self.record(page, scope))]

    def lines(self) -> Iterator[str]:
        if self.records:
            yield f"each record: {self.records}"
        for name, field in self.fields.items():
            head = f"{name or 'entries'}{'[]' if field.many else ''}:"
            if isinstance(field, Layout):
                yield head
                yield from (f"  {line}" for line in field.lines())
            else:
                yield f"{head} {field}"

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def to_json(self) -> dict[str, Any]:
        fields = {name: field.to_json() for name, field in self.fields.items()}
        return (
            {"records": self.records.to_json(), "fields": fields}
            if self.records
            else {"fields": fields}
        )

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Layout":
        """Malformed data raises ValueError, LookupError, TypeError or AttributeError."""
        fields = {
            name: (cls if "fields" in field else Field).from_json(field)
            for name, field in data["fields"].items()
        }
        return cls(fields, Rule.from_json(data["records"]) if "records" in data else None)


def batched(scopes: Sequence[Scope]) -> list[list[Scope]]:
    """Runs of siblings or cousins, kept short: libxml2 merges node sets in quadratic time."""
    if len(scopes) == 1 or not all(map(etree.iselement, scopes)):
        return [[scope] for scope in scopes]
    batches: list[list[Scope]] = []
    parent = None
    for scope in scopes:
        previous, parent = parent, scope.getparent()
        if parent is None or previous is None or len(batches[-1]) == 64:
            batches.append([])
        elif parent is not previous and (
            scope.tag == "tr" or parent.getparent() is not previous.getparent()
        ):
            batches.append([])  # another table has other headers
        batches[-1].append(scope)
    return batches


def count_values(records: Sequence[Record]) -> int:
    return sum(value is not None and value != [] for record in records for value in record.values())


def extract_best(layouts: Sequence[Layout], page: Page) -> list[Record]:
    """The records of the layout that finds most values; of the earliest, in a tie."""
    if len(layouts) == 1:
        return layouts[0].extract(page)
    return max((layout.extract(page) for layout in layouts), key=count_values, default=[])

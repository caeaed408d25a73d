"""A layout's records on one page, with the nodes that each value came from."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import ENTRY, Field, Layout, Record, batched
from scrapy_exsynth.rules.rule import Match, Scope


class Cell(NamedTuple):
    """The value of one field in one record."""

    matches: list[Match]
    scope: Scope
    record: Record


def leaves(layout: Layout, prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Each field that holds values, by its path: "price", or "branches.city" if nested."""
    for name, field in layout.fields.items():
        if isinstance(field, Layout):
            yield from leaves(field, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def top(path: str) -> str:
    return path.partition(".")[0]


def spelling(match: Match) -> str:
    """A value as the page wrote it; a link is made absolute."""
    return match.value if isinstance(match.value, str) else match.text


class Sheet:
    """`records` equal `layout.extract(page)`. A field has a cell wherever it has a value."""

    def __init__(self, layout: Layout, page: Page) -> None:
        self.layout = layout
        self.page = page
        self.cells: dict[str, list[Cell]] = {}
        self.problems: dict[str, str] = {}  # by path: why a value that is there was left out
        self.scopes = layout.scopes(page, page.root)
        self.records = self._records(layout, self.scopes, "")

    def _records(self, layout: Layout, scopes: list[Scope], prefix: str) -> list[Record]:
        records: list[Record] = [{} for _ in scopes]
        for name, field in layout.fields.items():
            path = prefix + name
            if isinstance(field, Layout):
                for record, scope in zip(records, scopes, strict=True):
                    record[name] = self._nested(field, scope, path)
                continue
            cells, many = self.cells.setdefault(path, []), field.many
            for record, scope, matches in zip(
                records, scopes, self._column(field, scopes, path), strict=True
            ):
                if matches:
                    cells.append(Cell(matches, scope, record))
                    record[name] = [match.value for match in matches] if many else matches[0].value
                else:
                    record[name] = [] if many else None
        return [record for record in records if _has_value(record)]

    def _column(self, field: Field, scopes: list[Scope], path: str) -> list[list[Match]]:
        """A field's matches in each scope."""
        page = self.page
        try:
            if field.many:
                return [field.matches(page, scope) for scope in scopes]
            batches = batched(scopes) if len(scopes) > 1 else [scopes]
            return [
                [match] if match else [] for each in batches for match in field.firsts(page, each)
            ]
        except UnclearValueError as error:
            if len(scopes) > 1:
                return [self._column(field, [scope], path)[0] for scope in scopes]
            self.problems.setdefault(path, str(error))
            return [[]]

    def _nested(self, layout: Layout, scope: Scope, path: str) -> Any:
        records = self._records(layout, layout.scopes(self.page, scope), f"{path}.")
        if ENTRY in layout.fields:
            return [record[ENTRY] for record in records]
        return records if layout.many else next(iter(records), None)

    def matches(self, path: str, limit: int) -> list[Match]:
        cells = self.cells.get(path, [])[:limit]
        return [match for cell in cells for match in cell.matches[:limit]][:limit]

    def fill(self, path: str) -> float:
        """The share of the records that have a value."""
        return min(len(self.cells.get(path, ())) / (len(self.records) or 1), 1)

    def withhold(self, path: str, cells: Iterable[Cell]) -> None:
        """Take the values of `cells` out of the records."""
        name, gone = path.rpartition(".")[2], set()
        for cell in cells:
            gone.add(id(cell))
            if isinstance(cell.record[name], list):
                cell.record[name].clear()
            else:
                cell.record[name] = None
        self.cells[path] = [cell for cell in self.cells.get(path, ()) if id(cell) not in gone]
        self.records = [record for record in self.records if _has_value(record)]


def _has_value(record: Record) -> bool:
    return any(value is not None and value != [] for value in record.values())

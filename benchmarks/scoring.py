"""Scores for one case. A task is one of its fields. README.md defines the measures."""

import unicodedata
from collections import Counter
from typing import NamedTuple

from benchmarks import cases
from benchmarks.cases import Case, Record

CHANGES = ("same-page", "example-gone", "unchanged", "field-removed", "other-page")


class Task(NamedTuple):
    name: str
    group: str
    f1: float
    wrong: float | None  # None if no value was returned
    miss: str | None  # how the first page that is not exact differs


def canonical(value: object, gap: str = "") -> str:
    """Labels of real pages disagree on white space, so by default it is ignored."""
    return gap.join(unicodedata.normalize("NFKC", str(value)).split())


def cell(value: object, gap: str = "") -> tuple[str, ...]:
    entries = [] if value is None else value if isinstance(value, list) else [value]
    return tuple(text for entry in entries if (text := canonical(entry, gap)))


def column(records: list[Record], field: str) -> list[str]:
    return [value for record in records for value in cell(record.get(field))]


def task(case: Case, field: str, output: list[list[Record]] | None) -> Task:
    """`output` has the records of each scored page. It is None if the crawl crashed or hung."""
    name, group = f"{case['id']} {field}", _group(case, field)
    if output is None:
        return Task(name, group, 0.0, None, "the crawl crashed or hung")
    hits = wanted = given = 0
    miss = None
    for page, records in zip(cases.scored_pages(case), output, strict=True):
        truth, got = column(page["records"], field), column(records, field)
        hits += (Counter(truth) & Counter(got)).total()
        wanted, given = wanted + len(truth), given + len(got)
        if truth != got and not miss:
            missing, extra = Counter(truth) - Counter(got), Counter(got) - Counter(truth)
            miss = f"{page['url']} lacks {list(missing)[:2]}, and adds {list(extra)[:2]}"
    return Task(name, group, _f1(hits, wanted + given), 1 - hits / given if given else None, miss)


def whole_records(case: Case, output: list[list[Record]] | None) -> float:
    """F1 on whole records. A trap is all or nothing: every record, in order, with its spaces."""
    if output is None:
        return 0.0
    truth = [page["records"] for page in cases.scored_pages(case)]
    if case["suite"] == "traps":
        return float(_rows(case, truth, " ") == _rows(case, output, " "))
    wanted, got = Counter(_rows(case, truth)), Counter(_rows(case, output))
    return _f1((wanted & got).total(), wanted.total() + got.total())


def _f1(hits: int, total: int) -> float:
    return 2 * hits / total if total else 1.0


def _rows(case: Case, pages: list[list[Record]], gap: str = "") -> list[tuple[object, ...]]:
    fields = cases.fields(case)
    return [
        (n, *(cell(record.get(field), gap) for field in fields))
        for n, records in enumerate(pages)
        for record in records
    ]


def _group(case: Case, field: str) -> str:
    change = next((tag for tag in CHANGES if tag in case["tags"]), None)
    if change != "unchanged" and field not in (case.get("broken_fields") or [field]):
        change = "other-fields"
    return f"{case['suite']}/{change}" if change else case["suite"]

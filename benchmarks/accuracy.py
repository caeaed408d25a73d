"""What real crawls extract from the examples, and how long their selectors are."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import cases, scoring
from benchmarks.cases import Case
from benchmarks.processes import JobError, isolated
from benchmarks.replay import visit
from benchmarks.sizes import rule_sizes
from benchmarks.tables import average, table
from scrapy_exsynth.rules.layout import Layout

SECONDS = 120  # for one crawl; past it, or on a crash, the case scores 0


class Result(NamedTuple):
    suite: str
    tasks: list[scoring.Task]
    records: float
    sizes: list[int]
    crashed: bool


def measure(case: Case, *, serial: bool = False) -> Result:
    *earlier, last = cases.visits(case)
    crawls = [*((pages, pages) for pages in earlier), (last, cases.scored_pages(case))]
    with tempfile.TemporaryDirectory() as store:
        try:
            visits = [
                isolated(visit, case, *pages, store, serial, seconds=SECONDS) for pages in crawls
            ]
            output = visits[-1].output if all(each.output is not None for each in visits) else None
        except JobError:
            output = None
        sizes = [size for layout in _newest_layouts(store) for size in rule_sizes(layout)]
    tasks = [scoring.task(case, field, output) for field in cases.fields(case)]
    return Result(case["suite"], tasks, scoring.whole_records(case, output), sizes, output is None)


def _newest_layouts(store: str) -> Iterator[Layout]:
    for path in Path(store, "rules").rglob("*.json"):
        yield from map(Layout.from_json, json.loads(path.read_bytes())["rules"]["layouts"][-1:])


def run(chosen: Iterable[Case], *, serial: bool, misses: bool, jobs: int) -> Iterator[str]:
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(partial(measure, serial=serial), chosen))
    groups, suites = defaultdict(list), defaultdict(list)
    for result in results:
        suites[result.suite].append(result)
        for task in result.tasks:
            groups[task.group].append(task)

    yield table(
        "Accuracy by field",
        ["Group", "Tasks", "exact", "f1", "wrong"],
        (
            [
                name,
                len(tasks),
                average(not task.miss for task in tasks),
                average(task.f1 for task in tasks),
                average([task.wrong for task in tasks if task.wrong is not None] or [0]),
            ]
            for name, tasks in sorted(groups.items())
        ),
    )
    yield table(
        "Accuracy by record, and selector size",
        ["Suite", "Cases", "Crashed", "records", "Operators per rule"],
        (
            [
                name,
                len(members),
                sum(result.crashed for result in members),
                average(result.records for result in members),
                average((size for result in members for size in result.sizes), 1),
            ]
            for name, members in [*suites.items(), ("all", results)]
        ),
    )
    if misses:
        missed = (task for result in results for task in result.tasks if task.miss)
        yield table(
            "Misses", ["Task", "f1", "Miss"], ([t.name, t.f1, t.miss[:300]] for t in missed)
        )

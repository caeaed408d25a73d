"""`learn` and `Wrapper.extract`, without a crawl."""

import dataclasses
import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import attrs
import parsel
import scrapy
from scrapy.http import TextResponse

from benchmarks import cases
from benchmarks.cases import Case, Corpus, Page
from benchmarks.processes import isolated, peak_megabytes
from benchmarks.speed import shapes
from benchmarks.speed.shapes import Shape, parsed
from benchmarks.speed.timing import scaled, timed
from benchmarks.tables import table
from scrapy_exsynth import Example, Wrapper, learn


class Cost(NamedTuple):
    """In milliseconds, on a page that is already parsed."""

    learn: float
    extract: float


def wrapper_for(shape: Shape, response: TextResponse) -> Wrapper:
    return learn(Example(response, *shape.examples, many=shape.count > 1))


def cost(shape: Shape) -> Cost:
    fresh = partial(parsed, shape.text)
    learning = timed(partial(wrapper_for, shape), fresh)
    extraction = timed(learning.result.extract, fresh, runs=5)
    if len(extraction.result) != shape.count:
        raise AssertionError(
            f"{len(extraction.result)} of {shape.count} records: {learning.result}"
        )
    return Cost(learning.seconds * 1000, extraction.seconds * 1000)


def allocated(shape: Shape) -> float:
    """The peak of Python's own megabytes while learning and extracting."""
    response = parsed(shape.text)
    tracemalloc.start()
    wrapper_for(shape, response).extract(response)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def against_parsel(corpus: Corpus, scale: float) -> str:
    shape = shapes.cards(scaled(1000, scale))
    fresh = partial(parsed, shape.text)
    theirs = timed(lambda response: list(shapes.by_hand(response, dict)), fresh, runs=9)
    ours = timed(wrapper_for(shape, fresh()).extract, fresh, runs=9)
    if ours.result != theirs.result:
        raise AssertionError("the wrapper and the parsel loop give different records")
    return table(
        "`wrapper.extract` against the idiomatic parsel loop",
        ["Records", "parsel, ms", "Wrapper, ms", "Times faster"],
        [[shape.count, theirs.seconds * 1000, ours.seconds * 1000, theirs.seconds / ours.seconds]],
    )


def _tenfold(sized: shapes.Sized, scale: float, *, memory: bool) -> Iterator[list[str]]:
    for name, (make, size) in sized.items():
        sizes = scaled(size, scale), scaled(size, scale) * 10
        pair = [make(each) for each in sizes]
        figures = list(zip(*map(cost, pair), strict=True))
        if memory:
            figures.append(tuple(map(allocated, pair)))
        steps = [f"{small:,.1f} → {big:,.1f} ({big / small:.1f}x)" for small, big in figures]
        yield [name, "{:,} → {:,}".format(*sizes), *steps]


def growth(corpus: Corpus, scale: float) -> str:
    return table(
        "Ten times one dimension",
        ["Dimension", "Size", "Learn, ms", "Extract, ms", "Allocated, MB"],
        _tenfold(shapes.DIMENSIONS, scale, memory=True),
    )


def features(corpus: Corpus, scale: float) -> str:
    return table(
        "Each feature, small and ten times larger",
        ["Feature", "Size", "Learn, ms", "Extract, ms"],
        _tenfold(shapes.FEATURES, scale, memory=False),
    )


def _learn_once(html: str, url: str, records: list[Any], many: bool) -> list[float]:
    fresh = partial(parsed, url=url)
    learning = timed(lambda text: learn(Example(fresh(text), *records, many=many)), lambda: html, 1)
    peak = peak_megabytes()
    parse = timed(parsel.Selector, lambda: html)
    return [len(html.encode()) / 1e6, learning.seconds, learning.seconds / parse.seconds, peak]


def _labelled_pages(corpus: Corpus) -> Iterator[tuple[Case, Page]]:
    for case in corpus.cases(*cases.SUITES):
        yield from ((case, p) for pages in cases.visits(case) for p in pages if p["records"])


def large(corpus: Corpus, scale: float) -> str:
    shape = shapes.cards(scaled(10_000, scale))
    jobs = {f"{shape.count:,} records": (shape.text, shapes.URL, shape.examples, True)}
    if corpus.folder:
        case, page = max(_labelled_pages(corpus), key=lambda pair: len(pair[1]["html"]))
        records = cases.typed_records(page, many=case["many"])
        html = page["html"].encode("utf-8", "replace").decode()
        jobs[case["id"]] = html, page["url"], records, case["many"]
    return table(
        "Learning from a large page, parse included, in a process of its own",
        ["Page", "Size, MB", "Seconds", "Parses", "Peak MB"],
        ([name, *isolated(_learn_once, *job)] for name, job in jobs.items()),
    )


def item_classes(corpus: Corpus, scale: float) -> str:
    shape = shapes.cards(scaled(1000, scale))
    names = list(shape.examples[0])
    classes = {
        "dict": dict,
        "scrapy.Item": type("Product", (scrapy.Item,), {name: scrapy.Field() for name in names}),
        "dataclass": dataclasses.make_dataclass("Product", names),
        "attrs": attrs.make_class("Product", names),
    }
    if find_spec("pydantic"):
        from pydantic import create_model

        classes["pydantic"] = create_model("Product", **dict.fromkeys(names, (str, ...)))
    return table(
        f"Each item class, on {shape.count:,} records",
        ["Class", "Learn, ms", "Extract, ms"],
        (
            [name, *cost(shape._replace(examples=[cls(**each) for each in shape.examples]))]
            for name, cls in classes.items()
        ),
    )

"""Whole crawls, each in a process of its own."""

import gc
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks import cases, replay
from benchmarks.cases import Corpus
from benchmarks.processes import isolated, peak_megabytes
from benchmarks.speed import shops
from benchmarks.speed.timing import scaled
from benchmarks.tables import table
from scrapy_exsynth.stores import Store

ROUNDS = 5


class Run(NamedTuple):
    cpu: float  # seconds, from the first request to the end
    clock: float  # seconds, with Scrapy's start-up
    writes: int
    peaks: list[float]  # megabytes, after each tenth of the pages
    stats: dict[str, Any]


def _crawl(spider: type, store: str, kind: str, pages: int, sites: int = 1) -> Run:
    peaks, writes, write = [], [], Store.write
    for page in range(shops.DISTINCT_PAGES):
        shops.body(kind, page)

    def counted_write(self, key, data):
        writes.append(key)
        write(self, key, data)

    class Watched(spider):
        seen = 0

        def parse(self, response):
            self.seen += 1
            if self.seen * 10 // pages > len(peaks):
                peaks.append(peak_megabytes())
            return super().parse(response)

    settings = shops.SETTINGS | {"EXSYNTH_STORE": store}
    if spider is shops.HandWrittenSpider:
        settings["ADDONS"] = {}
    gc.collect()  # a full collection is nearly due, and would fall on one spider by chance
    start = time.perf_counter()
    with patch.object(Store, "write", counted_write):
        crawler = replay.crawl(Watched, settings, kind=kind, pages=pages, sites=sites)
    cpu, stats = time.process_time() - crawler.spider.started, crawler.stats.get_stats()
    if stats.get("item_scraped_count") != pages * shops.RECORDS[kind]:
        raise AssertionError(f"the crawl lost records: {stats}")
    return Run(cpu, time.perf_counter() - start, len(writes), peaks, stats)


def warm(corpus: Corpus, scale: float) -> str:
    rows = []
    for kind, count in {"list": 300, "detail": 1500, "long-detail": 300}.items():
        pages = scaled(count, scale)
        with TemporaryDirectory() as store:
            isolated(_crawl, shops.ShopSpider, store, kind, 30)
            rounds = [
                [
                    isolated(_crawl, spider, store, kind, pages).cpu / pages * 1e6
                    for spider in (shops.HandWrittenSpider, shops.ShopSpider)
                ]
                for _ in range(min(ROUNDS, pages // 3))
            ]
        theirs, ours = map(min, zip(*rounds, strict=True))
        rows.append([kind, pages, theirs, ours, ours / theirs])
    return table(
        "A warm crawl against hand-written selectors: CPU per page",
        ["Kind", "Pages", "Hand-written, µs", "Examples, µs", "Ratio"],
        rows,
    )


def repair(corpus: Corpus, scale: float) -> str:
    pairs = []
    for case in corpus.cases("redesign"):
        with TemporaryDirectory() as store:
            first, second = (
                isolated(replay.visit, case, pages, pages, store, False)
                for pages in cases.visits(case)
            )
        if second.stats.get("exsynth/healed"):
            pairs.append((first.background_seconds * 1000, second.background_seconds * 1000))
    ratios = [repairing / learning for learning, repairing in pairs]
    medians = map(median, zip(*pairs, strict=True))
    return table(
        "A repair against a first learning",
        ["Repaired cases", "Median learning, ms", "Median repair, ms", "Mean ratio", "Worst"],
        [[len(pairs), *medians, geometric_mean(ratios), max(ratios)]] if pairs else [],
    )


def sites(corpus: Corpus, scale: float) -> str:
    count = scaled(1000, scale)
    pages = count * 100
    with TemporaryDirectory() as store:
        run = isolated(_crawl, shops.ShopSpider, store, "detail", pages, count)
    peaks = " → ".join(f"{run.peaks[tenth - 1]:.0f}" for tenth in (1, 2, 5, 8, 10))
    return table(
        "Many sites in one first crawl",
        ["Pages", "Sites", "CPU, s", "Peak MB at 10, 20, 50, 80 and 100%", "Store writes"],
        [[pages, count, run.cpu, peaks, run.writes]],
    )


def stores(corpus: Corpus, scale: float) -> str:
    rows = []
    for name in (
        ("Folder", "Redis") if shutil.which("redis-server") and find_spec("redis") else ["Folder"]
    ):
        for count in (1, scaled(50, scale)):
            with ExitStack() as stack:
                store = stack.enter_context(TemporaryDirectory())
                if name == "Redis":
                    store = stack.enter_context(_redis_server(store))
                job = _crawl, shops.ShopSpider, store, "detail", count * 10, count
                first, second = isolated(*job), isolated(*job)
            rows.append([name, count, first.clock, first.writes, second.clock, second.writes])
    return table(
        "Each store, by the clock, with ten pages a site",
        ["Store", "Sites", "First crawl, s", "Writes", "Warm crawl, s", "Writes"],
        rows,
    )


@contextmanager
def _redis_server(folder: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Ready to accept" in line for line in server.stdout):
                raise RuntimeError("redis-server did not start")
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()

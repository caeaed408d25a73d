"""One run of a command: its spider, the stored sites that it is about, and its output."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.exceptions import UsageError
from scrapy.settings import Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.spider import iter_spider_classes

from scrapy_exsynth.crawl.archive import Archive, DamagedEntryError, Entry, NewerStoreError
from scrapy_exsynth.crawl.storage import LOCK_SECONDS, POLL_SECONDS
from scrapy_exsynth.crawl.urls import host_of, without_passwords
from scrapy_exsynth.errors import ExsynthError, StoreError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.healing.site import Site


class Job:
    def __init__(self, settings: Settings, spider: str, options: Namespace) -> None:
        self.settings = settings
        self.options = options
        self.spider_class = _load_spider(settings, spider)
        self.name = self.spider_class.name
        self.spider_settings = settings.copy()
        self.spider_class.update_settings(self.spider_settings)
        self.archive = Archive(self.spider_settings, self.name)
        self._results: list[dict[str, Any]] = []
        self._failed = False

    def wants(self, item: str, host: str | None = None) -> bool:
        """Whether --item and --site allow it."""
        site = self.options.site
        site = site and host_of(site if "://" in site else f"//{site}")
        return self.options.item in (None, item) and (not host or site in (None, host))

    def entries(self) -> list[Entry]:
        return [entry for entry in self.archive.entries() if self.wants(entry.item, entry.host)]

    def sites(self) -> list[tuple[Entry, Site]]:
        """What is stored. An entry that can't be read is reported, and left as it is."""
        entries, sites = self.entries(), []
        if not entries:
            raise ExsynthError(f"{self.nothing_stored()}; run `scrapy exsynth learn {self.name}`")
        for entry in entries:
            try:
                sites += [(entry, site)] if (site := entry.load()) else []
            except (DamagedEntryError, NewerStoreError) as error:
                self.tell(entry.item, entry.host, "", [Failure(None, (), str(error))])
        return sites

    def nothing_stored(self) -> str:
        which = " for that site or item" if self.options.site or self.options.item else ""
        return f"{self.name} has no rules{which} in {self.archive.store.location}"

    @contextmanager
    def changing(self, entry: Entry) -> Iterator[None]:
        """Keep running crawls out of `entry`."""
        deadline = time.monotonic() + LOCK_SECONDS
        while not (lock := entry.try_lock()):
            if time.monotonic() > deadline:
                raise StoreError(f"a crawl still holds {entry.rules_key}; try again later")
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def save(self, entry: Entry, site: Site) -> None:
        if not entry.save(site):
            raise StoreError(f"a crawl has just changed {entry.rules_key}; try again")

    def tell(
        self, item: str, host: str, text: str, failures: Iterable[Failure] = (), **data: Any
    ) -> None:
        """One result: `text` for a person, or `data` for --json. A failure makes the status 1."""
        failures = list(failures)
        self._failed |= bool(failures)
        self._results.append(
            {"item": item, "site": host, **data, "failures": list(map(vars, failures))}
        )
        if text and not self.options.json:
            print(for_terminal(text), flush=True)
        for failure in failures:
            print(for_terminal(f"ERROR: {describe(item, host, failure)}"), file=sys.stderr)

    def warn(self, message: str) -> None:
        print(for_terminal(f"WARNING: {message}"), file=sys.stderr)

    def finish(self) -> bool:
        """Whether anything failed."""
        if self.options.json:
            print(without_passwords(json.dumps(self._results, indent=2, default=str)))
        return self._failed


def title(entry: Entry) -> str:
    return f"{entry.item} on {entry.host}"


def describe(item: str, host: str, failure: Failure) -> str:
    subject = f"{item}.{failure.field}" if failure.field else item
    where = ", ".join(failure.urls) or host
    return f"{subject} on {where}: {failure.message}" if where else f"{subject}: {failure.message}"


def for_terminal(text: str) -> str:
    """`text` less passwords, and control characters by which a page could drive a terminal."""
    text = without_passwords(text)
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _load_spider(settings: Settings, name: str) -> type[Spider]:
    path = Path(name)
    spec = spec_from_file_location(path.stem, path) if path.is_file() else None
    if spec and spec.loader:
        sys.path.insert(0, str(path.resolve().parent))
        module = module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)
        spec.loader.exec_module(module)
        if spiders := list(iter_spider_classes(module)):
            return spiders[-1]  # as `scrapy runspider` chooses
    loader = get_spider_loader(settings)
    if name not in loader.list():
        known = ", ".join(sorted(loader.list())) or "none; is this a project's folder?"
        raise UsageError(f"no spider {name!r}. The spiders here: {known}", print_help=False)
    return loader.load(name)

"""The archive as a running crawl uses it: off the event loop, and going on through its faults."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from scrapy_exsynth.crawl.alerts import Alerts
from scrapy_exsynth.crawl.archive import Archive, DamagedEntryError, Entry, NewerStoreError
from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.site import Site

LOCK_SECONDS = 120  # the longest wait for another worker
POLL_SECONDS = 0.05
REST_SECONDS = 10  # a store that was slow to fail is left alone for this long

T = TypeVar("T")


class Storage:
    """Only NewerStoreError is raised. Any other fault is a warning, and the crawl goes on."""

    def __init__(self, archive: Archive, alerts: Alerts) -> None:
        self.archive = archive
        self._alerts = alerts
        self._rest_until = 0.0
        self._entries: list[Entry] | None = None

    async def load(self, entry: Entry, declared: Declared) -> Site | None:
        store = self.archive.store
        if store.read_only and self._alerts.is_news("read-only"):
            self._warn(
                f"The store {store.location} is read-only, so new rules and repairs won't last"
            )
        return await self._read(entry, lambda: entry.load(declared))

    async def update(self, entry: Entry, site: Site) -> bool:
        return bool(await self._read(entry, lambda: entry.update(site)))

    async def save(self, entry: Entry, site: Site) -> None:
        if not self.archive.store.read_only:
            await self._attempt(lambda: entry.save(site))

    async def source(self, entry: Entry) -> str | None:
        return await self._attempt(lambda: entry.header("source"))

    async def hosts(self, item: str) -> list[str]:
        """The hosts that had rules for `item` when this was first asked."""
        if self._entries is None:
            self._entries = await self._attempt(self.archive.entries) or []
        return [entry.host for entry in self._entries if entry.item == item]

    def stored_sites(self) -> set[tuple[str, str]]:
        """(host, item) for all that has rules. It blocks, so it is for the end of a crawl."""
        try:
            return {(entry.host, entry.item) for entry in self.archive.entries()}
        except StoreError:
            return set()

    @asynccontextmanager
    async def locked(self, entry: Entry) -> AsyncIterator[None]:
        """Keep other workers out, unless that would take too long. Saving is safe either way."""
        deadline = time.monotonic() + LOCK_SECONDS
        while (lock := await self._attempt(lambda: entry.try_lock() or False)) is False:
            if time.monotonic() > deadline or not self._alerts.crawler.crawling:
                self._warn(f"Another worker still holds {entry.rules_key}; going on without it")
                break
            await asyncio.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            if lock:
                await asyncio.to_thread(lock.release)

    def wake(self) -> None:
        """Try the store again, however lately it failed."""
        self._rest_until = 0.0

    async def _read(self, entry: Entry, read: Callable[[], T]) -> T | None:
        for _ in ("rules", "memory"):
            try:
                return await self._attempt(read)
            except DamagedEntryError as error:
                if not await self._set_aside(entry, error):
                    entry.ignored.add(error.key)
        return await self._attempt(read)

    async def _set_aside(self, entry: Entry, error: DamagedEntryError) -> bool:
        self._alerts.count("store_errors")
        aside = None
        if not self.archive.store.read_only:
            aside = await self._attempt(lambda: entry.set_aside(error.key))
        fate = f"It is set aside as {aside}" if aside else "It is ignored"
        self._warn(f"{error}. {fate}, and what it held will be learned again")
        return bool(aside)

    async def _attempt(self, job: Callable[[], T]) -> T | None:
        """None if the store fails."""
        start = time.monotonic()
        if start < self._rest_until:
            return None
        try:
            return await asyncio.to_thread(job)
        except (NewerStoreError, DamagedEntryError):
            raise
        except StoreError as error:
            if time.monotonic() - start > 1:
                self._rest_until = time.monotonic() + REST_SECONDS
            self._alerts.count("store_errors")
            if self._alerts.is_news("store fault"):
                self._warn(
                    f"The store failed: {error}. The crawl goes on, but new rules and repairs "
                    "won't last unless the store works again before it ends"
                )
            return None

    def _warn(self, message: str) -> None:
        self._alerts.log(logging.WARNING, message)

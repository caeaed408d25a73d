"""A site's rules and memory in this worker, kept in step with the store that workers share."""

import time
from contextlib import AbstractAsyncContextManager

from scrapy_exsynth.crawl.alerts import SiteAlerts
from scrapy_exsynth.crawl.archive import Entry
from scrapy_exsynth.crawl.storage import Storage
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.site import Site

SYNC_PAGES = 200  # a long crawl exchanges rules and memory with the store after this many pages
SYNC_SECONDS = 60.0  # and this much time


class SharedSite:
    def __init__(
        self, storage: Storage, alerts: SiteAlerts, entry: Entry, declared: Declared
    ) -> None:
        self.site = Site(declared)
        self.entry = entry
        self.alerts = alerts
        self.is_provisional = False  # the rules lack a lesson, so must be learned again
        self._storage = storage
        self._synced = (0, time.monotonic())

    def locked(self) -> AbstractAsyncContextManager[None]:
        return self._storage.locked(self.entry)

    async def load(self) -> None:
        self.site = await self._storage.load(self.entry, self.site.declared) or self.site

    async def adopt(self) -> bool:
        """Take up rules that another worker has stored."""
        if adopted := await self._storage.update(self.entry, self.site):
            self.alerts.rules("adopted", self.site.layouts)
        return adopted

    async def save(self) -> None:
        if self.site.layouts and not self.is_provisional:
            await self._storage.save(self.entry, self.site)

    def is_due(self, pages_read: int) -> bool:
        pages, when = self._synced
        return pages_read - pages >= SYNC_PAGES and time.monotonic() - when >= SYNC_SECONDS

    async def sync(self, pages_read: int) -> None:
        self._synced = (pages_read, time.monotonic())
        async with self.locked():
            await self.adopt()
            await self.save()

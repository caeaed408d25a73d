"""A spider's part of the store: the keys, and the versioned JSON under them.

    rules/SPIDER/HOST/ITEM.json     rewritten only when the rules change
    memory/SPIDER/HOST/ITEM.json    recent values and statistics

Every call here blocks, and may raise StoreError.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from scrapy.utils.project import data_path

from scrapy_exsynth.crawl.urls import without_passwords
from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.stores import Lock, Store, make_key, open_store

VERSION = 1

T = TypeVar("T")


class NewerStoreError(StoreError):
    """An entry was written by a later release. It is never overwritten."""


class DamagedEntryError(StoreError):
    def __init__(self, store: Store, key: str, cause: Exception) -> None:
        super().__init__(f"{key} in {store.location} is damaged ({cause})")
        self.key = key


class Archive:
    def __init__(self, settings: BaseSettings, spider: str) -> None:
        self.store = open_store(settings.get("EXSYNTH_STORE") or _default_folder())
        self._spider = spider

    def entry(self, host: str, item: str) -> "Entry":
        return Entry(self.store, make_key(self._spider, host, f"{item}.json"), host, item)

    def entries(self) -> list["Entry"]:
        """Each site and item that has rules."""
        entries = []
        for key in self.store.keys(f"{make_key('rules', self._spider)}/"):
            path = key.removeprefix("rules/")
            host, _, name = path.partition("/")[2].partition("/")
            entry = Entry(self.store, path, host, name.removesuffix(".json"))
            if "~" in host + name:  # the key doesn't spell them out
                entry.host = entry.header("host") or entry.host
                entry.item = entry.header("item") or entry.item
            entries.append(entry)
        return entries


def _default_folder() -> str:
    try:
        return data_path("exsynth")
    except (NotConfigured, OSError):  # a Scrapyd egg, or a read-only project with no .scrapy
        return ".scrapy/exsynth"


class Entry:
    """One site and item. It remembers the rules that it last saw, so as to overwrite no others."""

    def __init__(self, store: Store, path: str, host: str, item: str) -> None:
        self.host = host
        self.item = item
        self.source: str | None = None  # the host whose examples the rules came from
        self.rules_key = f"rules/{path}"
        self.memory_key = f"memory/{path}"
        self.ignored: set[str] = set()  # damaged keys that could not be set aside
        self._store = store
        self._seen: bytes | None = None

    def try_lock(self) -> Lock | None:
        return self._store.try_lock(self.rules_key)

    def header(self, name: str) -> str | None:
        """The stored "host", "item" or "source", if it can be read."""
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            value = json.loads(self._store.read(self.rules_key) or b"")[name]
            return value if isinstance(value, str) else None
        return None

    def load(self, declared: Declared | None = None) -> Site | None:
        """None if nothing is stored."""
        self._seen = None
        return self._take(lambda rules, memory: Site.load(rules, memory, declared))

    def update(self, site: Site) -> bool:
        """Give `site` the stored rules if someone else has changed them."""

        def adopt(rules: Any, memory: Any) -> bool:
            site.adopt(rules, memory)
            return True

        return bool(self._take(adopt))

    def save(self, site: Site) -> bool:
        """False, with nothing written, if someone else has changed the rules."""
        stored = self._store.read(self.rules_key)
        if stored is not None and stored != self._seen:
            return False
        header = {"version": VERSION, "host": self.host, "item": self.item}
        source = {"source": self.source} if self.source not in (None, "", self.host) else {}
        rules = _encode(header | source | {"rules": site.rules_json()}, indent=2)
        if self._seen is None or json.loads(rules) != json.loads(self._seen):
            self._store.write(self.rules_key, rules)
            self._seen = rules
        elif stored is None:  # the operator has had them forgotten since
            return False
        self._store.write(self.memory_key, _encode(header | {"memory": site.memory_json()}))
        return True

    def forget(self) -> None:
        self._store.delete(self.rules_key)
        self._store.delete(self.memory_key)

    def set_aside(self, key: str) -> str:
        """Move a damaged part out of the way, and return where it went."""
        aside = self._store.set_aside(key)
        if key == self.rules_key:
            self._seen = None
        return aside

    def _take(self, use: Callable[[Any, Any], T]) -> T | None:
        """`use(rules, memory)`, if there are rules that were not seen before."""
        stored = self._read(self.rules_key)
        if stored is None or stored == self._seen:
            return None
        document = self._decode(self.rules_key, stored, "rules")
        rules, memory = document["rules"], None
        if (remembered := self._read(self.memory_key)) is not None:
            memory = self._decode(self.memory_key, remembered, "memory")["memory"]
        try:
            result = use(rules, memory)
        except ValueError as error:
            key = self.rules_key
            with suppress(ValueError):
                Site.load(rules)
                key = self.rules_key if memory is None else self.memory_key
            raise DamagedEntryError(self._store, key, error) from error
        self._seen = stored
        self.source = self.source or document.get("source")
        return result

    def _read(self, key: str) -> bytes | None:
        return None if key in self.ignored else self._store.read(key)

    def _decode(self, key: str, data: bytes, part: str) -> Any:
        try:
            document = json.loads(data)
            if document["version"] > VERSION:
                raise NewerStoreError(
                    f"{key} in {self._store.location} has format version {document['version']}, "
                    f"but this release reads version {VERSION}. It is left untouched. "
                    "Upgrade scrapy-exsynth, or set EXSYNTH_STORE to another store"
                )
            if not isinstance(document[part], dict):
                raise TypeError(f"{part} is not an object")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise DamagedEntryError(self._store, key, error) from error
        return document


def _encode(document: dict[str, Any], indent: int | None = None) -> bytes:
    text = json.dumps(document, ensure_ascii=False, indent=indent)
    return f"{without_passwords(text)}\n".encode(errors="backslashreplace")

"""What every store offers, and the keys that it accepts."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import ClassVar, Protocol

from scrapy_exsynth.errors import StoreError

_PART = r"[A-Za-z0-9_~-][A-Za-z0-9_.~-]*"
_KEY = re.compile(rf"{_PART}(?:/{_PART})*")
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")  # not file names on Windows
_LONGEST_NAME = 120

DAMAGED = "damaged/"


def make_key(*names: str) -> str:
    """A key with one part per name. Any text is safe; plain names stay as they are."""
    return "/".join(map(_part, names))


def _part(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.-]+|^\.|\.\Z", "_", name)[:_LONGEST_NAME]
    plain = f"_{plain}" if _DEVICE.match(plain) else plain
    if name and plain == name:
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{plain}~{digest[:12]}"


def is_key(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


class Lock(Protocol):
    def release(self) -> None:
        """Never raises, and may be called twice or from another thread."""


class Store(ABC):
    """Every method blocks briefly, is safe from any thread, and raises only StoreError."""

    location: str  # fit to log: it holds no password
    read_only: bool
    _faults: ClassVar[tuple[type[Exception], ...]]

    def read(self, key: str) -> bytes | None:
        """The entry, or None if there is none."""
        with self._attempt("read", key):
            return self._read(key)

    def write(self, key: str, data: bytes) -> None:
        """Readers see the old entry or the new one, whatever happens to this process."""
        with self._attempt("write", key):
            self._write(key, data)

    def delete(self, key: str) -> None:
        """A missing entry is no error."""
        with self._attempt("delete", key):
            self._delete(key)

    def keys(self, prefix: str = "") -> list[str]:
        """The sorted keys that start with `prefix`, less those that were set aside."""
        with self._attempt("list", prefix.rstrip("/") or "entries"):
            keys = {key for key in self._keys(prefix) if key.startswith(prefix) and is_key(key)}
        return sorted(key for key in keys if prefix == DAMAGED or not key.startswith(DAMAGED))

    def set_aside(self, key: str) -> str:
        """Move a damaged entry out of the way, and return its new key."""
        aside = f"{DAMAGED}{key}.{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
        if (data := self.read(key)) is not None:
            self.write(aside, data)
            self.delete(key)
        return aside

    def try_lock(self, key: str) -> Lock | None:
        """The lock named `key`, or None if it is held. It ends soon after its holder dies.

        A read-only store has nothing to guard, and always grants it.
        """
        with self._attempt("lock", key):
            return _NoLock() if self.read_only else self._try_lock(key)

    def close(self) -> None:  # noqa: B027
        """Drop any connections."""

    @contextmanager
    def _attempt(self, action: str, key: str) -> Iterator[None]:
        if not is_key(key):
            raise StoreError(f"{key!r} is not a store key")
        try:
            yield
        except self._faults as error:
            raise StoreError(f"can't {action} {key} in {self.location}: {error}") from None

    @abstractmethod
    def _read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def _write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def _delete(self, key: str) -> None: ...

    @abstractmethod
    def _keys(self, prefix: str) -> Iterator[str]:
        """At least those that start with `prefix`."""

    @abstractmethod
    def _try_lock(self, key: str) -> Lock | None: ...


class _NoLock:
    def release(self) -> None:
        pass

"""A store in Redis. Its locks are short leases, renewed for as long as their holder lives."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError, ReadOnlyError
from redis.retry import Retry

from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.stores.base import Lock, Store

LEASE_SECONDS = 6.0
TIMEOUT_SECONDS = 3.0

_ENTRIES = "exsynth:"
_LOCKS = "exsynth-lock:"


class RedisStore(Store):
    _faults = (RedisError, OSError)

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
            self._client: Any = Redis.from_url(
                url,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),
            )
            self.location = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            with self._attempt("open", "entries"):
                self.read_only = self._refuses_writes()
        except (ValueError, TypeError):  # whose text may quote a part of the password
            raise StoreError(
                "the store's Redis URL is malformed; percent-encode any / ? # @ in its password"
            ) from None

    def close(self) -> None:
        self._client.close()

    def _refuses_writes(self) -> bool:
        try:
            self._client.delete(_ENTRIES)  # never an entry, as no key is empty
        except (ReadOnlyError, NoPermissionError):
            return True
        return False

    def _read(self, key: str) -> bytes | None:
        data: bytes | str | None = self._client.get(_ENTRIES + key)
        return data.encode() if isinstance(data, str) else data

    def _write(self, key: str, data: bytes) -> None:
        self._client.set(_ENTRIES + key, data)

    def _delete(self, key: str) -> None:
        self._client.delete(_ENTRIES + key)

    def _keys(self, prefix: str) -> Iterator[str]:
        for key in self._client.scan_iter(f"{_ENTRIES}{prefix}*", count=1000):
            yield (key if isinstance(key, str) else key.decode("latin-1")).removeprefix(_ENTRIES)

    def _try_lock(self, key: str) -> Lock | None:
        lock = self._client.lock(_LOCKS + key, timeout=LEASE_SECONDS, thread_local=False)
        return _Lease(lock) if lock.acquire(blocking=False) else None


class _Lease:
    def __init__(self, lock: Any) -> None:
        self._lock = lock
        self._released = threading.Event()
        threading.Thread(target=self._renew, name="exsynth-lease", daemon=True).start()

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            with suppress(RedisError):
                self._lock.reacquire()

    def release(self) -> None:
        self._released.set()
        with suppress(RedisError):  # then the lease runs out by itself
            self._lock.release()

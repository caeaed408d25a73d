"""Where rules are kept between crawls: bytes and locks, in a folder or in Redis."""

import os
import re
from pathlib import Path

from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.stores.base import Lock, Store, make_key
from scrapy_exsynth.stores.folder import FolderStore

__all__ = ["Lock", "Store", "make_key", "open_store"]


def _is_url(location: str | os.PathLike[str]) -> bool:
    """Whether `location` names a server, even if mistyped, and so must not become a folder."""
    return bool(re.match(r"\s*(?:[a-z][a-z0-9+.-]+:/|rediss?:)", os.fspath(location), re.I))


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store in a folder, or at a `redis://` or `rediss://` URL. Opening writes nothing."""
    if not _is_url(location):
        return FolderStore(Path(location))
    url = os.fspath(location).strip()
    if not url.startswith(("redis://", "rediss://")):
        raise StoreError("the store must be a folder, or a URL that starts redis:// or rediss://")
    try:
        from scrapy_exsynth.stores.redis import RedisStore
    except ImportError as error:
        raise StoreError("a Redis store needs redis-py: install the extra `redis`") from error
    return RedisStore(url)

"""A store of plain files. Its locks are the operating system's, so they end with their holder."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scrapy_exsynth.stores.base import Lock, Store

_LOCKS = ".locks"  # no part of a key starts with a dot
_DRAFT = ".draft-"
_ABANDONED_SECONDS = 3600


class FolderStore(Store):
    _faults = (OSError,)

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()
        self.location = str(self.folder)
        with self._attempt("open", "entries"):
            nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
            if not nearest.is_dir():
                raise NotADirectoryError(f"{nearest} is not a folder")
            if nearest == self.folder:
                os.scandir(nearest).close()  # a folder that can't be read is no read-only store
            self.read_only = not os.access(nearest, os.W_OK)

    def _read(self, key: str) -> bytes | None:
        try:
            return (self.folder / key).read_bytes()
        except FileNotFoundError:
            return None

    def _write(self, key: str, data: bytes) -> None:
        path = self.folder / key
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(_DRAFT + uuid.uuid4().hex)
        self._sweep(path.parent)
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def _keys(self, prefix: str) -> Iterator[str]:
        for path in (self.folder / prefix.rpartition("/")[0]).rglob("*"):
            if path.is_file():
                yield path.relative_to(self.folder).as_posix()

    def _try_lock(self, key: str) -> Lock | None:
        from filelock import FileLock, Timeout

        path = self.folder / _LOCKS / f"{key}.lock"
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / _LOCKS / ".gitignore").write_text("*\n")
        lock = FileLock(path, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    @staticmethod
    def _sweep(folder: Path) -> None:
        """Remove what killed writers left."""
        for draft in folder.glob(f"{_DRAFT}*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()

"""Limits on what is learned from, and the clock that enforces the one on time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from scrapy_exsynth.errors import LimitError

MAX_PAGE_BYTES = 32_000_000
MAX_NODES = 500_000
MAX_DEPTH = 1_000
MAX_SECONDS = 60

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@contextmanager
def time_limit() -> Iterator[None]:
    """Give the enclosed job MAX_SECONDS, unless it is part of a job that has a limit."""
    token = _deadline.set(_deadline.get() or time.monotonic() + MAX_SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    """Raise LimitError if the current job is out of time."""
    deadline = _deadline.get()
    if deadline and time.monotonic() > deadline:
        raise LimitError(f"learning took more than the limit of {MAX_SECONDS} s")

"""Learning and repair run in one thread, beside the crawl."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# lxml lets go of the GIL in each query. At Python's 5 ms, getting it back from a busy thread would
# cost a callback with a thousand queries five seconds.
_SWITCH_SECONDS = 0.0002

_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="exsynth")


async def in_background(job: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_thread, _politely, job)


def _politely(job: Callable[[], T]) -> T:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        return job()
    finally:
        sys.setswitchinterval(usual)

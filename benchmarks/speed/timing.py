"""CPU time, which other work on the machine disturbs less than it does the clock."""

import gc
import time
from collections.abc import Callable
from typing import Any, NamedTuple

ENOUGH_SECONDS = 0.5


class Timing(NamedTuple):
    seconds: float
    result: Any


def timed(job: Callable[[Any], Any], prepare: Callable[[], Any], runs: int = 3) -> Timing:
    """The best of a few runs, each on a fresh argument. A slow job runs once."""
    times: list[float] = []
    while len(times) < runs and sum(times) < ENOUGH_SECONDS:
        argument = prepare()
        gc.collect()
        start = time.process_time()
        result = job(argument)
        times.append(time.process_time() - start)
    return Timing(min(times), result)


def scaled(count: int, scale: float) -> int:
    return max(3, round(count * scale))

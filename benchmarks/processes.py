"""Each crawl has a process of its own, as a scheduled crawl has."""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")

_context = multiprocessing.get_context("forkserver")
# Imported once for all processes, which also keeps imports out of what they time.
_context.set_forkserver_preload(
    [
        "__main__",
        "benchmarks.accuracy",
        "benchmarks.speed",
        "scrapy_exsynth.crawl.extension",
        "scrapy_exsynth.synthesis.study",
    ]
)


class JobError(Exception):
    pass


def isolated(job: Callable[..., T], *arguments: Any, seconds: float = 600) -> T:
    """The job's result. Raises JobError if it crashes or hangs."""
    ours, theirs = _context.Pipe(duplex=False)
    process = _context.Process(target=_send, args=(theirs, job, *arguments))
    process.start()
    theirs.close()
    try:
        if not ours.poll(seconds):
            raise JobError(f"{job.__name__} took more than {seconds} s")
        return ours.recv()
    except EOFError:
        raise JobError(f"{job.__name__} crashed") from None
    finally:
        process.kill()
        process.join()


def peak_megabytes() -> float:
    """Of this process so far."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _send(pipe: Connection, job: Callable[..., Any], *arguments: Any) -> None:
    pipe.send(job(*arguments))

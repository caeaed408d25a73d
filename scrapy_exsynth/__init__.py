"""Declare a spider's fields by example values. Selectors are learned, stored and repaired.

Every `scrapy` command imports this package, so its names are loaded when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scrapy_exsynth import signals

if TYPE_CHECKING:
    from scrapy_exsynth.crawl.addon import Addon, extract
    from scrapy_exsynth.crawl.examples import Example
    from scrapy_exsynth.crawl.wrapper import Wrapper, learn
    from scrapy_exsynth.errors import ExsynthError
    from scrapy_exsynth.synthesis.lesson import ABSENT

__all__ = ["ABSENT", "Addon", "Example", "ExsynthError", "Wrapper", "extract", "learn", "signals"]

_MODULES = {
    "ABSENT": "synthesis.lesson",
    "Addon": "crawl.addon",
    "Example": "crawl.examples",
    "ExsynthError": "errors",
    "Wrapper": "crawl.wrapper",
    "extract": "crawl.addon",
    "learn": "crawl.wrapper",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

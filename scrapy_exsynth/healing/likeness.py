"""How alike two values are, and how alike two sets of values are in kind."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_exsynth.pages.text import fold, squeeze
from scrapy_exsynth.rules.dates import DATE

MAX_TEXT = 300  # characters of a value that are remembered and compared

# A word counts by its first letters ("Dec" is "December"); a script without spaces, by character.
_TOKEN = re.compile(r"0*(\d+)|([\u0e00-\u0eff\u3040-\u9fff])|([^\W\d_]{1,3})[^\W\d_\u3040-\u9fff]*")
_FILE_NAME = re.compile(r"([^/=]+)\.(?:jpe?g|png|webp|gif|avif|pdf)", re.IGNORECASE)
_SYMBOL = re.compile(r"[$%\xa3\xa5\u20a0-\u20bf]|\b(?:EUR|USD|GBP|CHF|CAD|AUD|SEK|PLN|JPY)\b")
_ACCENTS = re.compile("[\u0300-\u036f]")


class Print(NamedTuple):
    """A value in the forms in which it is compared."""

    key: str
    tokens: frozenset[str]


def print_of(text: str) -> Print:
    text = text[:MAX_TEXT]
    key = squeeze(text)
    if text.startswith(("http://", "https://")):
        path = unquote(unquote(text.split("/", 3)[-1]))
        names = _FILE_NAME.findall(path)  # a file keeps its name when it moves to another server
        return Print(key, frozenset(re.findall(r"[^\W_]+", (names[-1] if names else path).lower())))
    plain = text.lower() if text.isascii() else _ACCENTS.sub("", fold(text))
    return Print(key, frozenset(map("".join, _TOKEN.findall(plain))))


@lru_cache(maxsize=1024)
def address_words(url: str) -> frozenset[str]:
    """The words and numbers in a URL, which show what kind of thing it leads to."""
    return frozenset(re.findall(r"[a-z]+|\d+", url[:MAX_TEXT].lower()))


def nearness(a: Print, b: Print) -> float:
    """1 for the same value, less for an edit or another spelling, 0 for nothing in common."""
    if a.key == b.key:
        return 1.0
    shared = len(a.tokens & b.tokens)
    return 1.9 * shared / (len(a.tokens) + len(b.tokens)) if shared else 0.0


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0


class Style(NamedTuple):
    """What kind of text some values are, on average."""

    length: float  # its logarithm
    digits: float
    capitals: float  # the share of words that start with one
    sentence: float  # ends like one
    date: float
    symbol: float  # has a currency or per cent sign


@lru_cache(maxsize=4096)
def _style(text: str) -> Style:
    head = text[:80]
    words = head.split() or [""]
    digits = sum(map(str.isdigit, head))
    return Style(
        math.log(len(text) + 3),
        math.sqrt(digits / (len(head) or 1)),
        sum(word[:1].isupper() for word in words) / len(words),
        len(text) >= MAX_TEXT
        or text.endswith((".", "!", "?", "\u3002", '."', ".\u201d", ".\u201c")),
        digits > 3 and len(text) < 80 and bool(DATE.search(head)),
        digits > 0 and len(text) < 40 and "//" not in text and bool(_SYMBOL.search(head)),
    )


def style_of(texts: Sequence[str]) -> Style:
    if len(texts) == 1:
        return _style(texts[0][:MAX_TEXT])
    return Style(*map(fmean, zip(*(_style(text[:MAX_TEXT]) for text in texts), strict=True)))

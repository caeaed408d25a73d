"""Values that look like a field's and are not: a former price, a suggestion's, the basket's.

These read lxml elements directly, so every page can afford them.
"""

import re

from scrapy_exsynth.healing.likeness import style_of
from scrapy_exsynth.pages.text import Element
from scrapy_exsynth.pages.traits import is_margin, is_struck, lineage, text_before, words_on

_FORMER_NAME = re.compile(
    r"compare|(?<![\w-])(?:list-?price|price[-_]+list)(?![\w-])", re.IGNORECASE
)
_FORMER_LABEL = re.compile(
    r"(?:was|rrp|msrp|list price|old price|compare at|previously|statt|uvp)\b", re.IGNORECASE
)
_FRAME_WORDS = frozenset({"logo", "masthead", "minicart"})


def may_be_former(text: str) -> bool:
    """Only an amount is struck out to show that it has been replaced."""
    return len(text) < 40 and any(map(str.isdigit, text))


def is_former(element: Element, text: str) -> bool:
    """Whether the amount `text` is shown as no longer valid."""
    if not may_be_former(text):
        return False
    if is_struck(element) or _FORMER_LABEL.match(text):
        return True
    if not style_of([text]).symbol:
        return False
    label = text_before(element).rstrip(" :.")
    return bool(_FORMER_NAME.search(element.get("class", "")) or _FORMER_LABEL.fullmatch(label))


def is_frame(element: Element) -> bool:
    """Whether an element itself belongs to the site rather than to the page's subject."""
    words = words_on(element)
    is_small = len(words) <= 2 and element.tag not in ("html", "body")
    return is_margin(element) or (is_small and not _FRAME_WORDS.isdisjoint(words))


def in_frame(element: Element) -> bool:
    return any(map(is_frame, lineage(element, 8)))


def is_teaser(element: Element, text: str) -> bool:
    """Whether a price is in one of several like entries, each with a link to another page."""
    if not style_of([text]).symbol:
        return False
    for entry in lineage(element, 4)[1:]:
        for other in (entry.getprevious(), entry.getnext()):
            if other is not None and _build(other) == _build(entry) and _links_away(entry):
                return True
    return False


def _build(element: Element) -> list[object]:
    children = element.iterchildren("*")
    return [
        element.tag,
        element.get("class"),
        *((each.tag, each.get("class")) for each in children),
    ]


def _links_away(element: Element) -> bool:
    return any(link.get("href", "#")[:1] != "#" for link in element.iter("a"))

"""What a value is like, apart from itself: its shape, its label and its surroundings.

These read lxml elements directly, so they cost no `Tree`.
"""

import math
import re
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from lxml import etree

from scrapy_exsynth.pages.text import UNSEEN, Element, collapse, words_of

STRUCK_TAGS = frozenset({"del", "s", "strike"})
_STRUCK_WORDS = frozenset(
    {"strike", "strikethrough", "struck", "crossed", "was", "old", "rrp", "msrp"}
)
_BADGE_WORDS = frozenset({"badge", "new", "pill", "flag", "ribbon", "sticker", "sponsored"})
_MARGIN_TAGS = frozenset({"aside", "footer", "nav"})
_MARGIN_WORDS = frozenset(
    """related recommended recommendations suggested suggestions similar upsell sidebar footer
    breadcrumb breadcrumbs nav navbar navigation menu trending popular""".split()
)
_LAST_TEXT = etree.XPath(
    "descendant::text()[normalize-space()][not(parent::script or parent::style)][last()]"
)


class Shape(NamedTuple):
    pattern: str  # "$9.9" for "$12.45"; a run of words is one "a"
    length: int
    digits: float  # their share of the characters


@lru_cache(maxsize=4096)
def shape_of(text: str) -> Shape:
    head = text[:120]
    digits = sum(map(str.isdigit, head)) / (len(head) or 1)
    pattern = re.sub(r"[^\W\d]+(?:[ '\u2019-][^\W\d]+)*", "a", head)
    return Shape(re.sub(r"\d+(?:[.,]\d\d\d(?!\d))*", "9", pattern), len(text), digits)


@lru_cache(maxsize=4096)
def shape_likeness(a: Shape, b: Shape) -> float:
    """From 0 to 1. Prose is like any prose of about its length; numbers must keep their pattern."""
    size = math.exp(-abs(math.log((a.length + 4) / (b.length + 4))) / 1.5)
    if a.pattern == b.pattern:
        return 0.7 + 0.3 * size
    if all(each.digits < (0.3 if each.length > 20 else 0.15) for each in (a, b)):
        return 0.3 + 0.55 * size
    if (
        a.length == b.length > 5
        and a.pattern.isalnum()
        and b.pattern.isalnum()
        and a.digits
        and b.digits
    ):
        return 0.85  # codes of one length
    pairs = [set(zip("^" + s.pattern, s.pattern + "$", strict=True)) for s in (a, b)]
    overlap = 2 * len(pairs[0] & pairs[1]) / (len(pairs[0]) + len(pairs[1]))
    return 0.85 * (1 - abs(a.digits - b.digits)) * (0.6 * overlap + 0.4 * size)


def text_before(element: Element, *, tail: bool = False) -> str:
    """The nearest text before an element, or before its tail: its label, if it has one."""
    node, inside = element, tail
    for _ in range(12):
        if inside and isinstance(node.tag, str) and node.tag not in UNSEEN:
            texts = _LAST_TEXT(node) if len(node) else [node.text or ""]
            if texts and (text := collapse(texts[-1])):  # type: ignore[index, arg-type]
                return text
        previous = node.getprevious()
        inside = previous is not None
        node = previous if inside else node.getparent()
        if node is None:
            break
        if text := collapse((node.tail if inside else node.text) or ""):
            return text
    return ""


def lineage(element: Element, levels: int) -> list[Element]:
    """An element and its nearest ancestors."""
    return list(islice(chain([element], element.iterancestors()), levels))


@lru_cache(maxsize=4096)
def name_words(names: str) -> frozenset[str]:
    return frozenset(words_of(names))


def words_on(element: Element) -> frozenset[str]:
    """The words in an element's class and id."""
    return name_words(f"{element.get('class', '')} {element.get('id', '')}")


def is_struck(element: Element) -> bool:
    """Whether an element is shown as no longer valid, like an old price."""
    return any(map(strikes, lineage(element, 3)))


def strikes(element: Element) -> bool:
    return (
        element.tag in STRUCK_TAGS
        or "line-through" in element.get("style", "") + element.get("class", "")
        or not _STRUCK_WORDS.isdisjoint(words_on(element))
    )


def is_badge(element: Element) -> bool:
    """Whether an element is a note beside its parent's text, such as "New"."""
    return isinstance(element.tag, str) and (
        element.tag in ("small", "button") or not _BADGE_WORDS.isdisjoint(words_on(element))
    )


def is_margin(element: Element) -> bool:
    """Whether an element itself is navigation, a footer or a box of suggestions."""
    words = words_on(element)
    if (element.tag == "footer" or "footer" in words) and any(
        each.tag in ("article", "li") for each in lineage(element, 4)
    ):
        return False  # an entry's own footer
    if element.tag in _MARGIN_TAGS:
        return True
    # An element with many names is a page wrapper, whose "has-sidebar" says nothing of its content.
    return (
        len(words) <= 4
        and not _MARGIN_WORDS.isdisjoint(words)
        and words.isdisjoint(("has", "with", "no", "content", "main"))
        and element.tag not in ("html", "body", "main", "article")
    )


def in_margin(element: Element) -> bool:
    return any(map(is_margin, lineage(element, 8)))

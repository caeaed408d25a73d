"""What a page says about itself for machines: its title, meta tags and JSON-LD.

These outlive most redesigns. They say which visible text is a field, and never give its value.
"""

import re
from collections import defaultdict
from itertools import islice

from scrapy_exsynth.healing.likeness import Print, nearness, print_of
from scrapy_exsynth.pages.embedded import documents, json_text, leaves
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import collapse

_MAX_LEAVES = 2000
_MAX_VALUES = 30  # of one key
_DURATION = re.compile(r"P(?:0Y0M0D|0D)?T(?:(\d+)H)?(?:(\d+)M)?(?:[\d.]+S)?")
_ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d).*)?")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_ASIDES = frozenset(
    {"comment", "review", "itemListElement", "video", "publisher", "potentialAction", "isPartOf"}
)


def echoes_of(page: Page) -> dict[str, list[Print]]:
    """The values under each key, such as "og:title" or "author.name"."""
    tree = page.tree
    texts = defaultdict(list)
    for node in tree.by_tag.get("title", ())[:1]:
        texts["title"].append(tree.text(node))
    for node in tree.by_tag.get("meta", ()):
        attributes = tree.attributes[node]
        if (
            key := attributes.get("property")
            or attributes.get("name")
            or attributes.get("itemprop")
        ):
            texts[key[:60]].append(collapse(attributes.get("content", "")))
    for document in documents(page, linked_data_only=True):
        for path, value in islice(leaves(document.data), _MAX_LEAVES):
            keys = [key for key in path if isinstance(key, str) and key != "@graph"]
            if keys and not keys[-1].startswith("@") and _ASIDES.isdisjoint(keys):
                texts[".".join(keys[-2:])[:60]].append(json_text(value))
    return {
        key: [
            print_of(form)
            for text in dict.fromkeys(values[:_MAX_VALUES])
            if text
            for form in _forms(key, text)
        ]
        for key, values in texts.items()
    }


def _forms(key: str, text: str) -> list[str]:
    """The ways in which a page may show `text` to people."""
    if day := _ISO_DAY.fullmatch(text):
        year, month, number, _, minute = day.groups("")
        return [
            f"{number} {name} {year} {minute}" for name in (month, _MONTHS[(int(month) - 1) % 12])
        ]
    if duration := _DURATION.fullmatch(text):
        hours, minutes = divmod(60 * int(duration[1] or 0) + int(duration[2] or 0), 60)
        return [f"{hours} hours " * bool(hours) + f"{minutes} minutes" * bool(minutes)]
    if "title" in key.lower():
        return [text, max(re.split(r" [|\u2013\u2014\xb7\u2022-] ", text), key=len)]
    if re.search("keywords|tags", key):
        return [text, *text.split(",")[:_MAX_VALUES]]
    return [text]


def echoed(value: Print, echoes: list[Print]) -> float:
    """How well one of `echoes` repeats `value`. A summary may be cut short."""
    best = 0.0
    for echo in echoes:
        if len(echo.key) > 60 and value.key.startswith(echo.key[:60]):
            best = max(best, 0.9)
        best = max(best, nearness(value, echo))
    return best

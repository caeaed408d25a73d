"""Records that have no element of their own. Each is copied into one, so that fields work alike."""

import copy
from collections.abc import Iterator
from typing import Any

from lxml import etree

from scrapy_exsynth.pages.text import Element

CUTS = ("runs", "lines", "blocks")


def cut_records(elements: list[Element], cut: str) -> list[Element]:
    """Make records of `elements`.

    runs: each element starts a record, which lasts until the next one among its siblings.
    lines: each element holds a record per line. blocks: one per `<hr>` or empty line.
    """
    if cut == "runs":
        heads = set(elements)
        return [wrap_record(run_from(head, heads)) for head in elements]
    return [wrap_record(parts) for element in elements for parts in split_lines(element, cut)]


def run_from(head: Element, heads: set[Element]) -> Iterator[Any]:
    yield from (head, head.tail or "")
    for sibling in head.itersiblings():
        if sibling in heads or not heads.isdisjoint(sibling.iter(head.tag)):
            break
        yield from (sibling, sibling.tail or "")


def split_lines(element: Element, cut: str) -> Iterator[list[Any]]:
    """The texts and children of `element`, grouped by line or by block."""
    stream = [
        element.text or "",
        *(part for child in element for part in (child, child.tail or "")),
    ]
    if element.tag in ("pre", "textarea") or not any(
        child.tag in ("br", "hr") for child in element
    ):
        stream = [
            item
            for part in stream
            for item in (
                [x for line in part.split("\n") for x in (etree.Element("br"), line)][1:]
                if isinstance(part, str)
                else [part]
            )
        ]
    parts: list[Any] = []
    blank = True
    for part in stream:
        tag = None if isinstance(part, str) else part.tag
        if tag == "hr" or (tag == "br" and (cut == "lines" or blank)):
            yield parts
            parts = []
        else:
            parts.append(part)
        blank = tag in ("br", "hr") or (blank and tag is None and not part.strip())
    yield parts


def wrap_record(parts: Any) -> Element:
    record, last = etree.Element("record"), None
    for part in parts:
        if not isinstance(part, str):
            record.append(last := copy.copy(part))
            last.tail = None
            continue
        text = (
            "".join(c if c.isprintable() else " " for c in part) if not part.isprintable() else part
        )
        if last is None:
            record.text = (record.text or "") + text
        else:
            last.tail = (last.tail or "") + text
    return record

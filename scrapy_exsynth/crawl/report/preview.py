"""An inert copy of a page, with what a layout reads outlined.

The copy is written afresh from a list of harmless tags and attributes. Its frame's sandbox and
the report's content security policy are two more barriers; the policy also stops CSS from loading.
"""

import copy
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from html import escape
from itertools import takewhile
from typing import Any, TypeAlias

from lxml import etree

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import BLOCKS, WALK_EVENTS, Element
from scrapy_exsynth.rules.layout import Layout
from scrapy_exsynth.rules.rule import Scope

Marks: TypeAlias = dict[str, dict[tuple[str, ...], None]]  # field paths, by element number

POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
COLOURS = ("#c2255c", "#1864ab", "#2b7a3e", "#b4530a", "#6741d9", "#0b7285", "#862e9c", "#5c6b0a")

_TAGS = BLOCKS - {"form", "dialog"} | set(
    """a abbr b body button cite code del em font i ins kbd label mark q s select small span strike
    strong sub sup time u""".split()
)
_DROPPED = frozenset({"script", "template", "title", "iframe", "noscript", "svg"})
_ATTRIBUTES = frozenset({"class", "id", "style", "colspan", "rowspan", "align", "dir", "lang"})
_NUMBER = "data-exsynth-node"  # survives the copying of records that have no element of their own
_SMALL = 10  # elements: a label or a heading, which is kept in view as context
_SWITCH = '<label><input type="checkbox" id="exsynth-whole"> Show the whole page</label><hr>'
_STYLE = """
* { position: static !important }
:root:has(#exsynth-whole:not(:checked)) [data-aside] { display: none !important }
[data-record] { outline: 1px dashed #868e96 !important; outline-offset: 3px }
[data-fields] { outline: 2px solid var(--field) !important; visibility: visible !important;
  background: color-mix(in srgb, var(--field) 12%, transparent) !important }
[data-fields]::after { content: attr(data-fields) !important; display: inline-block !important;
  margin-left: .5em; padding: 0 .4em; border-radius: 3px; vertical-align: middle;
  font: 11px/1.5 sans-serif !important; color: white !important; background: var(--field) }
"""


def preview(page: Page, layout: Layout, colours: dict[str, str]) -> str:
    """The HTML for a sandboxed frame. `colours` is by top-level field."""
    if page.is_json:
        body = f"<pre>{escape(json.dumps(page.root, indent=2, ensure_ascii=False))}</pre>"
    else:
        page = Page(page.url, copy.deepcopy(page.root))
        for number, element in enumerate(page.root.iter("*")):
            element.set(_NUMBER, str(number))
        marks: Marks = defaultdict(dict)
        for element, path in _matches(layout, page, page.root, ()):
            if etree.iselement(element) and (node := element.get(_NUMBER)):
                marks[node][path] = None
        aside = _aside(page.root, marks)
        body = _SWITCH * bool(aside) + "".join(_write(page.root, marks, aside, colours))
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    return f"<!doctype html>{policy}<style>{_STYLE}</style>{body}"


def _matches(
    layout: Layout, page: Page, scope: Scope, path: tuple[str, ...]
) -> Iterator[tuple[Element, tuple[str, ...]]]:
    """Each element that gives a value, with its field's path; a record's path is empty."""
    if layout.records and layout.records.cut:
        yield from ((each, ()) for each in replace(layout.records, cut=None).select(page, scope))
    for record in layout.scopes(page, scope):
        if layout.records and layout.record(page, record):
            yield record, ()
        for name, field in layout.fields.items():
            if isinstance(field, Layout):
                yield from _matches(field, page, record, (*path, name))
                continue
            with suppress(UnclearValueError):
                for match in field.matches(page, record)[: None if field.many else 1]:
                    yield match.element, (*path, name)


def _aside(root: Element, marks: Marks) -> set[Element]:
    """The large parts that hold no match. Without style sheets, menus would fill the frame."""
    marked = {element for element in root.iter("*") if element.get(_NUMBER) in marks}
    holders: set[Element] = set()
    for element in marked:
        holders.update(takewhile(lambda each: each not in holders, element.iterancestors()))
    return {
        child
        for holder in holders - marked
        for child in holder.iterchildren("*")
        if child not in holders and child not in marked and child.tag != "head"
        if child.xpath("count(descendant::*)") > _SMALL
    }


def _write(
    root: Element, marks: Marks, aside: set[Element], colours: dict[str, str]
) -> Iterator[str]:
    walk: Any = etree.iterwalk(root, events=WALK_EVENTS)
    for event, element in walk:
        source = element.tag
        tag = source if source in _TAGS else "span"
        shown = source not in (*_DROPPED, "style", "html", "head", "meta", "link", "base")
        if event != "start":
            yield f"</{tag}>" if event == "end" and shown and tag not in ("br", "hr") else ""
            yield escape(element.tail or "")
        elif source == "style":
            yield "<style>{}</style>".format((element.text or "").replace("<", r"\3c "))
            walk.skip_subtree()
        elif source in _DROPPED:
            walk.skip_subtree()
        else:
            given = dict(element.items())
            kept = {name: value for name, value in given.items() if name in _ATTRIBUTES}
            paths = marks.get(given[_NUMBER], {})
            if element in aside:
                kept["data-aside"] = ""
            if () in paths:
                kept["data-record"] = ""
            if fields := [path for path in paths if path]:
                kept["data-fields"] = ", ".join(".".join(filter(None, path)) for path in fields)
                kept["style"] = f"--field: {colours[fields[0][0]]}; {kept.get('style', '')}"
            attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
            yield f"<{tag}{attributes}>" if shown else ""
            yield escape(
                f"[{given.get('alt') or 'image'}]" if source == "img" else element.text or ""
            )

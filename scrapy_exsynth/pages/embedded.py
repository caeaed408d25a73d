"""The JSON that a page carries in its scripts and attributes."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from w3lib.html import replace_entities

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import collapse

KeyPath = tuple[str | int, ...]

_ASSIGNMENT = re.compile(
    r"""(?<![\w.$\["'\]])([\w.$\["'\]]{3,60}+) ?= ?(?=\{\s*+"|\[\s*+\{\s*+")"""
)


class Document(NamedTuple):
    data: Any
    node: int | None = None  # None for the body of a JSON response
    attribute: str | None = None
    variable: str | None = None  # the script assigns the data to this name


def decode_json(text: str, variable: str | None = None) -> Any:
    """The JSON that starts `text`, or that a script assigns to `variable`; else None."""
    if variable:
        assignment = re.search(re.escape(variable) + r" ?= ?(?=[{\[])", text)
        text = text[assignment.end() :] if assignment else ""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text.lstrip())[0]
    except (ValueError, RecursionError):
        return None


def json_text(value: Any) -> str:
    """A JSON scalar as text, with the entities that sites leave in it resolved."""
    if value is None or isinstance(value, dict | list):
        return ""
    if not isinstance(value, str):
        return f"{Decimal(repr(value)):f}" if isinstance(value, float) else json.dumps(value)
    if "&" in value:
        value = re.sub(
            r"&#?\w+;", lambda entity: replace_entities(entity[0], remove_illegal=False), value
        )
    return collapse(value)


def documents(page: Page, *, linked_data_only: bool = False) -> list[Document]:
    """The page's JSON. JSON-LD is small; an application's state may be most of the page."""
    if page.is_json:
        return [Document(page.root)]
    key = documents, linked_data_only
    if key not in page.cache:
        found = _documents(page, linked_data_only)
        page.cache[key] = [document for document in found if isinstance(document.data, dict | list)]
    cached: list[Document] = page.cache[key]
    return cached


def _documents(page: Page, linked_data_only: bool) -> Iterator[Document]:
    tree = page.tree
    for node in tree.by_tag.get("script", ()):
        if linked_data_only and "ld+json" not in tree.attributes[node].get("type", ""):
            continue
        text = tree.elements[node].text or ""
        if text.lstrip().startswith(("{", "[")):
            yield Document(decode_json(text), node)
        else:
            for variable in list(dict.fromkeys(_ASSIGNMENT.findall(text)))[:20]:
                yield Document(decode_json(text, variable), node, variable=variable)
    if not linked_data_only:
        for node, attributes in enumerate(tree.attributes):
            for name, value in attributes.items():
                if value.startswith(('{"', '[{"')) and "{" not in name:
                    yield Document(decode_json(value), node, name)


def leaves(data: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Each scalar in `data` with the keys that lead to it, in order."""
    stack: list[tuple[KeyPath, Any]] = [((), data)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict):
            stack += [((*path, key), child) for key, child in reversed(value.items())]
        elif isinstance(value, list):
            stack += [((*path, n), value[n]) for n in reversed(range(len(value)))]
        elif value is not None:
            yield path, value

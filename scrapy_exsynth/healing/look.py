"""How a value is shown, apart from what it says: its names, label and place on the page."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from scrapy_exsynth.healing.decoys import is_former, is_frame, is_teaser, may_be_former
from scrapy_exsynth.healing.echoes import echoed, echoes_of
from scrapy_exsynth.healing.likeness import Print, print_of
from scrapy_exsynth.healing.template import digest
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Search, Spot
from scrapy_exsynth.pages.text import collapse, squeeze, words_of

TEXT, JSON = "(text)", "(json)"

TERMS = frozenset({"th", "dt", "label"})  # tags that hold a label

_NAMING = (
    "class",
    "id",
    "itemprop",
    "rel",
    "name",
    "property",
    "data-testid",
    "data-test",
    "data-test-id",
    "data-qa",
    "data-component",
    "data-cy",
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_UNSHOWN = frozenset({"head", "title", "noscript", "svg", "select", "button", "textarea", "iframe"})
_HIDING = re.compile(
    r"display: ?none"
    r"|(?<![\w:-])(?:sr-only|visually-?hidden|screen-reader-text|hidden)(?![\w-])"
)
_CONTEXT_LEVELS = 3


class Look(NamedTuple):
    source: str = TEXT  # or JSON, or the name of an attribute
    tags: frozenset[str] = frozenset()  # of the element, and of the wrappers that hold nothing else
    names: frozenset[str] = frozenset()  # the words of their classes, ids and the like
    context: frozenset[str] = frozenset()  # the same, for the nearest ancestors
    label: frozenset[str] = frozenset()
    heading: frozenset[str] = frozenset()
    echoes: frozenset[str] = frozenset()  # the keys that repeat the value: see echoes.py
    label_digest: int = 0
    is_part: bool = False  # of an element's text
    is_labelled: bool = False  # the markup or a colon says that `label` is one
    is_struck: bool = False
    in_margin: bool = False
    is_teaser: bool = False
    is_hidden: bool = False
    in_link: bool = False
    offset: float = 0.0  # signed logarithm of the characters between the main heading and here
    rank: int = 0  # how many elements like it come before
    alike: int = 1  # how many elements like it the page has

    def to_json(self) -> dict[str, Any]:
        return {
            name: sorted(value) if isinstance(value, frozenset) else value
            for name, value in self._asdict().items()
            if value != self._field_defaults[name]
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Look":
        kinds = {name: type(default) for name, default in cls._field_defaults.items()}
        values: dict[str, Any] = {
            name: frozenset(map(str, value)) if kinds[name] is frozenset else kinds[name](value)
            for name, value in data.items()
        }
        return cls(**values)


@lru_cache(maxsize=8192)
def stems(text: str) -> frozenset[str]:
    """The words of a name or a label, cut short so that "ingredients" is "ingredient"."""
    return frozenset(
        word[:6].removesuffix("s")
        for word in words_of(text[:200])
        if len(word) > 1 or not word.isascii()
    )


def label_stems(text: str) -> frozenset[str]:
    """The words of `text`, if it is short enough to be a label."""
    return stems(text) if len(text) <= 40 else frozenset()


def text_digest(text: str) -> int:
    return digest(squeeze(text[:60])[:24].rstrip(":"))


class Scene:
    """A page, indexed for looks. It builds the page's tree."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.tree = page.tree
        self.search = Search.of(page)
        self._names: dict[int, frozenset[str]] = {}
        self._settings: dict[int, tuple[bool, bool, bool]] = {-1: (False, False, False)}

    @classmethod
    def of(cls, page: Page) -> "Scene":
        if cls not in page.cache:
            page.cache[cls] = cls(page)
        scene: Scene = page.cache[cls]
        return scene

    def look(self, spot: Spot) -> Look:
        tree, node = self.tree, spot.node
        in_text = spot.attribute is None
        wrappers = self.wrappers(node) if in_text and spot.piece is None else [node]
        above = [*zip(range(_CONTEXT_LEVELS), tree.ancestors(wrappers[0]), strict=False)]
        first = tree.first_piece[node] if spot.piece is None else spot.piece
        end = tree.end_piece[node] if spot.piece is None else spot.piece + 1
        label, is_labelled = self._label(spot, wrappers[0], first)
        heading = bisect_left(self._headings, wrappers[0]) - 1
        if heading >= 0 and self.setting(self._headings[heading])[0] > self.setting(node)[0]:
            heading = -1  # that of a box which has ended
        distance = self.search.visible.offsets[first] - self.main_offset
        alike = self.alike[self.kind(wrappers[0])]
        in_margin, is_hidden, in_link = self.setting(wrappers[-1])
        return Look(
            source=spot.attribute or TEXT,
            tags=frozenset(tree.tag[each] for each in wrappers),
            names=frozenset().union(*map(self.names, wrappers)),
            context=frozenset().union(
                *(self.names(each) for _, each in above if tree.parent[each] > 0)
            ),
            label=label_stems(label),
            label_digest=text_digest(label[:50]),
            heading=label_stems(tree.text(self._headings[heading]) if heading >= 0 else ""),
            is_part=not spot.is_whole or spot.piece is not None,
            is_labelled=is_labelled,
            is_struck=may_be_former(spot.value) and self._is_struck(spot, range(first, end)),
            in_margin=in_margin,
            is_teaser=is_teaser(tree.elements[wrappers[-1]], spot.value),
            is_hidden=is_hidden,
            in_link=in_link,
            offset=round(math.copysign(math.log1p(abs(distance) / 50), distance), 1),
            rank=bisect_left(alike, wrappers[0]),
            alike=len(alike),
        )

    def echoes_for(self, value: str) -> frozenset[str]:
        wanted = print_of(value)
        return frozenset(
            [key for key, values in self.echoes.items() if echoed(wanted, values) > 0.6][:12]
        )

    def wrappers(self, node: int) -> list[int]:
        """The nested elements that show just what `node` shows, outermost first."""
        tree, length = self.tree, self.search.length
        size = length(node)
        while tree.parent[node] > 0 and size and length(tree.parent[node]) == size:
            node = tree.parent[node]
        nested = [node]
        if size:
            inner = tree.common_ancestor(
                (
                    tree.pieces[tree.first_piece[node]].owner,
                    tree.pieces[tree.end_piece[node] - 1].owner,
                )
            )
            nested = [*reversed([*tree.ancestors(inner, node)]), inner]
        return nested

    def names(self, node: int) -> frozenset[str]:
        if node not in self._names:
            attributes = self.tree.attributes[node]
            self._names[node] = stems(
                " ".join([attributes[name] for name in _NAMING if name in attributes])
            )
        return self._names[node]

    def kind(self, node: int) -> tuple[int, tuple[str, ...]]:
        """Equal for elements that one template may have written."""
        return self.tree.path[node], self.tree.classes[node][:1]

    @cached_property
    def alike(self) -> dict[tuple[int, tuple[str, ...]], list[int]]:
        nodes: dict[tuple[int, tuple[str, ...]], list[int]] = {}
        for node in range(len(self.tree)):
            nodes.setdefault(self.kind(node), []).append(node)
        return nodes

    @cached_property
    def echoes(self) -> dict[str, list[Print]]:
        return echoes_of(self.page)

    @cached_property
    def name_counts(self) -> Counter[str]:
        """How many kinds of element bear each name: a common name says little."""
        return Counter(name for nodes in self.alike.values() for name in self.names(nodes[0]))

    def setting(self, node: int) -> tuple[bool, bool, bool]:
        """Whether a node is in a margin, is hidden, and is in a link."""
        tree, known = self.tree, self._settings
        unknown = []
        while node not in known:
            unknown.append(node)
            node = tree.parent[node]
        margin, hidden, link = known[node]
        for node in reversed(unknown):
            attributes, tag = tree.attributes[node], tree.tag[node]
            if self.search.length(node) * 2 < len(self.search.visible.text) or tag in (
                "head",
                "aside",
                "nav",
            ):
                margin = margin or is_frame(tree.elements[node])
                hidden = hidden or "hidden" in attributes
                hidden = hidden or bool(
                    _HIDING.search(f"{attributes.get('class')} {attributes.get('style')}")
                )
            hidden = hidden or tag in _UNSHOWN
            link = link or tag == "a"
            known[node] = margin, hidden, link
        return margin, hidden, link

    def is_beside_struck(self, spot: Spot) -> bool:
        """Whether the text just before or after a spot is a struck-out amount."""
        tree = self.tree
        first = tree.first_piece[spot.node] if spot.piece is None else spot.piece
        end = tree.end_piece[spot.node] if spot.piece is None else first + 1
        beside = [*tree.pieces[max(first - 1, 0) : first], *tree.pieces[end : end + 1]]
        return any(is_former(tree.elements[owner], text.strip()) for text, owner, _ in beside)

    def is_or_has_term(self, spot: Spot) -> bool:
        """Whether a spot's text is a label, or starts with one."""
        if (
            spot.attribute
            or spot.start
            or spot.piece is not None
            or not self.search.length(spot.node)
        ):
            return False
        return self.tree.tag[self.tree.pieces[self.tree.first_piece[spot.node]].owner] in TERMS

    def _is_struck(self, spot: Spot, pieces: range) -> bool:
        """Whether any part of a value is shown as no longer valid."""
        tree, value = self.tree, spot.value
        if spot.attribute:
            return is_former(tree.elements[spot.node], value)
        texts = [
            (collapse(text), owner)
            for text, owner, _ in tree.pieces[pieces.start : pieces.stop][:8]
        ]
        shown = [owner for text, owner in texts if text in value or value in text]
        lead = spot.text[: spot.stop][-30:] if spot.start else value  # "Was $5" may be one text
        return any(
            is_former(tree.elements[owner], each) for owner in shown for each in {value, lead}
        )

    def _label(self, spot: Spot, outer: int, piece: int) -> tuple[str, bool]:
        tree = self.tree
        if lead := spot.text[: spot.start].strip():
            return re.split(r"[|,;\xb7\u2022]", lead)[-1][-40:], lead.endswith(":")
        if header := self._column_header(outer):
            return header, True
        if partner := self._partner(spot, outer):
            return partner, True
        for before in tree.pieces[max(piece - 2, 0) : piece][::-1]:
            text = collapse(before.text)
            if len(text) > 1 or text.isalnum():
                tags = tree.tag[before.owner], tree.tag[tree.parent[before.owner]]
                is_term = "a" not in tags and not TERMS.isdisjoint(tags)
                return text, (is_term or text.endswith(":")) and not any(map(str.isdigit, text))
        return "", False

    def _partner(self, spot: Spot, outer: int) -> str:
        """The few words that share an element with a number and nothing else, before or after."""
        tree, parent = self.tree, self.tree.parent[outer]
        if parent <= 0 or spot.attribute or not may_be_former(spot.value):
            return ""
        own = range(tree.first_piece[outer], tree.end_piece[outer])
        if spot.piece is not None:
            own, parent = range(spot.piece, spot.piece + 1), tree.pieces[spot.piece].owner
        around = range(tree.first_piece[parent], tree.end_piece[parent])
        if len(around) != len(own) + 1:
            return ""
        text, owner, _ = tree.pieces[around[0] if around[0] < own.start else around[-1]]
        text = collapse(text)
        is_title = not {"a", *_HEADINGS}.isdisjoint(
            tree.tag[n] for n in (owner, *tree.ancestors(owner, parent))
        )
        is_unit = around[0] == own.start and not text[:1].isupper()
        is_plain = 3 < len(text) < 25 and not any(map(str.isdigit, text))
        return text if is_plain and not (is_title or is_unit) else ""

    def _column_header(self, node: int) -> str:
        tree = self.tree
        cell = next(
            (
                n
                for _, n in zip(range(4), (node, *tree.ancestors(node)), strict=False)
                if tree.tag[n] == "td"
            ),
            0,
        )
        table = next((n for n in tree.ancestors(cell) if tree.tag[n] == "table"), None)
        if table is None:
            return ""
        rows = tree.by_tag.get("tr", [0])
        top = rows[min(bisect_left(rows, table), len(rows) - 1)]
        headers, place = list(tree.children(top)), tree.place(cell)
        is_header_row = all(tree.tag[header] == "th" for header in headers[1:]) or (
            len(headers) > 2 and not any(map(str.isdigit, tree.text(top)))
        )
        if (
            top == tree.parent[cell]
            or not is_header_row
            or len(headers) != place.nth + place.nth_last - 1
        ):
            return ""
        return tree.text(headers[place.nth - 1])

    @cached_property
    def _headings(self) -> list[int]:
        return sorted(
            node
            for tag in _HEADINGS
            for node in self.tree.by_tag.get(tag, ())
            if self.search.length(node)
        )

    @cached_property
    def main_offset(self) -> int:
        """Where the heading stands that is most like the page's title."""
        titles = self.echoes.get("og:title", []) + self.echoes.get("title", [])
        tree = self.tree
        main = max(
            self._headings[:60],
            key=lambda node: (
                echoed(print_of(tree.text(node)), titles) + 0.4 * (tree.tag[node] == "h1")
            ),
            default=0,
        )
        return self.search.visible.offsets[tree.first_piece[main]]

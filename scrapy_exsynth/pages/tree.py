"""A document's elements, numbered in document order, so that a subtree is a range."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lxml import etree

from scrapy_exsynth import limits
from scrapy_exsynth.errors import LimitError
from scrapy_exsynth.pages.text import UNSEEN, WALK_EVENTS, Element, text_of


class Piece(NamedTuple):
    """A text node that is not blank."""

    text: str
    owner: int
    after: Element  # the sibling whose tail it is; None at the start of its owner


class Tree:
    """Parallel lists, indexed by node number. The root is node 0, and its parent is -1."""

    def __init__(self, root: Element) -> None:
        if root.xpath("count(descendant::*)") > limits.MAX_NODES:
            raise LimitError(f"the page has more than the limit of {limits.MAX_NODES:,} elements")
        self.elements: list[Element] = []
        self.tag: list[str] = []
        self.parent: list[int] = []
        self.end: list[int] = []  # one past the node's last descendant
        self.pieces: list[Piece] = []
        self.first_piece: list[int] = []
        self.end_piece: list[int] = []
        self._texts: dict[int, str] = {}
        self.cache: dict[Any, Any] = {}  # for indexes and node sets that others derive
        self._walk(root)
        self.namespaced = any(tag[0] == "{" for tag in set(self.tag))
        if self.namespaced:
            self.tag = [_qualified_name(element) for element in self.elements]

    def _walk(self, root: Element) -> None:
        elements, tags, parent, end = self.elements, self.tag, self.parent, self.end
        pieces, first_piece, end_piece = self.pieces, self.first_piece, self.end_piece
        current, depth, unseen = -1, 0, 0
        walk: Any = etree.iterwalk(root, events=WALK_EVENTS)
        for event, element in walk:
            if event == "start":
                parent.append(current)
                current = len(elements)
                elements.append(element)
                tags.append(tag := element.tag)
                end.append(0)
                end_piece.append(0)
                first_piece.append(len(pieces))
                depth += 1
                if depth > limits.MAX_DEPTH:
                    raise LimitError(
                        f"the page nests deeper than the limit of {limits.MAX_DEPTH:,}"
                    )
                if tag in UNSEEN:
                    unseen += 1
                elif not unseen and (text := element.text) and not text.isspace():
                    pieces.append(Piece(text, current, None))
                continue
            if event == "end":
                end[current] = len(elements)
                end_piece[current] = len(pieces)
                unseen -= tags[current] in UNSEEN
                current = parent[current]
                depth -= 1
            if depth and not unseen and (text := element.tail) and not text.isspace():
                pieces.append(Piece(text, current, element))

    def __len__(self) -> int:
        return len(self.elements)

    @cached_property
    def number(self) -> dict[Element, int]:
        return {element: node for node, element in enumerate(self.elements)}

    @cached_property
    def attributes(self) -> list[dict[str, str]]:
        """Read these, not `element.get`, which raises on names such as `{{x}}`."""
        return [dict(element.items()) for element in self.elements]

    @cached_property
    def classes(self) -> list[tuple[str, ...]]:
        values = [attributes.get("class", "") for attributes in self.attributes]
        split = {value: _tokens(value) for value in set(values)}
        return [split[value] for value in values]

    @cached_property
    def by_tag(self) -> dict[str, list[int]]:
        nodes = defaultdict(list)
        for node, tag in enumerate(self.tag):
            nodes[tag].append(node)
        return dict(nodes)

    @cached_property
    def by_class(self) -> dict[str, list[int]]:
        nodes = defaultdict(list)
        for node, names in enumerate(self.classes):
            for name in names:
                nodes[name].append(node)
        return dict(nodes)

    @cached_property
    def path(self) -> list[int]:
        """Equal for two nodes if the same tags lead from the root to both."""
        known: dict[tuple[int, str], int] = {}
        paths = [-1]
        for parent, tag in zip(self.parent[1:], self.tag[1:], strict=True):
            paths.append(known.setdefault((paths[parent], tag), len(known)))
        return paths

    def text(self, node: int) -> str:
        if node not in self._texts:
            self._texts[node] = text_of(self.elements[node])
        return self._texts[node]

    def contains(self, node: int, other: int) -> bool:
        """Whether `other` is `node` or inside it."""
        return node <= other < self.end[node]

    def shows_more(self, ancestor: int, node: int) -> bool:
        """Whether `ancestor` has text outside `node`."""
        first, end = self.first_piece, self.end_piece
        return end[ancestor] - first[ancestor] > end[node] - first[node]

    def children(self, node: int) -> Iterator[int]:
        child = node + 1
        while child < self.end[node]:
            yield child
            child = self.end[child]

    def ancestors(self, node: int, top: int = 0) -> Iterator[int]:
        """From the parent up to `top`, included."""
        while node > top:
            node = self.parent[node]
            yield node

    def common_ancestor(self, nodes: Iterable[int]) -> int:
        """The lowest node that is or contains each of `nodes`."""
        first, *_, last = sorted([*nodes] * 2)
        while self.end[first] <= last:
            first = self.parent[first]
        return first

    def branch(self, ancestor: int, node: int) -> int:
        """The child of `ancestor` that is or contains `node`."""
        while self.parent[node] != ancestor:
            node = self.parent[node]
        return node

    def place(self, node: int) -> "Place":
        if node == 0:
            return Place(1, 1, 1, -1)
        if ("place", node) not in self.cache:
            siblings = list(self.children(self.parent[node]))
            seen: dict[str, int] = defaultdict(int)
            for n, sibling in enumerate(siblings):
                seen[self.tag[sibling]] += 1
                self.cache["place", sibling] = Place(
                    n + 1, len(siblings) - n, seen[self.tag[sibling]], siblings[n - 1] if n else -1
                )
        place: Place = self.cache["place", node]
        return place


class Place(NamedTuple):
    """Where an element stands among its siblings, counting from 1."""

    nth: int
    nth_last: int
    nth_of_type: int
    previous: int  # the sibling before it, or -1


def _tokens(value: str) -> tuple[str, ...]:
    """Class names as XPath splits them: a no-break space is part of a name."""
    for space in "\t\n\r":
        value = value.replace(space, " ")
    return tuple(dict.fromkeys(filter(None, value.split(" "))))


def _qualified_name(element: Element) -> str:
    name: str = element.tag.rpartition("}")[2]
    return f"{element.prefix}:{name}" if element.prefix else name

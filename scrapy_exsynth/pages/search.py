"""Where a text or a URL occurs in a page's text and attributes."""

import difflib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import collapse, squeeze
from scrapy_exsynth.pages.tree import Tree

MAX_SPOTS = 60  # of each kind, in one scope: more say nothing new about a value

_CHUNK = 256
_LINK_ATTRIBUTE = re.compile(r"href|src|url|link|action|poster|original|image", re.IGNORECASE)
_URL_START = re.compile(r"https?://|//?[^\s/]|\.\.?/|\?\w+=|mailto:|tel:", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"""[^\s"'()]*[^\s"'(),;]""")


class Spot(NamedTuple):
    """`text[start:stop]`, where `text` is a node's text, or one attribute or text node of it."""

    node: int
    text: str
    start: int
    stop: int
    attribute: str | None = None
    piece: int | None = None  # an index into `Tree.pieces`
    is_link: bool = False

    @classmethod
    def of(
        cls, tree: Tree, node: int, attribute: str | None = None, *, is_link: bool = False
    ) -> "Spot":
        """All of a node's text, or all of one attribute."""
        text = collapse(tree.attributes[node][attribute]) if attribute else tree.text(node)
        return cls(node, text, 0, len(text), attribute, None, is_link)

    @classmethod
    def of_piece(cls, tree: Tree, piece: int) -> "Spot":
        """All of one text node, or its element if that holds no other."""
        node = tree.pieces[piece].owner
        if (cls, piece) not in tree.cache:
            tree.cache[cls, piece] = collapse(tree.pieces[piece].text)
        text = tree.cache[cls, piece]
        alone = tree.end_piece[node] - tree.first_piece[node] == 1
        return cls(node, text, 0, len(text), None, None if alone else piece)

    @property
    def value(self) -> str:
        return self.text[self.start : self.stop]

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start == len(self.text)


class Haystack:
    """Many texts squeezed into one string, so that one `find` searches them all."""

    def __init__(self, texts: list[str]) -> None:
        squeezed = squeeze("\0".join(texts)).split("\0") if texts else []
        self.text = "".join(squeezed)
        self.offsets = [0, *accumulate(map(len, squeezed))]

    def hits(self, key: str, first: int, end: int) -> Iterator[tuple[int, int, int]]:
        """For each `key` in texts[first:end]: its offset, and its first and last text."""
        at, stop = self.offsets[first] - 1, self.offsets[end]
        while (at := self.text.find(key, at + 1, stop)) >= 0:
            yield at, self.index(at), self.index(at + len(key) - 1)

    def index(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1


class Search:
    """A page's search index. `scope` is a node: only it and what is inside it are searched."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.tree = page.tree
        self.visible = Haystack([piece.text for piece in self.tree.pieces])

    @classmethod
    def of(cls, page: Page) -> "Search":
        if cls not in page.cache:
            page.cache[cls] = cls(page)
        search: Search = page.cache[cls]
        return search

    @cached_property
    def _attributes(self) -> tuple[list[int], list[str], Haystack]:
        attributes = self.tree.attributes
        nodes = [node for node, pairs in enumerate(attributes) for _ in pairs]
        names = [name for pairs in attributes for name in pairs]
        return nodes, names, Haystack([value for pairs in attributes for value in pairs.values()])

    def find(self, value: str, scope: int = 0) -> list[Spot]:
        """Where `value` is a link, a text or an attribute, or whole words of one."""
        links = self.links(value, scope)
        if links and looks_like_url(value):
            return links
        key = squeeze(value)
        return [*self._in_text(key, scope), *links, *self._in_attributes(key, scope)] if key else []

    def length(self, node: int) -> int:
        """How many characters a node shows, spaces aside."""
        offsets = self.visible.offsets
        return offsets[self.tree.end_piece[node]] - offsets[self.tree.first_piece[node]]

    def _in_text(self, key: str, scope: int) -> list[Spot]:
        tree, offsets = self.tree, self.visible.offsets
        wholes: list[Spot] = []
        parts: list[Spot] = []
        tries = 0
        for at, first, last in self.visible.hits(
            key, tree.first_piece[scope], tree.end_piece[scope]
        ):
            whole = at == offsets[first] and at + len(key) == offsets[last + 1]
            found = wholes if whole else parts
            tries += not whole
            if len(found) >= MAX_SPOTS or (not whole and tries > 20 * MAX_SPOTS):
                if whole:
                    break
                continue
            if first == last:
                source = Spot.of_piece(tree, first)
            else:
                node = tree.common_ancestor((tree.pieces[first].owner, tree.pieces[last].owner))
                if not whole and len(key) < 2 * (last - first + 1):
                    continue  # stray characters of neighbouring texts
                source, first = Spot.of(tree, node), tree.first_piece[node]
            spot = _narrow(source, at - offsets[first], len(key))
            if whole or _on_word_edges(spot):
                found.append(spot)
        return wholes + parts

    def attributes_with(self, key: str, scope: int) -> Iterator[tuple[int, str, int]]:
        """The node, name and squeezed offset of each `key` in an attribute."""
        nodes, names, haystack = self._attributes
        span = bisect_left(nodes, scope), bisect_left(nodes, self.tree.end[scope])
        for at, first, last in haystack.hits(key, *span):
            if first == last and is_addressable(names[first]):
                yield nodes[first], names[first], at - haystack.offsets[first]

    def _in_attributes(self, key: str, scope: int) -> list[Spot]:
        wholes, parts = [], []
        for node, name, at in islice(self.attributes_with(key, scope), 10 * MAX_SPOTS):
            if len(self.tree.attributes[node][name]) < 300 + 2 * len(key):
                spot = _narrow(Spot.of(self.tree, node, name), at, len(key))
                if spot.is_whole:
                    wholes.append(spot)
                elif _on_word_edges(spot):
                    parts.append(spot)
        return wholes[:MAX_SPOTS] + parts[:MAX_SPOTS]

    def links(self, url: str, scope: int = 0) -> list[Spot]:
        """The attributes that lead to `url`, which may be relative."""
        url = url.strip()
        plainly = looks_like_url(url)
        if not plainly and (" " in url or not re.search(r"[./?]", url)):
            return []
        tail = re.split(r"[/?]", re.sub(r"%..", " ", url).rstrip("/"))[-1]
        key = max(re.findall(r"[a-z0-9=._-]+", tail.lower()), key=len, default="/")
        spots = []
        for node, name in dict.fromkeys(hit[:2] for hit in self.attributes_with(key, scope)):
            if plainly or _LINK_ATTRIBUTE.search(name):
                spot = Spot.of(self.tree, node, name, is_link=True)
                spans = [(0, len(spot.text))]
                if (
                    not spot.text.isalnum()
                    and len(spot.text) < 2000
                    and re.search(r"[ (']", spot.text)
                ):
                    spans += [
                        m.span() for m in _URL_IN_TEXT.finditer(spot.text) if key in m[0].lower()
                    ]
                for start, stop in spans:
                    if self.page.same_url(spot.text[start:stop], url):
                        spots.append(spot._replace(start=start, stop=stop))
                        break
            if len(spots) == MAX_SPOTS:
                break
        return spots

    def widen(self, spot: Spot, node: int) -> Spot:
        """The same characters as part of the text of `node`, which contains them."""
        offsets, first_piece = self.visible.offsets, self.tree.first_piece
        at = offsets[first_piece[spot.node] if spot.piece is None else spot.piece]
        at += len(squeeze(spot.text[: spot.start])) - offsets[first_piece[node]]
        wide = Spot.of(self.tree, node, is_link=spot.is_link)
        return _narrow(wide, at, len(squeeze(spot.value)))

    def nearest(self, value: str) -> str | None:
        """The page's text that is most like `value`."""
        texts = {collapse(piece.text)[: 2 * len(value) + 20] for piece in self.tree.pieces}
        grams = {value[n : n + 3].lower() for n in range(min(len(value), 60))}
        likely = sorted(texts, key=lambda text: (-sum(map(text.lower().__contains__, grams)), text))
        return next(iter(difflib.get_close_matches(value[:200], likely[:50], 1, 0.2)), None)


def find_in_text(text: str, value: str) -> Spot | None:
    """The first place where `value` is whole words of a text that belongs to no node."""
    key = squeeze(value)
    offsets = (match.start() for match in re.finditer(re.escape(key), squeeze(text)))
    spots = (_narrow(Spot(0, text, 0, len(text)), at, len(key)) for at in islice(offsets, 10))
    return next(filter(_on_word_edges, spots), None)


def looks_like_url(value: str) -> bool:
    return bool(_URL_START.match(value))


def is_addressable(attribute: str) -> bool:
    """Whether a selector can name this attribute."""
    return attribute.isprintable() and not re.search(r"\{\{|.\{|^\{[^}]*\}?$", attribute)


def _narrow(source: Spot, at: int, length: int) -> Spot:
    """The part of `source` that is `length` squeezed characters from squeezed offset `at`."""
    text = source.text
    if at == 0 and len(text) < 4 * length + 100 and len(squeeze(text)) == length:
        return source
    return source._replace(start=_unsqueezed(text, at + 1) - 1, stop=_unsqueezed(text, at + length))


def _unsqueezed(text: str, length: int) -> int:
    """The length of the shortest start of `text` that squeezes to `length` characters."""
    offsets = _chunk_offsets(text) if len(text) > _CHUNK else [0]
    chunk = max(bisect_left(offsets, length) - 1, 0)
    start, rest = chunk * _CHUNK, length - offsets[chunk]
    sizes = range(min(_CHUNK, len(text) - start))
    return start + bisect_left(sizes, rest, key=lambda n: len(squeeze(text[start : start + n])))


@lru_cache(maxsize=8)
def _chunk_offsets(text: str) -> list[int]:
    """The squeezed offset at which each chunk starts, so that a long text is squeezed once."""
    starts = range(0, len(text) - _CHUNK, _CHUNK)
    return [0, *accumulate(len(squeeze(text[start : start + _CHUNK])) for start in starts)]


def _on_word_edges(spot: Spot) -> bool:
    """False if the spot cuts a number or a word. Scripts without case also lack spaces."""
    for edge in (spot.start, spot.stop):
        if 0 < edge < len(spot.text):
            left, right = spot.text[edge - 1], spot.text[edge]
            if (left + right).isdigit() or (left.lower() != left.upper() and right.islower()):
                return False
            if left.isupper() and right.isupper():
                return False
    return True

"""The places on a page that might hold a field: single spots, lists of entries, and columns."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from scrapy_exsynth import limits
from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.likeness import Print, Style, print_of, style_of
from scrapy_exsynth.healing.look import JSON, TEXT, Look, Scene
from scrapy_exsynth.pages.search import Spot, is_addressable
from scrapy_exsynth.pages.text import BLOCKS, collapse
from scrapy_exsynth.pages.traits import shape_of
from scrapy_exsynth.rules.dates import DATE, ORDERS, parse_date
from scrapy_exsynth.rules.numbers import NUMBER, parse_number
from scrapy_exsynth.rules.rule import NUMBER_TYPES

_MAX_LENGTH = 2500  # characters of a candidate, unless the field's values have been that long
_MAX_ENTRIES = 40  # of a candidate that are compared
_MAX_RECORD_SETS = 16
_LINK = re.compile(r"href|src|url|poster|original|image|content")
_LINK_START = re.compile(r"(?:https?:)?//[^\s]+|[^\s,:]*[/.?][^\s]*")
_SEPARATOR = re.compile(r": | [|\xb7\u2022\u2013\u2014/-] ")
_NO_VALUE = frozenset(
    {"class", "style", "id", "d", "srcset", "sizes", "target", "rel", "type", "role"}
)


class Candidate:
    """Spots that may be a field's values. In a column, `rows` has each spot's record."""

    def __init__(self, scene: Scene, spots: Sequence[Spot], rows: Sequence[int] = ()) -> None:
        self.scene = scene
        self.spots = spots
        self.rows = rows

    @cached_property
    def texts(self) -> list[str]:
        page = self.scene.page
        return [
            (spot.is_link and page.absolute(spot.value)) or spot.value
            for spot in self.spots[:_MAX_ENTRIES]
        ]

    @cached_property
    def prints(self) -> list[Print]:
        known = self.scene.page.cache.setdefault(Print, {})
        return [known.get(text) or known.setdefault(text, print_of(text)) for text in self.texts]

    @cached_property
    def style(self) -> Style:
        return style_of(self.texts[:12])

    @cached_property
    def look(self) -> Look:
        """That of a typical spot: a column may start with its header, and have prices on sale."""
        looks = map(self.scene.look, self.spots[len(self.rows) // 2 :][: 3 if self.rows else 1])
        first = next(looks)
        if first.is_struck:
            return min([first, *looks], key=lambda look: look.is_struck)
        if first.is_labelled and any(look.label != first.label for look in looks):
            return first._replace(is_labelled=False)  # it is another value of the record
        return first

    def overlaps(self, other: "Candidate") -> bool:
        """Whether the two share any characters of the page."""
        tree = self.scene.tree
        return self.scene is other.scene and any(
            a.attribute == b.attribute
            and (
                a.node == b.node
                if a.attribute
                else tree.contains(a.node, b.node) or tree.contains(b.node, a.node)
            )
            and (a.value in b.value or b.value in a.value)
            for a in self.spots[:8]
            for b in other.spots[:_MAX_ENTRIES]
        )


def readings(dossier: Dossier, text: str) -> list[Any]:
    """The numbers or dates that `text` may spell: one, if it is spelled as before."""
    rule = dossier.rule
    is_number = rule.type in NUMBER_TYPES
    settings: Sequence[str | None] = (".", ",") if is_number else ORDERS[:2]
    if shape_of(text).pattern in (shape.pattern for shape in dossier.shapes):
        settings = [rule.point if is_number else rule.order]
    values: list[Any] = []
    for setting in settings:
        try:
            if is_number:
                values.append(parse_number(text, rule.type, setting))
            else:
                values.append(parse_date(text, rule.type, setting, rule.language))
        except UnclearValueError:
            continue
    return [value for value in dict.fromkeys(values) if value is not None]


def spots_in(
    scene: Scene, dossier: Dossier, nodes: Iterable[int]
) -> Iterator[tuple[Hashable, Spot]]:
    """The spots on `nodes` that are of the field's sort, each with how it is cut from its node."""
    tree = scene.tree
    for cut, spot in _sources(scene, dossier, nodes):
        if spot.is_link:
            yield cut, spot
            continue
        if not dossier.is_typed or (len(spot.text) < 120 and readings(dossier, spot.text)):
            yield cut, spot
        if len(spot.text) < 200 + 2 * dossier.shapes[0].length:
            is_line = cut != TEXT or tree.end_piece[spot.node] - tree.first_piece[spot.node] < 3
            for how, (start, stop) in _parts(dossier, spot.text, is_line=is_line):
                part = spot._replace(start=start, stop=stop)
                if start == stop or part.is_whole or (cut == TEXT and _is_a_childs(scene, part)):
                    continue
                if not dossier.is_typed or readings(dossier, part.value):
                    yield (cut, how), part


def _sources(
    scene: Scene, dossier: Dossier, nodes: Iterable[int]
) -> Iterator[tuple[Hashable, Spot]]:
    tree, length = scene.tree, scene.search.length
    is_link = dossier.rule.type == "url"
    longest = max(_MAX_LENGTH, 4 * max(map(len, dossier.texts)))
    body = 0 if "title" in dossier.look.tags else tree.by_tag.get("body", [0])[0]
    for node in nodes:
        if is_link or dossier.look.source not in (TEXT, JSON):
            for name, value in tree.attributes[node].items():
                if not (value.strip() and is_addressable(name) and len(value) < longest):
                    continue
                spot = Spot.of(tree, node, name, is_link=is_link)
                if not is_link:
                    if name == dossier.look.source or name not in _NO_VALUE:
                        yield name, spot
                elif link := _LINK.search(name) and _LINK_START.match(spot.text):
                    is_url = name != "content" or link[0].startswith("http")
                    if is_url and scene.page.absolute(link[0]):
                        yield name, spot._replace(stop=link.end()) if "srcset" in name else spot
        size = length(node)
        if is_link or not size or node < body:
            continue
        if size <= longest and (tree.parent[node] <= 0 or length(tree.parent[node]) > size):
            yield TEXT, Spot.of(tree, node)
        first, end = tree.first_piece[node], tree.end_piece[node]
        if 1 < end - first < 40:
            own = [piece for piece in range(first, end) if tree.pieces[piece].owner == node]
            for n, piece in enumerate(own):
                if _stands_alone(scene, piece, size) or dossier.look.is_part or dossier.is_typed:
                    yield n, Spot.of_piece(tree, piece)


def _is_a_childs(scene: Scene, part: Spot) -> bool:
    """Whether a part of a node's text lies within a smaller element, which offers it too."""
    tree, node = scene.tree, scene.wrappers(part.node)[-1]
    pieces = tree.pieces[tree.first_piece[node] : tree.end_piece[node]]
    return any(owner != node and part.value in collapse(text) for text, owner, _ in pieces)


def _stands_alone(scene: Scene, piece: int, size: int) -> bool:
    """Whether a text node may be a value of its own, rather than some words of a paragraph."""
    tree = scene.tree
    text, owner, after = tree.pieces[piece]
    following = after.getnext() if after is not None else next(iter(tree.elements[owner]), None)
    lines = [each is None or each.tag in BLOCKS for each in (after, following)]
    return len(collapse(text)) > 1 and (size < 100 or all(lines))


def _parts(
    dossier: Dossier, text: str, *, is_line: bool
) -> Iterator[tuple[Hashable, tuple[int, int]]]:
    pattern = (
        (NUMBER if dossier.rule.type in NUMBER_TYPES else DATE)
        if dossier.is_typed
        else dossier.pattern
    )
    if pattern:
        matches = list(pattern.finditer(text))[:6]
        if len(matches) > 1 or not dossier.is_typed:
            yield from (
                (n, match.span(0 if dossier.is_typed else 1)) for n, match in enumerate(matches)
            )
    if dossier.is_typed:
        return
    if dossier.look.is_part:
        for value in dossier.here[:3]:
            if len(value) > 3 and (at := text.find(value)) >= 0:
                yield "known", (at, at + len(value))
    if (
        is_line
        and len(text) < 120
        and (marks := list(_SEPARATOR.finditer(text)))
        and len(marks) < 6
    ):
        edges = [0, *(edge for mark in marks for edge in mark.span()), len(text)]
        yield from (
            (-1 - n, span) for n, span in enumerate(zip(edges[::2], edges[1::2], strict=True))
        )


def singles(scene: Scene, dossier: Dossier, scope: range) -> list[Candidate]:
    """Candidates for a field with one value."""
    known: dict[Spot, Candidate] = scene.page.cache.setdefault(
        Candidate, {}
    )  # fields share their looks
    spots = dict.fromkeys(spot for _, spot in spots_in(scene, dossier, scope))
    return [known.get(spot) or known.setdefault(spot, Candidate(scene, [spot])) for spot in spots]


def series(scene: Scene, dossier: Dossier, scope: range) -> list[Candidate]:
    """Candidates for a field with many values: spots of one kind under one ancestor."""
    tree = scene.tree
    kinds = defaultdict(list)
    for cut, spot in spots_in(scene, dossier, scope):
        if spot.is_whole or dossier.look.is_part:
            nested = scene.wrappers(spot.node) if cut == TEXT else [spot.node]
            for node in dict.fromkeys((nested[0], nested[-1])):
                kinds[scene.kind(node), cut if spot.piece is None else None].append(
                    spot._replace(node=node)
                )
    found: dict[tuple[tuple[int, int, str], ...], list[Spot]] = {}
    for spots in kinds.values():
        limits.check_time()
        holders = [spot.node for spot in spots]
        for _ in range(6):
            holders = [max(tree.parent[holder], 0) for holder in holders]
            groups = defaultdict(list)
            for holder, spot in zip(holders, spots, strict=True):
                groups[holder].append(spot)
            for group in groups.values():
                if len(group) == 1 and not group[0].attribute and group[0].piece is None:
                    group = [
                        group[0]._replace(node=scene.wrappers(group[0].node)[-1])
                    ]  # not its list
                if len(group) > 1 or len(groups) == 1 or len(dossier.here) == 1:
                    found.setdefault(
                        tuple((tree.first_piece[s.node], s.start, s.value) for s in group), group
                    )
            if len(groups) == 1:
                break
    return [Candidate(scene, spots) for spots in found.values()]


def record_sets(scene: Scene, scope: range) -> list[list[range]]:
    """The longest lists of like elements in `scope`, each also as runs of siblings."""
    tree = scene.tree
    sets = defaultdict(list)
    for node in scope[1:]:
        if tree.end[node] > node + 1 or tree.tag[node] in ("li", "a", "dt", "h2", "h3", "h4"):
            for key in (tree.parent[node], tree.tag[node]), scene.kind(node), tree.path[node]:
                sets[key].append(node)
    found = {}
    for nodes in {tuple(nodes) for nodes in sets.values() if len(nodes) > 1}:
        siblings = sum(tree.parent[a] == tree.parent[b] for a, b in pairwise(nodes))
        if 2 * siblings < len(nodes) - 1 and len(nodes) < 4:
            continue
        records = [range(node, tree.end[node]) for node in nodes]
        sizes = [min(scene.search.length(node), 300) for node in nodes]
        worth = (
            sum(sizes) * (siblings + 1) / len(nodes) / (1 + 4 * any(scene.setting(nodes[0])[:2]))
        )
        found[tuple(records)] = worth
        are_apart = all(a.stop < b.start for a, b in pairwise(records[:4]))
        if 2 * siblings >= len(nodes) and are_apart and not _are_tails(scene, nodes):
            stops = [*nodes[1:], len(tree)]
            runs = (
                range(a, min(b, tree.end[tree.parent[a]]))
                for a, b in zip(nodes, stops, strict=True)
            )
            found[tuple(runs)] = worth
    ranked = sorted(
        found,
        key=lambda records: (-found[records], records[0].start, records[0].stop, len(records)),
    )
    return [list(records) for records in ranked[:_MAX_RECORD_SETS]]


def _are_tails(scene: Scene, nodes: Sequence[int]) -> bool:
    """Whether `nodes` end their runs, as `dd` does. Runs from them would mix two records each."""
    first, second = (scene.tree.place(node).previous for node in nodes[:2])
    is_led = min(first, second) >= 0 and scene.kind(first) == scene.kind(second)
    return (
        is_led
        and scene.tree.place(nodes[-1]).nth_last
        < scene.tree.place(nodes[1]).nth - scene.tree.place(nodes[0]).nth
    )


def columns(scene: Scene, dossier: Dossier, records: Sequence[range]) -> list[Candidate]:
    """Candidates for a field of `records`: the spots that stand in the same place in each."""
    found: dict[Hashable, list[tuple[int, Spot]]] = defaultdict(list)
    for row, record in enumerate(records):
        key = _places, record, dossier.field.many
        if key not in scene.page.cache:
            scene.page.cache[key] = _places(scene, record, counted=not dossier.field.many)
        places = scene.page.cache[key]
        for cut, spot in spots_in(scene, dossier, places):
            found[places[spot.node], cut].append((row, spot))
    return [
        Candidate(scene, [spot for _, spot in cells], [row for row, _ in cells])
        for cells in found.values()
    ]


def _places(scene: Scene, record: range, *, counted: bool) -> dict[int, Hashable]:
    """The steps from the record to each node. Uncounted, like siblings share a place."""
    tree = scene.tree
    places: dict[int, Hashable] = {}
    seen: dict[Hashable, int] = defaultdict(int)
    for node in record[:400]:
        parent, tag = tree.parent[node], tree.tag[node]
        is_cell = tag in ("td", "th")
        names = tree.classes[node][:1] if parent in places and not is_cell else ()
        step = places.get(parent), tag, re.sub(r"\d+", "", "".join(names))
        seen[parent, step] += counted or is_cell
        places[node] = step, seen[parent, step]
    return places

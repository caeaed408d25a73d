"""Text-to-node disambiguation for lists: which nodes are the example records?

The nodes of all fields are chosen together, by the smallest element that holds a whole record.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Search, Spot
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.synthesis.alignment import Likeness, marks
from scrapy_exsynth.synthesis.lesson import Typed
from scrapy_exsynth.synthesis.locate import locate
from scrapy_exsynth.synthesis.views import View, scalars

_BEAM = 8
_HEADS = ("h2", "h3", "h4", "dt")
_RECORD_TAGS = ("li", "tr", "article")


class Home(NamedTuple):
    """One place where a record may be."""

    cost: float
    anchor: int  # the node with its rarest value
    reach: tuple[int, ...]  # for each value on the page, the anchor's lowest ancestor that holds it
    labels: tuple[Any, ...]

    @property
    def node(self) -> int:
        return min(self.reach)


class Seeding(NamedTuple):
    """A node for each example record. With lines or blocks, it is the element that they share."""

    nodes: Sequence[int]
    cut: str | None = None
    period: int | None = None  # of runs whose first sibling looks like the others


def seedings(view: View) -> Iterator[Seeding]:
    """The likeliest readings of a view's records, best first."""
    tree = view.page.tree
    rows: list[tuple[float, list[Home]]] = [(0.0, [])]
    for record in view.label:
        homes = _homes(view, record)
        grown = [
            (cost + home.cost + (_mismatch(tree, row[-1], home) if row else 0), [*row, home])
            for cost, row in rows
            for home in homes
        ]
        rows = sorted(grown, key=lambda each: each[0])[: _BEAM if len(homes) < _BEAM else 8 * _BEAM]
    search = Search.of(view.page)
    rows = sorted(rows[:_BEAM], key=lambda each: each[0] - _prominence(search, each[1]))
    for _, row in rows:
        yield from _readings(view, row)


def _homes(view: View, record: Any) -> list[Home]:
    page, tree = view.page, view.page.tree
    labels = sorted(dict.fromkeys(scalars(record)), key=lambda label: -_rarity(label))
    anchors = []
    for label in labels:
        if places := locate(page, label, view.node):
            anchors.append([each for each in places if each.cost < places[0].cost + 2])
            if len(anchors[-1]) <= 3 or len(anchors) == 3:
                break
    homes: dict[int, Home] = {}
    for found in min(anchors, key=len, default=[]):
        line = [found.spot.node, *tree.ancestors(found.spot.node, view.node)]
        reach = {label: node for label in labels if (node := _reach(page, label, line)) is not None}
        costs = [locate(page, label, node)[0].cost for label, node in reach.items()]
        spread = sum(math.log(tree.end[node] - node + 8) for node in reach.values())
        home = Home(
            (sum(costs) + 0.5 * spread) / len(reach), line[0], tuple(reach.values()), tuple(reach)
        )
        homes.setdefault(
            home.node if len(labels) > 1 and tree.end[home.node] - home.node < 50 else home.anchor,
            home,
        )
    return list(homes.values())


def _rarity(label: Any) -> float:
    if isinstance(label, Spot | Typed):
        return math.inf
    return (
        min(len(label), 40) - 20 * ("/" in label and " " not in label)
        if isinstance(label, str)
        else 0
    )


def _reach(page: Page, label: Any, line: Sequence[int]) -> int | None:
    """The first node of `line` that holds a label; or a later one, if it shows it much better."""
    tree = page.tree
    first = next((n for n, node in enumerate(line) if locate(page, label, node)), None)
    if first is None:
        return None
    weak = locate(page, label, line[first])[0].cost
    for node in line[first + 1 :] if weak > 0.8 else ():
        if _has_twin(tree, line[line.index(node) - 1]):
            break
        if locate(page, label, node)[0].cost < weak - 0.7:
            return node
    return line[first]


def _has_twin(tree: Tree, node: int) -> bool:
    """Whether a neighbouring sibling is of the same make."""
    after = tree.end[node]
    siblings = [tree.place(node).previous, after if after < tree.end[tree.parent[node]] else -1]
    likeness = Likeness(tree, [node])
    return tree.tag[node] != "td" and any(
        n >= 0 and likeness.own(n) > 0.5 and likeness.content(n) > 0.6 for n in siblings
    )


def _mismatch(tree: Tree, a: Home, b: Home) -> float:
    """Examples tend to be alike, in order and next to each other."""
    if a.anchor == b.anchor:
        return 2.5
    around = tree.common_ancestor((a.anchor, b.anchor))
    if around in (a.anchor, b.anchor):
        return 2.5
    tops = tree.branch(around, a.anchor), tree.branch(around, b.anchor)
    gap = tree.place(tops[1]).nth - tree.place(tops[0]).nth
    unlike = (tree.path[a.node] != tree.path[b.node]) + 0.5 * (
        tree.classes[a.node][:1] != tree.classes[b.node][:1]
    )
    overlap = tree.contains(a.node, b.node) or tree.contains(b.node, a.node)
    first = 0.1 * math.log(tree.place(tops[0]).nth_of_type)
    return unlike + overlap + 0.5 * (gap < 0) + 0.15 * math.log(abs(gap)) + first


def _prominence(search: Search, row: Sequence[Home]) -> float:
    """Of two lists with the same values, people mean the one that fills the page."""
    around = search.tree.common_ancestor(home.anchor for home in row)
    alike = len({search.tree.path[home.node] for home in row}) == 1
    return 0.25 * alike * math.log(search.length(around) + 1) if len(row) > 1 else 0.0


def _readings(view: View, row: Sequence[Home]) -> Iterator[Seeding]:
    tree = view.page.tree
    anchors = [home.anchor for home in row]
    if len(row) == 1:
        yield Seeding(_level(tree, view.node, [row[0].node], [view.node]))
        parent = row[0].node
        if parent != anchors[0]:
            yield from _runs(view, row, parent)
        yield from (
            Seeding([node], "lines") for node in [parent, *tree.ancestors(parent, view.node)][:2]
        )
        return
    around = tree.common_ancestor(anchors)
    tops = [_top(tree, anchor, anchors) for anchor in anchors]
    cuts = [Seeding([around], "lines"), Seeding([around], "blocks")]
    if None in tops or len(set(anchors)) < len(anchors):
        yield from cuts
        return
    limits = [top for top in tops if top is not None]
    lows = [
        min((node for node in home.reach if node >= top), default=home.anchor)
        for home, top in zip(row, limits, strict=True)
    ]
    elements = Seeding(_elements(view, lows, limits))
    if all(home.node >= top for home, top in zip(row, limits, strict=True)):
        yield from _under_headings(view, row, lows)
        yield elements
        return
    homes = [home.node for home in row]
    if (
        len(set(homes)) == len(homes)
        and len({(tree.tag[n], marks(tree, n)[:1]) for n in homes}) == 1
    ):
        yield Seeding(homes)  # one inside another, as replies are
    if any(tree.tag[child] in ("br", "hr") for child in tree.children(around)):
        yield from cuts
    yield from _runs(view, row, around)
    yield elements  # the values outside them are headings that several records share


def _under_headings(view: View, row: Sequence[Home], lows: Sequence[int]) -> Iterator[Seeding]:
    """Examples at different places in their sections are entries, and the sections are not."""
    tree = view.page.tree
    if any(isinstance(label, list) for record in view.label for label in record.values()):
        return
    lines = [
        [home.anchor, *tree.ancestors(home.anchor, low)][:-1]
        for home, low in zip(row, lows, strict=True)
    ]
    entries = [n for line in lines for n in [n for n in line if tree.tag[n] in _RECORD_TAGS][-1:]]
    if len(entries) == len(row) and len({tree.place(n).nth for n in entries}) > 1:
        shared = (
            found
            for home, n in zip(row, entries, strict=True)
            for label in home.labels
            if not locate(view.page, label, n)
            for found in locate(view.page, label, home.node)[:1]
        )
        headings = [tree.tag[found.spot.node] in ("h2", "h3", "h4", "caption") for found in shared]
        if len(headings) == len(row) and all(headings) and len(row[0].labels) > 2:
            yield Seeding(entries)


def _top(tree: Tree, anchor: int, anchors: Sequence[int]) -> int | None:
    """The anchor's highest ancestor that holds no other record."""
    around = max(
        (tree.common_ancestor((anchor, other)) for other in anchors if other != anchor),
        default=anchor,
    )
    return None if around == anchor else tree.branch(around, anchor)


def _aligned(tree: Tree, lows: Sequence[int], tops: Sequence[int]) -> list[int] | None:
    """The lowest nodes of one kind on the way from each low to its top."""
    lines = [[low, *tree.ancestors(low, top)] for low, top in zip(lows, tops, strict=True)]
    kinds: list[Callable[[int], object]] = [
        lambda node: (tree.path[node], tree.classes[node][:1]),
        lambda node: (tree.tag[node], tree.classes[node][:1] or node),
        lambda node: tree.path[node],
    ]
    # A match of tags alone, far down, is likelier than one of classes too, far up.
    found = []
    for n, kind in enumerate(kinds):
        for height, model in enumerate(lines[0]):
            options = [[node for node in line if kind(node) == kind(model)] for line in lines]
            if all(options):
                found.append((height + 2 * (n == 2), n, [each[0] for each in options]))
    return min(found)[2] if found else None


def _elements(view: View, lows: Sequence[int], tops: Sequence[int]) -> list[int]:
    tree = view.page.tree
    if aligned := _aligned(tree, lows, tops):
        return _named_level(tree, aligned, _level(tree, view.node, aligned, tops))
    # Records of different makes, such as a featured one and the rest.
    return [
        next((n for n in [low, *tree.ancestors(low, top)] if _has_twin(tree, n)), top)
        for low, top in zip(lows, tops, strict=True)
    ]


def _level(tree: Tree, scope: int, nodes: list[int], tops: Sequence[int]) -> list[int]:
    """Climb from the examples until the next level would hold several records, as a row does."""
    start = nodes
    while all(
        node > top and tree.parent[node] != scope for node, top in zip(nodes, tops, strict=True)
    ):
        if _repeats(tree, scope, nodes, start):
            return nodes
        parents = [tree.parent[node] for node in nodes]
        nodes = _aligned(tree, parents, tops) or parents
    if len(nodes) == 1 and not _repeats(tree, scope, nodes, start):  # a list of one
        line = [start[0], *tree.ancestors(start[0], nodes[0])]
        return [next((node for node in line[:4] if tree.tag[node] in _RECORD_TAGS), start[0])]
    return nodes


def _named_level(tree: Tree, lows: Sequence[int], nodes: list[int]) -> list[int]:
    """Step back inside nameless wrappers: the same records may be wrapped otherwise elsewhere."""
    inner = nodes
    while not any(marks(tree, n) or tree.tag[n] in _RECORD_TAGS for n in inner):
        if any(
            n == low or tree.end[n + 1] != tree.end[n] for n, low in zip(inner, lows, strict=True)
        ):
            return nodes
        inner = [n + 1 for n in inner]
    return inner


def _repeats(tree: Tree, scope: int, nodes: Sequence[int], start: Sequence[int]) -> bool:
    """Whether `nodes` have siblings that are records, rather than parts of the same record."""
    simple = tree.end_piece[start[0]] - tree.first_piece[start[0]] < 2
    if simple and tree.tag[nodes[0]] in ("td", "th"):
        return False
    likeness = Likeness(tree, nodes)
    kin = [
        node
        for node in likeness.kin(scope)
        if likeness.content(node) >= 0.7 and likeness.own(node) >= 0.6
    ]
    sizes = Counter(tree.parent[node] for node in kin)
    if sum(size > 1 for size in sizes.values()) < max(len(sizes) / 4, 1):
        return False
    # Examples that hold the same place in different parents are a field of those parents.
    same_place = len(nodes) > 1 and len({tree.place(node).nth_of_type for node in nodes}) == 1
    simple = simple or not (tree.classes[nodes[0]] or tree.tag[nodes[0]] in (*_RECORD_TAGS, "td"))
    skipped = sizes[tree.parent[nodes[0]]] > 1
    if same_place and skipped and simple and tree.tag[nodes[0]] not in ("article",):
        return False
    return (
        len(nodes) > 1
        or tree.tag[nodes[0]] in _RECORD_TAGS
        or bool(tree.classes[nodes[0]])
        or len(kin) > 2
    )


def _runs(view: View, row: Sequence[Home], parent: int) -> Iterator[Seeding]:
    """Records that are runs of siblings: find the sibling that starts each."""
    tree = view.page.tree
    children = list(tree.children(parent))
    kinds = [(tree.tag[child], tree.classes[child][:1]) for child in children]
    windows: list[range] = []
    for home in sorted(row, key=lambda home: home.anchor):
        windows.append(_window(view, home, parent, windows[-1].stop if windows else 0))
    if any(a.stop > b.start for a, b in pairwise(windows)):
        return
    # An example may lack the first field; and a heading may start a run without being a field.
    floors = [0, *(window.stop for window in windows[:-1])]
    reaches = [
        range(w.start, max(floor, w.start - 3) - 1, -1)
        for w, floor in zip(windows, floors, strict=True)
    ]
    shared = [
        kinds[n]
        for n in reaches[0]
        if all(any(kinds[m] == kinds[n] for m in each) for each in reaches)
    ]
    if not shared:
        return
    counts = Counter(kinds)
    head = max([shared[0], *(kind for kind in shared if kind[0] in _HEADS)], key=counts.__getitem__)
    starts = [next(n for n in each if kinds[n] == head) for each in reaches]
    period = None
    if any(
        head in kinds[start + 1 : window.stop]
        for start, window in zip(starts, windows, strict=True)
    ):
        width = max(window.stop - start for start, window in zip(starts, windows, strict=True))
        gap = math.gcd(*(b - a for a, b in pairwise(starts))) or width
        period = next((n for n in range(width, gap + 1) if gap % n == 0), None)
    order = sorted(home.anchor for home in row)
    yield Seeding([children[starts[order.index(home.anchor)]] for home in row], "runs", period)


def _window(view: View, home: Home, parent: int, floor: int) -> range:
    """The positions, among the children of `parent`, that a record's values span."""
    tree = view.page.tree

    def position(node: int) -> int:
        return tree.place(tree.branch(parent, node)).nth - 1

    anchor = position(home.anchor)
    positions = [anchor]
    for label in home.labels:
        found = locate(view.page, label, parent)
        places = [
            position(each.spot.node)
            for each in found
            if each.spot.node != parent and each.cost < found[0].cost + 0.8
        ]
        if places:
            positions.append(min(places, key=lambda n: (n < floor, abs(n - anchor), n < anchor)))
    return range(min(positions), max(positions) + 1)

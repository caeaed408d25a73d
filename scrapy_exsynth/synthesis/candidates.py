"""Rules that might read one field from elements, from each place where its examples occur."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from scrapy_exsynth.pages.search import Search, Spot
from scrapy_exsynth.pages.text import squeeze
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.dates import DATE
from scrapy_exsynth.rules.numbers import NUMBER
from scrapy_exsynth.rules.rule import DATE_TYPES, NUMBER_TYPES, Rule
from scrapy_exsynth.rules.selector import (
    POSITIONS,
    Path,
    to_css,
    to_rule,
    to_xpath,
)
from scrapy_exsynth.synthesis.anchors import Anchors
from scrapy_exsynth.synthesis.bottom_up import Target
from scrapy_exsynth.synthesis.hybrid import Goal, synthesise_paths
from scrapy_exsynth.synthesis.landmarks import Sample, learn_patterns
from scrapy_exsynth.synthesis.locate import Found, locate
from scrapy_exsynth.synthesis.views import Candidate, View

_HEADINGS = ("h1", "h2", "h3", "h4", "a")
_SHORT = 300  # a value is also sought as a part of enclosing texts up to this long


class Brief(NamedTuple):
    """What the search for one field's rules should know."""

    name: str
    values: frozenset[str]  # of the first example record, squeezed; this field's too
    breadth: int  # how many rules to offer for each occurrence


def value_candidates(views: Sequence[View], brief: Brief) -> Iterator[Candidate]:
    """For a field with one value, whose examples are in like places in all `views`."""
    places = [locate(view.page, view.label, view.node) for view in views]
    if not all(places):
        return
    tree = views[0].page.tree
    for first in likeliest(tree, places[0], brief.breadth):
        found = [
            first,
            *(
                _most_like(tree, first, view.page.tree, own)
                for view, own in zip(views[1:], places[1:], strict=True)
            ),
        ]
        if any(each.spot.attribute != first.spot.attribute for each in found):
            continue
        cost = sum(each.cost for each in found) / len(found)
        # A word of the title is seldom the brand's own place.
        cost += 1.0 * (not first.spot.is_whole and squeeze(first.spot.text) in brief.values)
        reading = merged([each.reading for each in found])
        for extra, spots in _sources(views, [each.spot for each in found]):
            for more, rule in rules_for(views, spots, reading, brief):
                yield Candidate(cost + extra + more, rule, first.spot)


def likeliest(tree: Tree, places: Sequence[Found], breadth: int) -> list[Found]:
    """The occurrences worth trying: at most two of a kind, so that rivals differ."""
    chosen: list[Found] = []
    kinds: list[object] = []
    for found in places:
        node = found.spot.node
        kind = tree.path[node], tree.classes[node], found.spot.attribute, found.spot.is_whole
        if found.cost <= places[0].cost + 3 and (kinds.count(kind) < 2 or len(places) < 8):
            chosen.append(found)
            kinds.append(kind)
    metadata = [
        found for found in chosen if tree.tag[found.spot.node] == "meta" and found.spot.is_whole
    ]
    return list(dict.fromkeys(chosen[: 4 + breadth] + metadata[:1]))


def _most_like(tree: Tree, model: Found, other: Tree, places: Sequence[Found]) -> Found:
    def features(tree: Tree, spot: Spot) -> list[object]:
        node = spot.node
        return [
            *[spot.attribute] * 4,
            *[tree.tag[node]] * 2,
            tree.classes[node],
            spot.is_whole,
            spot.start == 0,
            *(
                each
                for above in [node, *tree.ancestors(node)][:3]
                for each in (tree.tag[above], tree.classes[above], tree.place(above).nth)
            ),
        ]

    wanted = features(tree, model.spot)
    return max(places[:20], key=lambda found: sum(map(_equal, wanted, features(other, found.spot))))


def _equal(a: object, b: object) -> bool:
    return a == b


def merged(readings: Sequence[Rule]) -> Rule:
    """One rule, with each setting that any of them has."""
    settings = {
        name: value for reading in reversed(readings) for name, value in reading.to_json().items()
    }
    return Rule(**settings)


def _sources(views: Sequence[View], spots: list[Spot]) -> Iterator[tuple[float, list[Spot]]]:
    """The texts that a rule may read to get `spots`: their own, and those around them."""
    if len({spot.piece is None for spot in spots}) == 1:
        yield 0.0, spots
    if spots[0].attribute:
        return
    trees = [view.page.tree for view in views]
    nodes = [spot.node for spot in spots]
    if len({tree.tag[node] for tree, node in zip(trees, nodes, strict=True)}) > 1:
        # One example is wrapped, as in a link, and another is not: meet at the outer element.
        nodes = [_wrapper(view, node) for view, node in zip(views, nodes, strict=True)]
    # What has an element of its own is never cut out of a longer text.
    longer = 0 if any(spot.is_whole and spot.piece is None for spot in spots) else 2
    for level in range(4):
        places = list(zip(views, spots, nodes, strict=True))
        growth = max(Search.of(v.page).length(n) - len(squeeze(spot.text)) for v, spot, n in places)
        longer -= growth > 0
        if longer < 0 or growth > _SHORT:
            return
        wider = [Search.of(view.page).widen(spot, node) for view, spot, node in places]
        if wider != spots:
            yield 0.5 * level + (growth > 0) * (0.3 + 0.6 * spots[0].is_whole + 0.5 * level), wider
        if any(node == view.node for view, _, node in places):
            return
        nodes = [tree.parent[node] for tree, node in zip(trees, nodes, strict=True)]


def _wrapper(view: View, node: int) -> int:
    """The outermost element in a view that shows nothing but `node`."""
    tree = view.page.tree
    while node > view.node and not tree.shows_more(tree.parent[node], node):
        node = tree.parent[node]
    return node


def rules_for(
    views: Sequence[View], spots: Sequence[Spot], reading: Rule, brief: Brief
) -> Iterator[tuple[float, Rule]]:
    patterns = patterns_for(spots, reading, 3 * brief.breadth - 2)
    if not patterns:
        return
    view, spot = views[0], spots[0]
    tree = view.page.tree
    goals = [_goal(each, its) for each, its in zip(views, spots, strict=True)]
    queries = list(Anchors(tree, view.node, brief.name, brief.values, spot, many=False).rules())
    labelled = brief.breadth == 1 and any(cost < 1 for cost, _ in queries)
    programs = synthesise_paths(
        goals, brief.name, keep=brief.breadth, ceiling=2 if labelled else math.inf
    )
    queries += [
        (program.cost + more, rule)
        for program in programs
        if not _is_mere_position(program.paths[0])
        for more, rule in _queries(tree, program.paths[0], spot)
    ]
    for n, (cost, query) in enumerate(sorted(queries, key=lambda each: each[0])):
        for more, pattern in patterns if n < 2 else patterns[:1]:
            yield cost + more, merged([query, replace(reading, regex=pattern)])


def _is_mere_position(path: Path) -> bool:
    """Examples with nothing else in common are better served by a disjunction."""
    axis, tag, predicates = path[-1]
    return axis != "self" and tag == "*" and all(each.kind in POSITIONS for each in predicates)


def patterns_for(
    spots: Sequence[Spot], reading: Rule, limit: int = 2
) -> list[tuple[float, str | None]]:
    """Regular expressions that cut each spot from its text; None if no cutting is needed."""
    number = reading.type in NUMBER_TYPES
    token = NUMBER if number else DATE if reading.type in DATE_TYPES else None
    if all(spot.is_whole or (token and len(token.findall(spot.text)) == 1) for spot in spots):
        options: list[tuple[float, str | None]] = [(0.0, None)]
        if not number or all(len(spot.text) < 20 for spot in spots):
            return options
    else:
        options = []
    samples = tuple(Sample(spot.text, spot.start, spot.stop) for spot in spots)
    return [*options, *learn_patterns(samples, number=number, limit=limit)][:limit]


def _goal(view: View, spot: Spot) -> Goal:
    """The spot's node must be the first to give a value. Later ones make the rule ambiguous."""
    tree = view.page.tree

    def harm(node: int) -> float:
        if spot.attribute:
            value = tree.attributes[node].get(spot.attribute, "")
            empty, equal = not value, value == tree.attributes[spot.node][spot.attribute]
        else:
            empty = tree.first_piece[node] == tree.end_piece[node]
            equal = not empty and _first_text(tree, node) == _first_text(tree, spot.node)
        if empty or equal:
            return 0.3
        if node > spot.node:
            return 1.5
        return math.inf if spot.is_whole else 1.5  # a regular expression may pass over it

    return Goal(Target(tree, view.node, [spot.node]), {spot.node}, harm)


def _first_text(tree: Tree, node: int) -> tuple[int, list[str]]:
    first, end = tree.first_piece[node], tree.end_piece[node]
    return end - first, [piece.text.strip() for piece in tree.pieces[first : min(end, first + 4)]]


def _queries(tree: Tree, path: Path, spot: Spot) -> Iterator[tuple[float, Rule]]:
    if spot.piece is None:
        rule = to_rule([path], spot.attribute, namespaced=tree.namespaced)
        yield 0.0, rule
        if (
            not spot.attribute
            and tree.end[spot.node] == spot.node + 1
            and path[-1].tag in _HEADINGS
        ):
            # Other records may have a badge beside the text.
            yield (
                0.3,
                Rule(css=f"{rule.css}::text") if rule.css else Rule(xpath=f"{rule.xpath}/text()"),
            )
        return
    texts = tree.elements[spot.node].xpath("text()[normalize-space()]")
    own = [
        n
        for n in range(tree.first_piece[spot.node], tree.end_piece[spot.node])
        if tree.pieces[n].owner == spot.node
    ]
    position = [n for n, text in enumerate(texts, 1) if not text.isspace()][own.index(spot.piece)]
    css = None if tree.namespaced else to_css(path)
    xpath = f"{to_xpath(path, namespaced=tree.namespaced)}/text()[normalize-space()]"
    if len(texts) == 1 and css:
        yield 0.0, Rule(css=f"{css}::text")
        return
    yield 0.1 if position == 1 else 0.6 + position / 10, Rule(xpath=f"{xpath}[{position}]")
    if position == len(texts) > 1:
        yield 0.5, Rule(xpath=f"{xpath}[last()]")
    if not spot.is_whole:
        yield 0.9, Rule(xpath=xpath)

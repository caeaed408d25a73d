"""Rules that might read a multi-valued field: the example entries, and the others like them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from scrapy_exsynth.pages.search import Search, Spot
from scrapy_exsynth.pages.text import BLOCKS, squeeze
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.rules.selector import to_rule, to_xpath
from scrapy_exsynth.synthesis.alignment import Likeness
from scrapy_exsynth.synthesis.anchors import Anchors
from scrapy_exsynth.synthesis.bottom_up import Target
from scrapy_exsynth.synthesis.candidates import Brief, likeliest, merged, patterns_for, rules_for
from scrapy_exsynth.synthesis.hybrid import Goal, synthesise_paths
from scrapy_exsynth.synthesis.landmarks import Sample, learn_patterns
from scrapy_exsynth.synthesis.locate import Found, locate, plain
from scrapy_exsynth.synthesis.priors import mentions
from scrapy_exsynth.synthesis.views import Candidate, View

_SEPARATOR = re.compile(r" ?([,;|/>\xb7\u2022\u3001\uff0c]) ?")


def entry_candidates(views: Sequence[View], brief: Brief) -> Iterator[Candidate]:
    """The view with most entries proposes; the others only have to be satisfied."""
    view = max(views, key=lambda each: len(each.label))
    for found in _rows(view, brief.breadth):
        spots = [each.spot for each in found]
        cost = sum(each.cost for each in found) / len(found)
        reading = merged([each.reading for each in found])
        rules = [
            *_split_text(view, spots, reading, brief),
            *_text_nodes(view, spots, reading, brief),
        ]
        if len({spot.node for spot in spots}) == len(spots):
            rules += _elements(view, spots, reading, brief)
        yield from (Candidate(cost + more, rule, spots[0]) for more, rule in rules)


def _rows(view: View, breadth: int) -> Iterator[list[Found]]:
    """One occurrence for each entry: a beam over their product, kept uniform and in order."""
    tree = view.page.tree
    places = [locate(view.page, label, view.node) for label in view.label]
    if not all(places):
        return
    for first in likeliest(tree, places[0], breadth):
        row = [first]
        for options in places[1:]:
            taken = [each.spot for each in row]
            free = [
                each
                for each in options
                if each.spot not in taken and each.spot.attribute == first.spot.attribute
            ]
            if not free:
                break
            row.append(
                min(free, key=lambda each: each.cost + _distance(tree, taken[-1], each.spot))
            )
        else:
            yield row


def _distance(tree: Tree, a: Spot, b: Spot) -> float:
    around = tree.common_ancestor((a.node, b.node))
    levels = len(list(tree.ancestors(a.node, around)))
    return (
        0.3 * levels
        + (tree.path[a.node] != tree.path[b.node])
        + 0.5 * ((b.node, b.start) < (a.node, a.start))
    )


def _elements(
    view: View, spots: list[Spot], reading: Rule, brief: Brief
) -> Iterator[tuple[float, Rule]]:
    """Entries that are elements, or attributes of elements."""
    tree, search, first = view.page.tree, Search.of(view.page), spots[0]
    levels = [
        (cost, nodes, _goal(view, nodes, first.attribute, brief))
        for cost, nodes in _levels(tree, view.node, spots)
    ]
    items = max(
        (len(goal.wanted) for _, nodes, goal in levels if tree.tag[nodes[0]] == "li"), default=0
    )
    for extra, nodes, goal in levels:
        extra += 1.5 * (len(goal.wanted) < items)  # other items lack the examples' inner element
        wide = spots if first.attribute else list(map(search.widen, spots, nodes))
        queries = list(_queries(view, goal, wide[0], brief))
        for more, pattern in patterns_for(wide, reading):
            more += 0.5 * (pattern is not None and first.is_whole)
            for cost, query in queries:
                yield extra + cost + more, merged([query, replace(reading, regex=pattern)])


def _queries(view: View, goal: Goal, first: Spot, brief: Brief) -> Iterator[tuple[float, Rule]]:
    tree = view.page.tree
    for program in synthesise_paths([goal], brief.name, keep=brief.breadth):
        yield program.cost, to_rule(program.paths, first.attribute, namespaced=tree.namespaced)
    for cost, rule in Anchors(tree, view.node, brief.name, brief.values, first, many=True).rules():
        selected = rule.select(view.page, view.scope)
        nodes = [tree.number[each.getparent() if first.attribute else each] for each in selected]
        # A list under a heading may go on under further headings; one after a colon does not.
        is_bounded = rule.column or ':"]' in (rule.xpath or "")
        yield cost + (0.3 if is_bounded else 0.9) + goal.loss(nodes), rule


def _levels(tree: Tree, scope: int, spots: Sequence[Spot]) -> Iterator[tuple[float, list[int]]]:
    """The entries' own elements, and the wrappers around them."""
    nodes = [spot.node for spot in spots]
    yield 0.0, nodes
    if spots[0].attribute:
        return
    chains = []
    for node in nodes:
        chain = [node]
        while tree.parent[chain[-1]] > scope and not tree.shows_more(tree.parent[chain[-1]], node):
            chain.append(tree.parent[chain[-1]])
        chains.append(chain)
    for level, model in enumerate(chains[0]):
        alike = [
            next((n for n in chain if tree.path[n] == tree.path[model]), None) for chain in chains
        ]
        outer = [node for node in alike if node is not None]
        if len(outer) == len(nodes) and outer != nodes:
            yield -0.2 if tree.tag[model] == "li" else 0.1 * level + (len(nodes) == 1), outer
        if tree.tag[model] == "li":
            break


def _goal(view: View, nodes: Sequence[int], attribute: str | None, brief: Brief) -> Goal:
    """Wanted: the entries' like. Examples usually come first, so what precedes them is suspect."""
    tree = view.page.tree
    likeness = Likeness(tree, nodes)
    foreign = set(brief.values).difference(squeeze(str(plain(label))) for label in view.label)
    parents = {tree.parent[node] for node in nodes}
    around = tree.common_ancestor(parents)
    label = _inline_label(tree, min(nodes))

    def text(node: int) -> str:
        return tree.attributes[node].get(attribute, "") if attribute else tree.text(node)

    def is_alike(node: int) -> bool:
        if tree.parent[node] in parents:
            return likeness.own(node) >= (
                0.4 if tree.tag[node] in BLOCKS else 0.6
            ) and _inline_label(tree, node) in (None, label)
        return label is None and likeness.context(node) >= 0.6 and likeness.own(node) >= 0.6

    alike = [node for node in likeness.pool(view.node) if is_alike(node) and text(node)]
    alike = _apart(tree, nodes, alike)
    strangers = {node for node in alike[:200] if squeeze(text(node)) in foreign}
    # Another list of the same make is another field if it comes first, or holds another's example.
    barred = {tree.parent[node] for node in strangers} - parents
    earlier = any(node < min(nodes) and not tree.contains(around, node) for node in alike)
    wanted = {
        node
        for node in alike
        if node not in strangers
        and tree.parent[node] not in barred
        and (
            tree.contains(around, node)
            or (not (earlier or barred) and _is_named(tree, node, around, brief.name))
        )
    }.union(nodes)

    def harm(node: int) -> float:
        if not text(node):
            return 0.0
        continues = (
            node > max(nodes)
            and tree.parent[node] in parents
            and tree.path[node] == tree.path[nodes[0]]
        )
        return 0.3 if continues and label is None and node not in strangers else 1.0

    return Goal(Target(tree, view.node, sorted(nodes)), wanted, harm)


def _apart(tree: Tree, examples: Sequence[int], nodes: Sequence[int]) -> list[int]:
    """`nodes`, less any that would repeat the text of an example or of an earlier one."""
    kept: list[int] = []
    for node in nodes:
        overlaps = any(
            tree.contains(node, each) or tree.contains(each, node)
            for each in examples
            if each != node
        )
        if not (overlaps or (kept and tree.contains(kept[-1], node))):
            kept.append(node)
    return kept


def _inline_label(tree: Tree, node: int) -> int | None:
    """The text node just before an entry, if it is a label on the same line, as in "Tags: a, b"."""
    piece = tree.first_piece[node] - 1
    inside = piece >= tree.first_piece[tree.parent[node]]
    if inside and tree.tag[node] not in BLOCKS and tree.pieces[piece].text.rstrip().endswith(":"):
        return piece
    return None


def _is_named(tree: Tree, node: int, around: int, field: str) -> bool:
    """Whether more than their tags suggests that a node continues the list in `around`."""
    meeting = tree.common_ancestor((node, around))
    line = [node, *tree.ancestors(node, meeting)]
    # A list whose heading is the field's name ends at the next heading of that rank.
    ours, theirs = (
        _heading(tree, tree.branch(meeting, each)) if each != meeting else None
        for each in (around, node)
    )
    if ours and theirs and tree.tag[ours] == tree.tag[theirs] and mentions(tree.text(ours), field):
        return mentions(tree.text(theirs), field)
    is_part = "h1" not in tree.tag[meeting : tree.end[meeting]]
    return any(tree.classes[each] for each in line[:-1]) or (len(line) <= 3 and is_part)


def _heading(tree: Tree, node: int) -> int | None:
    """The heading just before a node, or at its start."""
    return next(
        (
            n
            for n in (tree.place(node).previous, node + 1)
            if 0 < n < len(tree) and tree.tag[n] in ("h2", "h3", "h4", "h5")
        ),
        None,
    )


def _text_nodes(
    view: View, spots: list[Spot], reading: Rule, brief: Brief
) -> Iterator[tuple[float, Rule]]:
    """Entries that are the lines of one element."""
    tree, first = view.page.tree, spots[0]
    if any(spot.piece is None for spot in spots) or len({spot.piece for spot in spots}) < len(
        spots
    ):
        return
    nodes = sorted({spot.node for spot in spots})
    if len(nodes) == 1 and len(spots) > 1:
        goal = Goal(Target(tree, view.node, nodes), {first.node}, lambda node: 1.5)
    else:
        goal = _goal(view, nodes, None, brief)
    for program in synthesise_paths([goal], brief.name, keep=brief.breadth):
        xpath = " | ".join(
            f"{to_xpath(path, namespaced=tree.namespaced)}/text()" for path in program.paths
        )
        # Lines of another shape may stand among the entries.
        shaped = learn_patterns(tuple(Sample(spot.text, spot.start, spot.stop) for spot in spots))
        for more, pattern in [
            *patterns_for(spots, reading),
            *((c + 0.3, p) for c, p in shaped[:3]),
        ]:
            yield program.cost + more, replace(reading, xpath=xpath, regex=pattern)


def _split_text(
    view: View, spots: list[Spot], reading: Rule, brief: Brief
) -> Iterator[tuple[float, Rule]]:
    """Entries that are the parts of one text, between separators."""
    first = spots[0]
    if len({(spot.node, spot.piece) for spot in spots}) == 1 and (span := separated(spots)):
        separator, whole = span
        for cost, rule in rules_for([view], [whole], Rule(), brief):
            typed = replace(
                reading, css=rule.css, xpath=rule.xpath, column=rule.column, regex=rule.regex
            )
            yield (
                cost - 0.8 * (whole.is_whole and not first.is_whole),
                replace(typed, split=separator),
            )


def separated(spots: Sequence[Spot]) -> tuple[str, Spot] | None:
    """The separator between spots in one text, and the stretch of text that it divides."""
    ordered = sorted(spots, key=lambda spot: spot.start)
    first, text = ordered[0], ordered[0].text
    gaps = [text[a.stop : b.start] for a, b in pairwise(ordered)] or [text[first.stop :]]
    mark = _SEPARATOR.match(gaps[0])
    separator = mark[1] if mark else " " if gaps[0] == " " else None
    if separator is None:
        return None
    before = text[: first.start]
    label = before.rfind(": ")
    start = label + 2 if label >= 0 else 0 if before.rstrip().endswith(separator) else first.start
    stop = len(text) - (text.endswith(".") and ordered[-1].stop < len(text))
    return separator, first._replace(start=start, stop=stop)

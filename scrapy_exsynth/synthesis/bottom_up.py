"""Bottom-up enumeration: small programs first, with those that select the same nodes merged."""

import math
from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations, count
from typing import NamedTuple

from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import POSITIONS, Axis, Path, Predicate, Step, is_quotable
from scrapy_exsynth.synthesis.nodesets import advance, atoms, holding, select
from scrapy_exsynth.synthesis.priors import STEP, path_cost, predicate_cost, step_cost, vagueness

_ATOMS = 5  # per node, the cheapest
_UNPRICED, _PRICED = -2, -1
_LEVELS = 12  # of ancestors that may anchor a path


class Target(NamedTuple):
    """Nodes that a program has to select from a scope."""

    tree: Tree
    scope: int
    nodes: Sequence[int]


def common_tag(targets: Sequence[Target]) -> str:
    tags = {tree.tag[node] for tree, _, nodes in targets for node in nodes}
    return tags.pop() if len(tags) == 1 and all(map(is_quotable, tags)) else "*"


def common_atoms(targets: Sequence[Target], field: str = "") -> list[Predicate]:
    """The predicates that hold for every node, cheapest first."""
    untagged = common_tag(targets) == "*"
    shared = [
        atom
        for atom in atoms(targets[0].tree, targets[0].nodes[0])
        if not (untagged and atom.kind == "nth_of_type")
        and all(len(holding(tree, atom, nodes)) == len(nodes) for tree, _, nodes in targets)
    ]
    return sorted(shared, key=lambda atom: predicate_cost(atom, field))


def parents_of(targets: Sequence[Target]) -> list[Target] | None:
    """None if that would leave a scope."""
    if any(scope in nodes for _, scope, nodes in targets):
        return None
    return [
        Target(tree, scope, sorted({tree.parent[node] for node in nodes}))
        for tree, scope, nodes in targets
    ]


def steps(targets: Sequence[Target], field: str = "", *, pairs: bool = False) -> list[Step]:
    """Descendant steps that match every node: by tag, and with one predicate or two."""
    bare = Step("descendant", common_tag(targets))
    shared = common_atoms(targets, field)
    named = [atom for atom in shared if atom.kind not in POSITIONS][: _ATOMS if pairs else 3]
    places = [atom for atom in shared if atom.kind in POSITIONS][: 3 if pairs else 1]
    found = [bare, *(bare.where(atom) for atom in named + places)]
    if pairs:
        # One class may be on a link here and on a span there.
        found += [Step("descendant", "*", (atom,)) for atom in named[:1] if bare.tag != "*"]
        found += [bare.where(a).where(b) for a, b in combinations(named[:3] + places[:1], 2)]
    return found


def programs(
    targets: Sequence[Target], field: str = "", ceiling: float = math.inf
) -> Iterator[tuple[float, Path, list[list[int]]]]:
    """Programs that select the targets, cheapest first, each with what it selects in each scope."""
    if all(nodes == [scope] for _, scope, nodes in targets):
        yield path_cost((Step("self"),)), (Step("self"),), [[scope] for _, scope, _ in targets]
        return
    endings = sorted(steps(targets, field, pairs=True), key=lambda step: step_cost(step, field))
    order = count()
    # An entry is a start and the index of an ending, or a start alone at a lower bound of its cost.
    queue = [
        (sum(step_cost(step, field) for step in start) + STEP, next(order), start, axis, _UNPRICED)
        for start, axis in _starts(targets, field)
    ]
    heapify(queue)
    reached: dict[Path, list[list[int]]] = {}
    merged: set[object] = set()
    while queue and queue[0][0] <= ceiling:
        cost, _, start, axis, ending = heappop(queue)
        if ending == _UNPRICED:  # running a start is costly, so wait until its best program is due
            least = min(path_cost((*start, step.on(axis)), field) for step in endings[:4])
            heappush(queue, (least, next(order), start, axis, _PRICED))
            continue
        if ending == _PRICED:
            sets = reached[start] = [select(tree, start, scope) for tree, scope, _ in targets]
            # Starts that reach the same nodes by the same kind of evidence are one program.
            state = (
                axis,
                tuple(map(tuple, sets)),
                bool(start),
                min(map(vagueness, start), default=1) > 0,
            )
            if state not in merged:
                merged.add(state)
                for n, step in enumerate(endings):
                    heappush(
                        queue,
                        (path_cost((*start, step.on(axis)), field), next(order), start, axis, n),
                    )
            continue
        step = endings[ending].on(axis)
        results = [
            advance(target.tree, nodes, step, first=not start)
            for target, nodes in zip(targets, reached[start], strict=True)
        ]
        if all(
            set(found).issuperset(target.nodes)
            for target, found in zip(targets, results, strict=True)
        ):
            yield cost, (*start, step), results


def _starts(targets: Sequence[Target], field: str) -> Iterator[tuple[Path, Axis]]:
    """What may come before the last step, and the axis that joins them."""
    yield (), "descendant"
    parents = parents_of(targets)
    if parents is None:
        return
    if all(nodes == [scope] for _, scope, nodes in parents):
        yield (), "child"
    else:
        above = steps(parents, field)
        yield from (((step,), "child") for step in above)
        tree, scope, nodes = parents[0]
        for level, ancestor in enumerate([nodes[0], *tree.ancestors(nodes[0], scope)][:_LEVELS]):
            if ancestor == scope:
                if level == 1:
                    yield from (((step.on("child"),), "child") for step in above)
                break
            for anchor in steps([Target(tree, scope, [ancestor])], field):
                if vagueness(anchor) < 1 or (level < 3 and anchor.predicates):
                    yield (anchor,), "descendant"
                    if level:
                        axis: Axis = "child" if level == 1 else "descendant"
                        yield from (((anchor, step.on(axis)), "child") for step in above)
    yield from _sibling_starts(targets, field)


def _sibling_starts(targets: Sequence[Target], field: str) -> Iterator[tuple[Path, Axis]]:
    tree, scope, nodes = targets[0]
    place = tree.place(nodes[0])
    # libxml2 takes quadratic time, or worse, over many siblings that each start a sibling step.
    if place.previous >= 0 and place.nth + place.nth_last < 200:
        for step in steps([Target(tree, scope, [place.previous])], field):
            if vagueness(step) < 1:
                yield (step,), "next" if len(nodes) == 1 else "sibling"

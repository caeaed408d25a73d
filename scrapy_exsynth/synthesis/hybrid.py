"""The hybrid step: the examples say what must be selected, their alignment group what should be."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from scrapy_exsynth.limits import check_time
from scrapy_exsynth.rules.selector import Path, Step
from scrapy_exsynth.synthesis.bottom_up import Target, common_tag, programs
from scrapy_exsynth.synthesis.nodesets import advance, select
from scrapy_exsynth.synthesis.priors import path_cost, vagueness
from scrapy_exsynth.synthesis.top_down import top_down

_PROGRAMS = 120  # tried bottom-up for one set of goals
_DISJUNCTS = 4


class Goal(NamedTuple):
    """`harm` weighs each node that is selected without being wanted; infinity forbids it."""

    target: Target
    wanted: Collection[int]
    harm: Callable[[int], float]

    def loss(self, nodes: Sequence[int]) -> float:
        """In units of cost: any fault is worth a longer rule, and many a fragile one."""
        faults, hits = 0.0, 0
        for node in nodes:
            if node in self.wanted:
                hits += 1
            elif (faults := faults + self.harm(node)) > 2 * len(self.wanted):
                break
        faults += len(self.wanted) - hits
        if faults == math.inf or len(self.wanted) == 1:
            return faults if faults == math.inf else min(faults, 1.5)
        return 3 * min(faults, 1) + 6 * faults / len(self.wanted)


class Program(NamedTuple):
    cost: float
    paths: tuple[Path, ...]  # their union
    loss: float


def synthesise_paths(
    goals: Sequence[Goal],
    field: str = "",
    *,
    keep: int = 1,
    anchored: bool = False,
    ceiling: float = math.inf,
) -> list[Program]:
    """The `keep` best programs. With `anchored`, those that name their container are preferred.

    With a `ceiling`, the caller has a rule already, and only cheap rivals are worth the search.
    """
    check_time()
    best: list[Program] = []

    def offer(cost: float, paths: tuple[Path, ...], results: Sequence[Sequence[int]]) -> None:
        loss = max(goal.loss(nodes) for goal, nodes in zip(goals, results, strict=True))
        if anchored:
            cost += _looseness(paths[0], goals[0].target)
        if loss < math.inf and all(paths != program.paths for program in best):
            best.append(Program(cost + loss, paths, loss))
            best.sort(key=lambda program: program.cost)
            del best[keep:]

    for cost, path, results in islice(
        programs([goal.target for goal in goals], field, ceiling), _PROGRAMS
    ):
        if len(best) == keep and cost >= best[-1].cost:
            break
        offer(cost, (path,), results)
    if ceiling == math.inf and (not best or best[0].loss > 0.5):
        groups = [goal.target._replace(nodes=sorted(goal.wanted)) for goal in goals]
        for path in _against_harm(goals, groups, field):
            offer(path_cost(path, field), (path,), _results(goals, (path,)))
    if (not best or best[0].loss > 0.5) and any(len(goal.wanted) > 1 for goal in goals):
        paths = _disjunction(goals, field)
        results = _results(goals, paths)
        if paths and all(
            set(nodes).issuperset(goal.target.nodes)
            for goal, nodes in zip(goals, results, strict=True)
        ):
            offer(max(path_cost(path, field) for path in paths) + 0.7 * len(paths), paths, results)
    return best


def _looseness(path: Path, target: Target) -> float:
    """0 if a path names its nodes' parent. A container that holds the whole page is no anchor."""
    tree, scope, nodes = target
    anchors = [
        step.on("self")
        for step, then in pairwise(path)
        if vagueness(step) < 0.5 and then.axis in ("child", "descendant")
    ]
    for level, ancestor in enumerate(islice(tree.ancestors(nodes[0], scope), 3)):
        if any(advance(tree, [ancestor], anchor) for anchor in anchors):
            return 0.25 * level
    return 1.1


def _results(goals: Sequence[Goal], paths: Sequence[Path]) -> list[list[int]]:
    targets = (goal.target for goal in goals)
    return [
        sorted({node for path in paths for node in select(tree, path, scope)})
        for tree, scope, _ in targets
    ]


def _against_harm(goals: Sequence[Goal], groups: Sequence[Target], field: str) -> list[Path]:
    """Top-down synthesis, made to cover whole groups, with the harmful nodes as its negatives."""
    alike = _results(goals, [(Step("descendant", common_tag(groups)),)])
    negatives = [
        {node for node in nodes if node not in goal.wanted and goal.harm(node) >= 0.5}
        for goal, nodes in zip(goals, alike, strict=True)
    ]
    return list(top_down(groups, negatives, field))


def _disjunction(goals: Sequence[Goal], field: str) -> tuple[Path, ...]:
    """Sequential covering: a path for the largest kind of wanted node that is still missing."""
    paths: list[Path] = []
    for _ in range(_DISJUNCTS):
        kinds: dict[object, dict[int, list[int]]] = {}
        for n, (goal, covered) in enumerate(zip(goals, _results(goals, paths), strict=True)):
            tree = goal.target.tree
            for node in sorted(set(goal.wanted).difference(covered)):
                kind = (
                    tree.tag[node],
                    tree.tag[tree.parent[node]],
                    tree.classes[node][:1],
                    tree.classes[tree.parent[node]][:1],
                )
                kinds.setdefault(kind, {}).setdefault(n, []).append(node)
        if not kinds:
            break
        members = max(kinds.values(), key=lambda each: sum(map(len, each.values())))
        # Within one disjunct, the other wanted nodes are neither required nor harmful.
        parts = [
            Goal(goals[n].target._replace(nodes=nodes), set(nodes), _sparing(goals[n]))
            for n, nodes in members.items()
        ]
        groups = [part.target for part in parts]
        options = [path for _, path, _ in islice(programs(groups, field), _PROGRAMS // 4)]
        paths.append(
            min(
                options + _against_harm(parts, groups, field),
                key=lambda path: (
                    path_cost(path, field)
                    + max(
                        part.loss(nodes)
                        for part, nodes in zip(parts, _results(parts, [path]), strict=True)
                    )
                ),
            )
        )
    return tuple(paths)


def _sparing(goal: Goal) -> Callable[[int], float]:
    return lambda node: 0 if node in goal.wanted else goal.harm(node)

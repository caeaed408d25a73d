"""Top-down synthesis: child steps upwards from the nodes, with predicates by greedy set cover."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import POSITIONS, Path, Predicate, Step, is_quotable
from scrapy_exsynth.synthesis.bottom_up import Target, common_atoms, common_tag, parents_of
from scrapy_exsynth.synthesis.nodesets import atoms, holding, select
from scrapy_exsynth.synthesis.priors import TELLING, predicate_cost

SECOND_CELL = Predicate("has", value=Step("child", "td", (Predicate("nth_of_type", value=2),)))

_LEVELS = 30


def soft_negatives(target: Target) -> set[int]:
    """The paper's guess at what is not wanted: nodes outside the examples' common ancestor, or
    before the last example."""
    tree, scope, nodes = target
    around = tree.common_ancestor(nodes)
    return {*range(scope, max(nodes)), *range(tree.end[around], tree.end[scope])}.difference(nodes)


def top_down(
    targets: Sequence[Target], negatives: Sequence[set[int]], field: str = ""
) -> Iterator[Path]:
    """Programs that select every target and as few negatives as they can, one for each length."""
    tail: Path = ()
    for _ in range(_LEVELS):
        bare = Step("descendant", common_tag(targets))
        left = [
            [node for node in select(tree, (bare,), scope) if node in avoid]
            for (tree, scope, _), avoid in zip(targets, negatives, strict=True)
        ]
        shared = common_atoms(targets, field)
        step, rest = _cover(targets, bare, shared, left, field)
        yield (step, *tail)
        parents = parents_of(targets)
        sturdy = all(predicate_cost(each, field) < TELLING for each in step.predicates)
        if parents is None or (sturdy and not any(rest)):
            return
        # Going up, this step only has to tell siblings apart; the next one deals with the rest.
        if shared and predicate_cost(shared[0], field) < TELLING:
            bare = bare.where(shared[0])
        siblings = []
        for (tree, _, above), nodes in zip(parents, left, strict=True):
            inside = set(above)
            siblings.append(
                _matching(tree, bare, [node for node in nodes if tree.parent[node] in inside])
            )
        step, _ = _cover(targets, bare, shared, siblings, field)
        tail = (step.on("child"), *tail)
        if all(nodes == [scope] for _, scope, nodes in parents):
            yield tail
            return
        negatives = [
            {tree.parent[node] for node in _matching(tree, step, nodes)}.difference(above)
            for (tree, _, above), nodes in zip(parents, left, strict=True)
        ]
        targets = parents


def _matching(tree: Tree, step: Step, nodes: list[int]) -> list[int]:
    for predicate in step.predicates:
        nodes = holding(tree, predicate, nodes)
    return nodes


def _cover(
    targets: Sequence[Target],
    step: Step,
    shared: list[Predicate],
    left: list[list[int]],
    field: str,
) -> tuple[Step, list[list[int]]]:
    """Add the predicate that excludes most negatives for its cost, until none helps."""
    pool = [*shared, *_contrasts(targets, left)] if any(left) else []
    while any(left) and pool and len(step.predicates) < 4:
        kept = {
            predicate: [
                holding(target.tree, predicate, nodes)
                for target, nodes in zip(targets, left, strict=True)
            ]
            for predicate in pool
        }
        gains = {
            p: (sum(map(len, left)) - sum(map(len, kept[p]))) / (predicate_cost(p, field) + 0.5)
            for p in pool
        }
        pool = [predicate for predicate in pool if gains[predicate] > 0]
        if pool:
            best = max(pool, key=gains.__getitem__)
            step, left = step.where(best), kept[best]
    return step, left


def _contrasts(targets: Sequence[Target], negatives: list[list[int]]) -> list[Predicate]:
    """Beyond the paper: what the targets contain, and what only negatives have."""
    if all(len(target.nodes) == 1 for target in targets):
        inside: list[Predicate] = []  # one node's contents say nothing of its kind
    else:
        inside = _contents(
            targets[0].tree, min(targets[0].nodes, key=lambda n: targets[0].tree.end[n] - n)
        )
    theirs = Counter(
        predicate
        for (tree, _, _), nodes in zip(targets, negatives, strict=True)
        for node in nodes[:6]
        for predicate in (*atoms(tree, node), *(_contents(tree, node) if inside else ()))
        if predicate.kind not in POSITIONS
        or (predicate.value == 1 and predicate.kind != "nth_of_type")
    )
    lasting = sorted((each for each in theirs if predicate_cost(each) < 2.5), key=predicate_cost)
    lacking = [Predicate("not", value=predicate) for predicate in lasting[:60]]
    return [
        predicate
        for predicate in inside + lacking
        if all(
            holding(tree, predicate, nodes[:1])
            and len(holding(tree, predicate, nodes)) == len(nodes)
            for tree, _, nodes in targets
        )
    ]


def _contents(tree: Tree, node: int) -> list[Predicate]:
    inner: dict[Step, None] = {}
    for other in range(node + 1, min(tree.end[node], node + 60)):
        step = Step("descendant", tree.tag[other])
        names = [name for name in tree.classes[other][:2] if name.isprintable()]
        if is_quotable(step.tag):
            inner |= dict.fromkeys(
                [step, *(step.where(Predicate("class", name)) for name in names)]
            )
    children = Counter(tree.tag[child] for child in tree.children(node))
    inner |= {Step("child", tag): None for tag in children if is_quotable(tag)}
    if children["td"] > 1:
        inner[SECOND_CELL.value] = None
    return sorted((Predicate("has", value=step) for step in inner), key=predicate_cost)[:24]

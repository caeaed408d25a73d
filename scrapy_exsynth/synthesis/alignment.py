"""Alignment groups: sets of nodes that repeat one structure, as the records of a list do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import Step
from scrapy_exsynth.synthesis.nodesets import select
from scrapy_exsynth.synthesis.priors import name_cost

_MARKS = ("itemprop", "itemtype", "data-testid", "data-test", "rel", "name")


class Group(NamedTuple):
    records: list[int]
    columns: int  # how many kinds of text-bearing node occur once in most of the records


def groups(tree: Tree) -> list[Group]:
    """The page's groups, found without examples. Those with most aligned values come first."""
    states = defaultdict(list)
    for node in range(1, len(tree)):
        if tree.end_piece[node] > tree.first_piece[node]:
            path, parent = tree.path[node], tree.parent[node]
            for key in (parent, *tree.classes[node][:3], tree.classes[parent]):
                states[path, key].append(node)
    merged = dict.fromkeys(tuple(nodes) for nodes in states.values() if len(nodes) > 1)
    found = [Group(list(nodes), _columns(tree, nodes)) for nodes in merged]
    return sorted(
        (group for group in found if group.columns), key=lambda g: -g.columns * len(g.records)
    )


def _columns(tree: Tree, records: Sequence[int]) -> int:
    sample = records[:: len(records) // 8 | 1]
    once: Counter[object] = Counter()
    for record in sample:
        owners = {
            piece.owner
            for piece in tree.pieces[tree.first_piece[record] : tree.end_piece[record]][:80]
        }
        kinds = Counter(
            (
                tree.path[node],
                tree.classes[node][:1],
                tree.tag[node] == "td" and tree.place(node).nth,
            )
            for node in owners
        )
        once.update(kind for kind, count in kinds.items() if count == 1)
    return sum(count > max(0.6 * len(sample), 1) for count in once.values())


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """From 0 to 1. Extra names on one side, such as a modifier class, count for little."""
    if not (a and b):
        return 1.0 if a == b else 0.4
    shared = len(a & b)
    return 0.5 * shared / min(len(a), len(b)) + 0.5 * shared / len(a | b)


def names(classes: Iterable[str]) -> frozenset[str]:
    """Class names, less their numbers, and less those that are keys of a record."""
    return frozenset(name.rstrip("0123456789") for name in classes if name_cost(name) < 2)


def marks(tree: Tree, node: int) -> tuple[str, ...]:
    """A node's classes, and the values of its attributes that name it as a class would."""
    attributes = tree.attributes[node]
    if attributes.keys().isdisjoint(_MARKS):
        return tree.classes[node]
    return (*tree.classes[node], *(attributes[name] for name in _MARKS if name in attributes))


class Likeness:
    """How much other nodes are like the `seeds`, each measure from 0 to 1."""

    def __init__(self, tree: Tree, seeds: Sequence[int]) -> None:
        self.tree = tree
        self.seeds = sorted(seeds)
        self._models = self.seeds[:3]
        self._contents = [self._tokens(seed) for seed in self._models]
        self._contexts: dict[tuple[int, int], float] = {}
        self._seen: dict[object, float] = {}

    def _tokens(self, node: int) -> frozenset[str]:
        inside = slice(node + 1, min(self.tree.end[node], node + 300))
        return names(set(chain.from_iterable(self.tree.classes[inside]))).union(
            self.tree.tag[inside]
        )

    def _pair(self, a: int, b: int) -> float:
        tree = self.tree
        if tree.tag[a] != tree.tag[b]:
            return 0.0
        key = marks(tree, a), marks(tree, b)
        if key not in self._seen:
            self._seen[key] = overlap(names(key[0]), names(key[1]))
        return self._seen[key]

    def own(self, node: int) -> float:
        """By its tag and classes."""
        return max(self._pair(node, seed) for seed in self._models)

    def content(self, node: int) -> float:
        """By the tags and classes inside it."""
        tokens = self._tokens(node)
        if tokens not in self._seen:
            self._seen[tokens] = max(overlap(tokens, each) for each in self._contents)
        return self._seen[tokens]

    def context(self, node: int) -> float:
        """By its least similar ancestor, up to where its line meets a seed's."""
        parent = self.tree.parent
        return max(self._context(parent[node], parent[seed]) for seed in self._models)

    def _context(self, a: int, b: int) -> float:
        if a == b:
            return 1.0
        if (a, b) not in self._contexts:
            tree, worst, (x, y) = self.tree, 1.0, (a, b)
            if tree.path[x] != tree.path[y]:
                worst = 0.0
            while worst and x != y:
                ids = [tree.attributes[node].get("id", "").rstrip("0123456789") for node in (x, y)]
                renamed = ids[0] != ids[1] and all(name_cost(each) < 1 for each in ids if each)
                worst = min(worst, self._pair(x, y) * (0.7 if renamed else 1))
                x, y = tree.parent[x], tree.parent[y]
            self._contexts[a, b] = worst
        return self._contexts[a, b]

    def varied(self, nodes: Sequence[int], count: int) -> list[int]:
        """A sample of `nodes` that has each make of them before it repeats any."""
        makes: Counter[object] = Counter()
        turns = {}
        for node in nodes[:: len(nodes) // 500 + 1]:
            make = self._tokens(node), self.tree.end[node] - node
            turns[node] = makes[make]
            makes[make] += 1
        return sorted(sorted(turns, key=turns.__getitem__)[:count])

    def pool(self, scope: int) -> list[int]:
        """The nodes in `scope` with the seeds' tag, and their path or one of their classes."""
        tree = self.tree
        paths = {tree.path[seed] for seed in self.seeds}
        classes = names(chain.from_iterable(marks(tree, seed) for seed in self.seeds))
        tags = sorted({tree.tag[seed] for seed in self.seeds})
        return sorted(
            node
            for tag in tags
            for node in select(tree, (Step("descendant", tag),), scope)
            if tree.path[node] in paths or not classes.isdisjoint(marks(tree, node))
        )

    def cousins(self, scope: int) -> list[int]:
        """Nodes that hold an element of the seeds', by its class, at the same depth."""
        tree, seed = self.tree, self.seeds[0]
        inner = [
            (len(tree.by_class[name]), node, name)
            for node in range(seed + 1, min(tree.end[seed], seed + 300))
            for name in tree.classes[node]
            if name_cost(name) < 1.25 and all(name in tokens for tokens in self._contents)
        ]
        found = set()
        for _, model, name in sorted(inner)[:: len(inner) // 3 + 1]:
            levels = len(list(tree.ancestors(model, seed)))
            for node in tree.by_class[name]:
                found.update(list(islice(tree.ancestors(node, scope), levels))[levels - 1 :])
        return sorted(n for n in found if tree.tag[n] == tree.tag[seed] and tree.contains(scope, n))

    def kin(self, scope: int) -> list[int]:
        """The seeds' alignment group: the nodes that are plainly more of the same."""
        return [
            node
            for node in self.pool(scope)
            if node in self.seeds
            or (
                self.context(node) >= 0.6
                and self.own(node) + 2 * self.content(node) >= 1.7
                and self.own(node) > 0.3
            )
        ]

"""Selectors evaluated on node numbers, which is how the search tries many of them quickly."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from scrapy_exsynth.pages.search import is_addressable
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import POSITIONS, Path, Predicate, Step, is_quotable

# These hold a page's own data, or behaviour, rather than say what an element is.
_CONTENT_ATTRIBUTES = re.compile(
    r"class$|style$|href|src|alt$|title$|content$|value$|datetime$|on[a-z]+$|xmlns|.*url|data-reactid"
)


def atoms(tree: Tree, node: int) -> list[Predicate]:
    """The predicates that hold for a node."""
    found = [
        Predicate("class", name)
        for name in tree.classes[node]
        if is_quotable(name) and name.isprintable()
    ]
    for name, value in tree.attributes[node].items():
        if not is_addressable(name) or name.startswith("{"):
            continue
        usable = is_quotable(value)
        if name == "style" and usable:
            found += [
                Predicate("substring", name, part.strip())
                for part in value.split(";")[:3]
                if 0 < len(part.strip()) < 30
            ]
        elif name == "id" and usable and (stem := re.match(r"(\D{3,})\d", value)):
            found.append(Predicate("substring", name, stem[1]))
        if usable and 0 < len(value) <= 60 and not _CONTENT_ATTRIBUTES.match(name):
            found.append(Predicate("attribute", name, value))
        if name not in ("class", "style"):
            found.append(Predicate("present", name))
    if node:
        place = tree.place(node)
        found += [
            Predicate("nth_of_type", value=place.nth_of_type),
            Predicate("nth", value=place.nth),
            Predicate("nth_last", value=place.nth_last),
        ]
    return found


def holding(tree: Tree, predicate: Predicate, nodes: Sequence[int]) -> list[int]:
    """Those of `nodes` for which `predicate` holds."""
    kind, name, value = predicate
    match kind:
        case "class":
            classes = tree.classes
            return [node for node in nodes if name in classes[node]]
        case "attribute":
            attributes = tree.attributes
            return [node for node in nodes if attributes[node].get(name) == value]
        case "substring":
            attributes = tree.attributes
            return [node for node in nodes if value in attributes[node].get(name, "")]
        case "present":
            attributes = tree.attributes
            return [node for node in nodes if name in attributes[node]]
        case "not":
            excluded = set(holding(tree, value, nodes))
            return [node for node in nodes if node not in excluded]
        case "has":
            inner = matching(tree, value)
            if value.axis == "child":
                parents = {tree.parent[node] for node in inner}
                return [node for node in nodes if node in parents]
            return [
                node
                for node in nodes
                if bisect_left(inner, node + 1) < bisect_left(inner, tree.end[node])
            ]
    return [node for node in nodes if getattr(tree.place(node), kind) == value]


def matching(tree: Tree, step: Step) -> Sequence[int]:
    """All the page's nodes that have a step's tag and predicates, in order."""
    key = step[1:]
    nodes: Sequence[int] | None = tree.cache.get(key)
    if nodes is None:
        if not step.predicates:
            nodes = range(len(tree)) if step.tag == "*" else tree.by_tag.get(step.tag, [])
        elif len(step.predicates) == 1 and step.predicates[0].kind == "class":
            nodes = [
                n
                for n in tree.by_class.get(step.predicates[0].name, ())
                if step.tag in ("*", tree.tag[n])
            ]
        else:
            wider = matching(tree, Step(step.axis, step.tag, step.predicates[:-1]))
            nodes = holding(tree, step.predicates[-1], wider)
        tree.cache[key] = nodes
    return nodes


def select(tree: Tree, path: Path, scope: int = 0) -> list[int]:
    """The nodes that `path` selects from `scope`, in order."""
    nodes = [scope]
    for n, step in enumerate(path):
        nodes = advance(tree, nodes, step, first=n == 0)
    return nodes


def advance(tree: Tree, nodes: list[int], step: Step, *, first: bool = False) -> list[int]:
    """Take one step from `nodes`."""
    if not nodes:
        return nodes
    parent, end = tree.parent, tree.end
    # Positions are tested last, on the few nodes that the axis leaves; a whole page's are cached.
    late = [each for each in step.predicates if each.kind in POSITIONS and (nodes[0] or not first)]
    if late:
        step = Step(
            step.axis, step.tag, tuple(each for each in step.predicates if each not in late)
        )
    pool = matching(tree, step)
    found: list[int] = []
    if step.axis in ("descendant", "child"):
        reach = 0
        for node in nodes:
            if node >= reach:
                reach = end[node]
                found += pool[bisect_left(pool, node + (not first)) : bisect_left(pool, reach)]
        if step.axis == "child":
            parents = set(nodes)
            found = [node for node in found if parent[node] in parents]
    elif step.axis == "sibling":
        leftmost = {parent[node]: node for node in reversed(nodes)}
        found = [node for node in pool if node > leftmost.get(parent[node], node)]
    else:
        if step.axis == "next":
            nodes = sorted(end[node] for node in nodes if node and end[node] < end[parent[node]])
        found = [node for node in nodes if bisect_left(pool, node) < bisect_left(pool, node + 1)]
    for predicate in late:
        found = holding(tree, predicate, found)
    return found

"""Raza and Gulwani's comparison: least general generalisation, top-down alone, and hybrid."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from scrapy.http import HtmlResponse

from benchmarks import cases
from benchmarks.cases import Case
from benchmarks.replay import response_of
from benchmarks.scoring import canonical, cell, column
from benchmarks.sizes import rule_sizes
from benchmarks.tables import average, table
from scrapy_exsynth import Example, ExsynthError, learn
from scrapy_exsynth.crawl.responses import page_of
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import Path, Step, size
from scrapy_exsynth.synthesis.bottom_up import Target, common_atoms, common_tag, parents_of
from scrapy_exsynth.synthesis.nodesets import select
from scrapy_exsynth.synthesis.top_down import soft_negatives, top_down

MAX_EXAMPLES = 5
MIN_VALUES = 5  # in a column, as in the paper


class Column(NamedTuple):
    """A field of a list page whose values are each the whole text of an element."""

    response: HtmlResponse
    tree: Tree
    nodes: list[int]


class Program(NamedTuple):
    values: list[str]
    size: int


class Solution(NamedTuple):
    examples: int
    size: int


def least_general(task: Column, count: int) -> Program:
    """All that the examples share at each level, less the top ones that are idle."""
    path: Path = ()
    level = [Target(task.tree, 0, task.nodes[:count])]
    while level:
        path = (Step("child", common_tag(level), tuple(common_atoms(level))), *path)
        level = parents_of(level)
    tails = [(step.on("descendant"), *path[n + 1 :]) for n, step in enumerate(path)]
    nodes = select(task.tree, tails[0])
    return _program(task.tree, [tail for tail in tails if select(task.tree, tail) == nodes][-1])


def top_down_alone(task: Column, count: int) -> Program:
    """The smallest of the top-down programs that select fewest soft negatives."""
    target = Target(task.tree, 0, task.nodes[:count])
    negatives = soft_negatives(target)
    path = min(
        top_down([target], [negatives]),
        key=lambda path: (len(negatives.intersection(select(task.tree, path))), size(path)),
    )
    return _program(task.tree, path)


def hybrid(task: Column, count: int) -> Program:
    """The product. Unlike the others it gets only the texts, and has to find their nodes."""
    records = [{"value": task.tree.text(node)} for node in task.nodes[:count]]
    try:
        wrapper = learn(Example(task.response, *records, many=True))
    except ExsynthError:
        return Program([], 0)
    values = column(wrapper.extract(task.response), "value")
    return Program(values, sum(rule_sizes(wrapper.layouts[0])))


METHODS = {
    "Least general generalisation": least_general,
    "Top-down alone": top_down_alone,
    "Hybrid": hybrid,
}


def _program(tree: Tree, path: Path) -> Program:
    return Program(_values(tree, select(tree, path)), size(path))


def _values(tree: Tree, nodes: list[int]) -> list[str]:
    return [value for node in nodes for value in cell(tree.text(node))]


def solve(method: Callable[[Column, int], Program], task: Column) -> Solution | None:
    """Give the column's first values, one more each time, until exactly the column comes back."""
    for count in range(1, MAX_EXAMPLES + 1):
        program = method(task, count)
        if program.values == _values(task.tree, task.nodes):
            return Solution(count, program.size)
    return None


def columns(case: Case) -> Iterator[Column]:
    page = cases.visits(case)[0][0]
    response = response_of(page)
    tree = page_of(response).tree
    showing = defaultdict(list)  # the innermost elements with each text
    for node in range(len(tree)):
        if not any(tree.text(child) == tree.text(node) for child in tree.children(node)):
            showing[canonical(tree.text(node))].append(node)
    for field in cases.fields(case):
        if not any(isinstance(record.get(field), list) for record in page["records"]):
            nodes = _nodes(tree, [showing[value] for value in column(page["records"], field)])
            if len(nodes) >= MIN_VALUES:
                yield Column(response, tree, nodes)


def _nodes(tree: Tree, options: list[list[int]]) -> list[int]:
    """One of each value's options, in document order, of the kind that shows most of the values."""

    def kinds(node: int) -> list[object]:
        return [tree.path[node], (tree.path[node], tree.classes[node])]

    votes = Counter(kind for nodes in options for kind in {k for n in nodes for k in kinds(n)})
    chosen = [-1]
    for nodes in options:
        if not (later := [node for node in nodes if node > chosen[-1]]):
            return []
        chosen.append(max(later, key=lambda n: ([votes[k] for k in kinds(n)], -tree.path[n])))
    return chosen[1:]


def run(chosen: Iterable[Case]) -> Iterator[str]:
    results = [
        {name: solve(method, task) for name, method in METHODS.items()}
        for case in chosen
        for task in columns(case)
    ]
    common = [result for result in results if all(result.values())]
    counts = (1, 2, 3, MAX_EXAMPLES)
    yield table(
        f"The share of {len(results)} list columns solved, by examples given, "
        f"and means over the {len(common)} that every method solved",
        ["Method", *(f"Up to {count}" for count in counts), "Examples needed", "Operators"],
        (
            [
                name,
                *(
                    average((bool(r[name] and r[name].examples <= count) for r in results), 2)
                    for count in counts
                ),
                average((result[name].examples for result in common), 2),
                average((result[name].size for result in common), 1),
            ]
            for name in METHODS
        ),
    )

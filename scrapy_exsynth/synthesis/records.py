"""The rule that finds a list's records: the examples' alignment group, less its look-alikes."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.pages.text import Element
from scrapy_exsynth.pages.traits import in_margin, shape_likeness, shape_of, words_on
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.layout import Field, Layout
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.rules.selector import POSITIONS, Path, to_rule, to_xpath
from scrapy_exsynth.synthesis.alignment import Likeness, marks
from scrapy_exsynth.synthesis.bottom_up import Target
from scrapy_exsynth.synthesis.hybrid import Goal, synthesise_paths
from scrapy_exsynth.synthesis.nodesets import holding
from scrapy_exsynth.synthesis.seeding import Seeding
from scrapy_exsynth.synthesis.top_down import SECOND_CELL
from scrapy_exsynth.synthesis.views import View

_ADVERT_WORDS = frozenset({"ad", "ads", "advert", "advertisement", "adsense", "banner", "promo"})
_JUDGED = 150  # past so many records of one make, the rest of that make go unread


class Fit:
    """How well a scope's values match the example records', from 0 to 1; None if it has none."""

    def __init__(self, layout: Layout, examples: Sequence[View], sample: Sequence[View]) -> None:
        self.fields = layout.fields
        models = [self.texts(view) for view in examples[:5]]
        rows = [self.texts(view) for view in sample[:12]]
        self.shapes = {
            name: {shape_of(row[name]) for row in models if name in row} for name in self.fields
        }
        # A field counts for as much as it is usual.
        self.weights = {
            name: (sum(name in row for row in models + rows) / len(models + rows)) ** 2
            for name in self.fields
        }

        self.numeric = [
            name
            for name, shapes in self.shapes.items()
            if shapes and all(each.digits > 0.2 for each in shapes)
        ]

    def texts(self, view: View) -> dict[str, str]:
        texts: dict[str, str] = {}
        for name, field in self.fields.items():
            try:
                if isinstance(field, Field):
                    for match in field.matches(view.page, view.scope, first=True):
                        texts[name] = match.text
                elif field.read(view.page, view.scope):
                    texts[name] = "nested"
            except UnclearValueError:
                continue
        return texts

    def _is_heading(self, view: View, texts: dict[str, str]) -> bool:
        """Whether it is a menu's prompt, or a first row with words where records have digits."""
        row = view.scope
        if not view.is_json and row.tag == "option":
            return bool(row.get("value") == "")
        if (
            view.is_json
            or row.tag != "tr"
            or next(row.itersiblings("tr", preceding=True), None) is not None
        ):
            return False
        return bool(self.numeric) and not any(
            re.search(r"\d", texts.get(name, "")) for name in self.numeric
        )

    def __call__(self, view: View) -> float | None:
        texts = self.texts(view)
        if not texts:
            return None
        if self._is_heading(view, texts):
            return 0.0
        total = sum(
            self.weights[name]
            * min(
                max((shape_likeness(shape_of(text), each) for each in self.shapes[name]), default=0)
                / 0.65,
                1,
            )
            for name, text in texts.items()
        )
        return total / (sum(self.weights.values()) or 1)


def group_goal(view: View, seeds: Sequence[int], kin: Sequence[int]) -> Goal:
    """By structure alone, for when no field has been learned yet."""
    tree = view.page.tree
    return Goal(
        Target(tree, view.node, sorted(seeds)),
        set(kin),
        lambda node: _overlaps(view, seeds, node) or 1.0,
    )


def _overlaps(view: View, seeds: Sequence[int], node: int) -> float:
    tree = view.page.tree
    return math.inf if any(tree.contains(node, seed) for seed in seeds) else 0.0


def record_goal(view: View, likeness: Likeness, fit: Fit) -> Goal:
    """By structure and by values. A node that gives no value gives no record, so it is harmless."""
    tree, seeds = view.page.tree, likeness.seeds
    aside = in_margin(tree.elements[seeds[0]])
    seed_words = {word for seed in seeds for word in words_on(tree.elements[seed])}
    fits: dict[int, float | None] = {}

    def fit_of(node: int) -> float | None:
        if node not in fits:
            fits[node] = fit(View(view.page, tree.elements[node]))
        return fits[node]

    def is_record(node: int) -> bool:
        context, own, content = likeness.context(node), likeness.own(node), likeness.content(node)
        if len(wanted) > _JUDGED and min(context, own, content) > 0.9:
            return True
        if own + content < 0.6 or (value := fit_of(node)) is None:
            return False
        if min(context, own, content) > 0.9 and tree.place(node).nth > 1:
            return True  # one of the same make, whatever its values look like
        if is_advert(node) and min(content, value) < 0.85:
            return False
        if context >= 0.6 or (is_exact(node) and marks(tree, node) and is_inside(node)):
            return value + 0.5 * own + 0.7 * content >= 1.3 and value > 0.3
        return (
            (own >= 0.6 and min(content, value) >= 0.7) or (content >= 0.8 and value >= 0.9)
        ) and (aside or not in_margin(tree.elements[node]))

    def is_advert(node: int) -> bool:
        return not (_ADVERT_WORDS - seed_words).isdisjoint(words_on(tree.elements[node]))

    def is_inside(node: int) -> bool:
        return tree.contains(tree.common_ancestor(tree.parent[seed] for seed in seeds), node)

    def is_exact(node: int) -> bool:
        return likeness.own(node) >= 0.9 and likeness.content(node) >= (
            0.6 if marks(tree, node) else 0.75
        )

    def is_wrapper(n: int) -> bool:
        """Whether pool[n] only holds records, which would lend it their values."""
        node, *inside = pool[n : min(bisect_left(pool, tree.end[pool[n]]), n + 40)]
        inner = [texts(each) for each in inside if is_exact(each)]
        own = texts(node) if inner else {}
        whole = [each for each in inner if len(each) >= len(own) - 1]
        return own in inner or (len(whole) > 1 and not is_exact(node))

    def texts(node: int) -> dict[str, str]:
        return fit.texts(View(view.page, tree.elements[node]))

    wanted = set(seeds)
    pool = sorted({*likeness.pool(view.node), *likeness.cousins(view.node)})
    outer = 0
    for n, node in enumerate(pool):
        if node in wanted:
            outer = node
        elif outer and tree.contains(outer, node):  # a reply, or the rest after an unclosed tag
            if (
                is_exact(node)
                and is_record(node)
                and not texts(node).items() <= texts(outer).items()
                and not is_wrapper(n)
            ):
                wanted.add(node)
        elif (
            (is_exact(node) or not _overlaps(view, seeds, node))
            and is_record(node)
            and not is_wrapper(n)
        ):
            wanted.add(outer := node)
    return Goal(
        Target(tree, view.node, seeds),
        wanted,
        lambda node: _overlaps(view, seeds, node) or (0.01 if fit_of(node) is None else 1.0),
    )


def records_rules(goals: Sequence[Goal], keep: int, *, fields: int = 1) -> list[tuple[float, Rule]]:
    tree, scope, _ = goals[0].target
    rules = []
    for cost, paths, _ in synthesise_paths(goals, keep=keep, anchored=scope == 0):
        # "Nothing found", a note or an advert spans a table's row with one cell.
        if fields > 1 and all(_are_rows(goal) for goal in goals):
            paths = tuple(
                path
                if SECOND_CELL in path[-1].predicates
                else (*path[:-1], path[-1].where(SECOND_CELL))
                for path in paths
            )
        rules.append((cost, to_rule(paths, namespaced=tree.namespaced, css=not _counts(paths))))
    return rules


def _are_rows(goal: Goal) -> bool:
    tree, nodes = goal.target.tree, sorted(goal.wanted)
    bare = tree.tag[nodes[0]] == "tr" and not any(tree.classes[node] for node in nodes[:3])
    return bare and len(holding(tree, SECOND_CELL, nodes)) == len(nodes)


def cut_rules(seeded: Sequence[tuple[View, Seeding]], keep: int) -> list[Rule]:
    """Rules for the siblings that start runs, or for the elements that hold lines."""
    goals = []
    for view, (nodes, cut, period) in seeded:
        tree = view.page.tree
        seeds = [tree.parent[nodes[0]]] if period else nodes
        likeness = Likeness(tree, seeds)
        kin = [
            n
            for n in likeness.kin(view.node)
            if likeness.own(n) > 0.5 and likeness.content(n) >= 0.6
        ]
        if period or cut != "runs":  # a bare <p> like the container is any other paragraph
            kin = [node for node in kin if tree.classes[node]]
        goals.append(group_goal(view, seeds, [*seeds, *kin]))
    view, (nodes, cut, period) = seeded[0]
    if not period:
        return [replace(rule, cut=cut) for _, rule in records_rules(goals, keep)]
    tree = view.page.tree
    nth = tree.place(min(nodes)).nth
    # Headings that come ahead of the records are not among them.
    first = (
        nth
        if nth <= 2 * period and _is_headed(tree, min(nodes), period)
        else (nth - 1) % period + 1
    )
    heads = f"/*[position() >= {first} and (position() - {first}) mod {period} = 0]"
    return [
        Rule(
            xpath=" | ".join(to_xpath(path, namespaced=tree.namespaced) + heads for path in paths),
            cut=cut,
        )
        for _, paths, _ in synthesise_paths(goals, keep=keep)
    ]


def _is_headed(tree: Tree, start: int, period: int) -> bool:
    """Whether the siblings before a run have no digits, though the run has."""
    siblings = list(islice(tree.children(tree.parent[start]), 3 * period))
    at = siblings.index(start)
    before, run = (
        " ".join(map(tree.text, part)) for part in (siblings[:at], siblings[at : at + period])
    )
    return bool(re.search(r"\d", run)) and not re.search(r"\d", before)


def _counts(paths: Sequence[Path]) -> bool:
    """Whether CSS would count the siblings of every record, which takes quadratic time."""
    predicates = (each for path in paths for each in path[-1].predicates)
    return any(
        (each.value if each.kind == "not" else each).kind in POSITIONS for each in predicates
    )


def best_records_rule(
    rules: Sequence[tuple[float, Rule]], goals: Sequence[Goal], others: Sequence[View], fit: Fit
) -> Rule:
    """Other scopes choose: for the rule that finds most records that fit, and least else."""
    homes = {_home(tree.elements[node]) for (tree, _, _), wanted, _ in goals for node in wanted}
    scores = dict.fromkeys((rule for _, rule in rules), 0.0)
    for view in others if len(rules) > 1 else ():
        found = {rule: rule.select(view.page, view.scope)[:_JUDGED] for rule in scores}
        fits = {scope: fit(View(view.page, scope)) for scope in set().union(*found.values())}
        good = {
            scope
            for scope, value in fits.items()
            if value and value >= 0.6 and not in_margin(scope)
        }
        # Beside the usual list, records in a new container prove nothing.
        usual = {scope for scope in good if _home(scope) in homes} or good
        bad = {scope for scope, value in fits.items() if value is not None} - good
        totals = {
            rule: len(usual.intersection(each)) - len(bad.intersection(each))
            for rule, each in found.items()
        }
        best = max(totals.values())
        for rule, total in totals.items():
            scores[rule] += (total < best) * (1.5 + 4 * min((best - total) / max(best, 1), 1))
    return min(rules, key=lambda each: each[0] + scores[each[1]] / math.sqrt(len(others) or 1))[1]


def _home(record: Element) -> frozenset[str]:
    parent = record.getparent()
    return frozenset() if parent is None else words_on(parent)

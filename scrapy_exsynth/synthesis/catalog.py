"""Learning an item and a list of items, each inside its parent's scope, to any depth."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from scrapy_exsynth.errors import LearningError
from scrapy_exsynth.limits import check_time
from scrapy_exsynth.pages.embedded import Document
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Spot
from scrapy_exsynth.pages.text import squeeze
from scrapy_exsynth.rules.layout import ENTRY, Field, Layout
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.alignment import Likeness
from scrapy_exsynth.synthesis.explain import why_no_list
from scrapy_exsynth.synthesis.fields import learn_field
from scrapy_exsynth.synthesis.json_paths import hits, record_paths
from scrapy_exsynth.synthesis.lesson import ABSENT
from scrapy_exsynth.synthesis.locate import locate, plain
from scrapy_exsynth.synthesis.records import (
    Fit,
    best_records_rule,
    cut_rules,
    group_goal,
    record_goal,
    records_rules,
)
from scrapy_exsynth.synthesis.seeding import Seeding, seedings
from scrapy_exsynth.synthesis.views import View, field_views, scalars

_SAMPLE = 24  # unlabelled records that rank a field's rules
_ATTEMPTS = 4  # readings of the example records; Raza and Gulwani try as many

Pins = Mapping[str, Rule]


class Result(NamedTuple):
    layout: Layout | None
    failures: dict[str, str]
    merit: float = 0.0  # how many records fit the examples, less those that don't

    @property
    def is_cut(self) -> bool:
        return bool(self.layout and self.layout.records and self.layout.records.cut)

    @property
    def is_sound(self) -> bool:
        """Any element is a list of one, so that alone is not enough."""
        return bool(self.layout) and not self.failures and self.merit > 1


def learn_item(
    views: Sequence[View], others: Sequence[View], pins: Pins
) -> tuple[Layout, dict[str, str]]:
    """Each view is labelled with one record. `others` are more scopes of the same kind."""
    fields: dict[str, Field | Layout] = {}
    failures: dict[str, str] = {}
    taken: set[object] = set()
    values = {
        id(view.scope): frozenset(squeeze(str(plain(label))) for label in scalars(view.label))
        for view in views
    }
    for name in dict.fromkeys(name for view in views for name in view.label):
        check_time()
        labelled = field_views(views, name)
        shown = next((view for view in labelled if view.label is not ABSENT), None)
        if shown is None:
            continue
        unlabelled = [*(view for view in views if view.label.get(name) is None), *others]
        nested = shown.label[0] if isinstance(shown.label, list) else shown.label
        if isinstance(nested, Mapping | list):
            inner = {
                key.partition(".")[2]: rule
                for key, rule in pins.items()
                if key.startswith(f"{name}.")
            }
            layout, problems, _ = _learn_nested(labelled, unlabelled, inner)
            fields[name] = layout or Field((), isinstance(shown.label, list))
            failures |= {f"{name}.{key}".rstrip("."): cause for key, cause in problems.items()}
            continue
        try:
            fields[name] = learn_field(
                name, labelled, unlabelled, values[id(shown.scope)], pins.get(name), taken
            )
        except LearningError as error:
            fields[name], failures[name] = Field((), isinstance(shown.label, list)), str(error)
    fields |= {
        name: Field((rule,))
        for name, rule in pins.items()
        if name not in fields and "." not in name
    }
    return Layout(fields), failures


def _learn_nested(views: Sequence[View], others: Sequence[View], pins: Pins) -> Result:
    model = next(view.label for view in views if view.label is not ABSENT)
    if isinstance(model, Mapping):
        absent = dict.fromkeys(model, ABSENT)
        return Result(
            *learn_item(
                [v._replace(label=absent) if v.label is ABSENT else v for v in views], others, pins
            )
        )
    lists: list[list[Any]] = [[] if view.label is ABSENT else view.label for view in views]
    records = [
        [
            each if isinstance(each, Mapping) else {ENTRY: each}
            for each in entries
            if any(True for _ in scalars(each))
        ]
        for entries in lists
    ]
    return learn_list(
        [view._replace(label=each) for view, each in zip(views, records, strict=True)], others, pins
    )


def learn_list(views: Sequence[View], others: Sequence[View], pins: Pins) -> Result:
    """Each view is labelled with some of its records, or with none if it has none."""
    shown = [view for view in views if view.label]
    empty = [view for view in views if not view.label]
    best = Result(None, {})
    for result in _attempts(shown, empty, others, pins):
        # Many ways to cut a text give the examples, so cuts compete; other readings don't.
        if best.is_sound and not result.is_cut:
            break
        if result.layout and (not best.layout or _faults(result) < _faults(best)):
            best = result
        if best.is_sound and not best.is_cut:
            break
    return best if best.layout else Result(None, why_no_list(shown[0]))


def _faults(result: Result) -> tuple[int, float]:
    return len(result.failures), -result.merit


def _attempts(
    shown: Sequence[View], empty: Sequence[View], others: Sequence[View], pins: Pins
) -> Iterator[Result]:
    if not any(view.is_json for view in shown):
        options = [list(islice(seedings(view), _ATTEMPTS)) for view in shown[1:]]
        tried = []
        for seeding in islice(seedings(shown[0]), 3 * _ATTEMPTS):
            if seeding in tried:
                continue
            tried.append(seeding)
            seeded = [(shown[0], seeding)]
            for view, choices in zip(shown[1:], options, strict=True):
                seeded += [(view, each) for each in _matching(shown[0], seeding, view, choices)]
            if len(seeded) == len(shown):
                yield (_cut_list if seeding.cut else _element_list)(seeded, empty, others, pins)
            if len(tried) == _ATTEMPTS:
                break
    for rule in islice(record_paths(shown[0]), _ATTEMPTS):
        yield learn_within(rule, shown, others, pins)


def _matching(first: View, model: Seeding, view: View, choices: Sequence[Seeding]) -> list[Seeding]:
    """The reading of another view that is cut like `model`, raised to the same kind of element."""
    tree, theirs = view.page.tree, first.page.tree
    kind = theirs.tag[model.nodes[0]], theirs.classes[model.nodes[0]][:1]
    for seeding in choices:
        if seeding.cut == model.cut:
            lines = [[node, *tree.ancestors(node, view.node)] for node in seeding.nodes]
            if view.is_page and not any(
                (tree.tag[n], tree.classes[n][:1]) == kind for n in lines[-1]
            ):
                break  # another template, which gets a layout of its own
            raised = [
                next((n for n in line if (tree.tag[n], tree.classes[n][:1]) == kind), line[0])
                for line in lines
            ]
            return [seeding._replace(nodes=raised) if len(set(raised)) == len(raised) else seeding]
    return []


def _element_list(
    seeded: Sequence[tuple[View, Seeding]],
    empty: Sequence[View],
    others: Sequence[View],
    pins: Pins,
) -> Result:
    """Learn the fields on the examples' alignment group; then let their values settle the group."""
    examples: list[View] = []
    sample: list[View] = []
    likenesses, goals = [], []
    for view, (nodes, *_) in seeded:
        tree = view.page.tree
        likenesses.append(Likeness(tree, nodes))
        kin = likenesses[-1].kin(view.node)
        goals.append(group_goal(view, nodes, kin))
        examples += [
            View(view.page, tree.elements[n], record)
            for n, record in zip(nodes, view.label, strict=True)
        ]
        sample += [
            View(view.page, tree.elements[n])
            for n in likenesses[-1].varied([n for n in kin if n not in nodes], _SAMPLE)
        ]
    for _, rule in records_rules(goals, 1) if others else ():
        sample += _spread(
            [
                View(view.page, each)
                for view in others
                for each in rule.select(view.page, view.scope)
            ]
        )
    layout, failures = learn_item(examples, sample, pins)
    if not any(isinstance(field, Layout) or field.rules for field in layout.fields.values()):
        return Result(None, failures)
    fit = Fit(layout, examples, sample)
    goals = [
        record_goal(view, likeness, fit)
        for (view, _), likeness in zip(seeded, likenesses, strict=True)
    ]
    rules = [
        (cost, rule)
        for cost, rule in records_rules(
            goals, 12 if empty else 5 if others else 1, fields=len(layout.fields)
        )
        if not any(Layout(layout.fields, rule).read(view.page, view.scope) for view in empty)
    ]
    if not rules:
        return Result(None, failures)
    merit = sum(len(goal.wanted) for goal in goals)
    return Result(
        Layout(layout.fields, best_records_rule(rules, goals, others, fit)), failures, merit
    )


def _cut_list(
    seeded: Sequence[tuple[View, Seeding]],
    empty: Sequence[View],
    others: Sequence[View],
    pins: Pins,
) -> Result:
    for rule in cut_rules(seeded, 12 if empty else 1):
        if not any(rule.select(view.page, view.scope) for view in empty):
            return learn_within(rule, [view for view, _ in seeded], others, pins)
    return Result(None, {})


def learn_within(rule: Rule, shown: Sequence[View], others: Sequence[View], pins: Pins) -> Result:
    """Learn the fields of the records that `rule` finds."""
    examples: list[View] = []
    sample: list[View] = []
    for view in shown:
        free = _scopes(rule, view)
        for record in view.label:
            labels = _detached(view.page, record) if rule.cut or rule.jmespath else record
            n = _holder(free, labels)
            if n is None:
                return Result(None, why_no_list(view))
            examples.append(free.pop(n)._replace(label=labels))
        sample += _spread(free)
    sample += _spread([each for view in others for each in _scopes(rule, view)])
    layout, failures = learn_item(examples, sample, pins)
    fit = Fit(layout, examples, ())
    fits = (
        [value for view in sample if (value := fit(view)) is not None]
        if rule.cut
        else [1.0] * len(sample)
    )
    return Result(
        Layout(layout.fields, rule),
        failures,
        len(examples) + sum(2 * value - 1.4 for value in fits),
    )


def _scopes(rule: Rule, view: View) -> list[View]:
    """Records that were cut out become a page of their own, so that they can be searched."""
    page, scopes = view.page, rule.select(view.page, view.scope)
    if rule.cut:
        root = etree.Element("records")
        scopes = [scope for scope in scopes if len(scope) or (scope.text or "").strip()]
        root.extend(scopes)
        page = Page(page.base, root)
    return [View(page, scope) for scope in scopes]


def _holder(scopes: Sequence[View], record: Any) -> int | None:
    """The scope that shows most of a record's values, and shows them best."""
    labels = list(scalars(record))
    best: tuple[float, int | None] = 0.0, None
    for n, view in enumerate(scopes):
        if view.is_json:
            places = [
                [found for _, found in hits(view, Document(view.scope), label)] for label in labels
            ]
        else:
            places = [locate(view.page, label, view.node) for label in labels]
        score = sum(1 - min(found[0].cost, 4) / 10 for found in places if found)
        if score > best[0] + 0.2:
            best = score, n
            if all(places):
                break
    return best[1]


def _detached(page: Page, label: Any) -> Any:
    """A label without its places on `page`."""
    if isinstance(label, Mapping):
        return {name: _detached(page, each) for name, each in label.items()}
    if isinstance(label, list):
        return [_detached(page, each) for each in label]
    return page.absolute(label.value) if isinstance(label, Spot) and label.is_link else plain(label)


def _spread(views: list[View]) -> list[View]:
    return views[:: len(views) // _SAMPLE + 1]

"""Learning one field: propose rules, keep those that give the examples, and rank them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from scrapy_exsynth.errors import LearningError
from scrapy_exsynth.pages.embedded import documents
from scrapy_exsynth.rules.dates import ORDERS
from scrapy_exsynth.rules.layout import Field
from scrapy_exsynth.rules.rule import DATE_TYPES, NUMBER_TYPES, Rule
from scrapy_exsynth.synthesis.amendments import eager, guarded, steadied, unstruck
from scrapy_exsynth.synthesis.anchors import is_anchored
from scrapy_exsynth.synthesis.candidates import Brief, merged, value_candidates
from scrapy_exsynth.synthesis.entries import entry_candidates
from scrapy_exsynth.synthesis.evidence import SURE, read
from scrapy_exsynth.synthesis.explain import why_unlearned
from scrapy_exsynth.synthesis.headings import heading_candidates
from scrapy_exsynth.synthesis.json_paths import json_candidates
from scrapy_exsynth.synthesis.lesson import ABSENT
from scrapy_exsynth.synthesis.locate import locate, same, spellings
from scrapy_exsynth.synthesis.ranking import Ranked, rank
from scrapy_exsynth.synthesis.views import Candidate, View, scalars

_SPARES = 3
_BREADTH = 5


def learn_field(
    name: str,
    views: Sequence[View],
    others: Sequence[View],
    values: frozenset[str],
    pin: Rule | None,
    taken: set[object],
) -> Field:
    """`views` are labelled with the field's value or ABSENT. Raises LearningError.

    `values` are all the examples of the first record that has this field, squeezed. `taken` are the
    places that the record's other fields read, and gains this field's.
    """
    shown = [view for view in views if view.label is not ABSENT]
    many = isinstance(shown[0].label, list)
    if pin and (pinned := _pinned(pin, views, shown)):
        return Field((pinned,), many)
    # A narrow search is enough if nothing speaks against its best rule.
    for breadth in (1, _BREADTH):
        brief = Brief(name, values, breadth)
        options = _distinct(_candidates(shown[:3], brief))
        # Two fields that happen to be equal in the examples still have a place each.
        perfect = [
            each._replace(cost=each.cost + 0.7 * (each.origin in taken))
            for each in _perfect(options, views, breadth)
        ]
        perfect += _amended(perfect[:6], views, partial(unstruck, others=others))
        if others and breadth > 1 and not many:
            perfect += _amended(
                perfect[:4], views, partial(steadied, shown=shown[0], others=others)
            )
        if (
            not perfect
            and breadth > 1
            and (absent := [view for view in views if view.label is ABSENT])
        ):
            unguarded = _perfect(options, shown, 1)[:3]
            perfect = _amended(unguarded, views, partial(guarded, shown=shown[0], absent=absent))
        ranked = rank(perfect, shown[:3], others, name)
        if ranked and min(ranked[0].support, default=SURE) >= SURE:
            break
    rules = _with_fallback(ranked) if ranked else _cover(views, others, brief, options)
    taken.update(each.candidate.origin for each in ranked[:1])
    rules = [
        next(
            (each for each in eager(rule, [*shown, *others]) if _faults(each, views) is not None),
            rule,
        )
        for rule in rules
    ]
    spares = _spares(ranked, rules) if ranked else ()
    return Field(tuple(_settled(rule, others) for rule in rules), many, spares)


def _candidates(shown: Sequence[View], brief: Brief) -> Iterator[Candidate]:
    view = shown[0]
    visible = False
    if not any(each.is_json for each in shown):
        many = isinstance(view.label, list)
        places = [locate(view.page, label, view.node) for label in scalars(view.label)]
        visible = all(found and found[0].cost < 1.6 for found in places)
        yield from (entry_candidates if many else value_candidates)(shown, brief)
        if not (many or view.is_page or places[0]):
            yield from heading_candidates(view)
    if (
        view.is_json
        or not visible
        or (view.is_page and documents(view.page, linked_data_only=True))
    ):
        longest = max(shown, key=lambda each: len(list(scalars(each.label))))
        yield from json_candidates(longest, brief, thorough=not visible)


def _distinct(candidates: Iterator[Candidate]) -> list[Candidate]:
    cheapest: dict[Rule, Candidate] = {}
    for candidate in sorted(candidates, key=lambda each: each.cost):
        cheapest.setdefault(candidate.rule, candidate)
    return list(cheapest.values())


def _perfect(options: Sequence[Candidate], views: Sequence[View], breadth: int) -> list[Candidate]:
    """The cheapest rules that give every example: a few queries on each kind of grounds."""
    queries: dict[object, set[object]] = defaultdict(set)
    chosen = []
    for candidate in options:
        rule, tried = candidate.rule, queries[_grounds(candidate)]
        query = rule.css, rule.xpath, rule.jmespath
        if (query in tried or len(tried) < breadth) and (
            faults := _faults(rule, views)
        ) is not None:
            tried.add(query)
            chosen.append(candidate._replace(cost=candidate.cost + faults))
    return chosen


def _amended(
    candidates: Sequence[Candidate], views: Sequence[View], amend: Callable[[Rule], Iterator[Rule]]
) -> list[Candidate]:
    """Each candidate's first amendment that still gives the examples."""
    return [
        Candidate(cost + 0.4, amended, origin)
        for cost, rule, origin in candidates
        for amended in islice((each for each in amend(rule) if _faults(each, views) is not None), 1)
    ]


def _faults(rule: Rule, views: Sequence[View]) -> float | None:
    """None unless the rule gives every label. Entries ahead of the examples cost a little."""
    total = 0.0
    for view in views:
        if view.label is ABSENT:
            if read(rule, view, 1):
                return None
        elif isinstance(view.label, list):
            values = [match.value for match in read(rule, view)]
            at = [
                next((n for n, value in enumerate(values) if same(view.page, label, value)), None)
                for label in view.label
            ]
            if None in at:
                return None
            ahead = max(n or 0 for n in at) + 1 - len(at)
            total += (1.0 + 0.5 * math.log(ahead)) if ahead > 0 else 0.0
        elif not any(same(view.page, view.label, match.value) for match in read(rule, view, 1)):
            return None
    return total


def _cover(
    views: Sequence[View], others: Sequence[View], brief: Brief, options: list[Candidate]
) -> list[Rule]:
    """Sequential covering: each disjunct gives some of the examples left, and nothing wrong."""
    rules: list[Rule] = []
    left = list(views)
    shown = [view for view in views if view.label is not ABSENT]
    for view in shown[:8]:
        options += _candidates([view], brief)
    options = _distinct(iter(options))
    while shown := [view for view in left if view.label is not ABSENT]:
        reach = {}
        for candidate in options:
            right = [
                n
                for n, view in enumerate(left)
                if view.label is not ABSENT and _faults(candidate.rule, [view]) is not None
            ]
            if right and not any(
                read(candidate.rule, view, 1) for n, view in enumerate(left) if n not in right
            ):
                reach[candidate] = right
        if not reach:
            raise LearningError(why_unlearned(shown))
        most = max(map(len, reach.values()))
        widest = list(islice((each for each, right in reach.items() if len(right) == most), 40))
        best = rank(widest, shown, others, brief.name)[0].candidate
        rules.append(best.rule)
        left = [view for n, view in enumerate(left) if n not in reach[best]]
        others = [view for view in others if not read(best.rule, view, 1)]
    return rules


def _with_fallback(ranked: Sequence[Ranked]) -> list[Rule]:
    """The best rule and, for scopes where it is empty, rivals that never contradict it."""
    best = ranked[0]
    rules, values = [best.candidate.rule], list(best.values)
    credited = {
        (n, value)
        for each in ranked
        for n, value in enumerate(each.values)
        if each.support[n] >= SURE and each.candidate.origin == best.candidate.origin
    }
    discredited = {
        (n, value)
        for each in ranked
        if each.candidate.origin == best.candidate.origin
        for n, value in enumerate(each.values)
        if each.support[n] < 0 and (n, value) not in credited
    }
    for rival in ranked[1:]:
        pairs = list(zip(values, rival.values, rival.support, strict=True))
        gained = [
            0 if (n, theirs) in discredited else support
            for n, (ours, theirs, support) in enumerate(pairs)
            if ours is None and theirs is not None
        ]
        if not gained or min(gained) < SURE or not _agree(values, rival.values) or len(rules) == 3:
            continue
        shared = sum(ours is not None and theirs is not None for ours, theirs, _ in pairs)
        near = rival.candidate.cost < best.candidate.cost + 1
        if near or (shared and not (rival.candidate.rule.regex and not best.candidate.rule.regex)):
            covers = (
                shared == len(values) - values.count(None)
                and rival.candidate.origin == best.candidate.origin
            )
            rules = [rival.candidate.rule] if covers else [*rules, rival.candidate.rule]
            values = [theirs if ours is None else ours for ours, theirs, _ in pairs]
    return rules


def _agree(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(ours, theirs, strict=True))


def _spares(ranked: Sequence[Ranked], rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """Rivals that rest on other evidence. Metadata comes first: it is what outlives a redesign."""
    best = ranked[0]
    seen = {_grounds(best.candidate)}
    spares = []
    for rival in ranked[1:]:
        grounds = _grounds(rival.candidate)
        lively = not rival.values or any(value is not None for value in rival.values)
        if (
            grounds not in seen
            and lively
            and rival.candidate.rule not in rules
            and _agree(best.values, rival.values)
        ):
            seen.add(grounds)
            spares.append(rival.candidate.rule)
    metadata = [rule for rule in spares if rule.jmespath or (rule.css or "").startswith("meta")]
    return tuple(dict.fromkeys(metadata[:2] + spares))[:_SPARES]


def _grounds(candidate: Candidate) -> object:
    return candidate.origin, is_anchored(candidate.rule)


def _settled(rule: Rule, others: Sequence[View]) -> Rule:
    """Let other scopes settle a decimal point or a day-month order that the examples left open."""
    if rule.type in NUMBER_TYPES and rule.point is None:
        options = [replace(rule, point=point) for point in ".,"]
    elif rule.type in DATE_TYPES and rule.order is None:
        options = [replace(rule, order=order) for order in ORDERS[:2]]
    else:
        return rule
    counts = ([len(read(option, view, 20)) for option in options] for view in others)
    # A majority would be a guess, so every scope that can tell has to agree.
    favoured = {options[each.index(max(each))] for each in counts if each[0] != each[1]}
    return favoured.pop() if len(favoured) == 1 else rule


def _pinned(pin: Rule, views: Sequence[View], shown: Sequence[View]) -> Rule | None:
    """The user's selector, reading the examples' type; None if it does not give the examples."""
    label = next(scalars(shown[0].label))
    if isinstance(label, str):
        readings = [Rule(type="url")] * any(
            f.spot.is_link for f in locate(shown[0].page, label, shown[0].node)[:1]
        ) + [Rule()]
    else:
        found = [
            r
            for view in shown
            for m in read(pin, view, 5)
            for value in scalars(view.label)
            for *_, r in spellings(m.text, value)
        ]
        readings = [merged(found)]
    return next(
        (
            rule
            for reading in readings
            if _faults(rule := merged([pin, reading]), views) is not None
        ),
        None,
    )

"""The one ranking of rules: their cost, less the evidence of scopes that have no labels.

A value is evidence for a rule if it keeps the examples' shape, label and surroundings. An empty
result is no evidence either way, so a rule never gains by filling a field with something else.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.limits import check_time
from scrapy_exsynth.pages.text import squeeze, words_of
from scrapy_exsynth.pages.traits import (
    in_margin,
    is_struck,
    lineage,
    shape_likeness,
    shape_of,
    text_before,
)
from scrapy_exsynth.rules.layout import Field
from scrapy_exsynth.rules.rule import Match, Rule
from scrapy_exsynth.synthesis.alignment import names, overlap
from scrapy_exsynth.synthesis.views import Candidate, View

SURE = 0.75  # the support of a value that raises no question
_WEIGHT = 6.0  # of unanimous evidence, in units of cost
_LEVELS = (0.4, 0.3, 0.2, 0.1)  # the weight of an element, and of each ancestor


class Traits(NamedTuple):
    label: str
    look: tuple[tuple[str, frozenset[str]], ...]
    aside: bool  # struck out, or in the page's margins


class Ranked(NamedTuple):
    key: tuple[float, str]
    candidate: Candidate
    values: Sequence[Any]  # in each unlabelled scope; None if it has none
    support: Sequence[float]  # for each value: about 1 if it is just like the examples, 0 if none


def read(rule: Rule, view: View, limit: int | None = None) -> list[Match]:
    try:
        return list(islice(rule.find(view.page, view.scope), limit))
    except UnclearValueError:
        return []


def traits(view: View, match: Match) -> Traits | None:
    element, source = match.element, match.source
    if element is None:
        return None
    tail = getattr(source, "is_tail", False)
    attribute = getattr(source, "is_attribute", False)
    key = traits, source.getparent() if tail else element, tail, attribute
    if key not in view.page.cache:
        if attribute:  # a link's label is its own text
            label = "".join(islice(element.itertext(), 4))
        else:
            label = text_before(key[1], tail=tail)
        line = lineage(element, len(_LEVELS))
        line = line[: line.index(view.scope) + 1] if view.scope in line else line
        look = tuple(
            (each.tag, names(f"{each.get('class', '')} {each.get('id', '')}".split()))
            for each in line
        )
        view.page.cache[key] = Traits(
            squeeze(label), look, is_struck(element) or (view.is_page and in_margin(element))
        )
    found: Traits = view.page.cache[key]
    return found


def rank(
    candidates: Sequence[Candidate], shown: Sequence[View], others: Sequence[View], *, many: bool
) -> list[Ranked]:
    """Best first. Each candidate gives the examples in one of the `shown` views at least."""
    if not others:
        return sorted(
            (Ranked((each.cost, str(each.rule)), each, (), ()) for each in candidates), key=_key
        )
    limit = 40 if many else 2
    trials = []
    for candidate in candidates:
        check_time()
        models = [
            (view, match)
            for view in shown
            for match in read(candidate.rule, view, 3 if many else 1)
        ]
        trials.append(
            _Trial(
                candidate,
                models,
                [read(candidate.rule, view, limit) for view in others],
                others,
                many,
            )
        )
    # A text is a label if it recurs beside the values that some rule from the same place reads.
    labelled = {trial.candidate.origin for trial in trials if trial.keeps_label}
    origins: dict[tuple[int, Any], set[object]] = defaultdict(set)
    for trial in trials:
        for n, value in enumerate(trial.values):
            origins[n, value].add(trial.candidate.origin)
    least_repetition = min(
        (trial.repetition for trial in trials if trial.filled >= len(others) / 2), default=1.0
    )
    ranked = []
    for trial in trials:
        support = trial.support(labelled=trial.candidate.origin in labelled)
        echoes = sum(
            value is not None and len(origins[n, value]) > 1 for n, value in enumerate(trial.values)
        )
        monotony = max(trial.repetition - least_repetition - 0.2, 0) * trial.filled
        evidence = (sum(support) + 0.15 * echoes - monotony) / (len(others) + 1)
        key = round(trial.candidate.cost - _WEIGHT * evidence, 6), str(trial.candidate.rule)
        ranked.append(Ranked(key, trial.candidate, trial.values, support))
    return sorted(ranked, key=_key)


def _key(ranked: Ranked) -> tuple[float, str]:
    return ranked.key


class _Trial:
    """One rule, run on the examples and on the unlabelled scopes."""

    def __init__(
        self,
        candidate: Candidate,
        models: Sequence[tuple[View, Match]],
        results: Sequence[list[Match]],
        others: Sequence[View],
        many: bool,
    ) -> None:
        self.candidate, self.results, self.many = candidate, results, many
        self.shapes = {shape_of(match.text) for _, match in models}
        self.models = [each for view, match in models if (each := traits(view, match))]
        self.traits = [
            traits(view, found[0]) if found else None
            for view, found in zip(others, results, strict=True)
        ]
        self.values = [
            (tuple(match.value for match in found) if many else found[0].value) if found else None
            for found in results
        ]
        counts = Counter(value for value in self.values if value is not None)
        self.filled = counts.total()
        if not many:
            counts.update(match.value for _, match in models)
        self.repetition = (max(counts.values(), default=1) - 1) / max(counts.total() - 1, 1)
        self.labels = {model.label for model in self.models} - {""}
        kept = sum(each is not None and each.label in self.labels for each in self.traits)
        self.keeps_label = kept >= max(len(others) / 3, 1) or any(
            label.endswith(":") for label in self.labels
        )

    def support(self, *, labelled: bool) -> list[float]:
        return [
            self._support(found, own, labelled) if found else 0.0
            for found, own in zip(self.results, self.traits, strict=True)
        ]

    def _support(self, found: list[Match], own: Traits | None, labelled: bool) -> float:
        sample = found[:2] + found[-1:] if self.many else found[:1]
        shape = sum(
            max(shape_likeness(shape_of(m.text), each) for each in self.shapes) for m in sample
        ) / len(sample)
        support = 1.0 - 2.2 * max(0.8 - shape, 0) - 0.3 * (1 - shape)
        if not self.many and len(found) > 1 and found[0].value != found[1].value:
            support -= 0.25
        if own and self.models:
            support -= 1.5 * (1 - max(_look_likeness(own, model) for model in self.models))
            support -= 1.5 * (own.aside and not self.models[0].aside)
            if labelled and own.label not in self.labels:
                related = any(
                    set(words_of(own.label)) & set(words_of(label)) for label in self.labels
                )
                named = bool(own.look[0][1]) and own.look[0] == self.models[0].look[0]
                support -= 0.2 if related else 0.8 if named else 1.4
        return support


def _look_likeness(a: Traits, b: Traits) -> float:
    """Levels may be shifted by a wrapper, so each is compared with its best counterpart."""
    if a.look == b.look:
        return 1.0
    total = 0.0
    for n, (weight, (tag, classes)) in enumerate(zip(_LEVELS, a.look, strict=False)):
        total += weight * max(
            (
                (0.4 * (tag == other) + 0.6 * overlap(classes, theirs)) * (1 if m == n else 0.8)
                for m, (other, theirs) in enumerate(b.look)
                if abs(m - n) < 2
            ),
            default=0,
        )
    return total / sum(_LEVELS[: len(a.look)])


def is_in_doubt(field: Field, models: Sequence[View], view: View) -> bool:
    """Whether a field is empty in a scope, unlike its values in `models`, or gainsaid by a spare."""
    rule, found = next(
        ((rule, found) for rule in field.rules if (found := read(rule, view, 2))), (None, [])
    )
    if rule is None:
        return True
    if any(
        theirs[0].value != found[0].value
        for spare in field.spares
        if (theirs := read(spare, view, 1))
    ):
        return True
    known = [(model, match) for model in models for match in read(rule, model, 1)]
    trial = _Trial(Candidate(0, rule, None), known, [found], [view], field.many)
    return (
        bool(known)
        and trial.support(labelled=trial.keeps_label or len(known) > len(trial.labels))[0] < SURE
    )

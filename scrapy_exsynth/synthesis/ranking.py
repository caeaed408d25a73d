"""The one ranking of rules: their cost, less the evidence of scopes that have no labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from scrapy_exsynth.synthesis.evidence import Trial
from scrapy_exsynth.synthesis.priors import mentions
from scrapy_exsynth.synthesis.views import Candidate, View

_WEIGHT = 6.0  # of unanimous evidence, in units of cost
_EXCUSED = 0.6  # the support for having no value in a scope that lacks the example's place
_OUTDONE = 0.5
_ECHO = 0.1  # the support from each other place that gives the same value


class Ranked(NamedTuple):
    key: tuple[float, str]
    candidate: Candidate
    values: Sequence[Any]  # in each unlabelled scope; None if it has none
    support: Sequence[float]  # for each value: about 1 if it is just like the examples, 0 if none


def rank(
    candidates: Sequence[Candidate], shown: Sequence[View], others: Sequence[View], field: str
) -> list[Ranked]:
    """Best first. Each candidate gives the examples in one of the `shown` views at least."""
    if not (others and candidates):
        ranked = [Ranked((each.cost, str(each.rule)), each, (), ()) for each in candidates]
        return sorted(ranked, key=lambda each: each.key)
    many = isinstance(shown[0].label, list)
    trials = {each: Trial(each.rule, shown, others, many=many) for each in candidates}
    labelled = {
        (each.origin, trial.labels)
        for each, trial in trials.items()
        if trial.keeps_label
        or any((len(label) < 20 and mentions(label, field)) for label in trial.labels)
    }
    supports = {
        each: trial.support(labelled=(each.origin, trial.labels) in labelled)
        for each, trial in trials.items()
    }
    givers: dict[tuple[int, Any], set[object]] = defaultdict(set)
    reach: Counter[object] = Counter()
    leaders: dict[object, list[tuple[float, Any]]] = {}
    for each, trial in trials.items():
        own = list(zip(supports[each], trial.values, strict=True))
        pairs = zip(leaders.get(each.origin, own), own, strict=True)
        leaders[each.origin] = [max(pair, key=lambda one: one[0]) for pair in pairs]
        reach[each.origin] = max(reach[each.origin], sum(one > 0 for one in supports[each]))
        for n, value in enumerate(trial.values):
            if value is not None:
                givers[n, value].add(each.origin)
    # A rule that repeats itself where another varies has found a fixture of the template.
    variety = min((t.repetition for t in trials.values() if t.filled >= len(others) / 3), default=1)
    ranked = []
    for each, trial in trials.items():
        echoes = sum(
            min(len(givers[pair]) - 1, 3) for pair in enumerate(trial.values) if pair in givers
        )
        monotony = max(trial.repetition - variety - 0.2, 0) * trial.filled
        # A label that never comes again is excused once.
        once = (each.origin, trial.labels) in labelled
        lacking = len(others) - reach[each.origin] if reach[each.origin] else once
        evidence = sum(supports[each]) + _ECHO * echoes + _EXCUSED * lacking - 1.2 * monotony
        # Users need every record right, so even one that a rival reads better counts.
        outdone = any(
            support < best - 0.4 and value != its_value
            for support, value, (best, its_value) in zip(
                supports[each], trial.values, leaders[each.origin], strict=True
            )
        )
        key = (
            round(each.cost + _OUTDONE * outdone - _WEIGHT * evidence / (len(others) + 1), 6),
            str(each.rule),
        )
        ranked.append(Ranked(key, each, trial.values, supports[each]))
    return sorted(ranked, key=lambda each: each.key)

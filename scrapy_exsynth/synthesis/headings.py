"""Rules for a value that several records share: the heading of their section, or of the page."""

from collections.abc import Iterator
from dataclasses import replace

from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import POSITIONS, Step, xpath_attribute, xpath_step
from scrapy_exsynth.synthesis.bottom_up import Target, steps
from scrapy_exsynth.synthesis.candidates import patterns_for
from scrapy_exsynth.synthesis.locate import locate
from scrapy_exsynth.synthesis.priors import step_cost, vagueness
from scrapy_exsynth.synthesis.views import Candidate, View


def heading_candidates(view: View) -> Iterator[Candidate]:
    """From the nearest places before the view's record that show its label."""
    places = locate(view.page, view.label)
    earlier = [each for each in places if each.spot.node < view.node and each.spot.piece is None]
    nearest = sorted(earlier, key=lambda each: (round(each.cost), -each.spot.node))[:3]
    for spot, reading, cost in nearest:
        suffix = f"/{xpath_attribute(spot.attribute)}" if spot.attribute else ""
        for more, pattern in patterns_for([spot], reading):
            for extra, xpath in _routes(view.page.tree, view.node, spot.node):
                rule = replace(reading, xpath=xpath + suffix, regex=pattern)
                yield Candidate(cost + more + extra, rule, spot)


def _routes(tree: Tree, record: int, heading: int) -> Iterator[tuple[float, str]]:
    """Up from a record, back to the nearest sibling that holds a heading, and down to it."""

    def spell(step: Step) -> str:
        return xpath_step(step, namespaced=tree.namespaced)

    around = tree.common_ancestor((heading, record))
    levels = len(list(tree.ancestors(record, around)))
    if around == heading:
        yield 0.0, f"ancestor::*[{levels}]"
        return
    up = f"ancestor::*[{levels - 1}]/" if levels > 1 else ""
    branch = tree.branch(around, heading)
    downs = [spell(step) for step in steps([Target(tree, branch, [heading])])[:3]]
    endings = ["[1]"] if branch == heading else [f"[{downs[0]}][1]/{down}" for down in downs]
    for step in steps([Target(tree, around, [branch])]):
        if not any(each.kind in POSITIONS for each in step.predicates):
            for n, ending in enumerate(endings):
                cost = step_cost(step) + vagueness(step) + 0.1 * n
                yield (
                    cost,
                    up + spell(step.on("sibling")).replace("following", "preceding", 1) + ending,
                )

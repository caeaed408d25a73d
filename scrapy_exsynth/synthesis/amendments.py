"""Changes to a rule that only other scopes can call for, since the examples never show the need."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from parsel import css2xpath

from scrapy_exsynth.pages.text import Element
from scrapy_exsynth.pages.traits import STRUCK_TAGS, lineage, strikes
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.rules.selector import Predicate, Step, literal, xpath_step
from scrapy_exsynth.synthesis.evidence import read
from scrapy_exsynth.synthesis.landmarks import Sample, learn_patterns
from scrapy_exsynth.synthesis.priors import TELLING, name_cost
from scrapy_exsynth.synthesis.views import View

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_SOURCE = re.compile(r"(?:::attr\(src\)|/@src)$")


def _xpath(rule: Rule) -> str:
    return rule.xpath or css2xpath(rule.css or "")


def _outside(rule: Rule, test: str) -> Rule:
    return replace(rule, css=None, xpath=f"({_xpath(rule)})[not(ancestor-or-self::{test})]")


def _firsts(rule: Rule, views: Sequence[View]) -> list[Element]:
    matches = (match for view in views for match in read(rule, view, 1))
    return [match.element for match in matches if match.element is not None]


def unstruck(rule: Rule, others: Sequence[View]) -> Iterator[Rule]:
    """Where a rule meets an old price ahead of the new one, the rule without old prices."""
    tests = (test for first in _firsts(rule, others) for test in _striking_tests(first))
    if test := next(tests, None):
        yield _outside(rule, test)


def _striking_tests(element: Element) -> Iterator[str]:
    for each in filter(strikes, lineage(element, 3)):
        if each.tag in STRUCK_TAGS:
            yield each.tag
        if "line-through" in each.get("style", ""):
            yield '*[contains(@style, "line-through")]'
        for name in each.get("class", "").split():
            if name.isprintable() and strikes(each.makeelement("span", {"class": name})):
                yield f"*[has-class({literal(name)})]"


def steadied(rule: Rule, shown: View, others: Sequence[View]) -> Iterator[Rule]:
    """Where a value is one of a row of look-alikes, whose length varies, the rule `shaped`."""
    counts = [_twins(first) for first in _firsts(rule, [shown, *others])]
    if counts and counts[0] > 1 and len(set(counts)) > 1:
        yield from shaped(rule, shown)


def _twins(element: Element) -> int:
    parent = element.getparent()
    siblings = () if parent is None else islice(parent, 50)
    return sum(
        each.tag == element.tag and each.get("class") == element.get("class") for each in siblings
    )


def shaped(rule: Rule, shown: View) -> Iterator[Rule]:
    """The rule held to the example's shape, so that it passes over a neighbour in its place."""
    for match in read(rule, shown, 1) if rule.type == "text" and not rule.regex else ():
        if not re.search(r"\d", match.text):
            yield replace(rule, regex=r"^(\D+)$")
        for _, pattern in learn_patterns((Sample(match.text, 0, len(match.text)),)):
            if pattern.startswith("^(") and r"\d" in pattern:
                yield replace(rule, regex=f"{pattern}$")


def guarded(rule: Rule, shown: View, absent: Sequence[View]) -> Iterator[Rule]:
    """Ways to keep a rule from reading where the field is ABSENT.

    By a class around what it reads there, by the value's shape, or by an element lacking there.
    """
    wrong = _firsts(rule, absent)
    around = (
        name
        for first in wrong[:1]
        for each in lineage(first, 8)
        for name in each.get("class", "").split()
    )
    for name in sorted(filter(str.isprintable, around), key=name_cost):
        yield _outside(rule, f"*[has-class({literal(name)})]")
    if wrong:
        yield from shaped(rule, shown)
        tree, scope = shown.page.tree, shown.node
        inside = range(scope + 1, tree.end[scope])
        lacking = {
            (name, tree.tag[node])
            for node in inside
            for name in tree.classes[node]
            if name_cost(name) < TELLING
        }
        for name, tag in sorted(lacking):
            if name.isprintable() and not any(name in view.page.tree.by_class for view in absent):
                step = xpath_step(Step("descendant", tag, (Predicate("class", name),)))
                yield replace(rule, css=None, xpath=f"({_xpath(rule)})[ancestor::*[last()]/{step}]")


def eager(rule: Rule, views: Sequence[View]) -> Iterator[Rule]:
    """Where later images load lazily, the rule that reads past their placeholders."""
    if rule.type == "url" and not rule.regex and _SOURCE.search(rule.css or rule.xpath or ""):
        images = _xpath(rule).removesuffix("/@src")
        for name in _LAZY if "|" not in images else ():
            if any(
                read(replace(rule, css=None, xpath=f"{images}/@{name}"), view, 1) for view in views
            ):
                yield replace(
                    rule, css=None, xpath=f"{images}/@{name} | {images}[not(@{name})]/@src"
                )

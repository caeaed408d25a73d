"""What scopes without labels say of a rule.

A value is evidence for a rule if it keeps the examples' shape, label and surroundings. An empty
result is no evidence either way, so a rule never gains by filling a field with something else.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.limits import check_time
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import Element, fold, words_of
from scrapy_exsynth.pages.traits import (
    in_margin,
    is_badge,
    is_struck,
    lineage,
    shape_likeness,
    shape_of,
    text_before,
)
from scrapy_exsynth.rules.layout import Field
from scrapy_exsynth.rules.queries import compile_xpath
from scrapy_exsynth.rules.rule import Match, Rule
from scrapy_exsynth.synthesis.alignment import names, overlap
from scrapy_exsynth.synthesis.priors import TELLING, leads_on, name_cost
from scrapy_exsynth.synthesis.views import View

SURE = 0.75  # the support of a value that raises no question

_LEVELS = (0.4, 0.3, 0.2, 0.1)  # the weight of an element's look, and of each ancestor's

_ELLIPSES = ("...", "\u2026")
_HEADINGS = compile_xpath("ancestor::table[1]/descendant::tr[1][th[2]][not(td)]/th")
_UNIT = re.compile(r"\d ?([^\W\d]{2,12}?)s?\b")

Look = tuple[tuple[str, frozenset[str]], ...]


class Traits(NamedTuple):
    label: str
    is_plain_label: bool  # it ends in a colon, is a `th` or a `dt`, or is a link's "Next"
    before: tuple[int, str] | None  # how far up the element has a sibling before it, and its tag
    look: Look  # the tag and names of the element and its ancestors
    aside: bool  # struck out, or in the page's margins
    mixed: bool  # it takes in a badge; or it is a text node that leaves out text that is no badge
    parts: int  # how many of its children, and stretches between them, have text; 0 for a leaf
    following: tuple[str, ...] = ()  # the words and marks after it in its text


def read(rule: Rule, view: View, limit: int | None = None) -> list[Match]:
    """A rule's matches. Rules that differ only in their later stages share one query."""
    page = view.page
    key = rule.css, rule.xpath, rule.column, rule.jmespath, rule.variable, id(view.scope)
    if key not in page.cache:
        page.cache[key] = rule.select(page, view.scope), view.scope  # which keeps the id in use
    try:
        return list(islice(rule.values(page, page.cache[key][0]), limit))
    except UnclearValueError:
        return []


def traits(view: View, match: Match) -> Traits | None:
    element, source = match.element, match.source
    if element is None:
        return None
    tail, attribute = getattr(source, "is_tail", False), getattr(source, "is_attribute", False)
    key = traits, source.getparent() if tail else element, tail, attribute, source is element
    if key not in view.page.cache:
        # A link's label is its own text.
        label = (
            "".join(islice(element.itertext(), 4))
            if attribute
            else _label(view.page, key[1], tail=tail)
        )
        line = lineage(element, len(_LEVELS))
        line = line[: line.index(view.scope) + 1] if view.scope in line else line
        view.page.cache[key] = Traits(
            _label_key(label),
            label.endswith(":") or (leads_on(label) if attribute else _follows_term(element)),
            None if attribute or tail else _before(line),
            tuple(
                (each.tag, names(f"{each.get('class', '')} {each.get('id', '')}".split()))
                for each in line
            ),
            is_struck(element) or (view.is_page and in_margin(element)),
            not attribute and _is_mixed(element, whole=source is element),
            _parts(element) if source is element else 0,
        )
    found: Traits = view.page.cache[key]
    return found


def _before(line: Sequence[Element]) -> tuple[int, str] | None:
    previous = (next(each.itersiblings("*", preceding=True), None) for each in line[:3])
    return next(((n, each.tag) for n, each in enumerate(previous) if each is not None), None)


def _follows_term(element: Element) -> bool:
    terms = (each.getprevious() for each in lineage(element, 2))
    return any(term is not None and term.tag in ("th", "dt") for term in terms)


def _label(page: Page, element: Element, *, tail: bool) -> str:
    """A cell's header; the unit after a number that opens its parent; else the text before."""
    cell = next((each for each in lineage(element, 2) if each.tag == "td"), None)
    if cell is not None and not tail and (header := _header(page, cell)):
        return header
    parent = element.getparent()
    if (
        not tail
        and parent is not None
        and len(parent) <= 2
        and parent[0] is element
        and not (parent.text or "").strip()
    ):
        after = (
            "".join(islice(parent.itertext(), 6))
            .removeprefix(parent.text or "")
            .removeprefix(element.text or "")
            .strip()
        )
        if 0 < len(after) < 20 and not len(element) and any(map(str.isdigit, element.text or "")):
            return after
    label = text_before(element, tail=tail)
    # The end of a longer text, such as the title above, is no label.
    previous = next(
        (each.getprevious() for each in lineage(element, 3) if each.getprevious() is not None), None
    )
    if (
        tail
        or previous is None
        or label.endswith(":")
        or (previous.tail or "").strip()
        or not len(previous)
    ):
        return label
    return label if sum(1 for text in islice(previous.itertext(), 12) if text.strip()) < 2 else ""


def _header(page: Page, cell: Element) -> str:
    row = cell.getparent()
    if (_header, row) not in page.cache:
        headings = ("".join(each.itertext()) for each in _HEADINGS(row))
        page.cache[_header, row] = dict(zip(row.iterchildren("*"), headings, strict=False))
    header: str = page.cache[_header, row].get(cell, "")
    return header


def cut_traits(rule: Rule, view: View, match: Match) -> Traits | None:
    """A value that is cut from a text has its label in that text."""
    whole = traits(view, match)
    cut = rule.regex and re.search(rule.regex, text := rule.text(match.source))
    if not (whole and cut):
        return whole
    before = text[max(cut.start(1) - 40, 0) : cut.start(1)].rstrip()
    # A label that opens its text counts whole: "Home town:" is not "Town:".
    if words := re.fullmatch(r"[^\d:|,;]{1,30}:", before) or re.search(r"[^\W\d]+\W*$", before):
        whole = whole._replace(
            label=_label_key(words[0]), is_plain_label=before.endswith(":"), before=None
        )
    following = re.findall(r"[A-Za-z]+|[^\d\s]", text[cut.end(1) : cut.end(1) + 80])
    return whole._replace(following=tuple(following))


def _label_key(label: str) -> str:
    """Labels that differ only in punctuation or a plural are one. A bare number is none."""
    key = re.sub(r"s?[\W_]*$|[\W_]+", "", fold(label[:80])) or label.strip()[:3]
    return "" if key.isdecimal() else key


def _parts(element: Element) -> int:
    children = list(islice(element.iterchildren("*"), 10))
    texts = [element.text, *(child.tail for child in children)]
    inner = sum(bool(len(child) or (child.text or "").strip()) for child in children)
    return inner and inner + sum(bool(text and text.strip()) for text in texts)


def _is_mixed(element: Element, *, whole: bool) -> bool:
    children = (
        child for child in islice(element.iterchildren("*"), 10) if child.text or len(child)
    )
    return any(is_badge(child) == whole for child in children)


class Trial:
    """One rule, run on the examples' scopes and on the unlabelled ones."""

    def __init__(
        self, rule: Rule, shown: Sequence[View], others: Sequence[View], *, many: bool
    ) -> None:
        check_time()
        self._many, self._cuts = many, bool(rule.regex)
        limit = 40 if many else 2
        known = [
            (view, found) for view in shown if (found := read(rule, view, limit if many else 1))
        ]
        self._shapes = {shape_of(match.text) for _, found in known for match in found[:5]}
        self._models = [each for view, found in known if (each := cut_traits(rule, view, found[0]))]
        # "2 baths" is not the number of beds, if the example's record had both.
        self._other_units: set[str] = set()
        for view, found in known[:1] if not many else ():
            if (unit := _UNIT.search(found[0].text[:20])) and (
                element := found[0].element
            ) is not None:
                self._other_units |= _units_near(view, element) - {unit[1]}
        self._starts_plainly = all(found[0].text[0].isalnum() for _, found in known)
        self._is_shortened = any(found[0].text.endswith(_ELLIPSES) for _, found in known)
        self._together = many and all(_are_siblings(found) for _, found in known)
        self._results = [read(rule, view, limit) for view in others]
        self._traits = [
            cut_traits(rule, view, found[0]) if found else None
            for view, found in zip(others, self._results, strict=True)
        ]
        self.labels = frozenset(model.label for model in self._models) - {""}
        self.values = [
            (tuple(match.value for match in found) if many else found[0].value) if found else None
            for found in self._results
        ]
        counts = Counter(found[0].value for found in self._results if found)
        self.filled = counts.total()
        counts.update(found[0].value for _, found in known)
        self.repetition = (max(counts.values(), default=1) - 1) / max(counts.total() - 1, 1)

    @property
    def keeps_label(self) -> bool:
        """Whether the text before the examples is a label: it looks like one, or it recurs."""
        if len(self.labels) != 1:
            return False
        kept = sum(each is not None and each.label in self.labels for each in self._traits)
        wordy = all(label.isalpha() and len(label) < 25 for label in self.labels)
        return (
            self._models[0].is_plain_label
            or (wordy and len(self._models) > 1 and kept > 0 and len(self._traits) < 8)
            or kept >= max(len(self._traits) * (0.25 if wordy else 0.6), 1)
        )

    def support(self, *, labelled: bool) -> list[float]:
        pairs = zip(self._results, self._traits, strict=True)
        return [
            self._support(found, own, labelled) if found and self._shapes else 0.0
            for found, own in pairs
        ]

    def _support(self, found: list[Match], own: Traits | None, labelled: bool) -> float:
        sample = found[:2] + found[-1:] if self._many else found[:1]
        shapes = [
            max(shape_likeness(shape_of(match.text), each) for each in self._shapes)
            for match in sample
        ]
        shape = sum(shapes) / len(shapes)
        misshapen = 2.2 * max(0.8 - shape, 0) + 0.3 * (1 - shape)
        if found[0].text.endswith(_ELLIPSES) and not self._is_shortened:
            misshapen += 0.5  # another place may have all of it
        if self._cuts and self._starts_plainly and not found[0].text[0].isalnum():
            misshapen += 0.6  # the cut has taken in a separator
        if self._many:
            doubt = 0.4 * (self._together and not _are_siblings(found))
        else:
            doubt = 0.25 * (len(found) > 1 and found[0].value != found[1].value)
        if self._other_units and (unit := _UNIT.search(found[0].text[:20])):
            doubt += 1.5 * (unit[1] in self._other_units)
        if own and self._models:
            model = self._models[0]
            named = own.look[0] == model.look[0] and (
                own.look[0][0] in ("h1", "h2", "h3") or bool(_telling_words(own.look[0][1]))
            )
            doubt += 1.5 * (1 - max(_look_likeness(own.look, each.look) for each in self._models))
            doubt += 0.9 * all(_is_other_kind(own, each) for each in self._models)
            doubt += 1.5 * (own.aside and not model.aside)
            doubt += 0.9 * (own.mixed and not any(each.mixed for each in self._models))
            # What only wrapped the examples holds more than the value here.
            doubt += 0.4 * (own.parts > 1 and all(each.parts == 1 for each in self._models))
            doubt += min(_ends_otherwise(own.following, each.following) for each in self._models)
            if labelled and own.label not in self.labels:
                # With nothing in its place, what stood before the examples was a mere badge.
                is_replaced = model.is_plain_label or own.before == model.before
                doubt += 0.2 if not is_replaced else 0.7 if named else 1.5
            elif (named or labelled) and not self._cuts:
                misshapen *= 0.5  # the page itself says that this is the field
        return 1.0 - misshapen - doubt


def _ends_otherwise(following: tuple[str, ...], model: tuple[str, ...]) -> float:
    """The doubt about a cut that stops elsewhere than the example's. A clause may be left out."""
    if following[:1] == model[:1]:
        return 0.0
    if not following:
        return 0.5 if model[0].isalpha() else 0.3
    return 0.15 if following[0].isalpha() and following[0] in model else 0.6


def _units_near(view: View, element: Element) -> set[str]:
    line = lineage(element, 3)
    around = view.scope if view.scope in line else line[-1]
    return set(_UNIT.findall(" ".join(islice(around.itertext(), 40))))


def _are_siblings(matches: Sequence[Match]) -> bool:
    elements = [match.element for match in matches]
    return len({each.getparent() for each in elements if each is not None}) == 1


def _telling_words(element_names: frozenset[str]) -> set[str]:
    return {word for name in element_names if name_cost(name) < TELLING for word in words_of(name)}


def _is_other_kind(value: Traits, model: Traits) -> bool:
    """Whether the example's element had a telling name, and this one has only others."""
    ours, theirs = value.look[0][1], model.look[0][1]
    if ours == theirs or not ours:
        return False
    telling = _telling_words(theirs)
    return bool(telling) and telling.isdisjoint(words_of(" ".join(ours)))


def _look_likeness(a: Look, b: Look) -> float:
    """Levels may be shifted by a wrapper, so each is compared with its best counterpart."""
    if a == b:
        return 1.0
    total = 0.0
    for n, (weight, (tag, classes)) in enumerate(zip(_LEVELS, a, strict=False)):
        near = [(m, other) for m, other in enumerate(b) if abs(m - n) < 2]
        total += weight * max(
            (
                (0.25 * (tag == other[0]) + 0.75 * overlap(classes, other[1]))
                * (1 if m == n else 0.8)
                for m, other in near
            ),
            default=0,
        )
    return total / sum(_LEVELS[: len(a)])


def is_in_doubt(field: Field, models: Sequence[View], view: View) -> bool:
    """Whether a field is empty in a scope, unlike in `models`, or contradicted by a spare."""
    rule = next((rule for rule in field.rules if read(rule, view, 1)), None)
    if rule is None:
        return True
    value = read(rule, view, 1)[0].value
    if any(match.value != value for spare in field.spares for match in read(spare, view, 1)):
        return True
    trial = Trial(rule, models, [view], many=field.many)
    return trial.support(labelled=trial.keeps_label)[0] < SURE

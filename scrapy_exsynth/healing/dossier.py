"""All that is known of one field, gathered for finding it again on one page."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import pstdev

from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.likeness import Print, Style, print_of, style_of
from scrapy_exsynth.healing.look import JSON, TEXT, Look, stems
from scrapy_exsynth.healing.memory import Memory, Snapshot, without_password
from scrapy_exsynth.healing.sheet import leaves, top
from scrapy_exsynth.healing.symptoms import Exam
from scrapy_exsynth.healing.template import headlines
from scrapy_exsynth.pages.traits import Shape, shape_of
from scrapy_exsynth.rules.layout import Field
from scrapy_exsynth.rules.rule import DATE_TYPES, NUMBER_TYPES, Rule


@dataclass(frozen=True)
class Dossier:
    path: str
    field: Field
    look: Look
    texts: Sequence[str]  # recent values from any page, as the pages spelled them
    here: Sequence[str] = ()  # the values that this page had
    elsewhere: Sequence[str] = ()  # the values that only other pages had
    drifts: bool = False  # a page's value has been seen to change
    furniture: frozenset[int] = frozenset()  # digests of the old layout's texts that were no value
    fill: float = 1.0  # the share of a list's records that have a value
    others_keys: frozenset[str] = frozenset()  # the values of fields that share none with this one
    works_elsewhere: bool = False  # its rule has read other pages of this crawl
    is_unproven: bool = False  # its rule is from a repair in this crawl
    may_be_absent: bool = False  # other pages of this design show that nothing needs finding

    @cached_property
    def rule(self) -> Rule:
        """A rule with the field's type and its settings."""
        return next(iter(self.field.rules or self.field.spares), Rule())

    @property
    def is_typed(self) -> bool:
        return self.rule.type in NUMBER_TYPES + DATE_TYPES

    @cached_property
    def name(self) -> frozenset[str]:
        return stems(self.path.rstrip(".").rpartition(".")[2])

    @cached_property
    def prints(self) -> list[Print]:
        return [print_of(value) for value in self.here]

    @cached_property
    def known_keys(self) -> frozenset[str]:
        return frozenset(print_of(value).key for value in self.elsewhere)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(
            token for text in self.texts for token in print_of(text).tokens if not token.isdigit()
        )

    @cached_property
    def style(self) -> Style:
        return style_of(self.here if self.is_lone_value else self.texts)

    @property
    def is_lone_value(self) -> bool:
        return len(self.here) == 1 and not self.is_typed and not self.field.many

    @cached_property
    def spread(self) -> float:
        """How much the logarithm of the values' length varies."""
        return 0.0 if self.is_lone_value else pstdev(style_of([text]).length for text in self.texts)

    @cached_property
    def wording(self) -> frozenset[str]:
        """The words that every value has had around its number, as in "In stock (14 available)"."""
        return frozenset.intersection(*map(stems, self.texts)) if self.is_typed else frozenset()

    @cached_property
    def has_captions(self) -> bool:
        """Whether values have had a colon of their own."""
        return any(": " in text for text in self.texts)

    @cached_property
    def shapes(self) -> list[Shape]:
        """One for each of the commonest patterns."""
        shapes = {shape.pattern: shape for shape in map(shape_of, self.texts)}
        counts = Counter(shape_of(text).pattern for text in self.texts)
        return [shapes[pattern] for pattern, _ in counts.most_common(4)]

    @cached_property
    def is_code(self) -> bool:
        """Whether several values have kept to a pattern with digits, as prices and SKUs do."""
        if self.rule.type == "url" or (self.field.many and self.style.digits < 0.4):
            return False
        patterns = {shape_of(text).pattern for text in self.texts}
        return len(patterns) <= min(len(self.texts) / 3, 4) and all(
            "9" in each for each in patterns
        )

    @property
    def is_formal(self) -> bool:
        """Whether any two values look alike, as codes, amounts and dates do."""
        return self.is_code or max(self.style.date, self.style.symbol) > 0.5

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        """Finds a value inside a longer text, if values are codes or used to be cut out."""
        if self.rule.regex and not self.is_typed:
            return re.compile(self.rule.regex)
        if not (self.is_code or (self.look.is_part and self.style.digits > 0.4)):
            return None
        pieces = {"9": r"\d{1,12}(?:[.,]\d\d\d){0,4}", "a": r"[^\W\d]{1,20}"}
        forms = [
            "".join(pieces.get(c) or re.escape(c) for c in shape.pattern) for shape in self.shapes
        ]
        return re.compile(rf"(?<![\w.,-])({'|'.join(forms)})(?![.,-]?\w)")

    @cached_property
    def variety(self) -> float:
        """The share of recent values that differ from one another."""
        return len(set(self.texts)) / len(self.texts)


def dossiers_for(
    exam: Exam, memory: Memory, declared: Declared, taught: Mapping[str, str]
) -> dict[str, Dossier]:
    """One for each field that may be repaired: not if it is only pinned, or was never learned."""
    survey, dossiers = memory.survey(exam.number), {}
    snapshot = exam.snapshot or _snapshot_by_headline(exam, memory)
    url = without_password(exam.page.url)
    for path, field in leaves(exam.layout):
        examples = {
            without_password(sample.url or ""): sample.texts(path) for sample in declared.samples
        }
        texts = memory.profile(path).texts or [text for each in examples.values() for text in each]
        if (
            not texts
            or top(path) not in taught
            or (path in declared.pins and not any(examples.values()))
        ):
            continue
        looks = [
            each.looks[path]
            for each in (survey, *reversed(memory.surveys.values()))
            if path in each.looks
        ]
        here = (snapshot.values.get(path) if snapshot else None) or (
            [] if memory.profile(path).texts else examples.get(url, [])
        )
        others = [
            value
            for each in memory.snapshots.values()
            if each is not snapshot
            for value in each.values.get(path, ())
        ]
        dossiers[path] = Dossier(
            path,
            field,
            looks[0] if looks else _look_in_rules(field),
            texts,
            here,
            [*others, *(text for text in texts if text not in here)],
            memory.profile(path).drifts,
            frozenset(survey.furniture),
            memory.profile(path).row_fill,
            frozenset(print_of(text).key for text in memory.others_texts(path)),
        )
    return dossiers


def _snapshot_by_headline(exam: Exam, memory: Memory) -> Snapshot | None:
    """A redesign often moves a page to a new URL. Its headline finds it, if that is unique."""
    if exam.layout.many or len(memory.snapshots) < 2:
        return None
    titles = headlines(exam.page)[:1]
    found = [each for each in memory.snapshots.values() if each.headline in titles]
    return found[0] if len(found) == 1 else None


def _look_in_rules(field: Field) -> Look:
    """What a field's rules say of its look, for a site that has lost its memory."""
    rules = field.rules or field.spares
    names = stems(" ".join(rule.css or rule.xpath or rule.jmespath or "" for rule in rules))
    return Look(JSON if rules and rules[0].jmespath else TEXT, names=names)

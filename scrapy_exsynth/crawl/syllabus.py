"""One site's examples of one item class, as labels to learn from and a builder for the results."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter

from scrapy_exsynth.crawl.examples import Example
from scrapy_exsynth.crawl.items import Builder, fields_of, nested_class
from scrapy_exsynth.crawl.mentions import only_mentions
from scrapy_exsynth.errors import ExampleError, LimitError
from scrapy_exsynth.healing.declared import Declared, Sample
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.lesson import ABSENT, Lesson
from scrapy_exsynth.synthesis.synthesiser import shows


class Syllabus:
    """Raises ExampleError. A slip in a single field goes to `problems`, and the rest is kept."""

    def __init__(self, item_class: type, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.problems: dict[str, str] = {}
        labeller = _Labeller(item_class, "", self.problems)
        samples = [
            Sample(
                example.url, [labeller.labels(record) for record in example.records], example.many
            )
            for example in examples
        ]
        self.declared = Declared(samples, labeller.pins())
        self.build = labeller.builder()
        self.has_labels = any(record for sample in samples for record in sample.records)
        if not (self.has_labels or self.declared.pins):
            causes = [f"{name}: {problem}" for name, problem in self.problems.items()]
            raise ExampleError("; ".join(causes) or "the examples hold no value; give at least one")

    def is_shown_by(self, page: Page) -> bool:
        """For examples without a URL: whether `page` is theirs. Heavy."""
        try:
            return not self.has_labels or shows(page, self.declared.samples[0].records)
        except LimitError:
            return False

    def is_only_mentioned_by(self, page: Page) -> bool:
        """Whether a page that shows the examples should give way to another that does."""
        return self.has_labels and only_mentions(page, self.declared.samples[0])

    def lessons(self, pages: Sequence[Page | None]) -> list[Lesson]:
        """A lesson for each example whose page, in the same order, is at hand."""
        pairs = zip(pages, self.declared.samples, strict=True)
        return [Lesson(page, sample.records, sample.many) for page, sample in pairs if page]


def records_on_class(item_class: type) -> list[dict[str, Any]]:
    """The n-th record has the n-th of each field's `examples`. An empty list is a slip."""
    records: list[dict[str, Any]] = []
    for name, field in (fields_of(item_class) or {}).items():
        if (values := field.meta.get("examples")) is None:
            continue
        values = values if isinstance(values, list | tuple) else [values]
        for n, value in enumerate(values if any(v not in (None, []) for v in values) else [""]):
            if n == len(records):
                records.append({})
            records[n][name] = value
    return records


def has_pins(item_class: type) -> bool:
    return any(_pin_of(field.meta) for field in (fields_of(item_class) or {}).values())


def _pin_of(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {language: meta[language] for language in ("css", "xpath") if meta.get(language)}


class _Labeller:
    """Turns the records of one class into labels, and notes which fields they fill."""

    def __init__(self, item_class: type, prefix: str, problems: dict[str, str]) -> None:
        if not (isinstance(item_class, type) and ItemAdapter.is_item_class(item_class)):
            raise ExampleError(
                f"{item_class!r} is not an item class: give each record as its own argument, "
                "as a dict, scrapy.Item, dataclass, attrs or pydantic item"
            )
        self._class = item_class
        self._fields = fields_of(item_class)
        self._prefix = prefix
        self._problems = problems
        self._filled: dict[str, None] = {}
        self._nested: dict[str, _Labeller] = {}

    def labels(self, record: Any) -> dict[str, Any]:
        if not isinstance(record, dict | self._class):
            raise ExampleError(f"{record!r} is neither a {self._class.__name__} nor a dict")
        labels = {}
        for name, value in (record if isinstance(record, Mapping) else ItemAdapter(record)).items():
            if not (
                isinstance(name, str) and name and (self._fields is None or name in self._fields)
            ):
                raise ExampleError(f"{self._class.__name__} has no field {name!r}")
            if (
                self._fields
                and not isinstance(record, dict)
                and self._fields[name].is_default(value)
            ):
                continue
            if (label := self._label(name, value)) is not None:
                labels[name] = label
                self._filled[name] = None
        return labels

    def _label(self, name: str, value: Any) -> Any:
        """None if `value` says nothing."""
        if value is None or value is ABSENT:
            return value
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str) or hasattr(value, "unicode_string"):  # as pydantic's URLs do
            return str(value) if str(value).strip() else self._slip(name, "the example is empty")
        if isinstance(value, int | float | Decimal | date) and not isinstance(value, bool):
            is_finite = isinstance(value, int | date) or math.isfinite(value)
            return value if is_finite else self._slip(name, f"{value!r} is on no page")
        if isinstance(value, list | tuple):
            return [label for v in value if (label := self._label(name, v)) is not None] or None
        if not ItemAdapter.is_item(value):
            return self._slip(name, f"{value!r} is not text, a number, a date, a list or an item")
        if name not in self._nested:
            cls = nested_class(self._class, name) if isinstance(value, dict) else type(value)
            self._nested[name] = _Labeller(cls, f"{self._prefix}{name}.", self._problems)
        return self._nested[name].labels(value) or None

    def _slip(self, name: str, cause: str) -> None:
        self._filled[name] = None
        advice = "give a value as the page shows it, or ABSENT if the record has none"
        self._problems.setdefault(self._prefix + name, f"{cause}; {advice}")

    def pins(self) -> dict[str, Rule]:
        pins = {}
        for name, field in (self._fields or {}).items():
            if not (pin := _pin_of(field.meta)):
                continue
            self._filled[name] = None
            try:
                if len(pin) > 1:
                    raise ValueError("it has both css= and xpath=")
                pins[self._prefix + name] = Rule.from_json(pin)
            except ValueError as error:
                self._problems[self._prefix + name] = f"correct the pinned selector: {error}"
        for nested in self._nested.values():
            pins |= nested.pins()
        return pins

    def builder(self) -> Builder:
        names = [name for name in self._fields or self._filled if name in self._filled]
        nested = {name: labeller.builder() for name, labeller in self._nested.items()}
        return Builder(self._class, {name: nested.get(name) for name in names})

"""STALKER's embedded catalog: each part of an item is learned inside the scope of its parent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lxml import etree

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.rule import Rule, Scope
from scrapy_exsynth.synthesis.lesson import ABSENT


class View(NamedTuple):
    """A scope and, if it is labelled, what it holds: a record, records, or one field's value."""

    page: Page
    scope: Scope
    label: Any = None

    @property
    def is_json(self) -> bool:
        return not etree.iselement(self.scope)

    @property
    def node(self) -> int:
        return 0 if self.scope is self.page.root else self.page.tree.number[self.scope]

    @property
    def is_page(self) -> bool:
        return self.scope is self.page.root


class Candidate(NamedTuple):
    cost: float
    rule: Rule
    origin: object  # equal for rules that read the same occurrence of the example


def scalars(label: Any) -> Iterator[Any]:
    """The single values in a label of any shape."""
    if isinstance(label, Mapping):
        for each in label.values():
            yield from scalars(each)
    elif isinstance(label, list):
        for each in label:
            yield from scalars(each)
    elif label is not ABSENT and label is not None:
        yield label


def field_views(records: Sequence[View], name: str) -> list[View]:
    """The views that say something about one field."""
    views = (view._replace(label=view.label.get(name)) for view in records)
    return [
        view for view in views if view.label is ABSENT or any(True for _ in scalars(view.label))
    ]

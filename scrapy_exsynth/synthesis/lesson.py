"""What the synthesiser is given, and what it returns."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Layout


class Absent(enum.Enum):
    ABSENT = "ABSENT"

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Final = Absent.ABSENT
"""As an example value: this record has no such value."""


@dataclass(frozen=True)
class Lesson:
    """A page and some of its records. With no records, it says that the page has none.

    A label is a str, int, float, Decimal, date or datetime; a `Spot` or a `Typed`, which says
    where on the page the value is; ABSENT; a dict of labels; or a list of any of these.
    A field of which nothing is known is left out.
    """

    page: Page
    records: Sequence[Mapping[str, Any]]
    many: bool | None = None


@dataclass(frozen=True)
class Typed:
    """A `Spot`, and the number or date that it spells."""

    spot: Any
    value: Any


@dataclass(frozen=True)
class Learned:
    """A field that could not be learned has no rules, and its cause is in `failures`.

    Failures are keyed by field, nested ones as "branches.city". There is one layout, unless the
    lessons show templates that one can't serve; there is none if no record was found.
    """

    layouts: Sequence[Layout]
    failures: Mapping[str, str] = field(default_factory=dict)

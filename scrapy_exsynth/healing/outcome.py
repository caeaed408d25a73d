"""What a site reports: readings, repairs and failures."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record


@dataclass(frozen=True)
class Failure:
    """`field` is None if the whole item failed. `message` gives the cause and what to do."""

    field: str | None
    urls: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Repair:
    """One field's new rule. `field` is "(records)" for the rule that finds a list's records."""

    field: str
    old: str
    new: str
    evidence: str
    samples: tuple[str, ...]
    url: str
    time: str  # ISO 8601, UTC

    def __str__(self) -> str:
        samples = ", ".join(map(repr, self.samples))
        change = f"{self.field}: was {self.old}; now {self.new}"
        return f"{change}; because {self.evidence}; reads {samples}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"samples": list(self.samples)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Repair":
        texts = {name: str(value) for name, value in data.items() if name != "samples"}
        return cls(samples=tuple(map(str, data["samples"])), **texts)


@dataclass
class Reading:
    """With a `doubt`, the records must not be given out: `Site.settle` decides them."""

    page: Page
    records: list[Record]
    doubt: str | None = None
    failures: list[Failure] = field(default_factory=list)


@dataclass
class Outcome:
    """`records` has a list for each reading that was settled. No failure is reported twice."""

    records: list[list[Record]] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Health:
    """A field's state, for the operator."""

    filled: float | None  # the share of recent records that had a value; None before any
    samples: tuple[str, ...]
    problem: str | None

"""What the user declared for one site and item."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.lesson import ABSENT


class Sample(NamedTuple):
    """A `Lesson` without its page. `url` is None if the user gave none."""

    url: str | None
    records: Sequence[Mapping[str, Any]]
    many: bool | None = None

    def texts(self, path: str) -> list[str]:
        """The example values of a field, such as "price" or "branches.city"."""
        labels: list[Any] = list(self.records)
        for name in filter(None, path.split(".")):
            labels = list(
                _flat([label.get(name) for label in labels if isinstance(label, Mapping)])
            )
        return [text for label in labels if label not in (None, ABSENT) and (text := str(label))]


def _flat(labels: Sequence[Any]) -> Iterator[Any]:
    for label in labels:
        yield from _flat(label) if isinstance(label, list | tuple) else [label]


@dataclass(frozen=True)
class Declared:
    samples: Sequence[Sample] = ()
    pins: Mapping[str, Rule] = field(default_factory=dict)

    def fingerprints(self) -> dict[str, str]:
        """For each field, a digest that changes when its examples or its pin are edited."""
        names = [name for sample in self.samples for record in sample.records for name in record]
        names += [path.partition(".")[0] for path in self.pins]
        return {name: self._fingerprint(name) for name in dict.fromkeys(names)}

    def _fingerprint(self, name: str) -> str:
        labels = [
            (sample.many, [record[name] for record in sample.records if name in record])
            for sample in self.samples
            if not sample.records or any(name in record for record in sample.records)
        ]
        pins = sorted(
            (path, str(pin)) for path, pin in self.pins.items() if path.partition(".")[0] == name
        )
        return hashlib.sha256(repr((labels, pins)).encode()).hexdigest()[:12]

"""A site's layouts, side by side, and the record of how they changed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.rules.layout import Layout

MAX_LAYOUTS = 6
MAX_HISTORY = 50
MAX_UNDO = 3
MAX_REJECTED = 10


class Undo(NamedTuple):
    """How to take back a change: `number` is the layout that it made, from `replaced` if any."""

    number: int
    replaced: Layout | None
    repairs: int


class Rejected(NamedTuple):
    """A layout that was rolled back, and the fields that had been repaired in it."""

    layout: Layout
    fields: list[str]


class Rulebook:
    def __init__(self) -> None:
        self.layouts: dict[int, Layout] = {}  # by a number that is never used again, newest last
        self.taught: dict[str, str] = {}  # by field: the fingerprint of the examples
        self.history: list[Repair] = []
        self.rejected: list[Rejected] = []
        self.revision = 0
        self._undo: list[Undo] = []
        self._next = 1

    def put(self, layout: Layout, number: int | None = None) -> int:
        """Replace layout `number`, or add a new one."""
        if number is None:
            number, self._next = self._next, self._next + 1
        self.revision += self.layouts.get(number) != layout
        self.layouts[number] = layout
        return number

    def drop(self, number: int) -> None:
        del self.layouts[number]
        self.revision += 1

    def repair(self, layout: Layout, repairs: Sequence[Repair], number: int | None = None) -> int:
        """`put`, with an account that `rollback` can undo."""
        replaced = None if number is None else self.layouts[number]
        undo = Undo(self.put(layout, number), replaced, len(repairs))
        if self._undo and self._undo[-1].number == number:  # one redesign, mended in several steps
            earlier = self._undo.pop()
            undo = earlier._replace(repairs=earlier.repairs + len(repairs))
        self._undo = [*self._undo, undo][-MAX_UNDO:]
        self.history = [*self.history, *repairs][-MAX_HISTORY:]
        return undo.number

    def rollback(self) -> list[Repair]:
        if not self._undo:
            return []
        number, replaced, count = self._undo.pop()
        undone, self.history = self.history[-count:], self.history[:-count]
        if layout := self.layouts.pop(number, None):
            rejected = Rejected(layout, [*dict.fromkeys(repair.field for repair in undone)])
            self.rejected = [*self.rejected, rejected][-MAX_REJECTED:]
        if replaced:
            self.layouts[number] = replaced
        self.revision += 1
        return undone

    def forget_changes(self) -> None:
        """New examples overrule what was rejected, and make earlier changes final."""
        self._undo, self.rejected = [], []

    def to_json(self) -> dict[str, Any]:
        return {
            "layouts": [
                {"number": n, **layout.to_json()} for n, layout in sorted(self.layouts.items())
            ],
            "next": self._next,
            "examples": dict(self.taught),
            "history": [repair.to_json() for repair in self.history],
            "undo": [
                {"number": number, "replaced": replaced and replaced.to_json(), "repairs": repairs}
                for number, replaced, repairs in self._undo
            ],
            "rejected": [
                {"layout": layout.to_json(), "fields": names} for layout, names in self.rejected
            ],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Rulebook":
        """Malformed data raises ValueError, LookupError, TypeError or AttributeError."""
        book = cls()
        book.layouts = {int(each["number"]): Layout.from_json(each) for each in data["layouts"]}
        book.taught = dict(data["examples"])
        book.history = [Repair.from_json(each) for each in data["history"]]
        book.rejected = [
            Rejected(Layout.from_json(each["layout"]), list(each["fields"]))
            for each in data["rejected"]
        ]
        book._undo = [
            Undo(
                int(each["number"]),
                each["replaced"] and Layout.from_json(each["replaced"]),
                int(each["repairs"]),
            )
            for each in data["undo"]
        ]
        book._next = max(int(data["next"]), max(book.layouts, default=0) + 1)
        return book

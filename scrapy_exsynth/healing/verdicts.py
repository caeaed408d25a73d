"""Doubts that were settled in this crawl, so that their like cost nothing more."""

from typing import NamedTuple

from scrapy_exsynth.healing.symptoms import Exam, Symptom
from scrapy_exsynth.healing.template import markup, says_not_found

_PER_KIND = 6  # settled pages with the same symptoms, after which a near likeness is enough
_MAX_KINDS = 200
_NEAR = 0.8
_RETRY = 50  # past the bounds, one unfamiliar page in this many is still looked into

Kind = tuple[int, frozenset[Symptom], bool]


class Verdict(NamedTuple):
    void: str | None = None  # why the page has no records
    is_blocked: bool = False
    is_alarming: bool = False  # a page that used to have records can't be read
    is_strange: bool = False  # a new URL in an unknown design: another kind of page, or a roll-out
    distrusted: frozenset[str] = frozenset()  # paths whose values are withheld
    cleared: frozenset[str] = frozenset()  # paths whose suspect values are given out


class Verdicts:
    def __init__(self) -> None:
        self._settled: dict[Kind, list[tuple[frozenset[str], Verdict]]] = {}
        self._unfamiliar = 0

    def add(self, exam: Exam, verdict: Verdict) -> None:
        if len(self._settled) >= _MAX_KINDS:
            del self._settled[next(iter(self._settled))]
        settled = self._settled.setdefault(_kind(exam), [])
        settled.insert(0, (markup(exam.page), verdict))
        del settled[2 * _PER_KIND :]

    def reopen(self, path: str) -> None:
        """Forget the verdicts on pages where this field was in doubt."""
        for kind in [kind for kind in self._settled if any(each.path == path for each in kind[1])]:
            del self._settled[kind]

    def find(self, exam: Exam) -> Verdict | None:
        """The verdict on a page with the same symptoms, if this one has no new markup."""
        settled = self._settled.get(_kind(exam))
        if not settled:
            return None
        names = markup(exam.page)
        known, verdict = max(settled, key=lambda each: len(names & each[0]))
        share = len(names & known) / (len(names) or 1)
        if share == 1 or (len(settled) >= _PER_KIND and share >= _NEAR):
            return verdict
        if len(settled) < 2 * _PER_KIND:
            return None
        self._unfamiliar += 1
        return verdict if self._unfamiliar % _RETRY else None


def _kind(exam: Exam) -> Kind:
    return exam.number, frozenset(exam.symptoms), says_not_found(exam.page)

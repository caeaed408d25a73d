"""How this crawl is going, and the failures that it owes the user: each one once."""

from collections.abc import Iterable

from scrapy_exsynth.healing.memory import without_password
from scrapy_exsynth.healing.outcome import Failure

_MAX_URLS = 20
_BLOCKED_PAGES = 3  # fewer, in a crawl that gives records, are passing faults
_PATIENCE = 30  # pages without a field, after which the end of the crawl is not awaited

NEW_EXAMPLES = "give examples from the page as it is now"


class Ledger:
    def __init__(self) -> None:
        self.reported: dict[str | None, str] = {}
        self.working: set[tuple[int, str]] = set()  # layouts and paths that have given values
        self.used_to_work = False  # the site had rules before this crawl
        self.gave_records = False
        self.is_alive = False  # some page or witness has been read well, or is plainly empty
        self._pending: list[Failure] = []
        self._gaps: dict[tuple[int, str], list[str]] = {}  # the pages since the last value
        self._unexplained: set[tuple[int, str]] = set()
        self._blocked: list[str] = []
        self._empty: list[str] = []
        self._cause = ""
        self._unread: list[str] = []

    @property
    def site_works(self) -> bool:
        return self.gave_records or self.is_alive

    def fail(self, path: str | None, urls: Iterable[str], message: str) -> None:
        if path not in self.reported:
            self.reported[path] = message = without_password(message)
            self._pending.append(
                Failure(path, tuple(dict.fromkeys(map(without_password, urls))), message)
            )

    def take(self) -> list[Failure]:
        """The failures that have not been handed over yet."""
        pending, self._pending = self._pending, []
        return pending

    def filled(self, number: int, path: str) -> None:
        key = number, path
        self.working.add(key)
        self._gaps.pop(key, None)
        self._unexplained.discard(key)

    def unfilled(self, number: int, path: str, url: str) -> None:
        urls = self._gaps.setdefault((number, path), [])
        if len(urls) < _PATIENCE:
            urls.append(url)
            if len(urls) == _PATIENCE and (number, path) in self._unexplained:
                self._report_gap(number, path)

    def has_worked(self, path: str) -> bool:
        return any(path == other for _, other in self.working)

    def gap(self, number: int, path: str) -> list[str]:
        return self._gaps.get((number, path), [])

    def doubt(self, number: int, path: str) -> None:
        """Nothing explains why a field is empty. It is reported unless a value turns up."""
        self._unexplained.add((number, path))

    def is_doubted(self, number: int, path: str) -> bool:
        return (number, path) in self._unexplained

    def void(self, url: str, cause: str, *, is_blocked: bool) -> None:
        urls = self._blocked if is_blocked else self._empty
        if len(urls) < _MAX_URLS:
            urls.append(url)
        if is_blocked or not self._blocked:
            self._cause = cause

    def unread(self, url: str) -> None:
        if len(self._unread) < _MAX_URLS:
            self._unread.append(without_password(url))

    def misgivings(self, unmatched_pins: Iterable[str]) -> list[str]:
        """What may be a fault, though nothing proves it."""
        notes = [
            f"the pinned selector of {path} has never matched; check it"
            for path in (unmatched_pins if self.gave_records else ())
        ]
        if self._unread and None not in self.reported:
            notes.append(
                "pages in an unknown design gave no records, or "
                f"only labelled values: {', '.join(self._unread)}; "
                "if they have more, add an Example with one of them"
            )
        return notes

    def close(self) -> None:
        for number, path in sorted(self._unexplained):
            self._report_gap(number, path)
        if len(self._blocked) >= (_BLOCKED_PAGES if self.gave_records else 1):
            advice = "the rules are unchanged; check the crawl's rate, proxy and headers"
            self.fail(None, self._blocked, f"the site withheld its pages: {self._cause}; {advice}")
        elif self._empty and self.used_to_work and not self.site_works:
            cause = f"the site used to give records and gave none: {self._cause}"
            self.fail(None, self._empty, f"{cause}; check the URLs, or {NEW_EXAMPLES}")

    def _report_gap(self, number: int, path: str) -> None:
        if urls := self.gap(number, path):
            cause = (
                "it used to have a value and has none now, and nothing on the page is clearly it"
            )
            self.fail(
                path,
                urls[:_MAX_URLS],
                f"{cause}; if the site removed it, remove its examples, else {NEW_EXAMPLES}",
            )

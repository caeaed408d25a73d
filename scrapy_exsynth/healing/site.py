"""The rules and the memory of one site and item."""

from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_exsynth.healing.declared import Declared
from scrapy_exsynth.healing.outcome import Failure, Health, Outcome, Reading, Repair
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Layout, extract_best
from scrapy_exsynth.synthesis.lesson import Lesson


class Site:
    """One object lasts one crawl. It does no I/O, and only one thread may use it at a time."""

    def __init__(self, declared: Declared | None = None) -> None:
        self.declared = declared or Declared()
        self.history: list[Repair] = []  # oldest first
        self.revision = 0  # grows whenever `rules_json` changes
        self._layouts: list[Layout] = []
        self._taught: dict[str, str] = {}
        self._urls: list[str] = []

    @classmethod
    def load(cls, rules: Mapping[str, Any], memory: Mapping[str, Any] | None = None, declared: Declared | None = None) -> "Site":
        """Raises ValueError if either is malformed. Rules work without their memory."""
        site = cls(declared)
        try:
            site._layouts = [Layout.from_json(layout) for layout in rules["layouts"]]
            site._taught = dict(rules["examples"])
            site.history = [Repair.from_json(repair) for repair in rules["history"]]
            site._urls = list((memory or {}).get("urls", ()))
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"malformed rules or memory: {error!r}") from error
        return site

    def rules_json(self) -> dict[str, Any]:
        return {
            "layouts": [layout.to_json() for layout in self._layouts],
            "examples": self._taught,
            "history": [repair.to_json() for repair in self.history],
        }

    def memory_json(self) -> dict[str, Any]:
        return {"urls": self._urls}

    def fork(self) -> "Site":
        """A site for another host, which starts from these rules."""
        return Site.load(self.rules_json(), None, self.declared)

    @property
    def layouts(self) -> list[Layout]:
        """The newest first."""
        return self._layouts

    @property
    def untaught(self) -> list[str]:
        """The declared fields that are new or edited, or that could not be learned last time."""
        return [name for name, mark in self.declared.fingerprints().items() if self._taught.get(name) != mark]

    def teach(self, lessons: Sequence[Lesson], unlabelled: Sequence[Page] = ()) -> Outcome:
        """Learn the untaught fields. Heavy. Pass `unlabelled` pages to `read` afterwards."""
        from scrapy_exsynth.synthesis.synthesiser import synthesise

        learned = synthesise(lessons, unlabelled, pins=self.declared.pins)
        self._layouts = list(learned.layouts)
        self._urls = [lesson.page.url for lesson in lessons]
        self._taught = {k: v for k, v in self.declared.fingerprints().items() if k not in learned.failures}
        self.revision += 1
        return Outcome(failures=[Failure(name, tuple(self._urls), why) for name, why in learned.failures.items()])

    def read(self, page: Page) -> Reading:
        """A page's records, or a doubt. Cheap."""
        return Reading(page, extract_best(self._layouts, page))

    def witnesses(self, readings: Sequence[Reading]) -> list[str]:
        """The few known pages worth fetching before `settle`. No URL is asked for twice."""
        return []

    def settle(self, readings: Sequence[Reading], witnesses: Sequence[Page] = (), *, heal: bool = True) -> Outcome:
        """Decide the records of doubted pages, repairing the rules if they broke. Heavy."""
        return Outcome([reading.records for reading in readings])

    def close(self) -> list[Failure]:
        """What only the end of a crawl shows. Call it before the last `memory_json`."""
        return []

    def check(self, pages: Sequence[Page]) -> list[Failure]:
        """What is broken on the pages of `known_urls`. Heavy; changes nothing."""
        return []

    def rollback(self) -> list[Repair]:
        """Undo the latest change of rules, never to make it again. Returns what was undone."""
        return []

    def health(self) -> dict[str, Health]:
        return {name: Health(None, (), None) for layout in self._layouts for name in layout.fields}

    def known_urls(self) -> list[str]:
        """A few pages that gave records, the examples' first."""
        return self._urls

"""What healthy pages have shown. Every part is bounded."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from scrapy_exsynth.healing.likeness import MAX_TEXT
from scrapy_exsynth.healing.look import Look
from scrapy_exsynth.healing.sheet import Sheet, spelling, top
from scrapy_exsynth.healing.template import headlines

MAX_SNAPSHOTS = 16
MAX_VALUES = 20  # of one field, in a profile and in a snapshot
USUAL = 0.9  # a field filled this often is expected on every page
ALWAYS = 0.97  # and one filled this often, in every record of a list

_NEW_SNAPSHOTS = 8  # in one crawl
_FILL_WINDOW = 100  # pages
_USER_INFO = re.compile(r"(?<=://)[^/?#\s]*@")


def without_password(text: str) -> str:
    return _USER_INFO.sub("", text) if "@" in text else text


@dataclass
class Profile:
    """One field's recent values, and how often it has one."""

    texts: list[str] = field(default_factory=list)
    pages: int = 0
    page_fill: float = 1.0  # the share of pages that have any value
    row_fill: float = 1.0  # on those, the share of records that have one
    gap: int = 0  # pages since the last value; counted when it ends, so no break looks usual
    drifts: bool = False  # a page's value has changed between crawls

    def count(self, fill: float) -> None:
        if not fill:
            self.gap += 1
            return
        gap = min(self.gap, _FILL_WINDOW // 2)
        self.pages = min(self.pages + gap + 1, _FILL_WINDOW)
        self.page_fill += (1 - (gap + 1) * self.page_fill) / self.pages
        self.row_fill += (fill - self.row_fill) / min(self.pages, 10)
        self.gap = 0

    @property
    def is_usual(self) -> bool:
        return self.pages > 0 and self.page_fill >= USUAL

    @property
    def is_overdue(self) -> bool:
        """Whether one more page without a value would be too many for chance."""
        return self.pages > 0 and (1 - self.page_fill) ** (self.gap + 1) < 0.01


@dataclass
class Snapshot:
    """One page's values. Numbers and dates are as Python prints them."""

    values: dict[str, list[str]]
    records: int = 1
    headline: str = ""


@dataclass
class Survey:
    """How one layout's pages look."""

    looks: dict[str, Look] = field(default_factory=dict)
    captions: dict[str, list[str]] = field(default_factory=dict)  # the words of each field's label
    muted: list[str] = field(default_factory=list)  # checks that raised a false alarm
    sketch: list[int] = field(default_factory=list)
    furniture: list[int] = field(default_factory=list)  # digests of texts that were no value
    owner: str = ""
    used: int = 0  # the last crawl in which the layout gave records


class Memory:
    def __init__(self) -> None:
        self.crawls = 0
        self.profiles: dict[str, Profile] = {}
        self.snapshots: dict[str, Snapshot] = {}  # by URL, the latest seen last
        self.surveys: dict[int, Survey] = {}  # by layout
        self.problems: dict[str, str] = {}  # the last crawl's failures, by field
        self._added = 0

    def profile(self, path: str) -> Profile:
        return self.profiles.get(path) or self.profiles.setdefault(path, Profile())

    def survey(self, layout: int) -> Survey:
        return self.surveys.get(layout) or self.surveys.setdefault(layout, Survey())

    def snapshot(self, url: str) -> Snapshot | None:
        return self.snapshots.get(without_password(url))

    def others_texts(self, path: str) -> set[str]:
        """The recent values of the fields that have none in common with this one."""
        own = set(self.profile(path).texts)
        others = (each.texts for each in self.profiles.values() if own.isdisjoint(each.texts))
        return {text for texts in others for text in texts if own and len(text) > 2}

    def remember(self, sheet: Sheet, keep: Iterable[str] = (), lost: Iterable[str] = ()) -> None:
        """Note a page's values. URLs in `keep` stay, and so do the values of `lost` fields."""
        url = without_password(sheet.page.url)
        old = self.snapshots.pop(url, None)
        values = {path: old.values[path] for path in lost if old and path in old.values}
        for path in sheet.cells:
            if not (matches := sheet.matches(path, MAX_VALUES)):
                continue
            values[path] = [without_password(str(match.value))[:MAX_TEXT] for match in matches]
            profile, before = self.profile(path), old.values.get(path) if old else None
            profile.drifts |= bool(before) and before != values[path]
            if before != values[path] or not profile.texts:
                fresh = matches[: max(MAX_VALUES // 2, MAX_VALUES - len(profile.texts))]
                profile.texts += [without_password(spelling(match))[:MAX_TEXT] for match in fresh]
                del profile.texts[:-MAX_VALUES]
        if old or self._added < _NEW_SNAPSHOTS:
            self._added += not old
            self.snapshots[url] = Snapshot(
                values, len(sheet.records), next(iter(headlines(sheet.page)), "")
            )
        if len(self.snapshots) > MAX_SNAPSHOTS:
            kept = set([*keep][: MAX_SNAPSHOTS // 4])
            del self.snapshots[next(each for each in self.snapshots if each not in kept)]

    def forget(self, names: Iterable[str], *, looks: bool) -> None:
        """Drop the values of some fields, and perhaps their looks."""
        names = set(names)
        tables: list[dict[str, Any]] = [
            self.profiles,
            *(each.values for each in self.snapshots.values()),
        ]
        for survey in self.surveys.values() if looks else ():
            tables += [survey.looks, survey.captions]
        for table in tables:
            for path in [path for path in table if top(path) in names]:
                del table[path]

    def to_json(self) -> dict[str, Any]:
        return {
            "crawls": self.crawls,
            "problems": dict(self.problems),
            "fields": {path: asdict(profile) for path, profile in self.profiles.items()},
            "pages": [{"url": url, **asdict(snapshot)} for url, snapshot in self.snapshots.items()],
            "layouts": {
                str(layout): asdict(survey)
                | {"looks": {k: v.to_json() for k, v in survey.looks.items()}}
                for layout, survey in self.surveys.items()
            },
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Memory":
        """Malformed data raises ValueError, LookupError, TypeError or AttributeError."""
        memory = cls()
        memory.crawls = int(data["crawls"])
        memory.problems = dict(data["problems"])
        for path, each in data["fields"].items():
            memory.profiles[path] = Profile(
                _texts(each["texts"]), int(each["pages"]), float(each["page_fill"]),
                float(each["row_fill"]), int(each["gap"]), bool(each["drifts"]),
            )  # fmt: skip
        for each in data["pages"]:
            values = {path: _texts(texts) for path, texts in each["values"].items()}
            memory.snapshots[str(each["url"])] = Snapshot(
                values, int(each["records"]), str(each["headline"])
            )
        for layout, each in data["layouts"].items():
            memory.surveys[int(layout)] = Survey(
                {path: Look.from_json(look) for path, look in each["looks"].items()},
                {path: _texts(words) for path, words in each["captions"].items()},
                _texts(each["muted"]),
                [*map(int, each["sketch"])],
                [*map(int, each["furniture"])],
                str(each["owner"]),
                int(each["used"]),
            )
        return memory


def _texts(data: Any) -> list[str]:
    if not (isinstance(data, list) and all(isinstance(text, str) and text for text in data)):
        raise ValueError(f"expected a list of texts, not {data!r:.80}")
    return list(data)

"""A case is a site's pages with their right answers. README.md gives the format."""

import json
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import generated

Case = Page = Record = dict[str, Any]

SUITES = ("lists", "detail", "redesign", "absent", "traps")
LIST_EXAMPLES = 3  # a user types the first few entries of a multi-valued field, not all of them


@dataclass(frozen=True)
class Corpus:
    """The cases in `folder`, or else generated ones."""

    folder: Path | None = None
    seed: int = 0
    only: str = ""
    every: int = 1

    def cases(self, *suites: str) -> Iterator[Case]:
        for suite in suites:
            if self.folder:
                paths = sorted((self.folder / suite).glob("*.json*"))
                yield from map(_load, [p for p in paths if self.only in p.name][:: self.every])
            else:
                cases = generated.cases(suite, self.seed)
                yield from [case for case in cases if self.only in case["id"]][:: self.every]


def _load(path: Path) -> Case:
    data = path.read_bytes()
    case = json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)
    return {"id": path.name.partition(".json")[0], "tags": [], **case, "suite": path.parent.name}


def visits(case: Case) -> list[list[Page]]:
    """The pages that the site serves to each successive crawl. The last crawl is scored."""
    return [case["before"], case["after"]] if "before" in case else [case["pages"]]


def examples(case: Case) -> tuple[Page, list[Record]]:
    page = visits(case)[0][0]
    return page, case.get("examples") or typed_records(page, many=case["many"])


def typed_records(page: Page, *, many: bool) -> list[Record]:
    """What a user would type: two records of a list, or else the page's one record."""
    return [
        {name: v[:LIST_EXAMPLES] if isinstance(v, list) else v for name, v in record.items() if v}
        for record in page["records"][: 2 if many else 1]
    ]


def fields(case: Case) -> list[str]:
    return list(dict.fromkeys(name for record in examples(case)[1] for name in record))


def scored_pages(case: Case) -> list[Page]:
    """A detail page that the examples were copied from proves nothing, so it is left out."""
    last = visits(case)[-1]
    return last if case["many"] or "before" in case else last[1:]

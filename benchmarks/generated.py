"""Seeded cases, so that the benchmarks need no corpus."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

from benchmarks.designs import DETAILS, LISTS, NAMINGS, Design, Record, plant

Case = Page = dict[str, Any]


def cases(suite: str, seed: int) -> Iterator[Case]:
    plans = {
        "lists": product(LISTS, NAMINGS, [""]),
        "detail": product(DETAILS, NAMINGS, [""]),
        "redesign": product(
            ("cards", "runs", "grid", *DETAILS), [""], ["same-page", "example-gone", "unchanged"]
        ),
        "absent": product(DETAILS, [""], ["field-removed", "other-page"]),
    }
    for shape, naming, change in plans.get(suite, ()):
        name = f"{suite}-{shape}-{naming or change}"
        random = Random(f"{seed} {name}")
        many = suite == "lists" or shape not in DETAILS
        design = Design(random, shape, naming or random.choice(NAMINGS))
        contents = _contents(random, many=many)
        pages = _pages(design, contents, many=many)
        case = {"id": name, "suite": suite, "many": many, "tags": [change] if change else []}
        if not change:
            yield case | {"pages": pages}
            continue
        if change == "field-removed":
            case["broken_fields"] = ["price"]
        yield case | {"before": pages, "after": _after(random, design, contents, change, many=many)}


def _contents(random: Random, *, many: bool) -> dict[str, list[Record]]:
    """Each URL's records. Those that serve as examples have every field."""
    contents = {}
    for page in range(2 if many else 8):
        count = random.randint(8, 40) if many else 1
        records = [plant(random, gaps=page > 0 or n > 1) for n in range(count)]
        contents[f"https://plants.example/page/{random.getrandbits(24)}"] = records
    return contents


def _pages(design: Design, contents: dict[str, list[Record]], *, many: bool) -> list[Page]:
    return [
        {"url": url, "html": design.list_page(records), "records": records}
        if many
        else {
            "url": url,
            "html": design.detail_page(records[0]),
            "records": [{name: value for name, value in records[0].items() if name != "link"}],
        }
        for url, records in contents.items()
    ]


def _after(
    random: Random, design: Design, contents: dict[str, list[Record]], change: str, *, many: bool
) -> list[Page]:
    """The site at the second crawl."""
    if change == "other-page":
        html = design.page("About us", "<h2>About us</h2><p>We have grown plants since 1984.</p>")
        return [{"url": url, "html": html, "records": []} for url in contents]
    if change in ("same-page", "example-gone"):
        shapes = [shape for shape in (LISTS if many else DETAILS) if shape != design.shape]
        design = Design(random, random.choice(shapes), random.choice(NAMINGS))
    if change == "example-gone":
        contents = _contents(random, many=many)

    def price(record: Record) -> str | None:
        if change == "field-removed":
            return None
        return (plant(random) if random.random() < 0.3 else record)["price"]

    contents = {url: [r | {"price": price(r)} for r in rows] for url, rows in contents.items()}
    return _pages(design, contents, many=many)

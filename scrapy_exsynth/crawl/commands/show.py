"""`show`: each site's rules, health and history."""

from collections.abc import Iterator
from textwrap import indent

from scrapy_exsynth.crawl.commands.job import Job, title
from scrapy_exsynth.crawl.commands.tables import table
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.rules.code import to_code


def run(job: Job) -> None:
    sites = job.sites()
    if job.options.code and not job.options.json:
        print(to_code({title(entry): site.layouts for entry, site in sites}), end="")
        return
    for entry, site in sites:
        data = {
            "layouts": [layout.to_json() for layout in site.layouts],
            "health": {name: vars(health) for name, health in site.health().items()},
            "history": [repair.to_json() for repair in site.history],
        }
        code = {"code": to_code({title(entry): site.layouts})} if job.options.code else {}
        text = indent("\n\n".join(_parts(site)), "  ")
        job.tell(entry.item, entry.host, f"{title(entry)}\n{text}\n", (), **data, **code)


def _parts(site: Site) -> Iterator[str]:
    for number, layout in enumerate(site.layouts):
        yield f"Another design:\n{indent(str(layout), '  ')}" if number else str(layout)
    health = site.health()
    yield table(
        [
            {
                "field": name,
                "filled": "-" if each.filled is None else f"{each.filled:.0%}",
                "recent values": " | ".join(each.samples),
            }
            for name, each in health.items()
        ]
    )
    yield from (f"Problem with {name}: {h.problem}" for name, h in health.items() if h.problem)
    for repair in site.history:
        yield (
            f"Repaired {repair.field} at {repair.time}, on {repair.url}\n"
            f"  was: {repair.old}\n  now: {repair.new}\n  why: {repair.evidence}"
        )

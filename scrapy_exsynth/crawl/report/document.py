"""The report: each site's rules, its pages beside their records, and its repairs."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import cycle
from typing import NamedTuple

from scrapy_exsynth.crawl.commands.tables import cell
from scrapy_exsynth.crawl.report.preview import COLOURS, POLICY, preview
from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Layout, count_values

MAX_ROWS = 200

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #212529; margin: 1.5em 2em }
h1 { font-size: 1.5em }
h2 { border-bottom: 2px solid #212529; margin-top: 1.5em; font-size: 1.25em }
h3 { font-size: 1em; margin: 1.2em 0 .4em; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .25em .6em }
tr { border-bottom: 1px solid #dee2e6 }
code, del, ins { font: 12px/1.5 ui-monospace, monospace; white-space: pre-wrap }
del, ins { text-decoration: none }
del { background: #ffe3e3 } ins { background: #d3f9d8 }
small { color: #6c757d; font-weight: normal }
.field { color: white; border-radius: 3px; padding: .1em .5em; white-space: nowrap }
.problem { background: #fff5f5; border-left: 4px solid #c92a2a; padding: .5em 1em }
.page { display: grid; grid-template-columns: 3fr 2fr; gap: 1.5em; height: 28em }
time { white-space: nowrap } details { margin: .4em 0 } summary { cursor: pointer }
td { overflow-wrap: anywhere; min-width: 5em }
.page > * { overflow: auto; min-height: 0 }
iframe { width: 100%; height: 100%; border: 1px solid #adb5bd; box-sizing: border-box }
"""


class Section(NamedTuple):
    title: str
    site: Site
    pages: Sequence[Page]
    problems: Sequence[str]


def render(spider: str, sections: Iterable[Section]) -> str:
    title = f"The rules of {escape(spider)}"
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
            f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
            *(part for section in sections for part in _section(section)),
        ]
    )


def _section(section: Section) -> Iterator[str]:
    site = section.site
    names = dict.fromkeys(name for layout in site.layouts for name in layout.fields)
    colours = dict(zip(names, cycle(COLOURS)))
    yield f"<h2>{escape(section.title)}</h2>"
    yield from (f'<p class="problem">{escape(problem)}</p>' for problem in section.problems)
    for number, layout in enumerate(site.layouts):
        rules = _rules(layout, colours)
        yield f"<details><summary>Another design</summary>{rules}</details>" if number else rules
    pages = [_page(page, site.layouts, colours) for page in section.pages if site.layouts]
    yield from pages[:1]
    yield from (f"<details><summary>Another page</summary>{page}</details>" for page in pages[1:])
    if site.history:
        yield "<h3>Repairs</h3>"
        head = ["When", "Field", "Before", "After", "Evidence", "Reads"]
        yield _table(head, (_repair(repair, colours) for repair in reversed(site.history)))


def _rules(layout: Layout, colours: dict[str, str]) -> str:
    rules = [("each record", layout.records)] if layout.records else []
    return _table(
        ["Field", "Rule"],
        (
            [_chip(name, colours), f"<code>{escape(str(rule))}</code>"]
            for name, rule in (*rules, *layout.fields.items())
        ),
    )


def _page(page: Page, layouts: Sequence[Layout], colours: dict[str, str]) -> str:
    readings = ((layout, layout.extract(page)) for layout in layouts)
    layout, records = max(readings, key=lambda reading: count_values(reading[1]))
    table = _table(
        [_chip(name, colours) for name in layout.fields],
        ([escape(cell(value)) for value in record.values()] for record in records[:MAX_ROWS]),
    )
    count = f"records: {len(records)}" + f", of which {MAX_ROWS} are listed" * (
        len(records) > MAX_ROWS
    )
    return (
        f'<h3>{escape(page.url)} <small>{count}</small></h3><div class="page">'
        f'<iframe sandbox title="The page" srcdoc="{escape(preview(page, layout, colours))}">'
        f"</iframe><div>{table}</div></div>"
    )


def _repair(repair: Repair, colours: dict[str, str]) -> list[str]:
    return [
        f"<time>{escape(repair.time[:16].replace('T', ' '))}</time>",
        _chip(repair.field, colours),
        f"<del>{escape(repair.old)}</del>",
        f"<ins>{escape(repair.new)}</ins>",
        f"{escape(repair.evidence)}<br><small>{escape(repair.url)}</small>",
        "<br>".join(map(escape, repair.samples)),
    ]


def _chip(name: str, colours: dict[str, str]) -> str:
    return f'<b class="field" style="background: {colours.get(name, "#6c757d")}">{escape(name)}</b>'


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are HTML."""
    body = "".join("<tr>" + "".join(f"<td>{each}</td>" for each in row) for row in rows)
    return "<table><tr>" + "".join(f"<th>{each}</th>" for each in head) + f"{body}</table>"

"""`check`: fetch the known pages, and say which rules are broken. It changes nothing."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from scrapy import Request

from scrapy_exsynth.crawl.archive import Entry
from scrapy_exsynth.crawl.commands.job import Job, title
from scrapy_exsynth.crawl.commands.visit import Visit, visit
from scrapy_exsynth.crawl.declarations import Declaration, item_classes
from scrapy_exsynth.errors import ExampleError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page


class Checkup(NamedTuple):
    entry: Entry
    site: Site
    pages: list[Page]
    failures: list[Failure]


def run(job: Job) -> None:
    for entry, _, pages, failures in check_all(job):
        verdict = "BROKEN" if failures else "ok"
        text = f"{verdict:6}  {title(entry)} (pages checked: {len(pages)})"
        urls = [page.url for page in pages]
        job.tell(entry.item, entry.host, text, failures, ok=not failures, pages=urls)


def check_all(job: Job) -> list[Checkup]:
    checkups = visit(job, partial(_fetch_all, job.sites()))
    for _, site, pages, failures in checkups:
        failures += site.check(pages) if pages else []
    return checkups


async def _fetch_all(sites: list[tuple[Entry, Site]], visit: Visit) -> list[Checkup]:
    classes = {cls.__name__: cls for cls in item_classes(visit.spider)}
    return await asyncio.gather(
        *(_fetch(visit, *each, classes.get(each[0].item)) for each in sites)
    )


async def _fetch(visit: Visit, entry: Entry, site: Site, item_class: type | None) -> Checkup:
    requests: dict[str | None, str | Request] = {}  # how the examples say to ask for their pages
    with suppress(ExampleError):  # the stored rules can be checked without their examples
        declaration = item_class and Declaration(visit.spider, item_class)
        if declaration and (source := declaration.source(entry.host)) in (entry.host, ""):
            syllabus = declaration.syllabus(source or "")
            site = Site.load(site.rules_json(), site.memory_json(), syllabus.declared)
            requests = {
                e.url: e.page for e in syllabus.examples if isinstance(e.page, str | Request)
            }
    urls = site.known_urls()
    found = await asyncio.gather(*(visit.fetch(requests.get(u, u), live=True) for u in urls))
    pages = [page for page in found if isinstance(page, Page)]
    if pages:
        return Checkup(entry, site, pages, [])
    cause = f"no known page can be fetched: {found[0]}" if urls else "no page is known; crawl first"
    return Checkup(entry, site, [], [Failure(None, tuple(urls), cause)])

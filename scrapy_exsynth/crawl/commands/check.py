"""`check`: fetch the known pages, and say which rules are broken. It changes nothing."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from scrapy import Request

from scrapy_exsynth.crawl.archive import Entry
from scrapy_exsynth.crawl.background import in_background
from scrapy_exsynth.crawl.commands.job import Job, title
from scrapy_exsynth.crawl.commands.visit import Visit, visit
from scrapy_exsynth.crawl.declarations import ANY_HOST, Declaration, declarations_of
from scrapy_exsynth.errors import ExampleError
from scrapy_exsynth.healing.outcome import Failure
from scrapy_exsynth.healing.sheet import leaves
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page

HOSTS_AT_ONCE = 8  # whose pages are in memory


class Checkup(NamedTuple):
    entry: Entry
    site: Site
    urls: list[str]  # of the pages that were checked
    pages: list[Page]  # those of them that were kept
    failures: list[Failure]


def run(job: Job) -> None:
    for entry, _, urls, _, failures in check_all(job):
        text = f"{'BROKEN' if failures else 'ok':6}  {title(entry)} (pages checked: {len(urls)})"
        job.tell(entry.item, entry.host, text, failures, ok=not failures, pages=urls)


def check_all(job: Job, keep: int = 0) -> list[Checkup]:
    """Check each stored site and item, and keep that many of its pages."""
    by_host = defaultdict(list)
    for entry, site in job.sites():
        by_host[entry.host].append((entry, site))

    async def errand(visit: Visit) -> list[Checkup]:
        turns, declarations = asyncio.Semaphore(HOSTS_AT_ONCE), declarations_of(visit.spider)

        async def check_host(sites: list[tuple[Entry, Site]]) -> list[Checkup]:
            async with turns:
                checks = (
                    _check(visit, e, site, declarations.get(e.item), keep) for e, site in sites
                )
                return await asyncio.gather(*checks)

        hosts = await asyncio.gather(*map(check_host, by_host.values()))
        return [checkup for checkups in hosts for checkup in checkups]

    return visit(job, errand)


async def _check(
    visit: Visit, entry: Entry, site: Site, declaration: Declaration | None, keep: int
) -> Checkup:
    requests: dict[str | None, str | Request] = {}  # how the examples say to ask for their pages
    if declaration and (source := declaration.source(entry.host)) in (entry.host, ANY_HOST):
        with suppress(ExampleError):
            syllabus = declaration.syllabus(source or ANY_HOST)
            site = Site.load(site.rules_json(), site.memory_json(), syllabus.declared)
            requests = {
                e.url: e.page for e in syllabus.examples if isinstance(e.page, str | Request)
            }
    urls = site.known_urls()
    found = await asyncio.gather(*(visit.fetch(requests.get(u, u), live=True) for u in urls))
    if pages := [page for page in found if isinstance(page, Page)]:
        failures = await in_background(partial(site.check, pages))
    else:
        cause = f"no known page can be fetched: {found[0]}" if urls else "no page is known yet"
        failures = [Failure(None, tuple(urls), cause)]
    reported = {failure.field for failure in failures}
    failures += [
        Failure(path, (), "it has no rule; run `scrapy exsynth learn` to see why")
        for path in _without_rules(site)
        if path not in reported
    ]
    kept = sorted(pages, key=lambda page: page.status >= 400)[:keep]
    return Checkup(entry, site, [page.url for page in pages], kept, failures)


def _without_rules(site: Site) -> list[str]:
    fields = [leaf for layout in site.layouts for leaf in leaves(layout)]
    return sorted({path for path, _ in fields} - {path for path, field in fields if field.rules})

"""`learn`: learn new and edited examples now, and preview the records on their pages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from textwrap import indent

from scrapy_exsynth.crawl.archive import DamagedEntryError, Entry
from scrapy_exsynth.crawl.commands.job import Job, title
from scrapy_exsynth.crawl.commands.tables import table
from scrapy_exsynth.crawl.commands.visit import Visit, visit
from scrapy_exsynth.crawl.declarations import ANY_HOST, Declaration, item_classes
from scrapy_exsynth.crawl.finder import page_to_learn_from
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.urls import host_of
from scrapy_exsynth.errors import ExampleError, ExsynthError
from scrapy_exsynth.healing.outcome import Failure, Outcome
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Record

PREVIEW_ROWS = 10


@dataclass
class Course:
    """One site's examples of one item, and their pages."""

    item: str
    host: str
    syllabus: Syllabus
    pages: list[Page | None] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def place(self, page: Page) -> None:
        """For examples without a URL: `page` is theirs, unless an earlier one was."""
        if not self.pages:
            self.host, self.pages = host_of(page.url), [page]


def run(job: Job) -> None:
    for course in visit(job, partial(_gather, job)):
        if not job.wants(course.item, course.host):
            continue
        course.failures += [Failure(k, (), why) for k, why in course.syllabus.problems.items()]
        if not course.pages:
            cause = "no page of the crawl shows the examples; correct them, or set example_url"
            course.failures.append(Failure(None, (), cause))
        if any(course.pages):
            _learn(job, course)
        else:
            job.tell(course.item, course.host, "", course.failures)


async def _gather(job: Job, visit: Visit) -> list[Course]:
    classes = [cls for cls in item_classes(visit.spider) if job.wants(cls.__name__)]
    if not classes:
        raise ExsynthError(f"{job.name} names no {job.options.item or 'item'} class with examples")
    courses = []
    for cls in classes:
        try:
            declaration = Declaration(visit.spider, cls)
            hosts = [host for host in declaration.examples if job.wants(cls.__name__, host)]
            courses += [Course(cls.__name__, host, declaration.syllabus(host)) for host in hosts]
            if not hosts:
                job.warn(f"{cls.__name__} has no examples on {job.options.site}")
        except ExampleError as error:
            job.tell(cls.__name__, "", "", [Failure(None, (), str(error))])
    unplaced = [course for course in courses if course.host == ANY_HOST]
    await asyncio.gather(*(_fetch(visit, course) for course in courses if course.host != ANY_HOST))
    await _find(job, visit, unplaced)
    return courses


async def _fetch(visit: Visit, course: Course) -> None:
    pending = (page_to_learn_from(each, visit.download) for each in course.syllabus.examples)
    found = await asyncio.gather(*pending)
    course.pages = [each if isinstance(each, Page) else None for each in found]
    course.failures += [each for each in found if isinstance(each, Failure)]


async def _find(job: Job, visit: Visit, courses: list[Course]) -> None:
    """Examples without a URL are on the first page, or where they were, or somewhere in a crawl."""

    def is_last(item: str, page: Page) -> bool:
        for course in courses:
            if course.item == item:
                course.place(page)
        return all(course.pages for course in courses)

    first_page = await visit.fetch(visit.first_request) if courses and visit.first_request else None
    for course in courses:
        syllabus, site = course.syllabus, _stored(job, course)
        async for page, is_settled in _likely_pages(visit, first_page, site):
            if syllabus.is_shown_by(page) and (
                is_settled or not syllabus.is_only_mentioned_by(page)
            ):
                course.place(page)
                break
    if not all(course.pages for course in courses):
        visit.search(is_last)


async def _likely_pages(
    visit: Visit, first: Page | str | None, site: Site | None
) -> AsyncIterator[tuple[Page, bool]]:
    """Each with whether the stored rules read it, and need no new lesson."""
    if isinstance(first, Page):
        yield first, False
    for url in site.known_urls() if site else ():
        if site and isinstance(page := await visit.fetch(url), Page):
            yield page, not site.untaught


def _stored(job: Job, course: Course) -> Site | None:
    with suppress(DamagedEntryError):
        entries = (entry for entry in job.entries() if entry.item == course.item)
        return next((entry.load(course.syllabus.declared) for entry in entries), None)
    return None


def _learn(job: Job, course: Course) -> None:
    entry, syllabus = job.archive.entry(course.host, course.item), course.syllabus
    pages = list(dict.fromkeys(filter(None, course.pages)))
    with job.changing(entry):
        site = _load(job, entry, syllabus)
        is_provisional = bool(site.untaught) and not all(course.pages)
        if site.untaught:
            course.failures += site.teach(syllabus.lessons(course.pages)).failures
        outcome = _read(site, pages, heal=job.spider_settings.getbool("EXSYNTH_HEAL", True))
        course.failures += [*outcome.failures, *site.close()]
        if job.archive.store.read_only:
            job.warn(f"the store {job.archive.store.location} is read-only, so nothing is saved")
        elif site.layouts and not is_provisional:
            job.save(entry, site)
    for repair in outcome.repairs:
        job.warn(f"repaired {course.item}.{repair}")
    previews = list(zip(pages, outcome.records, strict=True))
    course.failures += _refusal(syllabus, previews)
    text = "\n\n".join([*map(str, site.layouts), *(_preview(*each) for each in previews)])
    job.tell(
        course.item,
        course.host,
        f"{title(entry)}\n{indent(text, '  ')}\n",
        course.failures,
        layouts=[layout.to_json() for layout in site.layouts],
        pages=[{"url": page.url, "records": records} for page, records in previews],
    )


def _load(job: Job, entry: Entry, syllabus: Syllabus) -> Site:
    while True:
        try:
            return entry.load(syllabus.declared) or Site(syllabus.declared)
        except DamagedEntryError as error:
            job.warn(f"{error}; it is set aside as {entry.set_aside(error.key)}")


def _read(site: Site, pages: list[Page], *, heal: bool) -> Outcome:
    """The records that a crawl would give."""
    whole = Outcome()
    for page in pages:
        reading = site.read(page)
        part = site.settle([reading], heal=heal) if reading.doubt else Outcome([reading.records])
        whole.records += part.records
        whole.repairs += part.repairs
        whole.failures += [*reading.failures, *part.failures]
    return whole


def _refusal(syllabus: Syllabus, previews: list[tuple[Page, list[Record]]]) -> list[Failure]:
    """The first record that a crawl would lose to its item class."""
    for page, records in previews:
        for record in records:
            try:
                syllabus.build(record)
            except Exception as error:  # whatever the user's class raises
                return [Failure(None, (page.url,), f"the class refuses {record}: {error}")]
    return []


def _preview(page: Page, records: list[Record]) -> str:
    lines = [f"{page.url} (records: {len(records)})"]
    lines += [table(records[:PREVIEW_ROWS])] if records else []
    lines += [f"and {len(records) - PREVIEW_ROWS} more"] if len(records) > PREVIEW_ROWS else []
    return "\n".join(lines)

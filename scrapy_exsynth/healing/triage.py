"""Pages that are no evidence of a redesign: blocks, errors, and pages about something else."""

from urllib.parse import urlsplit

from scrapy_exsynth.healing.candidates import record_sets
from scrapy_exsynth.healing.likeness import nearness, print_of
from scrapy_exsynth.healing.look import Scene
from scrapy_exsynth.healing.memory import Survey
from scrapy_exsynth.healing.sheet import spelling
from scrapy_exsynth.healing.symptoms import NOTICE, PAGE, Exam
from scrapy_exsynth.healing.template import (
    headlines,
    is_same_owner,
    owner,
    plain_text,
    says_no_results,
    says_not_found,
    survival,
)
from scrapy_exsynth.healing.verdicts import Verdict
from scrapy_exsynth.pages.embedded import documents
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Search
from scrapy_exsynth.pages.text import squeeze
from scrapy_exsynth.synthesis.explain import blank_reason

NO_RESULTS = "the page says that it has no results"
NOT_FOUND = "the page says that it was not found"
UNRELATED = "the page is not about what this URL or this site used to show"

_SAME_TEMPLATE = 0.6  # the share of the old markup that survives
_SHORT_PAGE = 3000  # characters; a longer one may hold a hidden notice
_GONE = (404, 410)


def is_redesigned(page: Page, survey: Survey) -> bool:
    return survival(survey.sketch, page) < _SAME_TEMPLATE


def is_bare(exam: Exam) -> bool:
    """Whether just one of several fields has a value, as when a heading's rule reads an apology."""
    return (
        sum(bool(exam.sound(path)) for path in exam.sheet.cells) == 1 and len(exam.sheet.cells) > 2
    )


def was_missed(exam: Exam) -> bool:
    """Whether a known page that gives no records has content all the same. A list may run empty."""
    if not (exam.snapshot and exam.layout.many):
        return bool(exam.snapshot)
    scene = Scene.of(exam.page)
    length = scene.search.length
    return any(
        len(records) > 2
        and not scene.setting(records[0].start)[0]
        and 3 * sum(length(each.start) for each in records) > length(0)
        for records in record_sets(scene, range(len(scene.tree)))
    )


def dismiss(exam: Exam, survey: Survey, *, redesigned: bool) -> Verdict | None:
    """The verdict on a page that has no records for a reason of its own."""
    page, sheet = exam.page, exam.sheet
    if page.status in _GONE:
        return Verdict(NOT_FOUND)
    is_sparse = 2 * sum(map(bool, sheet.cells.values())) <= len(
        sheet.cells
    ) or NOTICE in exam.kinds(PAGE)
    reason = blank_reason(page) if is_sparse or redesigned or page.status >= 400 else None
    if reason and ("script" not in reason or not (sheet.records or documents(page))):
        return Verdict(reason, is_blocked=True)
    if is_sparse and says_not_found(page):
        return Verdict(NOT_FOUND)
    is_plain = not redesigned or len(plain_text(page)) < _SHORT_PAGE
    if exam.layout.many and not sheet.records and is_plain and says_no_results(page):
        return Verdict(NO_RESULTS)
    if (
        (redesigned or is_sparse)
        and not page.is_json
        and _is_unrelated(exam, survey, redesigned=redesigned)
    ):
        return Verdict(UNRELATED, is_alarming=redesigned and was_missed(exam))
    return None


def _is_unrelated(exam: Exam, survey: Survey, *, redesigned: bool) -> bool:
    page, snapshot = exam.page, exam.snapshot
    if snapshot and _keeps_subject(exam):
        return False
    if snapshot and not exam.layout.many:
        return redesigned or is_bare(exam) or _is_foreign(page, survey)
    return redesigned and _is_foreign(page, survey)


def _is_foreign(page: Page, survey: Survey) -> bool:
    """Whether the page says that it belongs to another site."""
    host = owner(page)
    return bool(host) and not any(
        is_same_owner(host, ours) for ours in (survey.owner, urlsplit(page.url).hostname or "")
    )


def _keeps_subject(exam: Exam) -> bool:
    """Whether a known page still has its headline, or a good part of its remembered text."""
    assert exam.snapshot
    page, old = exam.page, print_of(exam.snapshot.headline)
    titles = [
        *headlines(page),
        *(spelling(cells[0].matches[0]) for cells in exam.sheet.cells.values() if cells),
    ]
    if old.key and any(
        old.key in new.key or nearness(old, new) > 0.6 for new in map(print_of, titles)
    ):
        return True
    values = [
        squeeze(value)[:40] for values in exam.snapshot.values.values() for value in values[:5]
    ]
    text = Search.of(page).visible.text + "".join(
        squeeze(str(each.data)) for each in documents(page)
    )
    return 3 * sum(len(value) for value in values if value in text) > sum(map(len, values))

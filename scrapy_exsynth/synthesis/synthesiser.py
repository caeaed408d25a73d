"""The one way from labels to rules, for first learning, refinement and repair alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_exsynth.limits import time_limit
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Search
from scrapy_exsynth.pages.traits import in_margin, text_before
from scrapy_exsynth.rules.layout import Layout, extract_best
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.alignment import Likeness
from scrapy_exsynth.synthesis.catalog import Pins, Result, learn_item, learn_list, learn_within
from scrapy_exsynth.synthesis.explain import is_on
from scrapy_exsynth.synthesis.json_paths import record_paths
from scrapy_exsynth.synthesis.lesson import ABSENT, Learned, Lesson
from scrapy_exsynth.synthesis.locate import locate
from scrapy_exsynth.synthesis.seeding import seedings
from scrapy_exsynth.synthesis.views import View, scalars


def synthesise(
    lessons: Sequence[Lesson],
    unlabelled: Sequence[Page] = (),
    *,
    pins: Mapping[str, Rule] | None = None,
    base: Layout | None = None,
) -> Learned:
    """Learn rules that give the lessons' records, ranked by how they do on `unlabelled` pages.

    `pins` are selectors that the user wrote, by field. With `base`, only the labelled fields are
    learned, and they replace their namesakes in it. Raises LimitError past a limit.
    """
    pins = pins or {}
    taught = {lesson.page.url for lesson in lessons}
    others = [View(page, page.root) for page in unlabelled if page.url not in taught]
    empty = [lesson for lesson in lessons if not lesson.records]
    with time_limit():
        kinds: dict[bool, list[Lesson]] = {}
        for lesson in lessons:
            if lesson.records:
                kinds.setdefault(base.many if base else _is_list(lesson), []).append(lesson)
        results = []
        for many, alike in (kinds or {False: []}).items():
            joint = _learn(alike + empty, others, pins, base, many=many)
            if (
                joint.failures and len(alike) > 1
            ):  # perhaps they are templates with nothing in common
                apart = [
                    _learn([lesson, *empty], others, pins, base, many=many) for lesson in alike
                ]
                failed = {name for result in apart for name in result.failures}
                if len(failed) < len(joint.failures) and not any(
                    _denies(each, apart) for each in alike
                ):
                    results += apart
                    continue
            results.append(joint)
    failures = {name: cause for result in results for name, cause in result.failures.items()}
    return Learned(
        [result.layout for result in results if result.layout and _has_rules(result.layout)],
        failures,
    )


def _learn(
    lessons: Sequence[Lesson],
    others: Sequence[View],
    pins: Pins,
    base: Layout | None,
    *,
    many: bool,
) -> Result:
    views = [View(lesson.page, lesson.page.root, list(lesson.records)) for lesson in lessons]
    if not many:
        nothing = {
            name: ABSENT for lesson in lessons for record in lesson.records for name in record
        }
        records = [
            view._replace(label=record) for view in views for record in view.label or [nothing]
        ]
        result = Result(*learn_item(records, others, pins))
    elif base and base.records:
        result = learn_within(base.records, [view for view in views if view.label], others, pins)
    else:
        result = learn_list(views, others, pins)
    if base and result.layout:
        return result._replace(layout=Layout({**base.fields, **result.layout.fields}, base.records))
    return result


def _denies(lesson: Lesson, results: Sequence[Result]) -> bool:
    """Whether separate layouts would give a value where a lesson's one record has ABSENT."""
    records = extract_best([result.layout for result in results if result.layout], lesson.page)
    absent = [
        name for record in lesson.records for name, label in record.items() if label is ABSENT
    ]
    return len(records) == 1 and any(records[0].get(name) not in (None, []) for name in absent)


def _has_rules(layout: Layout) -> bool:
    return any(
        _has_rules(field) if isinstance(field, Layout) else field.rules
        for field in layout.fields.values()
    )


def _is_list(lesson: Lesson) -> bool:
    """One record means one per page, unless it is plainly an entry of the page's main list."""
    if lesson.many is not None or len(lesson.records) > 1:
        return lesson.many is not False
    page, record = lesson.page, lesson.records[0]
    if all(isinstance(label, list) for label in record.values()):
        return False
    view = View(page, page.root, [record])
    if page.is_json or not any(locate(page, label) for label in scalars(record)):
        return any(_is_main_json_list(page, rule) for rule in record_paths(view))
    seeding = next(seedings(view), None)
    if seeding is None:
        return False
    tree, search, seed = page.tree, Search.of(page), seeding.nodes[0]
    found = [locate(page, label, seed) for label in scalars(record)]
    likeness = Likeness(tree, [seed])
    kin = [node for node in likeness.kin(0) if likeness.content(node) >= 0.6]
    if len(kin) < 3 or not all(found) or in_margin(tree.elements[seed]):
        return False
    spots = [each[0].spot for each in found]
    if len(spots) == 1:
        # A row of a fact sheet is told by its label, and a lone link is more often "next".
        label = text_before(tree.elements[spots[0].node])
        labelled = tree.first_piece[spots[0].node] == tree.first_piece[seed] + 1 and len(label) < 30
        if (
            labelled
            or tree.tag[seed] in ("td", "dd", "p", "span")
            or (spots[0].is_link and search.length(seed) < 12)
        ):
            return False
    elif (
        tree.tag[seed] in ("tbody", "table", "dl", "section", "div")
        and not tree.classes[seed]
        and len(kin) < 5
    ):
        return False
    margins = sum(
        search.length(n)
        for tag in ("nav", "footer", "aside", "header", "head")
        for n in tree.by_tag.get(tag, ())
    )
    return sum(map(search.length, kin)) >= (search.length(0) - margins) / 3


def _is_main_json_list(page: Page, rule: Rule) -> bool:
    entries = rule.select(page, page.root)
    return len(entries) > 1 and all(
        isinstance(entry, dict) and "@type" not in entry for entry in entries
    )


def shows(page: Page, records: Sequence[Mapping[str, Any]]) -> bool:
    """Whether this is the examples' page: it has most of their values, and some of each record."""
    found = [[is_on(page, label) for label in scalars(record)] for record in records]
    return all(any(each) for each in found if each) and 2 * sum(map(sum, found)) > sum(
        map(len, found)
    )

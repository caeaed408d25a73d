"""From a diagnosis to new rules: the synthesiser makes them, and they are checked before use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from scrapy_exsynth.healing.diagnosis import Diagnosis
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.likeness import print_of
from scrapy_exsynth.healing.memory import without_password
from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.healing.rulebook import Rejected
from scrapy_exsynth.healing.sheet import Sheet, leaves, spelling, top
from scrapy_exsynth.healing.symptoms import Exam
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Field, Layout
from scrapy_exsynth.synthesis.lesson import Lesson
from scrapy_exsynth.synthesis.synthesiser import synthesise

RECORDS = "(records)"

_MAX_RULES = 5  # of one field


@dataclass
class Mend:
    layout: Layout
    lesson: Lesson
    paths: list[str]  # the fields that were repaired
    repairs: list[Repair]


def mend(
    exam: Exam,
    diagnosis: Diagnosis,
    dossiers: Mapping[str, Dossier],
    earlier: Sequence[Lesson],
    others: Sequence[Page],
) -> Mend | None:
    """New rules for the labelled fields, which also give `earlier` lessons and suit `others`."""
    old, page, finding = exam.layout, exam.page, diagnosis.finding
    records = [
        {name: each[name] for name in old.fields if name in each} for each in finding.records
    ]
    lesson = Lesson(page, records, old.many)
    names = {name for record in lesson.records for name in record}
    lessons = [lesson, *(narrow for each in earlier if (narrow := only(each, names)).records)]
    learned = synthesise(lessons, others, base=None if diagnosis.anew else old)
    if not learned.layouts:
        return None
    new = learned.layouts[0]
    sheets = [Sheet(new, each) for each in (page, *others)]
    paths = [
        path for path in finding.evidence if top(path) in names and _holds(sheets, dossiers[path])
    ]
    if not paths or any(_is_mixed(sheets[0], dossiers[path]) for path in paths):
        return None
    repaired = set(map(top, paths))
    stale = set(old.fields) if diagnosis.anew else set(map(top, diagnosis.distrusted))
    fields = {
        name: _in_order(new.fields[name], field)
        if name in repaired
        else retired(field)
        if name in stale
        else field
        for name, field in old.fields.items()
    }
    for name in finding.patched & repaired:
        patch, field = fields[name], old.fields[name]
        if isinstance(patch, Field) and isinstance(field, Field):
            fields[name] = replace(field, rules=(*patch.rules, *field.rules)[:_MAX_RULES])
    layout = Layout(fields, new.records)
    sheet = Sheet(layout, page)
    for path in finding.patched:  # what the old rule read well must stand
        kept = {(cell.scope, cell.matches[0].value) for cell in exam.sound(path)}
        if not kept <= {(cell.scope, cell.matches[0].value) for cell in sheet.cells[path]}:
            return None
    repairs = list(
        _accounts(exam, layout, sheet, {path: finding.evidence[path].reasons for path in paths})
    )
    lesson = only(lesson, repaired - finding.patched)
    return Mend(layout, lesson, paths, repairs) if repairs else None


def refine(
    layout: Layout, names: set[str], lessons: Sequence[Lesson], others: Sequence[Page]
) -> Layout:
    """Some freshly repaired fields again, from the same labels but with more pages to judge by."""
    lessons = [narrow for each in lessons if (narrow := only(each, names)).records]
    learned = synthesise(lessons, others, base=layout) if lessons else None
    return (
        learned.layouts[0]
        if learned and len(learned.layouts) == 1 and not learned.failures
        else layout
    )


def only(lesson: Lesson, names: set[str]) -> Lesson:
    """What a lesson says of some fields."""
    records = [
        {name: label for name, label in record.items() if name in names}
        for record in lesson.records
    ]
    return replace(lesson, records=[record for record in records if record])


def retired(field: Field | Layout) -> Any:
    """A field that reads nothing. Its rules stay as spares, to keep its type and to find it."""
    if isinstance(field, Layout):
        return Layout({name: retired(inner) for name, inner in field.fields.items()}, field.records)
    return Field((), field.many, (*field.rules, *field.spares)[:3])


def was_rejected(made: Mend, rejected: Sequence[Rejected]) -> bool:
    """Whether a repair reads the same values as one that was rolled back."""
    page = made.lesson.page
    ours = Sheet(made.layout, page)
    for layout, paths in rejected:
        theirs = Sheet(layout, page)
        for path in set(paths).intersection(made.paths):
            if [m.value for m in ours.matches(path, 5)] == [
                m.value for m in theirs.matches(path, 5)
            ]:
                return True
    return False


def _in_order(new: Field | Layout, old: Field | Layout) -> Field | Layout:
    """`new`, with every nested field that `old` had."""
    if not (isinstance(new, Layout) and isinstance(old, Layout)):
        return new
    fields = {
        name: _in_order(new.fields[name], field) if name in new.fields else retired(field)
        for name, field in old.fields.items()
    }
    return Layout(fields, new.records)


def _holds(sheets: Sequence[Sheet], dossier: Dossier) -> bool:
    """Whether a new rule reads its own page, and no fixed text where values used to vary."""
    firsts = [matches[0].value for sheet in sheets if (matches := sheet.matches(dossier.path, 1))]
    is_fixed = (
        len(firsts) > 3
        and len(set(firsts)) == 1
        and len(dossier.texts) > 3
        and dossier.variety > 0.9
    )
    return bool(sheets[0].cells.get(dossier.path)) and not is_fixed


def _is_mixed(sheet: Sheet, dossier: Dossier) -> bool:
    """Whether a list's new rules read other fields' values for this one."""
    keys = [print_of(spelling(match)).key for match in sheet.matches(dossier.path, 20)]
    return len(keys) > 3 and 4 * sum(map(dossier.others_keys.__contains__, keys)) > len(keys)


def _accounts(
    exam: Exam, layout: Layout, sheet: Sheet, reasons: Mapping[str, str]
) -> Iterator[Repair]:
    url, time = without_password(exam.page.url), datetime.now(UTC).isoformat(timespec="seconds")
    if layout.records != exam.layout.records:
        count = (f"{len(sheet.records)} records",)
        yield Repair(
            RECORDS,
            str(exam.layout.records),
            str(layout.records),
            "they hold the fields",
            count,
            url,
            time,
        )
    before, after = dict(leaves(exam.layout)), dict(leaves(layout))
    for path, reason in reasons.items():
        if before[path].rules != after[path].rules or (
            not exam.sheet.cells.get(path) and "." in path
        ):
            samples = tuple(
                without_password(spelling(match))[:80] for match in sheet.matches(path, 3)
            )
            yield Repair(path, str(before[path]), str(after[path]), reason, samples, url, time)

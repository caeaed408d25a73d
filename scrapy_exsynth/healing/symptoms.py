"""The checks that every page gets. They only raise suspicion: they are cheap, and build no tree."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lxml import etree

from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.healing.decoys import in_frame, is_former, is_teaser, may_be_former
from scrapy_exsynth.healing.likeness import MAX_TEXT, style_of
from scrapy_exsynth.healing.look import Look, label_stems
from scrapy_exsynth.healing.memory import ALWAYS, Memory, Profile, Snapshot, Survey
from scrapy_exsynth.healing.sheet import Cell, Sheet, leaves, spelling
from scrapy_exsynth.healing.template import NOT_FOUND, plain_text
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import Element, squeeze
from scrapy_exsynth.pages.traits import text_before
from scrapy_exsynth.rules.layout import Field, Layout
from scrapy_exsynth.rules.rule import table_headers

PAGE = "(page)"  # in place of a path, for a symptom of the whole page

EMPTY = "no record matches"
NOTICE = "it may be an error page"
FEWER = "some records don't match"
REPLACED = "every remembered value has changed"
MISSING = "it is empty"
GAPS = "it is empty in unusually many records"
UNSEEN = "its rule has not matched in this layout before"
STRUCK = "the value is struck out"
MARGIN = "the value is in a margin of the page"
NO_AMOUNT = "words stand where an amount should"
MOVED = "the value is in another kind of element"
RELABELLED = "the value has another label"
ODD = "the value is of another kind"
SWAPPED = "the value is another field's"
LEFT_BEHIND = "the remembered value is elsewhere on the page"
MERGED = "its entries have run together"
DISPUTED = "the spare rules read another value"
UNIFORM = "values that used to differ are all the same"
CONSTANT = "the value no longer varies"

_NO_AMOUNT = re.compile(r"(?!free|gratis|gratuit|kostenlos)\D*", re.IGNORECASE)
_MAX_SETTINGS = 500  # of one field, whose faults are kept
_FILL_DROP = 0.4  # in the share of a list's records that have an optional field
_CONSTANT_RUN = 4  # pages


class Symptom(NamedTuple):
    path: str
    kind: str
    detail: Any = None  # tells apart symptoms of a kind that may get different verdicts

    def __str__(self) -> str:
        return self.kind if self.path == PAGE else f"{self.path}: {self.kind}"


@dataclass
class Exam:
    """A page as one layout reads it."""

    number: int
    layout: Layout
    sheet: Sheet
    snapshot: Snapshot | None
    symptoms: list[Symptom] = field(default_factory=list)
    suspects: dict[str, list[Cell]] = field(default_factory=dict)  # struck out, or in a margin

    @property
    def page(self) -> Page:
        return self.sheet.page

    def kinds(self, path: str) -> set[str]:
        return {symptom.kind for symptom in self.symptoms if symptom.path == path}

    def expects(self, path: str, profile: Profile) -> bool:
        """Whether the page should have a value for a field."""
        had_one = self.snapshot is not None and path in self.snapshot.values
        return had_one or profile.is_usual or profile.is_overdue

    def sound(self, path: str) -> list[Cell]:
        """The field's cells that are not suspects."""
        suspects = set(map(id, self.suspects.get(path, ())))
        return [cell for cell in self.sheet.cells.get(path, ()) if id(cell) not in suspects]


def caption(cell: Cell) -> frozenset[str]:
    """The words of a value's column header in a list, else of the text before it."""
    element = cell.matches[0].element
    if element is None:
        return frozenset()
    row = cell.scope
    if getattr(row, "tag", None) == "tr":
        column = next(
            (each for each in (element, *element.iterancestors()) if each.getparent() is row), None
        )
        if column is not None:
            position = 1 + sum(1 for _ in column.itersiblings("td", "th", preceding=True))
            return label_stems(
                next((text for text, n in table_headers(row).items() if n == position), "")
            )
    return label_stems(text_before(element))


def strangers(sheet: Sheet) -> list[Element]:
    """The records' siblings that are built like records, but that the rule passed over."""
    scopes = sheet.scopes
    parent = scopes[0].getparent() if scopes and etree.iselement(scopes[0]) else None
    if parent is None or len(parent) == len(scopes):
        return []
    matched = set(scopes)
    return [each for each in parent.iterchildren("*") if each not in matched and len(each)]


class Examiner:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._faults: dict[tuple[int, str], dict[Any, str | None]] = {}  # by layout, path, setting
        self._amounts: dict[str, bool] = {}  # by path: whether every value has been one
        self._odd: dict[Any, bool] = {}  # by the form of a value
        self._runs: dict[str, deque[tuple[str, Any]]] = {}  # by path: the last pages with one value

    def reset(self) -> None:
        """Call this when looks or rules have changed."""
        self._faults.clear()
        self._odd.clear()
        self._amounts.clear()

    def examine(self, number: int, layout: Layout, page: Page, *, thorough: bool) -> Exam:
        sheet = Sheet(layout, page)
        exam = Exam(number, layout, sheet, self.memory.snapshot(page.url))
        if not sheet.records and not sheet.problems:
            exam.symptoms.append(Symptom(PAGE, EMPTY))
            return exam
        survey = self.memory.survey(number)
        asides = _asides(sheet.scopes) if layout.many else set()
        for path, cells in sheet.cells.items():
            if not cells or len(cells) < len(sheet.records):
                self._check_fill(exam, path)
            if cells:
                self._check_place(exam, path, survey, asides)
                self._check_form(exam, path, cells)
        for path, leaf in leaves(layout) if thorough or exam.snapshot else ():
            if cells := sheet.cells.get(path, []):
                self._check_value(exam, path, leaf, cells)
        if layout.many:
            self._check_count(exam)
        else:
            self._check_subject(exam)
        if exam.symptoms and survey.muted:
            exam.symptoms = [each for each in exam.symptoms if str(each) not in survey.muted]
            exam.suspects = {
                path: cells
                for path, cells in exam.suspects.items()
                if exam.kinds(path) & {STRUCK, MARGIN, NO_AMOUNT}
            }
        return exam

    def passed(self, exam: Exam) -> None:
        """Note a page whose records were given out."""
        for path, cells in exam.sheet.cells.items():
            if cells:
                run = self._runs.get(path) or self._runs.setdefault(
                    path, deque(maxlen=_CONSTANT_RUN)
                )
                run.append((exam.page.url, cells[0].matches[0].value))

    def run_of(self, path: str) -> list[str]:
        """The latest pages that had a value for a field."""
        return [url for url, _ in self._runs.get(path, ())]

    def _check_fill(self, exam: Exam, path: str) -> None:
        profile, fill = self.memory.profile(path), exam.sheet.fill(path)
        if not profile.pages:
            return
        if not fill:
            is_unfound = path not in self.memory.survey(exam.number).looks  # in this layout
            if is_unfound or exam.expects(path, profile):
                exam.symptoms.append(Symptom(path, MISSING))
        elif profile.row_fill > ALWAYS or fill < profile.row_fill - _FILL_DROP:
            exam.symptoms.append(Symptom(path, GAPS))

    def _check_place(self, exam: Exam, path: str, survey: Survey, asides: set[int]) -> None:
        cells, look = exam.sheet.cells[path], survey.looks.get(path)
        if look is None:
            exam.symptoms.append(Symptom(path, UNSEEN))
            look = Look()
        key = exam.number, path
        faults = self._faults.get(key) or self._faults.setdefault(key, {})
        if len(faults) > _MAX_SETTINGS:
            faults.clear()
        # A box of suggestions may have the same markup. A list's records have been checked for it.
        place = None if exam.layout.many else _place(cells[0].matches[0].element)
        if path not in self._amounts:
            texts = self.memory.profile(path).texts
            self._amounts[path] = len(texts) > 2 and style_of(texts).symbol == 1
        wants_amount, found = self._amounts[path], set()
        for cell in cells:
            element = cell.matches[0].element
            if element is None:
                continue
            setting = _setting(element), (id(cell.scope) in asides if asides else place)
            if (fault := faults.get(setting, "")) == "":
                fault = faults[setting] = _fault(
                    element, cell.matches[0].text, look, in_list=exam.layout.many
                )
            if wants_amount and not fault and _NO_AMOUNT.fullmatch(cell.matches[0].text):
                fault = NO_AMOUNT
            if fault:
                found.add(fault)
                if fault != MOVED:
                    exam.suspects.setdefault(path, []).append(cell)
        if found:
            exam.symptoms += [Symptom(path, fault) for fault in sorted(found)]
        if words := survey.captions.get(path):
            now = caption(cells[len(cells[:10]) // 2])
            if 2 * len(now.intersection(words)) <= len(words):
                exam.symptoms.append(Symptom(path, RELABELLED, now))

    def _check_form(self, exam: Exam, path: str, cells: list[Cell]) -> None:
        match = cells[len(cells) // 2].matches[0]
        text = match.text
        form = (
            path,
            len(text).bit_length(),
            text[0].isdigit(),
            text[0].isalpha(),
            text[-1].isdigit(),
        )
        if form not in self._odd:
            self._odd[form] = _is_odd(spelling(match), self.memory.profile(path))
        if self._odd[form]:
            exam.symptoms.append(Symptom(path, ODD, form))
        row = [cell.matches[0] for cell in cells[:4]] if len(cells) > 1 else cells[0].matches
        if len(row) > 1 and all(each.value == match.value for each in row):
            texts = self.memory.profile(path).texts
            if len(set(texts)) == len(texts) > _CONSTANT_RUN and (len(row) > 3 or len(cells) == 1):
                exam.symptoms.append(Symptom(path, UNIFORM))
        run = self._runs.get(path, deque())
        if (
            len(run) == _CONSTANT_RUN
            and run[-1][1] == match.value
            and all(value == match.value for _, value in run)
        ):
            texts = self.memory.profile(path).texts
            if (
                len(set(texts)) > 0.7 * len(texts) > _CONSTANT_RUN
                and len({url for url, _ in run}) > 2
            ):
                exam.symptoms.append(Symptom(path, CONSTANT))

    def _check_value(self, exam: Exam, path: str, leaf: Field, cells: list[Cell]) -> None:
        cell = cells[0]
        match = cell.matches[0]
        text = spelling(match)[:MAX_TEXT]
        old = exam.snapshot.values.get(path) if exam.snapshot else None
        if old and old[0] == str(match.value)[:MAX_TEXT]:
            return
        others = self.memory.others_texts(path)
        if 2 * sum(spelling(each.matches[0]) in others for each in cells[:6]) >= len(cells[:6]):
            exam.symptoms.append(Symptom(path, SWAPPED))
        has_changed = old and not exam.layout.many and len(old[0]) > 2 and old[0] not in text
        if old and has_changed and old[0] in plain_text(exam.page):
            exam.symptoms.append(Symptom(path, LEFT_BEHIND))
        if old and leaf.many and len(old) > 1 and all(each in text for each in old[:2]):
            exam.symptoms.append(Symptom(path, MERGED))
        if not leaf.many and _is_disputed(exam.page, leaf, cell):
            exam.symptoms.append(Symptom(path, DISPUTED))

    def _check_count(self, exam: Exam) -> None:
        count, snapshot = len(exam.sheet.records), exam.snapshot
        usual = snapshot or next(reversed(self.memory.snapshots.values()), None)
        if not usual or count >= usual.records:
            return
        if count + len(strangers(exam.sheet)) >= usual.records or (
            snapshot and _has_unread(exam, snapshot)
        ):
            exam.symptoms.append(Symptom(PAGE, FEWER))

    def _check_subject(self, exam: Exam) -> None:
        firsts = {path: cells[0].matches[0] for path, cells in exam.sheet.cells.items() if cells}
        if len(firsts) <= 2 and any(
            len(m.text) > 8 and NOT_FOUND.match(m.text[:100]) for m in firsts.values()
        ):
            exam.symptoms.append(Symptom(PAGE, NOTICE))
        if exam.snapshot:
            old = exam.snapshot.values
            steady = [
                path for path in firsts if path in old and not self.memory.profiles[path].drifts
            ]
            if steady and all(
                old[path][0] != str(firsts[path].value)[:MAX_TEXT] for path in steady
            ):
                exam.symptoms.append(Symptom(PAGE, REPLACED))


def _place(element: Element | None) -> str | None:
    return None if element is None else str(element.getroottree().getpath(element))


def _asides(scopes: list[Element]) -> set[int]:
    """The ids of the records that are in a margin. They come before or after the others."""
    ends = [each for each in scopes[:1] + scopes[1:][-1:] if etree.iselement(each)]
    return set(map(id, filter(in_frame, scopes))) if any(map(in_frame, ends)) else set()


def _setting(element: Element) -> tuple[Any, ...]:
    """Elements with the same setting get the same verdict from `_fault`."""
    parent = element.getparent()
    above = None if parent is None else parent.getparent()
    if above is None:
        return element.tag, element.get("class")
    return (
        element.tag, element.get("class"), element.get("style"), len(element),
        parent.tag, parent.get("class"), len(parent), above.tag, above.get("class"),
    )  # fmt: skip


def _fault(element: Element, text: str, look: Look, *, in_list: bool) -> str | None:
    if may_be_former(text) and not look.is_struck:
        parts = [(each, (each.text or "").strip()) for each in element.iterdescendants("*")]
        if any(part in text and is_former(each, part) for each, part in [(element, text), *parts]):
            return STRUCK
    if not look.in_margin and in_frame(element):
        return MARGIN
    if not (in_list or look.is_teaser) and is_teaser(element, text):
        return MARGIN
    return MOVED if look.tags and element.tag not in look.tags else None


def _is_odd(text: str, profile: Profile) -> bool:
    """Whether `text` is far from every recent value in length, digits or kind."""
    new = style_of([text])
    return bool(profile.texts) and not any(
        abs(old.length - new.length) < 1.2
        and abs(old.digits - new.digits) < 0.45
        and (old.date, old.symbol) == (new.date, new.symbol)
        for old in (style_of([each]) for each in profile.texts)
    )


def _is_disputed(page: Page, leaf: Field, cell: Cell) -> bool:
    """Whether spare rules find a value, and none of them the rule's."""
    ours, disputed = squeeze(str(cell.matches[0].value)), False
    for spare in leaf.spares:
        try:
            value = (match := spare.first(page, cell.scope)) and match.value
        except UnclearValueError:
            continue
        if value is not None:
            if squeeze(str(value)) == ours:
                return False
            disputed = True
    return disputed


def _has_unread(exam: Exam, snapshot: Snapshot) -> bool:
    """Whether the page still shows remembered values that no record has."""
    for path, old in snapshot.values.items():
        read = {match.text[:MAX_TEXT] for match in exam.sheet.matches(path, 10_000)}
        if (
            sum(
                len(value) > 5 and value not in read and value in plain_text(exam.page)
                for value in set(old)
            )
            > 0
        ):
            return True
    return False

"""What a doubted page needs: which rules still hold, which values to withhold, and new labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from scrapy_exsynth.healing import symptoms
from scrapy_exsynth.healing.candidates import Candidate, columns, record_sets
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.evidence import Judge, Scored
from scrapy_exsynth.healing.look import JSON, Scene
from scrapy_exsynth.healing.memory import MAX_VALUES
from scrapy_exsynth.healing.relabel import LABELLED_ROWS, Finding, Relabeller, sample
from scrapy_exsynth.healing.shadow import shadow_of
from scrapy_exsynth.healing.sheet import Cell, leaves, top
from scrapy_exsynth.healing.survey import spot_of
from scrapy_exsynth.healing.symptoms import PAGE, Exam, strangers
from scrapy_exsynth.pages.search import Spot
from scrapy_exsynth.rules.layout import Layout
from scrapy_exsynth.synthesis.lesson import ABSENT

UNSEAT = 3.0  # log-odds by which a candidate must beat what a rule still reads
DISTRUST = -3.0  # below these log-odds, what a rule reads on a changed page is withheld

_PROOF = ("very near", "same records", "echo")
_GRAVE = {symptoms.RELABELLED, symptoms.SWAPPED, symptoms.UNSEEN, symptoms.MARGIN, symptoms.STRUCK}


@dataclass
class Diagnosis:
    finding: Finding = field(default_factory=Finding)
    anew: bool = False  # the labels are of whole records, to be learned without the old layout
    distrusted: set[str] = field(default_factory=set)  # paths whose rules read something else here
    cleared: set[str] = field(default_factory=set)  # paths whose suspect values are right after all

    def found(self, exam: Exam, paths: Iterable[str]) -> set[str]:
        """The paths that have a value on the page, by their rules or by new labels."""
        sound = {
            path for path in paths if not self.anew and (exam.sound(path) or path in self.cleared)
        }
        return (sound - self.distrusted) | set(self.finding.evidence)


def diagnose(exam: Exam, dossiers: Mapping[str, Dossier], *, redesigned: bool) -> Diagnosis:
    """Look for the fields in the markup, and then in the page's JSON if the markup has too few."""
    page, layout = exam.page, exam.layout
    in_json = {path for path, dossier in dossiers.items() if dossier.look.source == JSON}
    shown = {path: dossier for path, dossier in dossiers.items() if path not in in_json}
    doctor = _Doctor(
        exam, Relabeller(Scene.of(page), shown, strict=not redesigned), redesigned=redesigned
    )
    diagnosis = (
        Diagnosis()
        if page.is_json or not shown
        else doctor.listing()
        if layout.many
        else doctor.record()
    )
    found = diagnosis.found(exam, dossiers)
    lost = {path for path in dossiers if path not in found}
    if 2 * len(found) < len(dossiers) and (redesigned or not found):  # moved, not just cut down
        _search_json(exam, dossiers, lost, diagnosis)
    elif lost & in_json:
        _search_json(exam, dossiers, lost & in_json, diagnosis)
    return diagnosis


def _search_json(
    exam: Exam, dossiers: Mapping[str, Dossier], lost: set[str], diagnosis: Diagnosis
) -> None:
    layout = exam.layout
    wanted = {path: dossier for path, dossier in dossiers.items() if layout.many or path in lost}
    relabeller = Relabeller(shadow_of(exam.page), wanted, strict=not layout.many, in_json=True)
    finding = relabeller.item(layout, "", relabeller.whole)
    if layout.many:
        if len(finding.evidence) > len(dossiers) - len(lost):
            diagnosis.finding, diagnosis.anew = finding, True
    elif finding.evidence:
        diagnosis.finding.records = [
            {**next(iter(diagnosis.finding.records), {}), **finding.records[0]}
        ]
        diagnosis.finding.evidence |= finding.evidence


def _extends(column: Candidate, held: Candidate) -> bool:
    """Whether a column has all that a rule reads, and more."""
    return set(zip(column.rows, column.texts, strict=False)) > set(
        zip(held.rows, held.texts, strict=False)
    )


class _Doctor:
    """Weighs what the rules read against what else the markup has."""

    def __init__(self, exam: Exam, relabeller: Relabeller, *, redesigned: bool) -> None:
        self.exam = exam
        self.relabeller = relabeller
        self.redesigned = redesigned
        self.scene = relabeller.scene
        self.diagnosis = Diagnosis()
        self.paths = relabeller.own_paths(exam.layout)
        is_shuffled = any(
            each.kind in (symptoms.SWAPPED, symptoms.RELABELLED, symptoms.ODD, symptoms.UNIFORM)
            for each in exam.symptoms
        )
        doubt_all = redesigned or is_shuffled or not exam.sheet.records
        self.doubted = [path for path in self.paths if doubt_all or exam.kinds(path)]

    def record(self) -> Diagnosis:
        exam, relabeller = self.exam, self.relabeller
        ranks, kept = {}, []
        for path in self.paths:
            held = self._held(path, exam.sheet.cells.get(path, []), None)
            is_unchanged = (
                held and not exam.kinds(path) and held.texts == relabeller.dossiers[path].here
            )
            if path in self.doubted and not is_unchanged:
                judge = relabeller.judge(path, [exam.page.root])
                ranks[path] = self._challengers(
                    judge, relabeller.rank(judge, relabeller.whole), held, 0
                )
            if held and not ranks.get(path) and path not in self.diagnosis.distrusted:
                kept.append((path, held))
        chosen = relabeller.choose(ranks, kept)
        labels = {
            path: relabeller.label(path, best.candidate.spots) for path, best in chosen.items()
        }
        finding = Finding(
            [{path: label for path, label in labels.items() if label is not None}], chosen
        )
        relabeller.add_nested(finding, exam.layout, "", [relabeller.whole], self._broken_nests())
        return self._conclude(finding)

    def listing(self) -> Diagnosis:
        exam, relabeller, tree = self.exam, self.relabeller, self.scene.tree
        nodes = [
            tree.number.get(scope) if hasattr(scope, "tag") else None for scope in exam.sheet.scopes
        ]
        rows = [range(node, tree.end[node]) for node in nodes if node is not None]
        if rows and symptoms.FEWER in exam.kinds(PAGE) and (finding := self._more_records(rows)):
            return Diagnosis(finding, anew=True)
        if rows:
            self._columns(rows)
        else:  # records that are cut from a text have no nodes, so only a new list can mend them
            self.diagnosis.distrusted.update(
                path for path in self.paths if symptoms.SWAPPED in exam.kinds(path)
            )
        found = self.diagnosis.found(exam, self.paths)
        if (self.paths and found.issuperset(self.paths)) or (
            rows and found and not self.redesigned
        ):
            return self.diagnosis
        finding = relabeller.listing(exam.layout, "", record_sets(self.scene, relabeller.whole))
        if exam.snapshot and not found and 2 * len(finding.evidence) <= len(self.paths):
            known = self._only_record() if exam.snapshot.records == 1 else self._by_values()
            finding = max(finding, known, key=lambda each: len(each.evidence))
        if len(finding.evidence) <= len(found):
            return self.diagnosis
        return Diagnosis(finding, anew=True, distrusted=self.diagnosis.distrusted)

    def _only_record(self) -> Finding:
        """The one record of a list that has never had more, known by its remembered values."""
        finding = self.relabeller.item(Layout(self.exam.layout.fields), "", self.relabeller.whole)
        return (
            finding if any(each.is_remembered for each in finding.evidence.values()) else Finding()
        )

    def _by_values(self) -> Finding:
        """Remembered records that are still shown, for a list whose records are no elements."""
        assert self.exam.snapshot
        count = min(self.exam.snapshot.records, MAX_VALUES)
        dossiers = [self.relabeller.dossiers[path] for path in self.paths]
        records: list[dict[str, Spot]] = [{} for _ in range(count)]
        for dossier in dossiers:
            is_aligned = len(dossier.here) == count and not (dossier.field.many or dossier.is_typed)
            for record, value in zip(records, dossier.here if is_aligned else (), strict=False):
                for spot in self.scene.search.find(value)[:3]:
                    look = self.scene.look(spot)
                    if (
                        not (look.in_margin or look.is_struck or look.is_hidden)
                        and look.source == dossier.look.source
                    ):
                        record.setdefault(dossier.path, spot)
        best = sorted(records, key=len, reverse=True)[:LABELLED_ROWS]
        paths = [path for path in self.paths if all(path in record for record in best)]
        if not self.redesigned or len(paths) < 2:
            return Finding()
        evidence = {
            path: Scored(
                0, Candidate(self.scene, [each[path] for each in best]), {"same records": 1}
            )
            for path in paths
        }
        return Finding([{path: each[path].value for path in paths} for each in best], evidence)

    def _columns(self, records: list[range]) -> None:
        """Mend fields within the records that the rule finds."""
        exam, relabeller, tree = self.exam, self.relabeller, self.scene.tree
        sound = {
            path: {tree.number.get(cell.scope) for cell in exam.sound(path)} for path in self.paths
        }
        filled = set().union(*sound.values())
        records = [row for row in records if row.start in filled] if len(filled) > 1 else records
        patchy = [
            path
            for path in self.doubted
            if sound[path]
            and exam.kinds(path) & {symptoms.GAPS, symptoms.STRUCK, symptoms.NO_AMOUNT}
        ]
        odd = [
            row for path in patchy for row in [r for r in records if r.start not in sound[path]][:3]
        ]
        rows = sorted({*sample(records), *odd}, key=lambda row: row.start)
        index = {row.start: n for n, row in enumerate(rows)}
        served: dict[str, list[int]] = {}  # rows that a patched field's old rule still serves
        ranks, kept = {}, []
        for path in self.paths:
            held = self._held(path, exam.sound(path) or exam.sheet.cells.get(path, []), index)
            if path in self.doubted:
                judge = relabeller.judge(path, [tree.elements[row.start] for row in rows])
                ranked = relabeller.rank_columns(judge, rows)
                if held and path in patchy:
                    wider = [
                        each
                        for each in ranked
                        if _extends(each.candidate, held)
                        and not any(
                            relabeller.is_stale(path, spot) for spot in each.candidate.spots
                        )
                    ]
                    ranks[path] = wider[:1] or self._patches(judge, held, rows)
                    served[path] = [] if wider else [*held.rows][:3]
                else:
                    ranks[path] = self._challengers(judge, ranked, held, len(rows))
            if held and not ranks.get(path) and path not in self.diagnosis.distrusted:
                kept.append((path, held))
        chosen = relabeller.choose(ranks, kept)
        labelled = relabeller.label_rows(chosen, len(rows))
        for path in chosen.keys() & patchy:  # show the synthesiser every form of the field
            column = chosen[path].candidate
            for spot, row in zip(column.spots, column.rows, strict=True):
                if (label := relabeller.label(path, [spot])) is not None:
                    labelled.setdefault(row, {}).setdefault(path, label)
            for row in served[path]:
                labelled.setdefault(row, {})[path] = ABSENT
        for path, held in kept[:1] if any(served.values()) else ():  # says which record is meant
            for spot, row in zip(held.spots, held.rows, strict=True):
                if row in labelled and (label := relabeller.label(path, [spot])) is not None:
                    labelled[row].setdefault(path, label)
        order = sorted(labelled)
        finding = Finding(
            [labelled[row] for row in order],
            chosen,
            patched={path for path in served if served[path]} & chosen.keys(),
        )
        relabeller.add_nested(
            finding, exam.layout, "", [rows[row] for row in order], self._broken_nests()
        )
        self._conclude(finding)

    def _patches(self, judge: Judge, held: Candidate, rows: Sequence[range]) -> list[Scored]:
        """The columns that only the records without a value have."""
        empty = set(range(len(rows))) - set(held.rows)
        found = [
            each for each in columns(self.scene, judge.dossier, rows) if empty.issuperset(each.rows)
        ]
        return judge.rank(found, len(empty)) if found else []

    def _more_records(self, rows: list[range]) -> Finding | None:
        """Labels for records that the rule finds, and for others that it now passes over."""
        exam, relabeller, tree = self.exam, self.relabeller, self.scene.tree
        starts = [row.start for row in rows]
        others = [tree.number[element] for element in strangers(exam.sheet)]
        sets = [[range(node, tree.end[node]) for node in others]] if others else []
        for records in record_sets(self.scene, relabeller.whole) if exam.snapshot else ():
            if apart := [
                r
                for r in records[:200]
                if not any(a in r or tree.contains(a, r.start) for a in starts[:200])
            ]:
                sets.append(apart)
        usual = {path for path in self.paths if exam.sheet.fill(path) > 0.9}
        relabeller = Relabeller(self.scene, relabeller.dossiers, strict=len(usual) < 3)
        extra = relabeller.listing(exam.layout, "", sets)
        remembered = any(each.signs.get("same records") for each in extra.evidence.values())
        if not usual.issubset(extra.evidence) or not (remembered or len(usual) > 1):
            return None
        ours = relabeller.listing(exam.layout, "", [rows])
        return (
            Finding(ours.records + extra.records, ours.evidence | extra.evidence)
            if ours.records
            else None
        )

    def _held(
        self, path: str, cells: Sequence[Cell], rows: Mapping[int, int] | None
    ) -> Candidate | None:
        """What the rule reads, as a candidate. `rows` numbers the sampled records by node."""
        is_link = self.relabeller.dossiers[path].rule.type == "url"
        spots, at = [], []
        for cell in cells:
            row = None if rows is None else rows.get(self.scene.tree.number.get(cell.scope, -1))
            for match in cell.matches[:40] if rows is None or row is not None else ():
                if spot := spot_of(self.scene, match, is_link=is_link):
                    spots.append(spot)
                    at += [] if row is None else [row]
        return Candidate(self.scene, spots, at) if spots else None

    def _challengers(
        self, judge: Judge, ranked: list[Scored], held: Candidate | None, rows: int
    ) -> list[Scored]:
        """`ranked`, unless what the rule reads stands its ground."""
        path = judge.dossier.path
        if held is None:
            return [] if self.exam.sheet.cells.get(path) else ranked
        same = [
            each
            for each in [*judge.rank([held], rows), *ranked]
            if each.candidate.texts == held.texts
        ]
        ours, score = same[0], max(each.score for each in same)
        kinds = self.exam.kinds(path)
        is_aside = symptoms.MARGIN in kinds and not self.exam.sound(path)
        if is_aside and self._belongs_in_margin(judge.dossier, ours):
            self.diagnosis.cleared.add(path)
        elif (
            is_aside
            or (ours.signs["other label"] and not ours.is_remembered)
            or kinds & {symptoms.STRUCK, symptoms.MERGED, symptoms.NO_AMOUNT}
            or (symptoms.UNIFORM in kinds and ranked and ranked[0].score > score)
            or (symptoms.CONSTANT in kinds and judge.dossier.is_unproven)
            or (score < DISTRUST and (self.redesigned or kinds & _GRAVE))
        ):
            self.diagnosis.distrusted.add(path)
            return [each for each in ranked if each.candidate.texts != held.texts]
        return ranked if ranked and ranked[0].score > score + UNSEAT else []

    def _belongs_in_margin(self, dossier: Dossier, ours: Scored) -> bool:
        """Whether what a rule reads in a margin is the field, rather than a suggestion's."""
        if dossier.field.many and not ours.candidate.rows:
            return ours.score > 0
        is_alone = bool(ours.candidate.rows) or ours.candidate.look.alike <= dossier.look.alike
        return is_alone and any(ours.signs.get(sign, 0) > 0.8 for sign in _PROOF)

    def _broken_nests(self) -> list[str]:
        layout = self.exam.layout
        names = {
            top(path)
            for path, _ in leaves(layout)
            if self.exam.kinds(path) or not self.exam.sheet.records
        }
        return [
            name
            for name, each in layout.fields.items()
            if name in names and isinstance(each, Layout)
        ]

    def _conclude(self, finding: Finding) -> Diagnosis:
        finding.records = [record for record in finding.records if record]
        self.diagnosis.finding = finding
        return self.diagnosis

"""What a doubted page needs: which rules still hold, which values to withhold, and new labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scrapy_exsynth.healing import symptoms
from scrapy_exsynth.healing.candidates import Candidate, columns, record_sets
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.evidence import Judge, Scored
from scrapy_exsynth.healing.look import JSON, Scene
from scrapy_exsynth.healing.relabel import Finding, Relabeller, sample
from scrapy_exsynth.healing.shadow import shadow_of
from scrapy_exsynth.healing.sheet import Cell, leaves, top
from scrapy_exsynth.healing.survey import spot_of
from scrapy_exsynth.healing.symptoms import PAGE, Exam, strangers
from scrapy_exsynth.rules.layout import Layout

UNSEAT = 3.0  # log-odds by which a candidate must beat what a rule still reads
DISTRUST = -3.0  # below these log-odds, what a rule reads on a changed page is withheld

_GRAVE = {symptoms.RELABELLED, symptoms.SWAPPED, symptoms.UNSEEN, symptoms.MARGIN, symptoms.STRUCK}


@dataclass
class Diagnosis:
    finding: Finding = field(default_factory=Finding)
    anew: bool = False  # the labels are of whole records, to be learned without the old layout
    distrusted: set[str] = field(default_factory=set)  # paths whose rules read something else here
    cleared: set[str] = field(default_factory=set)  # paths whose suspect values are right after all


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
    found = {
        *diagnosis.finding.evidence,
        *(path for path in dossiers if exam.sound(path)),
    } - diagnosis.distrusted
    lost = {path for path in dossiers if path not in found}
    if (
        2 * len(found) < len(dossiers) and redesigned
    ):  # the data has moved, and is not merely cut down
        _search_json(exam, dossiers, lost, diagnosis)
    elif lost & in_json:
        _search_json(exam, dossiers, lost & in_json, diagnosis)
    return diagnosis


def _search_json(
    exam: Exam, dossiers: Mapping[str, Dossier], lost: set[str], diagnosis: Diagnosis
) -> None:
    layout = exam.layout
    wanted = {path: dossier for path, dossier in dossiers.items() if layout.many or path in lost}
    relabeller = Relabeller(shadow_of(exam.page), wanted, strict=True, in_json=True)
    finding = relabeller.item(layout, "", relabeller.whole)
    if layout.many:
        if len(finding.evidence) > len(dossiers) - len(lost):
            diagnosis.finding, diagnosis.anew = finding, True
    elif finding.evidence:
        diagnosis.finding.records = [
            {**next(iter(diagnosis.finding.records), {}), **finding.records[0]}
        ]
        diagnosis.finding.evidence |= finding.evidence


class _Doctor:
    """Weighs what the rules read against what else the markup has."""

    def __init__(self, exam: Exam, relabeller: Relabeller, *, redesigned: bool) -> None:
        self.exam = exam
        self.relabeller = relabeller
        self.redesigned = redesigned
        self.scene = relabeller.scene
        self.diagnosis = Diagnosis()
        self.paths = relabeller.own_paths(exam.layout)
        self.doubted = [path for path in self.paths if redesigned or exam.kinds(path)]

    def record(self) -> Diagnosis:
        exam, relabeller = self.exam, self.relabeller
        ranks, kept = {}, []
        for path in self.paths:
            held = self._held(path, exam.sheet.cells.get(path, []), None)
            if path in self.doubted:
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
        if (
            exam.sheet.records and not rows and not self.redesigned
        ):  # cut records: no node to search in
            if not any(
                exam.kinds(path) - {symptoms.GAPS, symptoms.ODD, symptoms.DISPUTED}
                for path in self.paths
            ):
                return self.diagnosis
        if rows and symptoms.FEWER in exam.kinds(PAGE) and (finding := self._more_records(rows)):
            return Diagnosis(finding, anew=True)
        if rows:
            self._columns(rows)
            found = {
                *self.diagnosis.finding.evidence,
                *filter(exam.sound, self.paths),
            } - self.diagnosis.distrusted
            found |= set(self.diagnosis.finding.evidence)
            if found.issuperset(self.paths) or (found and not self.redesigned):
                return self.diagnosis
        finding = relabeller.listing(exam.layout, "", record_sets(self.scene, relabeller.whole))
        if rows and len(finding.evidence) <= len(found):
            return self.diagnosis
        return Diagnosis(finding, anew=True, distrusted=self.diagnosis.distrusted)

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
            if sound[path] and exam.kinds(path) & {symptoms.GAPS, symptoms.STRUCK}
        ]
        odd = [
            row for path in patchy for row in [r for r in records if r.start not in sound[path]][:3]
        ]
        rows = sorted({*sample(records), *odd}, key=lambda row: row.start)
        index = {row.start: n for n, row in enumerate(rows)}
        ranks, kept = {}, []
        for path in self.paths:
            held = self._held(path, exam.sound(path) or exam.sheet.cells.get(path, []), index)
            if path in self.doubted:
                judge = relabeller.judge(path, [tree.elements[row.start] for row in rows])
                ranked = relabeller.rank_columns(judge, rows)
                if held and path in patchy:
                    ranks[path] = self._patches(judge, held, rows)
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
        order = sorted(labelled)
        finding = Finding([labelled[row] for row in order], chosen)
        relabeller.add_nested(
            finding, exam.layout, "", [rows[row] for row in order], self._broken_nests()
        )
        self._conclude(finding)

    def _patches(self, judge: Judge, held: Candidate, rows: Sequence[range]) -> list[Scored]:
        """Columns that only the records without a value have, each joined to what the rule reads."""
        empty = set(range(len(rows))) - set(held.rows)
        found = [
            each for each in columns(self.scene, judge.dossier, rows) if empty.issuperset(each.rows)
        ]
        patches = []
        for score, column, signs in judge.rank(found, len(empty)) if found else ():
            cells = sorted(
                [
                    *zip(held.rows, held.spots, strict=True),
                    *zip(column.rows, column.spots, strict=True),
                ],
                key=lambda cell: cell[0],
            )
            joined = Candidate(self.scene, [spot for _, spot in cells], [row for row, _ in cells])
            patches.append(Scored(score, joined, signs))
        return patches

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
        extra = relabeller.listing(exam.layout, "", sets)
        remembered = any(each.signs.get("same records") for each in extra.evidence.values())
        usual = {path for path in self.paths if exam.sheet.fill(path) > 0.9}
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
        """What the rule reads, as a candidate. `rows` numbers the sampled records by their nodes."""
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
        score = max(
            each.score
            for each in [*judge.rank([held], rows), *ranked]
            if each.candidate.texts == held.texts
        )
        kinds = self.exam.kinds(path)
        if symptoms.STRUCK in kinds or (score < DISTRUST and (self.redesigned or kinds & _GRAVE)):
            self.diagnosis.distrusted.add(path)
            return [each for each in ranked if each.candidate.texts != held.texts]
        if symptoms.MARGIN in kinds and (
            score > 0 if self.redesigned else score > UNSEAT and judge.dossier.here
        ):
            self.diagnosis.cleared.add(path)
        return ranked if ranked and ranked[0].score > score + UNSEAT else []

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

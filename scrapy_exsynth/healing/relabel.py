"""Finding the fields again on a page whose rules are in doubt. The result is labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from scrapy_exsynth.healing.candidates import (
    Candidate,
    columns,
    readings,
    record_sets,
    series,
    singles,
)
from scrapy_exsynth.healing.decoys import may_be_former
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.evidence import Judge, Scored
from scrapy_exsynth.healing.likeness import nearness, print_of
from scrapy_exsynth.healing.look import Scene
from scrapy_exsynth.healing.sheet import leaves
from scrapy_exsynth.pages.search import Spot
from scrapy_exsynth.pages.traits import shape_likeness, shape_of
from scrapy_exsynth.rules.layout import ENTRY, Layout
from scrapy_exsynth.rules.rule import Scope
from scrapy_exsynth.synthesis.lesson import Typed

CLEAR_LEAD = 0.5  # log-odds by which a candidate must beat a rival that says something else
SHAPE_LEAD = 2.5  # the same, if the two have only their shape to show
CERTAIN = 8.0  # log-odds above which the rest of the page is not searched
SURE = 4.0  # log-odds asked of a candidate where the field may well be absent
ANONYMOUS = 1.5  # and of a lone value that only its kind and place speak for
SAMPLE_ROWS = 10
LABELLED_ROWS = 3
NEARLY = 0.6  # the share of a score that more records make up for

Labels = dict[str, Any]


@dataclass
class Finding:
    """Labelled records, and the evidence for each path in them."""

    records: list[Labels] = field(default_factory=list)
    evidence: dict[str, Scored] = field(default_factory=dict)
    score: float = 0.0
    patched: set[str] = field(default_factory=set)  # labelled only where the old rule fails

    def rivals(self, other: "Finding") -> bool:
        """Whether this has the fields of `other`, nearly as surely."""
        return self.evidence.keys() >= other.evidence.keys() and self.score > NEARLY * other.score


def sample(rows: Sequence[range]) -> list[range]:
    """The first rows and the last but one, which is less often a footer."""
    return [*rows[: SAMPLE_ROWS - 1], *rows[SAMPLE_ROWS:][-2:][:1]]


class Relabeller:
    """`strict` is for a page whose template is unchanged: a fitting shape is then not enough."""

    def __init__(
        self, scene: Scene, dossiers: Mapping[str, Dossier], *, strict: bool, in_json: bool = False
    ) -> None:
        self.scene = scene
        self.dossiers = dossiers
        self.strict = strict
        self.in_json = in_json  # the scene is a shadow, whose spots mean nothing on the page
        self.whole = range(len(scene.tree))

    def judge(self, path: str, scopes: Sequence[Scope] = ()) -> Judge:
        return Judge(self.scene, self.dossiers[path], scopes)

    def rank(self, judge: Judge, scope: range) -> list[Scored]:
        dossier = judge.dossier
        candidates = series if dossier.field.many else singles
        if near := self._around_remembered(dossier, scope):
            ranked = judge.rank(
                [each for part in near for each in candidates(self.scene, dossier, part)]
            )
            if ranked and ranked[0].score > CERTAIN and not ranked[0].signs["margin"]:
                return ranked
        return judge.rank(candidates(self.scene, dossier, scope))

    def _around_remembered(self, dossier: Dossier, scope: range) -> list[range]:
        """Small parts of the page that show a steady field's remembered text, to be tried first."""
        if dossier.drifts or dossier.is_formal or dossier.is_typed or dossier.rule.type == "url":
            return []
        tree, visible = self.scene.tree, self.scene.search.visible
        keys = [each.key[-60:] for each in dossier.prints[:6] if len(each.key) > 5]
        span = tree.first_piece[scope.start], tree.end_piece[scope.start]
        tops = set()
        for _, first, last in (hit for key in keys for hit in islice(visible.hits(key, *span), 20)):
            node = tree.common_ancestor((tree.pieces[first].owner, tree.pieces[last].owner))
            above = [node, *tree.ancestors(self.scene.wrappers(node)[0], scope.start)]
            tops.add(above[: 5 if dossier.field.many else 2][-1])
        parts: list[range] = []
        for node in sorted(tops):
            if not (parts and node in parts[-1]):
                parts.append(range(node, tree.end[node]))
        return parts if 2 * sum(map(len, parts)) < len(scope) else []

    def choose(
        self, ranks: Mapping[str, list[Scored]], taken: Iterable[tuple[str, Candidate]] = ()
    ) -> dict[str, Scored]:
        """At most one clear winner a path. The surest choose first, and none takes another's."""
        chosen: dict[str, Scored] = {}
        owners = list(taken)
        left = {path: [*filter(self._is_eligible, ranked[:12])] for path, ranked in ranks.items()}
        while left:
            for path, ranked in left.items():
                left[path] = [
                    each for each in ranked if not self._is_taken(path, each.candidate, owners)
                ]
            path = max(left, key=lambda path: left[path][0].score if left[path] else -math.inf)
            ranked = left.pop(path)
            if ranked and self._is_clear(ranked, self.dossiers[path]):
                chosen[path] = ranked[0]
                owners.append((path, ranked[0].candidate))
        return chosen

    def _is_taken(
        self, path: str, candidate: Candidate, owners: list[tuple[str, Candidate]]
    ) -> bool:
        texts = self.dossiers[path].texts
        return any(
            candidate.overlaps(other)
            and not any(a in b or b in a for a in texts for b in self.dossiers[owner].texts)
            for owner, other in owners
            if owner != path
        )

    def _is_eligible(self, scored: Scored) -> bool:
        """Never a struck-out value, a suggestion's, or one labelled as something else."""
        if scored.signs.get("known label") and not (scored.is_remembered or scored.is_named):
            return False
        is_foreign = scored.signs["other label"] or scored.signs["new label"]
        if is_foreign and not (
            scored.is_remembered or scored.is_named or scored.signs["names"] > 0.8
        ):
            return False
        if not scored.signs["margin"]:
            return not scored.signs["struck"]
        candidate = scored.candidate
        is_suggestion = candidate.look.alike > 1 and (len(candidate.spots) == 1 or candidate.rows)
        return scored.is_identified and not (self.strict or is_suggestion or scored.signs["struck"])

    def _is_clear(self, ranked: list[Scored], dossier: Dossier) -> bool:
        best = ranked[0]
        if dossier.may_be_absent:
            bar = SURE if best.is_named else math.inf
        elif best.is_identified:
            bar = 0
        elif self.strict and best.signs["context"] < 0.5:
            bar = math.inf
        else:
            bar = 0 if len(best.candidate.spots) > 1 else ANONYMOUS
        if dossier.may_be_absent and best.signs["not date"] > 0.9:
            return False
        if dossier.works_elsewhere and not (dossier.here or best.is_named):
            bar = max(bar, ANONYMOUS)
        if best.score <= bar:
            return False
        ours = best.candidate
        lead = SHAPE_LEAD if dossier.is_formal and not best.is_identified else CLEAR_LEAD
        return all(
            nearness(ours.prints[0], rival.candidate.prints[0]) > (0.9 if dossier.is_code else 0.6)
            or ours.overlaps(rival.candidate)
            or rival.candidate.overlaps(ours)
            for rival in ranked[1:]
            if best.score - rival.score < lead
        )

    def is_stale(self, path: str, spot: Spot) -> bool:
        """Whether a spot is struck out, though the field's values are not."""
        return (
            may_be_former(spot.value)
            and self.scene.look(spot).is_struck > self.dossiers[path].look.is_struck
        )

    def label(self, path: str, spots: Sequence[Spot]) -> Any:
        """The label for a field's spots in one record; None if they can't be read for sure."""
        dossier, labels = self.dossiers[path], []
        for spot in spots if dossier.field.many else spots[:1]:
            if self.is_stale(path, spot):
                continue
            label: Any = spot.value if self.in_json else spot
            if dossier.is_typed:
                values = readings(dossier, spot.value)
                known = {value.key for value in dossier.prints} | dossier.known_keys
                if len(values) > 1:
                    values = [value for value in values if print_of(str(value)).key in known]
                if len(values) != 1:
                    continue
                label = values[0] if self.in_json else Typed(spot, values[0])
            labels.append(label)
        return labels or None if dossier.field.many else next(iter(labels), None)

    def item(self, layout: Layout, prefix: str, scope: range) -> Finding:
        """Find all of a layout, which may be nested, in `scope`."""
        if layout.many:
            return self.listing(layout, prefix, record_sets(self.scene, scope))
        paths = self.own_paths(layout, prefix)
        chosen = self.choose({path: self.rank(self.judge(path), scope) for path in paths})
        labels = {
            paths[path]: self.label(path, best.candidate.spots) for path, best in chosen.items()
        }
        finding = Finding([_known(labels)], chosen, sum(best.score for best in chosen.values()))
        self.add_nested(finding, layout, prefix, [scope], layout.fields)
        return finding

    def listing(self, layout: Layout, prefix: str, sets: Iterable[Sequence[range]]) -> Finding:
        """Find a list layout in whichever of several sets of records fits its fields best."""
        paths = self.own_paths(layout, prefix)
        judges = {path: self.judge(path) for path in paths}
        best, best_rows, starts = Finding(score=-1), list[range](), set[int]()
        for records in sets:
            heads = {each.start for each in records}
            is_complete = best_rows and len(best.evidence) == len(paths)
            if is_complete and not (heads > starts or heads <= starts):
                continue
            rows = sample(
                [*(each for each in records[:2] if not self._is_header(each)), *records[2:]]
            )
            chosen = self._match_columns(judges, rows, len(best.evidence))
            score = sum(each.score + 2 for each in chosen.values()) + math.log(len(records))
            finding = Finding([], chosen, score)
            if heads > starts and finding.rivals(best):  # every other row fits as well as all do
                is_better = True
            else:
                is_better = score > best.score and not (heads < starts and best.rivals(finding))
            if is_better and (chosen or not paths):
                best, best_rows, starts = finding, rows, heads
        if not best_rows:
            return Finding()
        for path in sorted(paths.keys() - best.evidence.keys()):
            if link := self._link_of_text(judges[path], best.evidence, best_rows):
                best.evidence[path] = link
        labelled = self.label_rows(best.evidence, len(best_rows))
        best.records = [
            {paths[path]: label for path, label in labels.items()} for labels in labelled.values()
        ]
        self.add_nested(best, layout, prefix, [best_rows[row] for row in labelled], layout.fields)
        best.records = [record for record in best.records if record]
        return best

    def _match_columns(
        self, judges: Mapping[str, Judge], rows: Sequence[range], least: int
    ) -> dict[str, Scored]:
        """A column for each field that has one; nothing, as soon as there can't be `least`."""
        ranks, spare = {}, len(judges) - max(least, 1)
        for path, judge in judges.items() if rows else ():
            ranks[path] = self.rank_columns(judge, rows)
            spare -= not ranks[path] or ranks[path][0].score <= 0
            if spare < 0:
                return {}
        return self.choose(ranks)

    def _link_of_text(
        self, judge: Judge, chosen: Mapping[str, Scored], rows: Sequence[range]
    ) -> Scored | None:
        """A link that used to be on another field's text is the link on that text now."""
        old, tree = judge.dossier.look, self.scene.tree
        for path, (_, texts, _) in chosen.items() if old.source == "href" else ():
            theirs = self.dossiers[path].look
            if theirs.in_link and (theirs.offset, theirs.label_digest) == (
                old.offset,
                old.label_digest,
            ):
                starts = {tree.first_piece[spot.node] for spot in texts.spots}
                for each in self.rank_columns(judge, rows):
                    links = [spot for spot in each.candidate.spots if spot.attribute == "href"]
                    if {tree.first_piece[spot.node] for spot in links} == starts:
                        return each
        return None

    def _is_header(self, record: range) -> bool:
        tree = self.scene.tree
        return {tree.tag[child] for child in tree.children(record.start)} == {"th"}

    def rank_columns(self, judge: Judge, rows: Sequence[range]) -> list[Scored]:
        return judge.rank(columns(self.scene, judge.dossier, rows), len(rows))

    def label_rows(self, chosen: Mapping[str, Scored], count: int) -> dict[int, Labels]:
        """Labels by path, for a few typical rows that show every column between them."""
        rows: list[Labels] = [{} for _ in range(count)]
        fit = [0.0] * count
        for path, scored in chosen.items():
            column, shapes = scored.candidate, self.dossiers[path].shapes
            for row in set(column.rows):
                spots = [
                    spot for spot, at in zip(column.spots, column.rows, strict=True) if at == row
                ]
                if (label := self.label(path, spots)) is not None:
                    rows[row][path] = label
                    likeness = max(
                        shape_likeness(shape_of(spots[0].value), shape) for shape in shapes
                    )
                    fit[row] += (
                        1
                        + (likeness > 0.45)
                        - 2 * (self.scene.tree.tag[spots[0].node] == "th" and not row)
                    )
        order = sorted(range(count), key=lambda row: (-fit[row], row))
        typical = [row for row in order if fit[row] == fit[order[0]]]
        picked = {*order[: LABELLED_ROWS - 1], *typical[-1:]}
        for path in chosen:
            if not any(path in rows[row] for row in picked):
                picked.update([row for row in order if path in rows[row]][:1])
        return {row: rows[row] for row in sorted(picked) if rows[row] or not chosen}

    def add_nested(
        self,
        finding: Finding,
        layout: Layout,
        prefix: str,
        scopes: Sequence[range],
        names: Iterable[str],
    ) -> None:
        """Label the nested layouts among `names`, in the scope of each of the finding's records."""
        for name in names:
            nested = layout.fields[name]
            if not isinstance(nested, Layout):
                continue
            inner = self._for_one_record() if layout.many else self
            for record, scope in zip(finding.records, scopes, strict=True):
                found = inner.item(nested, f"{prefix}{name}.", scope)
                if records := [each.get(ENTRY, each) for each in found.records if each]:
                    record[name] = records if nested.many else records[0]
                    finding.evidence |= found.evidence

    def _for_one_record(self) -> "Relabeller":
        """The page's remembered values are those of all its records, not of this one."""
        dossiers = {
            path: replace(dossier, here=(), elsewhere=[*dossier.here, *dossier.elsewhere])
            for path, dossier in self.dossiers.items()
        }
        return Relabeller(self.scene, dossiers, strict=self.strict, in_json=self.in_json)

    def own_paths(self, layout: Layout, prefix: str = "") -> dict[str, str]:
        """The names of the layout's own fields that something is known of, by path."""
        paths = {path: path.removeprefix(prefix) for path, _ in leaves(layout, prefix)}
        return {
            path: name
            for path, name in paths.items()
            if name in layout.fields and path in self.dossiers
        }


def _known(labels: Labels) -> Labels:
    return {name: label for name, label in labels.items() if label is not None}

"""How strongly the evidence says that a candidate is a field."""

import math
import re
from collections.abc import Mapping, Sequence, Set
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from scrapy_exsynth import limits
from scrapy_exsynth.errors import UnclearValueError
from scrapy_exsynth.healing.candidates import Candidate, readings
from scrapy_exsynth.healing.dossier import Dossier
from scrapy_exsynth.healing.echoes import echoed
from scrapy_exsynth.healing.likeness import (
    MAX_TEXT,
    Print,
    address_words,
    nearness,
    overlap,
    print_of,
)
from scrapy_exsynth.healing.look import JSON, TERMS, Look, Scene, stems, text_digest
from scrapy_exsynth.healing.weights import IDENTIFYING, NAMING, REASONS, REMEMBERED, WEIGHTS
from scrapy_exsynth.pages.traits import shape_likeness, shape_of
from scrapy_exsynth.rules.rule import Rule, Scope

_SHORT = 3  # characters, below which an equal value is weak evidence
_LENGTH_RATIO = math.log(4)
_SHORTLIST = 40  # candidates whose look is worked out
_HOPELESS = -9.0  # log-odds from the value alone, which no look makes up for
_CAPTIONED = re.compile(r"[^\W\d][^:\d]{1,25}: ")
_NEUTRAL_LABELS = stems("now only today sale our")
_OTHER_AMOUNTS = stems(
    "regular original former before lowest retail save payments month monthly delivery shipping"
)
_SUGGESTING = stems("also related recommended suggested similar popular trending")
_PLAIN_TAGS = frozenset({"div", "span"})


class Scored(NamedTuple):
    """`score` is the log-odds of the candidate against "the page has no such value"."""

    score: float
    candidate: Candidate
    signs: Mapping[str, float]

    @property
    def is_identified(self) -> bool:
        """Whether anything but its kind of value and its place speaks for the candidate."""
        return any(self.signs.get(sign, 0) >= 0.5 for sign in IDENTIFYING)

    @property
    def is_remembered(self) -> bool:
        """Whether the candidate has values that the field has had."""
        return any(self.signs.get(sign, 0) >= 0.5 for sign in REMEMBERED)

    @property
    def is_named(self) -> bool:
        """Whether the page or the memory says outright that the candidate is the field."""
        return any(self.signs.get(sign, 0) >= 0.8 for sign in NAMING)

    @property
    def reasons(self) -> str:
        strongest = sorted(self.signs, key=lambda sign: -WEIGHTS[sign] * self.signs[sign])
        found = [REASONS[sign] for sign in strongest if sign in REASONS and self.signs[sign] > 0.3]
        return ", ".join([*dict.fromkeys(found)][:3]) or "its place on the page"


def weigh(signs: Mapping[str, float]) -> float:
    return sum([WEIGHTS[sign] * strength for sign, strength in signs.items()])


class Judge:
    """Scores candidates for one field on one page. `scopes` are what the old rules read from."""

    def __init__(self, scene: Scene, dossier: Dossier, scopes: Sequence[Scope]) -> None:
        self.scene = scene
        self.dossier = dossier
        self._current = self._outputs(dossier.field.rules, scopes)
        self._spares = [
            keys for spare in dossier.field.spares if (keys := self._outputs([spare], scopes))
        ]
        echoes = scene.echoes
        # Many texts are among a page's keywords, so those can't overrule "this page has none".
        echoing = [
            key
            for key in dossier.look.echoes
            if not (dossier.works_elsewhere and len(echoes.get(key, ())) > 3)
        ]
        self._echoes = [*{value for key in echoing for value in echoes.get(key, ())}]
        named = [key for key in echoes if dossier.name and dossier.name <= stems(key)]
        named = [key for key in named if key != "title" or key in dossier.look.echoes]
        self._named_echoes = [*{value for key in named for value in echoes[key]}]
        self._echo_tokens = frozenset().union(
            *(echo.tokens for echo in self._echoes + self._named_echoes)
        )

    def rank(self, candidates: Sequence[Candidate], rows: int = 0) -> list[Scored]:
        """The likeliest candidates, best first. `rows` is the number of records, for columns."""
        limits.check_time()
        if len(candidates) > 1 and not self.dossier.is_typed:
            candidates = [each for each in candidates if self._has_room(each)]
        rough = [(self._value_signs(candidate, rows), candidate) for candidate in candidates]
        if len(rough) > 1:
            rough = [pair for pair in rough if weigh(pair[0]) > _HOPELESS]
        if len(rough) > _SHORTLIST:
            rough.sort(key=lambda pair: -weigh(pair[0]) - self._hint(pair[1]))
        scored = []
        for signs, candidate in rough[:_SHORTLIST]:
            signs |= self._look_signs(candidate, rows)
            if rows and signs["other label"]:  # another column may draw on the same few values
                in_order = _share([*pairwise(candidate.texts)], {*pairwise(self.dossier.here)})
                for sign in (
                    signs.keys() & {"same records", "known value", "vocabulary"}
                    if self.dossier.here
                    else ()
                ):
                    signs[sign] *= in_order
            scored.append(Scored(weigh(signs), candidate, signs))
        return sorted(scored, key=lambda each: -each.score)

    def _has_room(self, candidate: Candidate) -> bool:
        """Whether a candidate is of about the field's length, as most texts are not."""
        spots = candidate.spots[:12]
        length = sum([math.log(min(spot.stop - spot.start, MAX_TEXT) + 3) for spot in spots]) / len(
            spots
        )
        distance = abs(length - self.dossier.style.length) - self.dossier.spread
        return spots[0].is_link or distance < _LENGTH_RATIO

    def _outputs(self, rules: Sequence[Rule], scopes: Sequence[Scope]) -> set[str]:
        keys: set[str] = set()
        for scope in scopes:
            for rule in rules:
                try:
                    matches = rule.matches(
                        self.scene.page, scope, first=not self.dossier.field.many
                    )
                except UnclearValueError:
                    continue
                keys.update(
                    print_of(m.value if rule.type == "url" else m.text).key for m in matches
                )
                if matches:
                    break
        return keys

    def _hint(self, candidate: Candidate) -> float:
        """A cheap stand-in for the look, for the shortlist."""
        scene, look, node = self.scene, self.dossier.look, candidate.spots[0].node
        names = scene.names(node) | scene.names(max(scene.tree.parent[node], 0))
        before = (
            scene.tree.pieces[scene.tree.first_piece[node] - 1].text[:40]
            if scene.tree.pieces
            else ""
        )
        margin, hidden, _ = scene.setting(node)
        return (
            2 * (not names.isdisjoint(self.dossier.name))
            + (not names.isdisjoint(look.names))
            + 3 * (not stems(before).isdisjoint(look.label | self.dossier.name))
            - 2 * (margin > look.in_margin)
            - 2 * (hidden > look.is_hidden)
        )

    def _value_signs(self, candidate: Candidate, rows: int) -> dict[str, float]:
        dossier, prints = self.dossier, candidate.prints
        old, new = dossier.style, candidate.style
        signs = {
            "column" if rows else "series" if dossier.field.many else "single": 1.0,
            "length": max(abs(old.length - new.length) - dossier.spread, 0),
            "digits": abs(old.digits - new.digits),
            "capitals": abs(old.capitals - new.capitals),
            "sentence": abs(old.sentence - new.sentence),
            "date": old.date * new.date,
            "not date": abs(old.date - new.date),
            "symbol": old.symbol * new.symbol,
            "no symbol": abs(old.symbol - new.symbol),
        }
        if dossier.is_typed:  # a number is the same number in other words
            signs |= {
                sign: signs[sign] / 4 for sign in ("length", "digits", "capitals", "sentence")
            }
        shapes = [shape_of(text) for text in candidate.texts[:4]]
        if old.digits > 0.3:
            signs["shape"] = sum(
                max(shape_likeness(a, b) for b in dossier.shapes) for a in shapes
            ) / len(shapes)
            signs["shape"] -= 0.5
        if dossier.rule.type == "url":
            address = address_words(candidate.texts[0])
            signs["address"] = (
                max(
                    overlap(address, address_words(url))
                    for url in (dossier.here or dossier.texts)[:4]
                )
                - 0.5
            )
        if dossier.is_code:
            kept = fmean(any(a.pattern == b.pattern for b in dossier.shapes) for a in shapes)
            signs["code"] = kept
            signs["not code"] = (1 - kept) * (not dossier.is_typed)
        if not dossier.has_captions and _CAPTIONED.match(candidate.texts[0]):
            signs["captioned"] = 1.0
        if dossier.is_typed:
            values = [
                [print_of(str(value)) for value in readings(dossier, text)]
                for text in candidate.texts
            ]
            known = {value.key for value in dossier.prints}
            keys = [
                max((each.key for each in value), key=known.__contains__, default="")
                for value in values
            ]
        else:
            keys = [value.key for value in prints]
        if dossier.here:
            signs |= self._memory_signs(prints, keys, rows)
        if not dossier.here or rows:
            words = [token for value in prints[:8] for token in value.tokens if not token.isdigit()]
            signs["vocabulary"] = sum(map(dossier.vocabulary.__contains__, words)) / (
                len(words) + 1
            )
            signs["known value"] = _share(keys, dossier.known_keys) * min(len(keys[0]) / 6, 1)
        if dossier.others_keys:
            signs["another's"] = _share(keys, dossier.others_keys)
        if self._current:
            signs["current"] = _share([value.key for value in prints], self._current)
        if self._spares:
            signs["spare"] = max(
                _share([value.key for value in prints], spare) for spare in self._spares
            )
        if not rows:
            signs |= self._echo_signs(prints)
        if dossier.field.many and not rows:
            signs["entries"] = math.log(len(prints))
        if len(prints) > 2 and len(dossier.texts) > 2:
            signs["variety"] = abs(len(set(keys)) / len(keys) - dossier.variety)
        if rows:
            signs["gaps"] = max(dossier.fill - len(set(candidate.rows)) / rows, 0)
        return signs

    def _memory_signs(self, prints: list[Print], keys: list[str], rows: int) -> dict[str, float]:
        dossier = self.dossier
        known = {value.key for value in dossier.prints}
        same = len(known.intersection(keys)) / len(known)
        if rows:  # a list's records come and go
            return {"same records": math.sqrt(same)}
        if dossier.field.many:
            near = [[nearness(old, new) for new in prints] for old in dossier.prints]
            recall = fmean(map(max, near))
            precision = fmean(
                sorted(map(max, zip(*near, strict=True)), reverse=True)[: 2 * len(near)]
            )
            return {"recall": recall, "precision": precision, "changed": 1.0, "same entries": same}
        near_by = (
            1.0 if same else 0.0 if dossier.is_typed else nearness(dossier.prints[0], prints[0])
        )
        old, new = dossier.prints[0].tokens, prints[0].tokens
        if dossier.style.symbol > 0.5:  # prices change, and one is not nearly another
            return {"same amount": float(bool(same) or _digits(old) == _digits(new))}
        if len(dossier.prints[0].key) < _SHORT:  # a page has many a "4"
            return {"same short": float(bool(old) and old <= new), "changed short": 1.0}
        return {
            "changed": 0.0 if dossier.drifts else 1.0,
            "same": same * (not dossier.drifts),
            "near": near_by,
            "very near": max(2 * near_by - 1, 0),
            "within": float(bool(old and new) and (old <= new or new <= old)),
        }

    def _echo_signs(self, prints: list[Print]) -> dict[str, float]:
        signs = {}
        for sign, echoes in (("echo", self._echoes), ("named echo", self._named_echoes)):
            if echoes:
                heard = [
                    echoed(v, echoes)
                    for v in prints[:8]
                    if not v.tokens.isdisjoint(self._echo_tokens)
                ]
                signs[sign] = sum(max(each - 0.3, 0) / 0.7 for each in heard) / len(prints[:8])
                signs[f"no {sign}"] = 1.0
        if self.dossier.here:  # the remembered value says the same, and better
            return {"echo here": max(signs.get("echo", 0), signs.get("named echo", 0))}
        return signs

    def _look_signs(self, candidate: Candidate, rows: int) -> dict[str, float]:
        old, new, name = self.dossier.look, candidate.look, self.dossier.name
        label = overlap(old.label, new.label) ** 2
        wording = self.dossier.wording
        if wording and new.label and new.label <= wording:
            label = 1.0
        ours = old.label | old.names | name | wording | _NEUTRAL_LABELS
        is_foreign = new.is_labelled and bool(new.label) and ours.isdisjoint(new.label)
        signs = {
            "names": self._shared(old.names, new.names),
            "context": self._shared(old.names | old.context, new.names | new.context),
            "field name": len(name & new.names) / (len(name) or 1),
            "field name label": overlap(name, new.label),
            "marked label" if old.is_labelled else "label": label,
            "other label": old.is_labelled and is_foreign,
            "new label": not old.is_labelled and is_foreign and not rows,
            "heading": overlap(old.heading, new.heading) * (not rows),
            "tag": overlap(old.tags - _PLAIN_TAGS, new.tags - _PLAIN_TAGS),
            "main heading": "h1" in old.tags and "h1" in new.tags,
            "other heading": ("h1" in old.tags) != ("h1" in new.tags),
            "source": old.source not in (new.source, JSON),
            "part": (new.is_part > old.is_part and not new.is_labelled) / (2 if rows else 1),
            "struck": new.is_struck != old.is_struck,
            "margin": _is_aside(new) > _is_aside(old)
            or (new.is_teaser > old.is_teaser and not rows),
            "hidden": (new.is_hidden > old.is_hidden)
            * (3 if self.dossier.style.symbol > 0.5 else 1),
            "link": new.in_link != old.in_link,
        }
        if self.dossier.style.symbol > 0.5:
            signs["other amount"] = bool(
                _OTHER_AMOUNTS & (new.label | new.names) - (old.label | old.names | name)
            )
            signs["replaces"] = self.scene.is_beside_struck(candidate.spots[-1])
        if (
            self.scene.is_or_has_term(candidate.spots[-1])
            and old.tags.isdisjoint(TERMS)
            and not self.dossier.has_captions
        ):
            signs["captioned"] = 1.0
        furniture, text = self.dossier.furniture, candidate.texts[0]
        signs["furniture"] = not rows and text_digest(text) in furniture
        if (
            new.is_labelled
            and label < 1
            and not name >= new.label
            and (old.is_labelled or not rows)
        ):
            signs["known label"] = new.label_digest in furniture
        if not rows:
            signs["moved"] = min(abs(old.offset - new.offset), 4)
            signs["far"] = min(max(abs(new.offset) - abs(old.offset), 0), 4)
            signs["later"] = old.rank == 0 and new.rank > 0 and not new.is_labelled
        return signs

    def _shared(self, old: frozenset[str], new: frozenset[str]) -> float:
        """From 0 to 1: the names in common, of which the page's rare ones count most."""
        counts = self.scene.name_counts
        weight = sum(1 / math.sqrt(counts[name] or 1) for name in sorted(old & new))
        return min(weight / math.sqrt(min(len(old), 4) or 1), 1)


def _digits(tokens: frozenset[str]) -> set[str]:
    return set(filter(str.isdigit, tokens))


def _is_aside(look: Look) -> bool:
    return look.in_margin or not _SUGGESTING.isdisjoint(look.heading)


def _share(keys: Sequence[object], among: Set[object]) -> float:
    return sum(map(among.__contains__, keys)) / (len(keys) or 1)

"""Noting how a page that reads well looks, against the day when it doesn't."""

from collections.abc import Iterable, Sequence

from scrapy_exsynth.healing.look import JSON, Look, Scene, label_stems, stems, text_digest
from scrapy_exsynth.healing.memory import Survey
from scrapy_exsynth.healing.shadow import shadow_of
from scrapy_exsynth.healing.sheet import Cell, Sheet, leaves, spelling
from scrapy_exsynth.healing.symptoms import caption
from scrapy_exsynth.healing.template import owner, sketch
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Spot
from scrapy_exsynth.rules.rule import Match

_MAX_FURNITURE = 200


def spot_of(scene: Scene, match: Match, *, is_link: bool) -> Spot | None:
    """Where a rule's match is. One from JSON, or from a copied record, is looked up by its text."""
    tree, source = scene.tree, match.source
    node = tree.number.get(match.element)
    if node is None:
        spots = scene.search.find(match.text[:500])
        return next((spot for spot in spots if spot.is_link == is_link), None)
    spot = Spot.of(tree, node, getattr(source, "attrname", None), is_link=is_link)
    if isinstance(source, str) and not spot.attribute:
        pieces = range(tree.first_piece[node], tree.end_piece[node])
        spot = next((Spot.of_piece(tree, n) for n in pieces if tree.pieces[n].text == source), spot)
    start = spot.text.find(match.text)
    return spot._replace(start=start, stop=start + len(match.text)) if start >= 0 else None


def look_of(page: Page, match: Match) -> Look:
    is_link = isinstance(match.value, str) and match.value.startswith(("http://", "https://"))
    in_json = match.element is None
    scene = shadow_of(page) if in_json else Scene.of(page)
    spot = spot_of(scene, match, is_link=is_link)
    look = scene.look(spot) if spot else Look()
    look = look._replace(echoes=Scene.of(page).echoes_for(spelling(match)))
    return look._replace(source=JSON) if in_json else look


def take_survey(survey: Survey, sheet: Sheet, paths: Iterable[str]) -> None:
    """Note the looks of `paths`, and the page's template if none is known."""
    page, fields = sheet.page, dict(leaves(sheet.layout))
    for path in paths:
        if cells := sheet.cells.get(path):
            middle = len(cells[:10]) // 2  # a list may start with a header, and have sale prices
            for cell in (*cells[middle : middle + 3], cells[middle]):
                if not (look := look_of(page, cell.matches[0])).is_struck:
                    break
            if look.is_labelled and not look.is_part and not _has_fixed_label(sheet, cells):
                look = look._replace(is_labelled=False)
            survey.looks[path] = look
            survey.captions.pop(path, None)
            words = caption(cell) if look.is_labelled and not look.is_part else frozenset()
            if not all(
                words <= stems(f"{rule.xpath} {rule.column}") for rule in fields[path].rules
            ):
                survey.captions[path] = sorted(words)  # the rule itself doesn't check the label
    if not survey.sketch and sheet.records:
        survey.sketch, survey.owner = sketch(page), owner(page)
        survey.furniture = _furniture(sheet)


def _has_fixed_label(sheet: Sheet, cells: Sequence[Cell]) -> bool:
    """False if what stands before the values varies, or is the value of another field."""
    captions = set(map(caption, cells[1:4] or cells))
    values = {label_stems(match.text) for path in sheet.cells for match in sheet.matches(path, 4)}
    return len(captions) == 1 and captions.isdisjoint(values - {frozenset()})


def _furniture(sheet: Sheet) -> list[int]:
    """The texts nearest to the main heading, other than the values."""
    scene = Scene.of(sheet.page)
    values = {text_digest(match.text) for path in sheet.cells for match in sheet.matches(path, 100)}
    pieces = scene.tree.pieces
    middle = scene.search.visible.index(scene.main_offset)
    start = max(min(middle - _MAX_FURNITURE // 4, len(pieces) - _MAX_FURNITURE), 0)
    texts = [
        text
        for piece in pieces[start : start + 3 * _MAX_FURNITURE]
        if len(text := piece.text.strip()) > 2
    ]
    return sorted({*map(text_digest, texts[:_MAX_FURNITURE])} - values)

"""Cheap fingerprints of a page: its template, its subject, and whether it is only a notice."""

import re
import zlib
from collections.abc import Iterable
from itertools import islice
from urllib.parse import urlsplit

from lxml import etree

from scrapy_exsynth.pages.embedded import leaves
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import text_of

_SKETCH_SIZE = 48
_CLASSES = etree.XPath("descendant::*/@class", smart_strings=False)
_OWN_URLS = etree.XPath("//link[@rel='canonical']/@href | //meta[@property='og:url']/@content")
_NUMBERS = re.compile(r"\d+")

NOT_FOUND = re.compile(
    r"\W*(?:(?:oops|sorry|error|fehler|erreur)\W+)?(?:40[34]\b|410\b|50[023]\b)?\W{0,5}"
    r"(?:(?:this |that |the )?(?:\w+ )?(?:(?:was |is |could )?not (?:be )?found"
    r"|(?:is )?no longer (?:available|exists)|does(?: not|n.t) exist|unavailable)"
    r"|we (?:can.?t|could ?n.t|cannot) find.{0,40}|something went wrong"
    r"|(?:\w+ )?(?:nicht gefunden|introuvable|no encontrad[ao]|non trovat[ao]|niet gevonden)"
    r"|(?<=[45]\d\d)|(?<=[45]\d\d )error)\W*(?:[|\u2013-] .*)?$",
    re.IGNORECASE,
)
_NO_RESULTS = re.compile(
    r"\b(?:(?:no|0|zero) (?:\w+ )?(?:results?|match(?:es)?"
    r"|(?:products|items|records|entries) (?:were )?(?:found|match))"
    r"|nothing (?:was )?(?:found|match)|did ?n.t match|did not match"
    r"|keine (?:ergebnisse|treffer)|aucun r.sultat)",
    re.IGNORECASE,
)


def digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) >> 8


def markup(page: Page) -> frozenset[str]:
    """The page's class names and tags, or its JSON keys."""
    if markup not in page.cache:
        if page.is_json:
            names = {f".{key}" for path, _ in islice(leaves(page.root), 2000) for key in path}
        else:
            classes = set(" ".join(set(_CLASSES(page.root))).split())  # type: ignore[arg-type]
            names = {f".{name}" for name in classes} | {
                str(each.tag) for each in page.root.iter("*")
            }
        page.cache[markup] = frozenset(_NUMBERS.sub("", " ".join(names)).split())
    found: frozenset[str] = page.cache[markup]
    return found


def sketch(page: Page) -> list[int]:
    """A fixed sample of the page's markup. Class names say more than tags, if it has some."""
    names: Iterable[str] = markup(page)
    classes = [name for name in names if name[0] == "."]
    return sorted(map(digest, classes if len(classes) > 2 else names))[:_SKETCH_SIZE]


def survival(old_sketch: list[int], page: Page) -> float:
    """The share of an earlier page's markup that this page has too."""
    if not old_sketch:
        return 1.0
    return len(set(map(digest, markup(page))).intersection(old_sketch)) / len(old_sketch)


def headlines(page: Page) -> list[str]:
    """What the page says it is about: its first main headings, then its title."""
    if page.is_json:
        return []
    elements = [*islice(page.root.iter("h1"), 2), *islice(page.root.iter("title"), 1)]
    return [text[:150] for element in elements if (text := text_of(element))]


def plain_text(page: Page) -> str:
    if plain_text not in page.cache:
        body = None if page.is_json else page.root.find("body")
        page.cache[plain_text] = "" if body is None else text_of(body)
    text: str = page.cache[plain_text]
    return text


def says_not_found(page: Page) -> bool:
    return any(map(NOT_FOUND.match, headlines(page)))


def says_no_results(page: Page) -> bool:
    return bool(_NO_RESULTS.search(plain_text(page)))


def owner(page: Page) -> str:
    """The host that the page calls its own, if it names one."""
    for url in () if page.is_json else _OWN_URLS(page.root):  # type: ignore[union-attr]
        try:
            if host := urlsplit(str(url).strip()).hostname:
                return host
        except ValueError:
            continue
    return ""


def is_same_owner(host: str, other: str) -> bool:
    """Whether two hosts share their name, whatever the subdomain and the country."""
    names = [
        {label for label in each.split(".")[:-1] if label not in ("www", "co", "com", "org", "gov")}
        for each in (host, other)
    ]
    return host == other or not names[0].isdisjoint(names[1])

"""What a rule costs before any other page is seen. Lower is shorter and likelier to last."""

import math
import re
from functools import lru_cache

from scrapy_exsynth.pages.search import Spot, looks_like_url
from scrapy_exsynth.pages.text import words_of
from scrapy_exsynth.pages.traits import in_margin, is_struck, lineage
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.selector import POSITIONS, Path, Predicate, Step

STEP = 0.4
TELLING = 0.9  # a predicate that costs less says what its element is

_NAMING_ATTRIBUTE = re.compile(
    r"itemprop|itemtype|property|name|rel|type|role|data-(test|qa|cy|hook|automation|component|field|label|th).*"
)
_UTILITY = re.compile(
    r"(.*[:\[/].*|([mp][trblxyse]?|[wh]|gap|col|span|grid|text|font|bg|border|rounded|shadow|leading"
    r"|tracking|items|justify|align|float|pull|order|overflow|flex|d|u|is|has|no|fa|size|color)[-_].*"
    r"|.*(spacing|margin|padding|clearfix|hidden|visible|-(xs|sm|md|lg|xl)\b).*"
    r"|row|col|flex|grid|block|inline|relative|absolute|left|right|center|bold|small|large|clear"
    r"|container|wrapper|inner|first|last|odd|even|alt|active|selected|current|lazy\w*|loaded|.)"
)
_HASHED = re.compile(
    r"(css|sc|jsx|svelte|emotion)-.*|.*(\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]).*|[a-zA-Z]{0,2}([A-Z][a-z]{0,2}){3,}"
)
_CONTENT_CLASS = re.compile(r"(category|tag|author|product_cat|product_tag|status|format)-.*")
_ONWARD = re.compile(
    r"(?i)\b(?:next|older|weiter|n\xe4chste|suivante?|siguiente)\b|[\xbb\u203a>\u2192\u6b21\u4e0b]"
)
_TELLING_TAGS = frozenset(
    "h1 h2 h3 h4 time address title article main img figcaption caption blockquote".split()
)
_COMMON_TAGS = frozenset(
    "* html body div span p a b i u s em strong small font "
    "li ul ol td th tr tbody table dd dt dl section meta link"
    " script input option label button center h5 h6 br sup sub".split()
)


@lru_cache(maxsize=16384)
def name_cost(name: str) -> float:
    """For a class name, an id or an attribute's value."""
    if _HASHED.fullmatch(name):
        return 1.2
    if re.search(r"\d{3}", name):
        return 2.6  # a key of this very page or record
    if _UTILITY.fullmatch(name) or _CONTENT_CLASS.fullmatch(name):
        return 1.3
    return (1.0 if re.search(r"\d", name) else 0.45) + len(name) / 500


@lru_cache(maxsize=16384)
def predicate_cost(predicate: Predicate, field: str = "") -> float:
    """`field` is the field's name, which a page often uses too."""
    kind, name, value = predicate
    match kind:
        case "class":
            cost, words = name_cost(name), name
        case "attribute" if name == "id":
            cost, words = name_cost(value) - 0.05, value
        case "attribute" if _NAMING_ATTRIBUTE.fullmatch(name):
            cost, words = (
                name_cost(value) - (0.15 if name not in ("type", "role", "rel") else -0.2),
                value,
            )
        case "attribute":
            cost, words = name_cost(value) + (0.5 if name.startswith("data-") else 1.0), value
        case "substring":
            cost, words = (name_cost(value) + 0.4 if name == "id" else 1.8), value
        case "present" if name in ("selected", "checked", "aria-current"):
            return 0.5
        case "present":
            cost, words = (name_cost(name) + 0.5 if name.startswith("data-") else 1.5), name
        case "has":
            # A link or a heading is seldom optional in a record; any other bare tag may be.
            essential = value.predicates or value.tag in ("a", "h2", "h3", "h4", "td")
            return 0.7 + step_cost(value) + 0.6 * (not essential)
        case "not":
            return 0.6 + predicate_cost(value)
        case "nth_of_type":
            return 1.3 + min(value, 10) / 20
        case _:
            return (1.4 if kind == "nth" else 1.6) + min(value, 10) / 15
    return cost - 0.3 * mentions(words, field)


@lru_cache(maxsize=16384)
def mentions(text: str, field: str) -> bool:
    """Whether a name or a label has a word of the field's name."""
    stems = [word.removesuffix("s") for word in words_of(field) if len(word) > 2]
    return any(word.startswith(stem) for word in words_of(text) for stem in stems)


@lru_cache(maxsize=16384)
def step_cost(step: Step, field: str = "") -> float:
    untagged = 0.1 * (step.tag == "*")
    return STEP + untagged + sum(predicate_cost(each, field) for each in step.predicates)


@lru_cache(maxsize=16384)
def vagueness(step: Step) -> float:
    """From 0, for a step that says what it selects, to 1 for one that any element might match."""
    costs = [predicate_cost(each) for each in step.predicates if each.kind not in POSITIONS]
    if step.tag in _TELLING_TAGS or step.tag not in _COMMON_TAGS:
        return 0.0 if step.tag == "h1" or costs else 0.5
    return 0.0 if costs and min(costs) < TELLING else 0.4 if costs else 1.0


def path_cost(path: Path, field: str = "") -> float:
    """Being the only match on one page is luck, unless the path says what it looks for."""
    last = path[-1]
    if last.axis == "self":
        return 1.2
    cost = sum(step_cost(step, field) + 0.6 * (step.axis in ("next", "sibling")) for step in path)
    if len(path) == 1:
        return cost + vagueness(last) * (1.2 if last.axis == "child" else 1.3)
    context = min(vagueness(step) for step in path[:-1])
    return cost + vagueness(last) * ((0.8 if last.axis == "descendant" else 0.55) + 0.7 * context)


def leads_on(text: str) -> bool:
    """Whether these are the words on a link to the next page."""
    return len(text.strip()) < 20 and bool(_ONWARD.search(text))


def spot_cost(tree: Tree, spot: Spot, label: object = None) -> float:
    """How unlikely it is that a person copied a value from here."""
    element, tag = tree.elements[spot.node], tree.tag[spot.node]
    cost = 0.0
    if not spot.is_whole:
        cost += 0.8 + 0.25 * math.log(len(spot.text) / max(spot.stop - spot.start, 1))
        cost -= 0.5 * spot.text[: spot.start].rstrip().endswith(":")
    if spot.is_link:
        cost += 0.1 if spot.attribute in ("href", "src") else 0.3
        cost += 1.0 * (isinstance(label, str) and not looks_like_url(label))
        cost += 0.8 * (tag in ("meta", "link", "source"))
    elif spot.attribute:
        cost += 1.3 if spot.is_whole else 1.8
    else:
        cost += 0.3 * (spot.piece is not None) + 1.3 * (
            tag == "option" or (tag == "title" and tree.tag[0] == "html")
        )
        cost += 0.4 * (isinstance(label, str) and spot.value != label)
        cost -= 0.5 * (spot.is_whole and any(each.tag == "h1" for each in lineage(element, 3)))
    return cost + place_cost(tree, spot.node) + 2.5 * (not spot.attribute and is_struck(element))


def place_cost(tree: Tree, node: int) -> float:
    key = place_cost, node
    if key not in tree.cache:
        element = tree.elements[node]
        hidden = any(
            each.get("hidden") is not None
            or re.search(r"display: ?none", each.get("style", ""))
            or each.get("class", "").startswith(("hide", "hidden"))
            for each in lineage(element, 5)
        )
        tree.cache[key] = 1.0 * in_margin(element) + 0.5 * hidden
    cost: float = tree.cache[key]
    return cost

"""The selector language (figure 5 of Raza and Gulwani), printed as CSS and as XPath."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from scrapy_exsynth.rules.rule import Rule

Axis: TypeAlias = Literal["descendant", "child", "next", "sibling", "self"]
Kind: TypeAlias = Literal[
    "class", "attribute", "substring", "present", "nth", "nth_last", "nth_of_type", "has", "not"
]

POSITIONS = ("nth", "nth_last", "nth_of_type")

_IDENTIFIER = re.compile(r"-?[A-Za-z_][A-Za-z0-9_-]*")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_CSS_NAME = re.compile(r"[a-z_][a-z0-9_-]*")  # parsel lower-cases the names in a CSS selector
_COMBINATORS = {"descendant": " ", "child": " > ", "next": " + ", "sibling": " ~ "}


class Predicate(NamedTuple):
    """Id, ItemProp and Attr are `attribute`; IdSub and Style are `substring`.

    `value` is a text, a position, the Step of `has`, or the Predicate of `not`.
    """

    kind: Kind
    name: str = ""
    value: Any = None


class Step(NamedTuple):
    """A first step on the descendant axis also matches the scope itself, as in parsel's CSS."""

    axis: Axis
    tag: str = "*"
    predicates: tuple[Predicate, ...] = ()

    def on(self, axis: Axis) -> "Step":
        return Step(axis, self.tag, self.predicates)

    def where(self, predicate: Predicate) -> "Step":
        return Step(self.axis, self.tag, (*self.predicates, predicate))


Path: TypeAlias = tuple[Step, ...]


def size(path: Path) -> int:
    """The number of operators: tags and predicates."""
    return sum((step.tag != "*") + len(step.predicates) for step in path)


def is_quotable(text: str) -> bool:
    """Whether XPath can hold this text: libxml2 refuses control characters."""
    return not re.search(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", text)


def to_rule(
    paths: Sequence[Path],
    attribute: str | None = None,
    *,
    namespaced: bool = False,
    css: bool = True,
) -> Rule:
    """The union of `paths`, or an attribute of it: in CSS if that can say it, else in XPath."""
    if css and not namespaced and (attribute is None or _CSS_NAME.fullmatch(attribute)):
        printed = [to_css(path) for path in paths]
        if all(printed):
            suffix = f"::attr({attribute})" if attribute else ""
            return Rule(css=", ".join(f"{each}{suffix}" for each in printed))
    suffix = f"/{xpath_attribute(attribute)}" if attribute else ""
    return Rule(xpath=" | ".join(to_xpath(path, namespaced=namespaced) + suffix for path in paths))


def to_css(path: Path) -> str | None:
    """None if the path is tied to its scope, or has names that parsel's CSS would change."""
    compounds = [_css_compound(step) for step in path]
    if path[0].axis != "descendant" or None in compounds:
        return None
    return "".join(
        f"{_COMBINATORS[step.axis]}{compound}"
        for step, compound in zip(path, compounds, strict=True)
    )[1:]


def _css_compound(step: Step) -> str | None:
    parts = [_css_predicate(predicate) for predicate in step.predicates]
    if None in parts or not (step.tag == "*" or _CSS_NAME.fullmatch(step.tag)):
        return None
    return "".join(filter(None, parts if step.tag == "*" else [step.tag, *parts])) or "*"


def _css_predicate(predicate: Predicate) -> str | None:
    kind, name, value = predicate
    if "\\" in f"{name}{value if isinstance(value, str) else ''}":
        return None  # cssselect unescapes strings twice
    match kind:
        case "class":
            return f".{name}" if _IDENTIFIER.fullmatch(name) else f"[class~={_css_string(name)}]"
        case "nth":
            return ":first-child" if value == 1 else f":nth-child({value})"
        case "nth_last":
            return ":last-child" if value == 1 else f":nth-last-child({value})"
        case "nth_of_type":
            return f":nth-of-type({value})"
        case "has":
            inner = _css_compound(value)
            return inner and f":has({'> ' if value.axis == 'child' else ''}{inner})"
        case "not":
            inner = None if value.kind in ("has", "nth_of_type") else _css_predicate(value)
            return inner and f":not({inner})"
    if not _CSS_NAME.fullmatch(name):
        return None
    if kind == "present":
        return f"[{name}]"
    if (kind, name) == ("attribute", "id") and _IDENTIFIER.fullmatch(value):
        return f"#{value}"
    return f"[{name}{'*=' if kind == 'substring' else '='}{_css_string(value)}]"


def _css_string(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def to_xpath(path: Path, *, namespaced: bool = False) -> str:
    """Relative to the scope. In a namespaced document, tags are matched by their spelling."""
    steps = "/".join(xpath_step(step, namespaced=namespaced) for step in path)
    if path[0].axis == "descendant":
        return steps.replace("descendant::", "descendant-or-self::", 1)
    return "." if steps == "self::*" else f"./{steps}" if path[0].axis == "child" else steps


def xpath_step(step: Step, *, namespaced: bool = False) -> str:
    plain = step.tag == "*" or (not namespaced and _NAME.fullmatch(step.tag))
    test = step.tag if plain else f"*[name()={literal(step.tag)}]"
    predicates = list(step.predicates)
    head = {"descendant": "descendant::", "sibling": "following-sibling::", "self": "self::"}.get(
        step.axis, ""
    ) + test
    position = next((each for each in predicates if each.kind in POSITIONS), None)
    if step.axis == "next":
        head = "following-sibling::*[1]" + (f"[self::{test}]" if test != "*" else "")
    elif step.axis == "child" and position:  # an index is far cheaper than counting siblings
        predicates.remove(position)
        index = (
            position.value
            if position.kind != "nth_last"
            else f"last()-{position.value - 1}".removesuffix("-0")
        )
        head = (
            f"{test}[{index}]"
            if position.kind == "nth_of_type" or test == "*"
            else f"*[{index}][self::{test}]"
        )
    return head + "".join(f"[{_xpath_predicate(each, test, namespaced)}]" for each in predicates)


def _xpath_predicate(predicate: Predicate, test: str, namespaced: bool) -> str:
    kind, name, value = predicate
    match kind:
        case "class":
            return f"has-class({literal(name)})"
        case "attribute":
            return f"{xpath_attribute(name)}={literal(value)}"
        case "substring":
            return f"contains({xpath_attribute(name)}, {literal(value)})"
        case "present":
            return xpath_attribute(name)
        case "has":
            return xpath_step(value, namespaced=namespaced)
        case "not":
            inner = _xpath_predicate(value, test, namespaced)
            return inner[4:-1] if inner.startswith("not(") else f"not({inner})"
    axis = "following" if kind == "nth_last" else "preceding"
    siblings = f"{axis}-sibling::{test if kind == 'nth_of_type' else '*'}"
    return f"not({siblings}[1])" if value == 1 else f"count({siblings})={value - 1}"


def xpath_attribute(name: str) -> str:
    """`name` is as lxml spells it, so in XML it may be `{namespace}local`."""
    if _NAME.fullmatch(name):
        return f"@{name}"
    if name.startswith("{"):
        return f"@*[local-name()={literal(name.rpartition('}')[2])}]"
    return f"@*[name()={literal(name)}]"


def literal(text: str) -> str:
    """`text` as an XPath string, which has no escapes."""
    if '"' not in text:
        return f'"{text}"'
    if "'" not in text:
        return f"'{text}'"
    return "concat(" + ", '\"', ".join(f'"{part}"' for part in text.split('"')) + ")"

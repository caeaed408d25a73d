"""Compiled XPath, rewritten into forms that select the same nodes and that libxml2 runs faster."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from lxml import etree

Query: TypeAlias = Callable[..., Any]

_NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}
_LITERAL = r"""'[^']*'|"[^"]*\""""
_CSS_CLASS = re.compile(
    r"@class and (?:contains\(@class, '[\w-]+'\) and )?contains\(concat\(' "
    r"', normalize-space\(@class\), ' '\), ' ([\w-]+) '\)"
    f"|{_LITERAL}"
)
_HAS_CLASS = re.compile(rf"""has-class\("([^"]+)"\)|{_LITERAL}""")
_PREDICATES = r"(?:\[(?:[^][]|\[[^][]*\])*\])*"  # two levels deep, in a query without its literals
_ANCHOR = re.compile(
    r"(descendant(?:-or-self)?::[\w*-]+)\["
    r"(?:(@[\w-]+)( = '[^']*')|has-class\(\"([\w-]+)\"\))\](?=/)"
)
_BY_ID = re.compile(r"descendant-or-self::([\w*-]+)\[@id = '([\w-]+)'\](\[1\].*)")
_STEP = re.compile(
    r"(?P<axis>descendant(?:-or-self)?::|following-sibling::)?(?P<test>\.(?!\.)|text\(\)|node\(\)|@?[\w-]+|\*)"
    rf"(?P<predicates>{_PREDICATES})(?:/(?!/)|$)"
)
_FEW = frozenset({"h1", "h2", "h3", "h4", "address", "time"})


@lru_cache(maxsize=4096)
def compile_xpath(query: str) -> Query:
    query = _CSS_CLASS.sub(lambda test: f'has-class("{test[1]}")' if test[1] else test[0], query)
    # An anchor is found sooner from its attribute than by a test of each element.
    if anchor := _ANCHOR.match(query):
        scan, attribute, equality, name = anchor.groups()
        test = f"{attribute}[.{equality}]" if attribute else f"@class[{_has_word('.', name)}]"
        query = f"{scan}/{test}/..{query[anchor.end() :]}"
    # parsel's has-class() would call back into Python for each node.
    query = _HAS_CLASS.sub(lambda test: _has_word("@class", test[1]) if test[1] else test[0], query)
    namespaces = {prefix: uri for prefix, uri in _NAMESPACES.items() if f"{prefix}:" in query}
    return etree.XPath(query, namespaces=namespaces, regexp="re" in namespaces)


def _has_word(subject: str, word: str) -> str:
    """The cheap tests come first."""
    spaced = f'contains(concat(" ", normalize-space({subject}), " "), " {word} ")'
    return f'(contains({subject}, "{word}") and ({subject}="{word}" or {spaced}))'


class Head(NamedTuple):
    """Queries for only the first node that a query selects. They stop each scan at its first match.

    They may select nothing where the whole query selects something, unless `is_complete`.
    """

    in_scope: Query
    in_each: Query  # from each of $scopes, in one call
    having: Query  # those of $scopes where there is one
    is_complete: bool


@lru_cache(maxsize=4096)
def compile_head(query: str, *, from_root: bool = False) -> Head | None:
    """None unless the first match of each step is sure to lead to the query's first node."""
    bare = re.sub(_LITERAL, lambda literal: "_" * len(literal[0]), query)
    steps: list[str] = []
    at, twin, is_label, branched, is_complete = 0, "", False, False, False
    while at < len(bare):
        step = _STEP.match(bare, at)
        if not step or (step["axis"] == "following-sibling::" and not is_label):
            return None
        axis, test, predicates = step["axis"] or "", step["test"], step["predicates"]
        text = query[at : step.end("predicates")]
        if axis.startswith("descendant"):
            is_label = axis == "descendant::" and "normalize-space()=" in predicates
            twin = "" if is_label else text.partition("::")[2]
        elif twin and test[0] not in "@.":
            if "[" not in twin and twin not in _FEW:
                return None  # the first of a common tag is seldom the one
            steps[-1] += f"[not(descendant::{twin})]"  # whose children could come first
            twin = ""
        if re.fullmatch(r"\[not\(\w+\)\]\[normalize-space\(\)=_+\]", predicates):
            text = text.replace("][", " and ", 1)  # only the last predicate stops early
        is_single = test[0] in "@." or bool(re.match(r"\[\d+\]", predicates))
        steps.append(text if is_single else f"{text}[1]")
        is_complete, branched = not branched, branched or not is_single
        at = step.end()
    head = first = "/".join(steps)
    if from_root and (by_id := _BY_ID.match(head)):
        # The parser's table has the first element with each id, so no scan is needed.
        tag, name, rest = by_id.groups()
        first = f"id('{name}')[self::{tag} and @id='{name}' and ancestor::html]{rest}"
    return Head(
        compile_xpath(first),
        compile_xpath(f"$scopes/{head}"),
        compile_xpath(f"$scopes[{head}]"),
        is_complete and first == head,
    )

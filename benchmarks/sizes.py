"""The size of a printed rule in operators, as Raza and Gulwani count: tags and predicates."""

import re
from collections.abc import Iterator

from scrapy_exsynth.rules.layout import Layout
from scrapy_exsynth.rules.rule import Rule

_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*\'""")
_XPATH_STRING = re.compile(r""""[^"]*"|'[^']*\'""")
_CSS_OPERATOR = re.compile(r"[.#:]?[\w-]+|§")
_XPATH_OPERATOR = re.compile(r"(?<![\w@-])[A-Za-z_][\w.-]*+(?!::|\()|§")


def operators(rule: Rule) -> int:
    """Axes, and the attribute or text that is read, are free. Each name in a JMESPath counts."""
    css = _STRING.sub("", rule.css or "")
    css = re.sub(r"::(text|attr)", "", _folded(_folded(css, r"\([^()]*\)", ""), r"\[[^][]*\]", "§"))
    xpath = _XPATH_STRING.sub("", rule.xpath or "").replace("-sibling::*[1]", "-sibling::*")
    names = re.findall(r"\w+", _STRING.sub("name", rule.jmespath or ""))
    return (
        len(_CSS_OPERATOR.findall(css))
        + len(_XPATH_OPERATOR.findall(_folded(xpath, r"\[[^][]*\]", "§")))
        + len(names)
    )


def rule_sizes(layout: Layout) -> Iterator[int]:
    """Of the records rule, and of each field that has rules, with its fallbacks."""
    if layout.records:
        yield operators(layout.records)
    for field in layout.fields.values():
        if isinstance(field, Layout):
            yield from rule_sizes(field)
        elif field.rules:
            yield sum(map(operators, field.rules))


def _folded(text: str, innermost: str, mark: str) -> str:
    """`text` with each outermost pair of brackets, and all that it holds, turned into `mark`."""
    while (shorter := re.sub(innermost, mark, text)) != text:
        text = shorter
    return text

"""Layouts as the source of plain parsel functions, which give the same values without us."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

from scrapy_exsynth.rules import plain
from scrapy_exsynth.rules.bundle import Bundle, globals_of
from scrapy_exsynth.rules.layout import ENTRY, Field, Layout
from scrapy_exsynth.rules.rule import DATE_TYPES, NUMBER_TYPES, Rule

_HEAD = '"""Each `extract_` function takes a Scrapy response, or a parsel Selector and its URL."""'
_SET_UP = {
    "page": "markup(response)",
    "data": "root_of(response)",
    "base": "link_base(response, url)",
}
_WIDTH = 76  # of one expression, before its indent


class _Scope(NamedTuple):
    """The variables that hold what a rule reads from."""

    selector: str | None
    data: str | None
    depth: int = 0


def to_code(functions: Mapping[str, Sequence[Layout]]) -> str:
    """A module with one function for each title, such as "Book on shop.example"."""
    sources = [
        _function(name, title, functions[title]) for name, title in _names(functions).items()
    ]
    bundle = Bundle()
    bundle.add_used_by("\n".join(sources), plain.__name__)
    helpers = ["# Helpers", *bundle.definitions] if bundle.definitions else []
    return "\n\n\n".join([f"{_HEAD}\n\n{bundle.imports()}".strip(), *sources, *helpers]) + "\n"


def _names(titles: Collection[str]) -> dict[str, str]:
    """Titles by function name, which comes from the first word unless titles share it."""
    heads = Counter(title.partition(" ")[0] for title in titles)
    names: dict[str, str] = {}
    for title in titles:
        head = title.partition(" ")[0]
        words = re.findall(
            r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", title if heads[head] > 1 else head
        )
        name = "_".join(["extract", *words]).lower()
        while name in names:
            name += "_"
        names[name] = title
    return names


def _function(name: str, title: str, layouts: Sequence[Layout]) -> str:
    results = [_records(layout, _Scope("page", "data")) for layout in layouts] or ["[]"]
    result = _call("fullest", *results) if len(results) > 1 else results[0]
    used = globals_of(result)
    lines = [f"{variable} = {value}" for variable, value in _SET_UP.items() if variable in used]
    docstring = f'"""{title}."""' if _literal(title) == f'"{title}"' else _literal(title)
    body = "\n".join([docstring, *lines, f"return {result}"])
    return f'def {name}(response, url=""):\n{_indented(body)}'


def _records(layout: Layout, scope: _Scope) -> str:
    inner, loop = scope, ""
    if layout.records:
        variable = ("record", "part")[scope.depth] if scope.depth < 2 else f"part{scope.depth}"
        is_json = bool(layout.records.jmespath)
        inner = _Scope(
            None if is_json else variable, variable if is_json else None, scope.depth + 1
        )
        loop = f"for {variable} in {_selection(layout.records, scope)}"
    if ENTRY in layout.fields:
        keep, each = "present", _value(layout.fields[ENTRY], inner)
    else:
        pairs = (f"{_literal(name)}: {_value(f, inner)}," for name, f in layout.fields.items())
        keep, each = "filled", "{\n" + _indented("\n".join(pairs)) + "\n}"
    return f"{keep}(\n{_indented(each)}\n{_indented(loop)}\n)" if loop else f"{keep}([{each}])"


def _value(field: Field | Layout, scope: _Scope) -> str:
    if isinstance(field, Layout):
        records = _records(field, scope)
        return records if field.many or ENTRY in field.fields else f"first({records})"
    if not field.rules:
        return "[]" if field.many else "None"
    return _call("every" if field.many else "first", *(_values(r, scope) for r in field.rules))


def _selection(rule: Rule, scope: _Scope) -> str:
    """The expression for `Rule.select`."""
    if not (rule.css or rule.xpath):
        if rule.jmespath:
            return _call("search_json", _literal(rule.jmespath), scope.data or "None")
        found = f"[{scope.selector or scope.data}]"
    elif not scope.selector:
        return "[]"
    elif rule.css:
        found = _call(f"{scope.selector}.css", _literal(rule.css))
    else:
        position = f"column=column({scope.selector}, {_literal(rule.column or '')})"
        variables = [] if rule.column is None else [position]
        found = _call(f"{scope.selector}.xpath", _literal(rule.xpath or ""), *variables)
    if rule.cut:
        return _call("cut", found, _literal(rule.cut))
    if rule.jmespath:
        return _call("embedded", found, _literal(rule.jmespath), *_settings(rule, "variable"))
    return found


def _values(rule: Rule, scope: _Scope) -> str:
    """The expression for the values of `Rule.matches`."""
    code = _call("json_texts" if rule.jmespath else "texts", _selection(rule, scope))
    if rule.regex:
        code = _call("matching", code, _literal(rule.regex))
    if rule.split:
        code = _call("split", code, _literal(rule.split))
    if rule.type in NUMBER_TYPES:
        return _call("numbers", code, _literal(rule.type), *_settings(rule, "point"))
    if rule.type in DATE_TYPES:
        return _call("dates", code, _literal(rule.type), *_settings(rule, "order", "language"))
    return _call("urls", code, "base") if rule.type == "url" else code


def _settings(rule: Rule, *names: str) -> list[str]:
    return [f"{name}={_literal(value)}" for name in names if (value := getattr(rule, name))]


def _call(function: str, *arguments: str) -> str:
    line = f"{function}({', '.join(arguments)})"
    if "\n" not in line and len(line) <= _WIDTH:
        return line
    return f"{function}(\n" + "".join(f"{_indented(each)},\n" for each in arguments) + ")"


def _indented(code: str) -> str:
    return indent(code, "    ")


def _literal(text: str) -> str:
    """`text` as a one-line string literal, spelled as a person would."""
    if text.isprintable() and not re.search(r'"|\\\Z', text):
        return f'r"{text}"' if "\\" in text else f'"{text}"'
    return repr(text)

"""Rules that read JSON, embedded or a whole response, as JMESPath."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scrapy_exsynth.pages.embedded import Document, KeyPath, documents, json_text, leaves
from scrapy_exsynth.pages.search import Spot, find_in_text, looks_like_url
from scrapy_exsynth.pages.text import squeeze
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.rules.selector import POSITIONS, Step, is_quotable, literal, to_rule
from scrapy_exsynth.synthesis.bottom_up import Target, common_atoms
from scrapy_exsynth.synthesis.candidates import Brief, merged, patterns_for
from scrapy_exsynth.synthesis.entries import separated
from scrapy_exsynth.synthesis.locate import TEXT, URL, Found, plain, spellings
from scrapy_exsynth.synthesis.priors import mentions, name_cost
from scrapy_exsynth.synthesis.views import Candidate, View, scalars

_EMBEDDED = 2.6  # what a page shows wins over what it carries
_TAGS = ("@type", "__typename", "name", "key", "label", "property", "type", "kind", "title", "code")

Hit = tuple[KeyPath, Found]


def sources(view: View, *, thorough: bool) -> list[Document]:
    if view.is_json:
        return [Document(view.scope)]
    tree, scope = view.page.tree, view.node
    found = documents(view.page, linked_data_only=not thorough)
    return [each for each in found if each.node is not None and tree.contains(scope, each.node)]


def hits(view: View, document: Document, label: Any) -> list[Hit]:
    """Where a value is in a document, whole matches first."""
    key = leaves, id(document.data)
    if key not in view.page.cache:
        texts = [(path, json_text(leaf)) for path, leaf in leaves(document.data)]
        view.page.cache[key] = (
            document.data,
            texts,
            squeeze("\0".join(text.replace("\0", "") for _, text in texts)).split("\0"),
        )
    _, texts, squeezed = view.page.cache[key]
    value = plain(label)
    found: list[Hit] = []
    if not isinstance(value, str):
        for path, text in texts:
            for start, stop, reading in (
                spellings(text, value) if len(text) < 80 and re.search(r"\d", text) else ()
            ):
                found.append(
                    (
                        path,
                        Found(
                            Spot(0, text, start, stop), reading, 0.8 * (stop - start < len(text))
                        ),
                    )
                )
    elif wanted := squeeze(value):
        is_link = looks_like_url(value)
        for (path, text), have in zip(texts, squeezed, strict=False):
            if is_link and have[-4:] == wanted[-4:] and view.page.same_url(value, text):
                found.append((path, Found(Spot(0, text, 0, len(text)), URL, 0.0)))
            elif wanted in have and len(found) < 200 and (spot := find_in_text(text, value)):
                found.append(
                    (path, Found(spot, TEXT, 0.0 if spot.is_whole else 1.3 + len(text) / 200))
                )
    return sorted(found, key=lambda hit: hit[1].cost + len(hit[0]) / 100)


def json_candidates(view: View, brief: Brief, *, thorough: bool) -> Iterator[Candidate]:
    """From one view; the caller checks them on the others."""
    many = isinstance(view.label, list)
    for document in sources(view, thorough=thorough):
        first, *rest = (
            hits(view, document, label) for label in (view.label if many else [view.label])
        )
        for path, found in first[: 2 + brief.breadth] if all(rest) else ():
            row = [
                (path, found),
                *(min(each, key=lambda hit: _distance(path, hit[0])) for each in rest),
            ]
            paths, spots = [hit[0] for hit in row], [hit[1].spot for hit in row]
            reading = merged([hit[1].reading for hit in row])
            if many and len(set(paths)) == 1 and (span := separated(spots)):
                spots, reading, paths = [span[1]], replace(reading, split=span[0]), paths[:1]
            cost = found.cost - 0.3 * mentions(" ".join(map(str, path[-2:])), brief.name)
            for more, rule in queries(view, document, paths, many=many and not reading.split):
                for extra, pattern in patterns_for(spots, TEXT if reading.split else reading):
                    full = merged([rule, replace(reading, regex=pattern)])
                    yield Candidate(cost + more + extra, full, (document.node, path))


def record_paths(view: View) -> Iterator[Rule]:
    """Rules for a JSON list that has the view's records."""
    found = sources(view, thorough=True)
    yield from _one_each(view, found)
    for document in found:
        homes = [_homes(view, document, record) for record in view.label]
        for home in homes[0][:6] if all(homes) else ():
            row = [home]
            for options in homes[1:]:
                row.append(min(options, key=lambda other: (other in row, _distance(home, other))))
            if len(set(row)) == len(row) and len({len(each) for each in row}) == 1:
                for _, rule in islice(queries(view, document, row, many=True), 1):
                    yield rule


def _one_each(view: View, found: Sequence[Document]) -> Iterator[Rule]:
    """Records that are each a document of their own, as JSON-LD often has them."""
    whole = [
        next(
            (
                each
                for each in found
                if isinstance(each.data, dict)
                and all(hits(view, each, label) for label in scalars(record))
            ),
            None,
        )
        for record in view.label
    ]
    if (
        whole[0]
        and None not in whole
        and len({each and each.node for each in whole}) == len(whole) > 1
    ):
        test = _tag([whole[0].data], (0,), 0, _TAGS[:2])
        for _, carrier in _carriers(view, whole[0]):
            yield replace(
                carrier, jmespath=f"[@][?{test}]" if test else "@", variable=whole[0].variable
            )


def _homes(view: View, document: Document, record: Any) -> list[KeyPath]:
    """The innermost entries of lists, or of mappings by id, that hold all of a record's values."""
    places = sorted(
        filter(None, (hits(view, document, label) for label in scalars(record))), key=len
    )
    prefixes = [{path[:n] for path, _ in each for n in range(len(path) + 1)} for each in places]
    nested = any(isinstance(label, list) for label in record.values())
    homes = []
    for path, _ in places[0][:20] if places else ():
        for n in range(len(path) - nested, 0, -1):
            key = path[n - 1]
            if (isinstance(key, int) or re.search(r"\d", key)) and all(
                path[:n] in each for each in prefixes
            ):
                homes.append(path[:n])
                break
    return list(dict.fromkeys(homes))


def _distance(a: KeyPath, b: KeyPath) -> tuple[bool, float]:
    steps = zip(a, b, strict=False)
    return len(a) != len(b), sum(
        (0.1 if isinstance(x, int) else 1) / (n + 1) for n, (x, y) in enumerate(steps) if x != y
    )


def _at(data: Any, path: KeyPath) -> Any:
    for key in path:
        data = data[key]
    return data


def queries(
    view: View, document: Document, paths: Sequence[KeyPath], *, many: bool
) -> Iterator[tuple[float, Rule]]:
    """Rules that reach every one of `paths` and, with `many`, their like."""
    path = paths[0]
    if any(len(other) != len(path) for other in paths):
        return
    varying = {n for n in range(len(path)) if any(other[n] != path[n] for other in paths)}
    indexes = [n for n, key in enumerate(path) if isinstance(key, int)]
    if many and not varying:
        varying = set(indexes[-1:]) or {
            n for n in [len(path) - 1] if path and re.search(r"\d", str(path[n]))
        }
    options = [(0.0, varying)]
    if varying:  # the list may be one of several sections
        sections = {
            n for n in indexes if n < min(varying) and not _tag(document.data, path, n, _TAGS[:2])
        }
        options = [(0.0, varying | sections), (0.3, varying)] if sections else options
    for extra, wild in options:
        cost, expression = _expression(document.data, path, wild)
        for more, source in _carriers(view, document):
            yield (
                extra + cost + more,
                replace(source, jmespath=expression, variable=document.variable),
            )


def _expression(data: Any, path: KeyPath, wild: set[int]) -> tuple[float, str]:
    cost, text = 0.4, ""
    for n, key in enumerate(path):
        if n in wild:
            is_row = n == len(path) - 1 and isinstance(_at(data, path), list)  # [] would flatten it
            text += (
                ("[*]" if is_row else "[]")
                if isinstance(key, int)
                else ".*"
                if n == min(wild)
                else ".*[]"
            )
        elif isinstance(key, str):
            cost += 0.05 + 1.5 * (name_cost(key) > 2)
            text += "." + (key if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key) else json.dumps(key))
        elif (not wild or n < min(wild)) and (
            test := _tag(data, path, n, _TAGS + _pair_keys(data, path, n))
        ):
            cost += 0.2
            text += f"[?{test}] | [0]"
        else:
            cost += 0.3 if key == 0 else 1.2
            text += f"[{key}]"
    return cost, text.removeprefix(".") or "@"


def _pair_keys(data: Any, path: KeyPath, n: int) -> tuple[str, ...]:
    """The keys of a list's later entry, if it is a name and a value, whatever these are called."""
    entry = _at(data, path[: n + 1])
    is_pair = isinstance(entry, dict) and len(entry) == 2 and n == len(path) - 2
    return tuple(entry)[:1] if is_pair and (path[n] != 0 or len(next(iter(entry))) < 3) else ()


def _tag(data: Any, path: KeyPath, n: int, keys: Sequence[str]) -> str | None:
    """A filter for the list entry at path[n], by a key that says what the entry is."""
    entries, entry = _at(data, path[:n]), _at(data, path[: n + 1])
    for key in keys if isinstance(entry, dict) else ():
        value = entry.get(key)
        typed = key in _TAGS[:2]
        if not value or (key,) == path[n + 1 :] or not (isinstance(value, str) or typed):
            continue
        # Beyond a type, only the name in a small name-and-value pair is a label.
        unique = sum(isinstance(other, dict) and other.get(key) == value for other in entries) == 1
        if unique and (typed or (len(entry) <= 4 and len(value) < 40 and len(entries) > 1)):
            quoted = json.dumps(value).replace("`", "\\u0060")
            return f"{json.dumps(key)}==`{quoted}`"
    return None


def _carriers(view: View, document: Document) -> Iterator[tuple[float, Rule]]:
    """Queries for the script or the attribute that holds a document."""
    if document.node is None:
        yield 0.0, Rule()
        return
    tree, node = view.page.tree, document.node
    if document.variable and is_quotable(document.variable):
        yield _EMBEDDED, Rule(xpath=f".//script[contains(., {literal(document.variable)})]")
        return
    step = Step("descendant", tree.tag[node])
    named = [
        atom
        for atom in common_atoms([Target(tree, view.node, [node])])
        if atom.kind not in POSITIONS
    ]
    linked = [atom for atom in named if atom.value == "application/ld+json"]
    for atom in (linked or named)[:1]:
        step = step.where(atom)
    yield _EMBEDDED, to_rule([(step,)], document.attribute, namespaced=tree.namespaced)

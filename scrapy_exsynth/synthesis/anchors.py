"""STALKER's landmarks between nodes: XPaths that find a value by its label or header."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from scrapy_exsynth.pages.search import Spot
from scrapy_exsynth.pages.text import Element, squeeze
from scrapy_exsynth.pages.tree import Tree
from scrapy_exsynth.rules.rule import Rule, table_headers
from scrapy_exsynth.rules.selector import (
    Predicate,
    Step,
    is_quotable,
    literal,
    xpath_attribute,
    xpath_step,
)
from scrapy_exsynth.synthesis.bottom_up import Target, steps
from scrapy_exsynth.synthesis.priors import (
    TELLING,
    leads_on,
    mentions,
    name_cost,
    path_cost,
    vagueness,
)

_LABEL_TAGS = frozenset({"th", "dt", "label", "b", "strong", "h2", "h3", "h4", "h5", "h6"})
_PLURAL = re.compile(r'\[normalize-space\(\)="([A-Za-z ]{3,}?)s?( ?:?)"\]')
_MAX_LABEL = 50
_MAX_LEVELS = 5  # between a value and the element that also holds its label


class Anchors(NamedTuple):
    """`values` are the record's examples, squeezed: another field's value is no label."""

    tree: Tree
    scope: int
    field: str
    values: Collection[str]
    spot: Spot
    many: bool

    def rules(self) -> Iterator[tuple[float, Rule]]:
        tree, spot, node = self.tree, self.spot, self.spot.node
        suffix = f"/{xpath_attribute(spot.attribute)}" if spot.attribute else ""
        if spot.piece is not None:
            found = [*self._beside_text(spot.piece), *self._in_text(spot)]
        else:
            found = [
                *self._beside(node, tree.first_piece[node] - 1),
                *(() if self.many else self._beside(node, tree.end_piece[node])),
                *self._in_text(spot),
                *self._after_current(spot),
                *self._below_header(node),
            ]
        for cost, xpath in found:
            yield cost, Rule(xpath=xpath + suffix)
            if label := _PLURAL.search(xpath):
                seen = {label[1] + label[2], f"{label[1]}s{label[2]}"} <= _short_texts(tree)
                yield (
                    cost + (-0.05 if seen else 0.3),
                    Rule(xpath=_PLURAL.sub(_either_number, xpath) + suffix),
                )
        if tree.tag[self.scope] == "tr" and node != self.scope and spot.piece is None:
            cell = tree.branch(self.scope, node)
            if (table_headers, self.scope) not in tree.cache:
                tree.cache[table_headers, self.scope] = self._headers()
            if header := tree.cache[table_headers, self.scope].get(tree.place(cell).nth):
                for cost, path in self._descents(cell, node):
                    yield (
                        0.5 + cost,
                        Rule(
                            column=header,
                            xpath=f"./*[$column][self::{self._test(cell)}]{path}{suffix}",
                        ),
                    )

    def _headers(self) -> dict[int, str]:
        """By position; none if the table's first row is a record rather than a heading."""
        row = self.tree.elements[self.scope]
        for first in row.xpath("ancestor::table[1]/descendant::tr[1]"):
            if first is not row and (
                first.xpath("th or parent::thead") or not re.search(r"\d", _string(first))
            ):
                return {position: header for header, position in table_headers(row).items()}
        return {}

    def _label_cost(self, text: str, node: int) -> float | None:
        """None if `text` can't be a label; high if only other pages can show that it is one."""
        if not (
            len(text) <= _MAX_LABEL
            and is_quotable(text)
            and re.search(r"[^\W\d]|[\xab\xbb\u203a>\u2192]", text)
        ):
            return None
        key = squeeze(text)
        if (
            key in self.values
            or (len(key) > 12 and any(len(value) > 5 and value in key for value in self.values))
            or self.tree.tag[node] in ("option", "head", "title")
        ):
            return None
        if re.search(r"\d\d", text) and not text.endswith(":"):
            return None
        tree = self.tree
        cost = 2.3
        if text.rstrip("\xa0 ").endswith((":", "\uff1a")) or tree.tag[node] in (
            "th",
            "dt",
            "label",
        ):
            cost = 0.7 - 0.3 * mentions(text, self.field)
        elif mentions(text, self.field):
            cost = 0.9
        elif tree.tag[node] in _LABEL_TAGS | {"td"} or any(
            "label" in name for name in tree.classes[node]
        ):
            cost = 1.4
        return (
            cost
            + 1.2 * bool(re.search(r"\d", text) and cost > 1)
            + 0.1 * max(len(text.split()) - 3, 0)
        )

    def _test(self, node: int) -> str:
        return self._step(Step("child", self.tree.tag[node]))

    def _step(self, step: Step) -> str:
        return xpath_step(
            step if is_quotable(step.tag) else Step(step.axis), namespaced=self.tree.namespaced
        )

    def _label(self, piece: int, around: int) -> tuple[float, str, Element] | None:
        """A cost and XPath for the child of `around` with a text, and that child if an element."""
        tree = self.tree
        text, owner, _ = tree.pieces[piece]
        if owner == around:
            label = _normalized(text)
            cost = self._label_cost(label, owner)
            start = "." if around == self.scope else f"descendant::{self._test(around)}"
            return (
                None
                if cost is None
                else (cost + 0.2, f"{start}/text()[normalize-space()={literal(label)}]", None)
            )
        holder = tree.branch(around, owner)
        pieces = tree.pieces[tree.first_piece[holder] : tree.end_piece[holder]][:4]
        wordy = sum(bool(re.search(r"\w", piece.text)) for piece in pieces)
        if (
            len(pieces) > 3
            or wordy > 1
            or tree.tag[owner] == "h1"
            or tree.tag[holder] in ("h1", "nav", "footer")
        ):
            return None
        label = _normalized(_string(tree.elements[holder]))
        cost = self._label_cost(label, holder if tree.tag[holder] in _LABEL_TAGS else owner)
        if cost is None:
            return None
        test = self._test(holder)
        # A row whose value is empty has the same text as its label.
        rows = {tree.tag[node] for node in [around, *tree.ancestors(around)][:3]}
        nests = tree.tag[holder] in rows - set(tree.tag[holder + 1 : tree.end[holder]])
        leaf = f"[not({test if tree.tag[holder] != 'td' else 'table'})]" if nests else ""
        return (
            cost,
            f"descendant::{test}{leaf}[normalize-space()={literal(label)}]",
            tree.elements[holder],
        )

    def _beside(self, node: int, piece: int) -> Iterator[tuple[float, str]]:
        """From the text just before or just after an element, to that element."""
        tree = self.tree
        if not tree.first_piece[self.scope] <= piece < tree.end_piece[self.scope]:
            return
        around = tree.common_ancestor((node, tree.pieces[piece].owner))
        if around == node or not (label := self._label(piece, around)):
            return
        cost, xpath, holder = label
        branch = tree.branch(around, node)
        forward = piece < tree.first_piece[node]
        after = holder if holder is not None else tree.pieces[piece].after
        while after is not None and not isinstance(after.tag, str):
            after = after.getprevious()
        position = 0 if after is None else tree.place(tree.number[after]).nth
        distance = abs(tree.place(branch).nth - position) + (holder is None and not forward)
        axis = "following-sibling" if forward else "preceding-sibling"
        cost += 0.2 * distance + (0.0 if forward else 0.8)
        step = f"/{axis}::*[{distance}][self::{self._test(branch)}]"
        if self.many and branch == node:  # the entries are siblings, up to the next label
            if holder is None:
                yield cost, f"{xpath}/following-sibling::{self._test(node)}"
            elif holder.tag != tree.tag[node]:
                test = self._test(tree.number[holder])
                own = f"preceding-sibling::{test}[1]{xpath.partition(test)[2]}"
                yield cost + 0.4, f"{xpath}/following-sibling::{self._test(node)}[{own}]"
            return
        if distance <= 3:
            yield from (
                (cost + more, xpath + step + path) for more, path in self._descents(branch, node)
            )

    def _beside_text(self, piece: int) -> Iterator[tuple[float, str]]:
        """From the text just before a text node, to that text node."""
        tree = self.tree
        _, owner, after = tree.pieces[piece]
        if piece == tree.first_piece[owner]:
            for cost, xpath in self._beside(owner, piece - 1):
                yield cost + 0.3, f"{xpath}/text()[normalize-space()][1]"
        elif label := self._label(piece - 1, owner):
            cost, xpath, holder = label
            # Only a line break that the example also had may lie between them.
            stop = "" if after is not holder else " or self::br"
            yield (
                cost + 0.3,
                f"{xpath}/following-sibling::node()[not(self::comment())][normalize-space(){stop}][1][self::text()]",
            )

    def _in_text(self, spot: Spot) -> Iterator[tuple[float, str]]:
        """By a label or a unit in the value's own text; a link, by the words on it."""
        tree, test = self.tree, self._test(spot.node)
        if tree.end[spot.node] - spot.node > 30 and spot.piece is None:
            return
        own = (
            tree.pieces[spot.piece].text
            if spot.piece is not None
            else _string(tree.elements[spot.node])
        )
        own = _normalized(own)
        if spot.attribute:
            if (cost := self._label_cost(own, spot.node)) is not None:
                yield (
                    min(cost - 0.3, 0.9 if leads_on(own) else cost),
                    f"descendant::{test}[normalize-space()={literal(own)}]",
                )
            return
        subject = f"descendant-or-self::{test}" + ("" if spot.piece is None else "/text()")
        # A whole value may begin with its own label.
        before = spot.text[: spot.start] or "".join(
            spot.text.partition(":")[:2] if ": " in spot.text else ""
        )
        words = re.search(r"[^\W\d][^\d,;|()]{0,40}$", before.rstrip()[-60:])
        if words and (cost := self._label_cost(label := words[0].strip(), spot.node)) is not None:
            cost += 0.8 * (spot.start == 0)
            if own.startswith(label) and ":" not in spot.text[spot.stop :]:
                yield cost, f"{subject}[starts-with(normalize-space(), {literal(label)})]"
            if not own.startswith(label) or spot.stop < len(spot.text):
                word = literal(max(label.split()[-2:], key=len))
                leaf = "" if spot.piece is not None else f"[not(.//{test}[contains(., {word})])]"
                yield (
                    cost + 0.6 * (":" not in spot.text[spot.stop :]),
                    f"{subject}[contains(., {word})]{leaf}",
                )
        if unit := re.match(r"\D{0,3}[\d.,]+ ?([^\W\d]{2,20})", spot.text[spot.start :]):
            singular = unit[1].removesuffix("s") if len(unit[1]) > 3 else unit[1]
            has = f"contains(., {literal(singular)})"
            cost = 1.9 - 0.8 * mentions(unit[1], self.field)
            yield cost, subject + (f"[text()[{has}]]" if spot.piece is None else f"[{has}]")

    def _after_current(self, spot: Spot) -> Iterator[tuple[float, str]]:
        """In a pager that has only numbers, the link after the current page's."""
        tree, link = self.tree, spot.node
        piece = tree.first_piece[link] - 1
        numbers = [each.text.strip() for each in tree.pieces[max(piece, 0) : piece + 2]]
        if not (
            spot.is_link
            and len(numbers) == 2
            and all(each.isdecimal() and len(each) < 6 for each in numbers)
        ):
            return
        pager = tree.common_ancestor((link, tree.pieces[piece].owner))
        if int(numbers[0]) + 1 != int(numbers[1]) or pager in (link, tree.pieces[piece].owner):
            return
        current, following = (tree.branch(pager, n) for n in (tree.pieces[piece].owner, link))
        marks = [
            name
            for name in tree.classes[current]
            if name not in tree.classes[following] and name.isprintable()
        ]
        test = f"has-class({literal(marks[-1])})" if marks else "not(descendant-or-self::a[@href])"
        container = min(
            steps([Target(tree, self.scope, [pager])]), key=lambda step: path_cost((step,))
        )
        after = "following-sibling::*[1]/descendant-or-self::a[number(.) > 0]"
        yield (
            0.9 + vagueness(container),
            f"{self._step(container)}/*[number(.) > 0][{test}]/{after}",
        )

    def _below_header(self, node: int) -> Iterator[tuple[float, str]]:
        """A cell in the row below its header, in a table that is not the list of records."""
        tree = self.tree
        cell = next(
            (
                n
                for n in [node, *tree.ancestors(node, self.scope)][:_MAX_LEVELS]
                if tree.tag[n] == "td"
            ),
            None,
        )
        if cell is None or tree.parent[cell] <= self.scope:
            return
        row = tree.elements[tree.parent[cell]]
        heads = row.xpath("ancestor::table[1]/descendant::tr[position() < 3]")
        cells = heads[0].xpath("*") if heads[1:] == [row] else []
        if len(cells) == len(row.xpath("*")) > 1 and cells[-1].tag == "th":
            label = _normalized(_string(cells[tree.place(cell).nth - 1]))
            if (cost := self._label_cost(label, tree.number[cells[-1]])) is not None:
                header = f"descendant::tr[1]/th[normalize-space()={literal(label)}]"
                xpath = (
                    f"descendant::table[{header}]/descendant::tr[2]/"
                    f"*[count(ancestor::table[1]/{header}/preceding-sibling::*) + 1]"
                )
                yield from (
                    (cost + 0.5 + more, xpath + path) for more, path in self._descents(cell, node)
                )

    def _descents(self, top: int, node: int) -> Iterator[tuple[float, str]]:
        """Ways from an element down to the value in it."""
        tree = self.tree
        if top == node or not (
            self.many
            or self.spot.attribute
            or self.spot.piece is not None
            or tree.shows_more(top, node)
        ):
            yield 0.0, ""
            return
        step = Step("descendant", tree.tag[node])
        for name in [
            name for name in tree.classes[node] if name_cost(name) < TELLING and name.isprintable()
        ][:1]:
            yield 0.3, "/" + self._step(step.where(Predicate("class", name)))
        yield 0.4, "/" + self._step(step)
        chain = [node, *tree.ancestors(node, top)][-2::-1]
        if len(chain) <= _MAX_LEVELS and not self.many:
            steps = (
                Step(
                    "child",
                    tree.tag[n],
                    (Predicate("nth_of_type", value=tree.place(n).nth_of_type),),
                )
                for n in chain
            )
            yield 0.4 + 0.2 * len(chain), "".join("/" + self._step(each) for each in steps)


def is_anchored(rule: Rule) -> bool:
    """Whether a rule rests on the page's words, not on its markup alone."""
    return bool(
        rule.column
        or re.search(r"normalize-space\(\)[=,]|number\(|contains\(\.,", rule.xpath or "")
    )


def _short_texts(tree: Tree) -> set[str]:
    if _short_texts not in tree.cache:
        tree.cache[_short_texts] = {
            piece.text.strip() for piece in tree.pieces if len(piece.text) < 200
        }
    texts: set[str] = tree.cache[_short_texts]
    return texts


def _either_number(label: re.Match[str]) -> str:
    """Sites write "Author:" or "Authors:" as the case may be."""
    return (
        f'[normalize-space()="{label[1]}{label[2]}" or normalize-space()="{label[1]}s{label[2]}"]'
    )


def _string(element: Element) -> str:
    text: str = element.xpath("string()")
    return text


def _normalized(text: str) -> str:
    """As XPath's normalize-space, which keeps no-break spaces."""
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")

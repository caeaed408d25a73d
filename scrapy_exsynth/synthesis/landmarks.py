"""STALKER (Muslea, Minton and Knoblock) inside one text, printed as regular expressions.

A start rule skips to landmarks, forward or backward; an end rule stops at one, or takes a
wildcard. Each skip is an atomic group in an anchored expression, so matching takes linear time.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from scrapy_exsynth.rules.dates import DATE
from scrapy_exsynth.rules.numbers import NUMBER

_NUMBER = r"\d++(?:[.,]\d++){0,5}+"
_CASED = r"A-Za-z\xc0-\u052f\u0590-\u06ff\u1e00-\u1fff"
# In scripts that have no spaces, each character is a token.
_TOKEN = re.compile(rf"{_NUMBER}|[{_CASED}]+|\S")
_WORD = re.compile(f"[{_CASED}]+")
_REACH = 3  # tokens in one landmark


class Sample(NamedTuple):
    text: str
    start: int
    stop: int


class Landmark(NamedTuple):
    cost: float
    pattern: str


@lru_cache(maxsize=256)
def learn_patterns(
    samples: tuple[Sample, ...], *, number: bool = False, limit: int = 16
) -> list[tuple[float, str]]:
    """Up to `limit` expressions whose first group is each sample's span, cheapest first."""
    first = samples[0]
    perfect = (start for start in _starts(first) if _is_perfect(start.pattern, samples))
    starts = list(islice(perfect, min(limit + 1, 8)))
    if not starts:
        starts = list(
            islice((each for each in _refinements(first) if _is_perfect(each.pattern, samples)), 3)
        )
    options = [
        (
            start.cost + end.cost + 0.12 * m * bool(n),
            start.pattern + end.pattern,
        )  # vary one at a time
        for (m, start), (n, end) in product(
            enumerate(starts), enumerate(sorted(_ends(first, number)))
        )
    ]
    options += _unanchored(first, number)
    found = []
    for cost, pattern in sorted(set(options)):
        matches = (re.search(pattern, sample.text) for sample in samples)
        if all(
            m and m[1].strip() == s.text[s.start : s.stop]
            for m, s in zip(matches, samples, strict=True)
        ):
            found.append((cost, pattern))
            if len(found) == limit:
                break
    return found


def _is_perfect(start_rule: str, samples: Sequence[Sample]) -> bool:
    """Whether a start rule stops exactly at each sample's value."""
    matches = (re.match(start_rule, sample.text) for sample in samples)
    return all(m and m.end() == sample.start for m, sample in zip(matches, samples, strict=True))


def _escape(text: str) -> str:
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text)


def _spell(text: str, *, wildcards: bool = False) -> str:
    """`text` as a pattern. Numbers are always wildcards; words are, on request."""

    def token(match: re.Match[str]) -> str:
        if match[0][0].isdecimal():
            return _NUMBER
        if wildcards and _WORD.fullmatch(match[0]):
            return "[A-Z]++" if match[0].isupper() and match[0].isascii() else r"[^\W\d_]++"
        return _escape(match[0])

    return _TOKEN.sub(token, text)


def _guarded(pattern: str, text: str) -> str:
    """A landmark that can't begin inside a word or a number, which also keeps the skip linear."""
    if text[:1].isdecimal():
        return rf"(?<!\d){pattern}"
    return (
        rf"(?<![^\W\d]){pattern}"
        if pattern.startswith("[")
        else rf"\b{pattern}"
        if _WORD.match(text) and text[:2].isalpha() and len(text.split()[0]) < 4
        else pattern
    )


def _landmark_cost(text: str, tokens: int) -> float:
    """Words make a rule fail rather than misread; bare punctuation may stand anywhere."""
    has_word = any(character.isalpha() for character in text)
    return 0.08 * tokens + (0.0 if has_word else 0.12) + 0.3 * any(map(str.isdecimal, text))


def _landmarks_before(sample: Sample) -> Iterator[Landmark]:
    before = sample.text[max(sample.start - 80, 0) : sample.start]
    for n, token in enumerate(reversed(list(_TOKEN.finditer(before))[-_REACH:]), 1):
        text = before[token.start() :]
        cost = _landmark_cost(text, n)
        yield Landmark(cost, _guarded(_spell(text), text))
        if n < _REACH and _WORD.search(text):
            yield Landmark(cost + 0.6, _guarded(_spell(text, wildcards=True), text))
    if before.endswith(" "):
        yield Landmark(0.7, " ")


def _starts(sample: Sample) -> list[Landmark]:
    if sample.start == 0:
        return [Landmark(0.0, "^")]
    starts = []
    for cost, pattern in _landmarks_before(sample):
        starts += [Landmark(cost, f"^(?>.*?{pattern})"), Landmark(cost + 0.15, f"^(?>.*{pattern})")]
    before = sample.text[: sample.start]
    is_one_of_several = ":" in before and ":" in sample.text[sample.stop :]  # so it may move
    if len(before) < 30 and not is_one_of_several and not re.search(r"\d", before):
        starts.append(Landmark(0.05 + 0.02 * len(before.split()), "^" + _escape(before)))
    return sorted([*starts, *islice(_counted(sample), 1)])


def _counted(sample: Sample) -> Iterator[Landmark]:
    """The same separator, skipped several times."""
    before = sample.text[: sample.start]
    for separator in dict.fromkeys([*re.findall(r"[^\w\s] ?$", before), *re.findall(" $", before)]):
        if 1 < (times := before.count(separator)) < 10:
            yield Landmark(
                0.5 + 0.05 * times + 0.5 * (separator == " "),
                f"^(?>.*?{_escape(separator)}){{{times}}}",
            )


def _refinements(sample: Sample) -> Iterator[Landmark]:
    """Topology refinement: first skip to an earlier token, then to the landmark."""
    earlier = [
        token for token in _TOKEN.findall(sample.text[: sample.start]) if not token[0].isdecimal()
    ]
    for token in dict.fromkeys(reversed(earlier[-12:])):
        for cost, pattern in islice(_landmarks_before(sample), 2):
            yield Landmark(cost + 0.6, f"^(?>.*?{_escape(token)})(?>.*?{pattern})")


def _landmarks_after(sample: Sample) -> Iterator[Landmark]:
    after = sample.text[sample.stop : sample.stop + 80]
    for n, token in enumerate(islice(_TOKEN.finditer(after), _REACH), 1):
        text = after[: token.end()]
        edge = r"\b" if _WORD.fullmatch(token[0]) and len(token[0]) < 4 else ""
        pattern = _spell(text) + edge
        if not edge and sample.text[sample.stop - 1].isdecimal():
            pattern = pattern.removesuffix("s")  # "1 bath", "2 baths"
        yield Landmark(
            _landmark_cost(text, n), _guarded(pattern, text) if text[0].isdecimal() else pattern
        )
        if n == 1 and _WORD.search(text) and text[0] == " " and token[0].isupper():
            yield Landmark(0.7, _spell(text, wildcards=True) + r"\b")


def _wildcards(sample: Sample, number: bool) -> Iterator[Landmark]:
    """Patterns for the value itself."""
    value = sample.text[sample.start : sample.stop]
    if number:
        yield Landmark(0.0, NUMBER.pattern if re.search(r"[^\d.,]|^\.", value) else "-?" + _NUMBER)
        return
    tokens = _TOKEN.findall(value)
    if re.search(r"\d", value) and len(tokens) <= 9:
        words = any(map(_WORD.fullmatch, tokens))
        if not DATE.search(value):  # a unit stays the same; a month does not
            yield Landmark(0.15 * words, re.sub(r"(?<=[a-z]{3})s$", "s?", _spell(value)))
        if words or DATE.search(value):
            yield Landmark(0.25, _spell(value, wildcards=True))
    if " " not in value:
        yield Landmark(0.5, r"\S++")
        yield Landmark(0.55, r"\w++")


def _is_separator(landmark: str) -> bool:
    """Whether it is a mark that parts values, and that values don't hold."""
    return landmark.strip() in (r"\|", "\u2022", "\xb7", "\uff0f")


def _ends(sample: Sample, number: bool) -> list[Landmark]:
    wildcards = list(_wildcards(sample, number))
    ends = [Landmark(cost + 0.1, f"({pattern})") for cost, pattern in wildcards]
    if sample.stop == len(sample.text):
        return [Landmark(0.0 + 0.2 * number, "(.+)"), *ends]
    for cost, landmark in _landmarks_after(sample):
        # Where the value is empty, the start rule has already taken the space after it.
        spaced = landmark[0] == sample.text[sample.start - 1 : sample.start] == " "
        pattern = f"(?<= ){landmark[1:]}" if spaced else landmark
        ends += [
            Landmark(cost + 0.1, f"(.*?){pattern}"),
            Landmark(cost + 0.2, f"(.*){pattern}"),
            Landmark(0.1 if _is_separator(landmark) else cost + 0.3, f"(.*?)(?:{pattern}|$)"),
        ]
    # The clause that follows may be left out, so that a later one comes next.
    words = re.findall(r" ([a-z]{2,})\b", sample.text[sample.stop : sample.stop + 80])[:3]
    if len(words) > 1 and sample.text.startswith(f" {words[0]}", sample.stop):
        ends.append(Landmark(0.3, rf"(.*?)(?<= )(?:{'|'.join(dict.fromkeys(words))})\b"))
    return ends


def _unanchored(sample: Sample, number: bool) -> Iterator[tuple[float, str]]:
    """Rules that find the value by its own pattern and what follows, or count from the end."""
    value, after = sample.text[sample.start : sample.stop], sample.text[sample.stop :]
    for cost, pattern in _wildcards(sample, number):
        if cost < 0.5:
            guard = r"(?<![\d.,])" if number else _guarded(pattern, value).removesuffix(pattern)
            yield cost + 0.45, f"{guard}({pattern})"
            if not after:
                yield cost + 0.4, f"{guard}({pattern})$"
            for more, landmark in _landmarks_after(sample):
                yield cost + more + 0.1, f"{guard}({pattern}){landmark}"
    separator = sample.text[: sample.start].rstrip()[-1:]
    if separator and not separator.isalnum() and 0 < (times := after.count(separator)) < 5:
        mark, other = _escape(separator), f"[^{re.escape(separator)}]"
        yield 0.6 + 0.1 * times, f"{mark}({other}++)(?:{mark}{other}*+){{{times}}}$"

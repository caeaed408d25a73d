"""Numbers in text. A number that doesn't fit the learned separators is refused, not guessed."""

import re
from decimal import Decimal
from functools import lru_cache

from scrapy_exsynth.errors import UnclearValueError

DIGITS = r"(?:\d++(?:[.,'\u2019]\d++| \d\d\d(?!\d)){0,9}+|(?<![\w.])\.\d++)"
NUMBER = re.compile(rf"(?:(?<![\w%$\u20ac\xa3)])[-\u2212][$\u20ac\xa3\xa5]?)?(?<!\d){DIGITS}")

_SPELLINGS = {
    point: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d\d)*"
        rf"(?:[{group} '\u2019]\d\d\d)+)(?:[{point}](\d+))?"
    )
    for point, group in (".,", ",.")
}
_MAGNITUDE = re.compile(r"(?:[kKM]|bn| (?:thousand|million|billion))\b")


@lru_cache(maxsize=4096)
def number_readings(token: str) -> dict[str, Decimal]:
    """What a match of NUMBER means, for each decimal point with which it is well formed."""
    sign = "-" if token[0] in "-\u2212" else ""
    token = token.lstrip("-\u2212$\u20ac\xa3\xa5")
    readings = {}
    for point, spelling in _SPELLINGS.items():
        if parts := spelling.fullmatch(token):
            whole = "".join(filter(str.isdigit, parts[1])) or "0"
            readings[point] = Decimal(f"{sign}{whole}.{parts[2]}" if parts[2] else sign + whole)
    return readings


def parse_number(text: str, kind: str, point: str | None) -> int | float | Decimal | None:
    """The one number in `text`, or None if it has none. `point` is None until it is learned."""
    matches = list(NUMBER.finditer(text))
    if not matches:
        return None
    if len(matches) > 1:
        raise UnclearValueError(f"{text[:80]!r} holds several numbers; add an example like it")
    if _MAGNITUDE.match(text, matches[0].end()):
        raise UnclearValueError(f"{text[:80]!r} is a rounded number; declare the field as text")
    values = {
        value
        for its_point, value in number_readings(matches[0][0]).items()
        if point in (None, its_point) and (kind != "int" or value == value.to_integral_value())
    }
    if kind == "int" and len(values) > 1:
        values = {max(values, key=abs)}  # a count has no decimals: "1.000" is a thousand
    if len(values) != 1:
        cause = "has two readings" if values else f"is not written like the {kind} examples"
        raise UnclearValueError(f"{text[:80]!r} {cause}; add an example that shows its separators")
    value = values.pop()
    return int(value) if kind == "int" else float(value) if kind == "float" else value

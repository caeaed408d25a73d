"""Dates in text. The examples give the order of day and month, and dateparser month names."""

import re
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache

from scrapy_exsynth.errors import UnclearValueError

ORDERS = ("DMY", "MDY", "YMD")

_DAY = r"\d\d?(?:st|nd|rd|th|er|\xba)?"
_WORD = r"[^\W\d_][^\s\d.,/-]{2,14}"
_GAP = r"(?:[ ,./-]{1,3}(?:(?:de|of|del) )?)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:(?:[:h]|\.(?=\d\d ?Uhr))(?P<minute>\d\d)(?::(?P"
    r"<second>\d\d)(?P<fraction>\.\d{1,9})?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: ?(?P<zone>Z\b|UTC\b"
    r"|GMT\b)?(?P<offset>[+-](?:0\d|1[0-4]):?[034][05])?)"
)
CALENDAR_DAY = (
    r"(?<!\d)(?:\d{4}[-/.] ?\d\d?[-/.] ?\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)"
    r"|\d{4} ?[\u5e74\ub144] ?\d\d? ?[\u6708\uc6d4] ?\d\d? ?[\u65e5\uc77c]"
    rf"|{_DAY}{_GAP}?{_WORD}{_GAP}\d{{4}}|\d\d?[ -]{_WORD}[ -]\d\d(?!:)"
    rf"|(?<![^\W\d_]){_WORD}(?! \d+-){_GAP}{_DAY}{_GAP}\d{{4}}"
    rf"|\d{{4}}{_GAP}{_WORD}{_GAP}\d\d?(?!{_GAP}\d{{4}}))(?!\d)"
)
DATE = re.compile(CALENDAR_DAY, re.IGNORECASE)
_TIME = re.compile(rf"(?<![\d:+]){_CLOCK}", re.IGNORECASE)
_ENGLISH = "january february march april may june july august september october november december"


def languages() -> list[str]:
    """The codes of the languages whose month names are known, most used first."""
    from dateparser.data import language_order  # slow to import, and rarely needed

    return list(language_order)


@lru_cache(maxsize=4096)
def month_number(word: str, language: str | None) -> int | None:
    """The month that `word` names. With no language: in English, else in all the major ones."""
    months = list(enumerate(_ENGLISH.split(), 1))
    if language is None:
        named = {n for n, name in months if name.startswith(word)}
        named = named or {month_number(word, each) or 0 for each in languages()[:30]} - {0}
        return named.pop() if len(named) == 1 else None
    from dateparser.languages.loader import default_loader

    names = default_loader.get_locale(language).info
    return next((n for n, name in months if word in names.get(name, ())), None)


def read_day(token: str, order: str | None, language: str | None) -> date | None:
    """A match of DATE as a date. `order` counts only where the spelling leaves it open."""
    numbers = re.findall(r"\d+", token)
    if len(numbers) == 2:
        words = re.findall(_WORD, re.sub(r"(?i)(?<=\d)(?:st|nd|rd|th|er)\b|\bdel\b", "", token))
        month = month_number(words[0].lower(), language) if words else None
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        parts = {"D": day, "M": str(month or 0), "Y": year}
    elif order or len(numbers[0]) == 4:
        parts = dict(zip("YMD" if len(numbers[0]) == 4 else order or "", numbers, strict=True))
    else:
        days = {read_day(token, each, language) for each in ORDERS[:2]} - {None}
        if len(days) > 1:
            raise UnclearValueError(f"{token!r} may be day or month first; add an example like it")
        return days.pop() if days else None
    try:
        year_number = (
            datetime.strptime(parts["Y"], "%y").year if len(parts["Y"]) == 2 else int(parts["Y"])
        )
        return date(year_number, int(parts["M"]), int(parts["D"]))
    except ValueError:
        return None


def read_time(day: date, text: str, *, aware: bool) -> datetime | None:
    """`day` at the time in `text`, or at midnight if it has none."""
    clock = _TIME.search(text)
    if not clock:
        return None if aware else datetime(day.year, day.month, day.day)
    hour, zone = int(clock["hour"]), None
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    if aware:
        if not (clock["offset"] or clock["zone"]):
            return None
        offset = clock["offset"] or "+0000"
        shift = timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:]))
        zone = timezone(-shift if offset[0] == "-" else shift)
    rest = (
        int(clock["minute"] or 0),
        int(clock["second"] or 0),
        int((clock["fraction"] or ".")[1:7].ljust(6, "0")),
    )
    try:
        return datetime(day.year, day.month, day.day, hour, *rest, tzinfo=zone)
    except ValueError:
        return None


def parse_date(text: str, kind: str, order: str | None, language: str | None) -> date | None:
    """The one date in `text`, or None if it has none. `kind` is date, datetime or zoned."""
    matches = list(DATE.finditer(text))
    days = {day: match for match in matches if (day := read_day(match[0], order, language))}
    if not matches:
        return None
    if len(days) != 1:
        cause = "holds several dates" if days else "is not written like the date examples"
        raise UnclearValueError(f"{text[:80]!r} {cause}; add an example like it")
    day, match = days.popitem()
    if re.search(
        r"(?<![\d:.])\d\d?\.? ?[\u2013-] ?$", text[max(match.start() - 8, 0) : match.start()]
    ):
        raise UnclearValueError(f"{text[:80]!r} is a range of days; add an example like it")
    if kind == "date":
        return day
    return read_time(day, f"{text[match.end() :]} {text[: match.start()]}", aware=kind == "zoned")

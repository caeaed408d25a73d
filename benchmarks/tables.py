"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import mean


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)
    return f"### {title}\n\n{body}"


def average(values: Iterable[float], digits: int = 3) -> str:
    """Blank if there are no values."""
    values = list(values)
    return f"{mean(values):.{digits}f}" if values else ""


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    text = f"{value:,}" if isinstance(value, int) else str(value)
    return " ".join(text.split()).replace("|", "\\|")

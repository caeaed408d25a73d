"""Values as an operator reads them."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

_NARROWEST = 12


def cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(cell, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {cell(each)}" for name, each in value.items()) + "}"
    return str(value)


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns. The widest are clipped until the table fits the terminal."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([cell(row.get(name)) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    room = shutil.get_terminal_size((160, 0)).columns - 2 * len(names)
    cap = next(
        (cap for cap in range(room, _NARROWEST, -1) if sum(min(w, cap) for w in widths) <= room),
        _NARROWEST,
    )
    widths = [min(width, cap) for width in widths]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(_fit, line, widths)).rstrip() for line in lines)


def _fit(text: str, width: int) -> str:
    return text.ljust(width) if len(text) <= width else f"{text[: width - 3]}..."

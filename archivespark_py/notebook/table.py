"""Rows as a table."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

from archivespark_py.notebook.markup import Display, dim, escaped, styled
from archivespark_py.notebook.plain import fitted, one_line, terminal_width, width_of

type Columns = Mapping[str, Sequence[Any]]

_CELL = 80
_MOST_UNFOLDED = 2_000
_NARROWEST = 16
_COMFORTABLE = 48
_GAP = "  "


def table(columns: Columns, caption: str, truncate: bool = True, spare: Sequence[str] = ()) -> Display:
    """Where a terminal is too narrow, the `spare` columns go first, in that order. Then long values are cut."""
    return Display(_text(columns, caption, truncate, spare), styled(html_table(columns, truncate) + dim(caption)))


def html_table(columns: Columns, truncate: bool = True) -> str:
    kinds = [' class="asp-number"' * _is_numeric(values) for values in columns.values()]
    head = "".join(f"<th{kind}>{escaped(name)}</th>" for name, kind in zip(columns, kinds, strict=True))
    rows = (
        "".join(f"<td{kind}>{_cell(value, truncate)}</td>" for value, kind in zip(row, kinds, strict=True))
        for row in zip(*columns.values(), strict=True)
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="asp-scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _cell(value: Any, truncate: bool) -> str:
    if value is None or isinstance(value, bytes):
        return dim(one_line(value))
    whole = one_line(value, _MOST_UNFOLDED if truncate else None)
    if len(whole) <= _CELL:
        return escaped(whole)
    wrapped = f'<div class="asp-long">{escaped(whole)}</div>'
    if not truncate:
        return wrapped
    return f'<details><summary class="asp-cut">{escaped(one_line(whole, _CELL))}</summary>{wrapped}</details>'


def _text(columns: Columns, caption: str, truncate: bool, spare: Sequence[str]) -> str:
    room = terminal_width() if truncate else None
    limit = (room or _CELL) if truncate else None
    cells = {name: [one_line(cell, limit) for cell in (name, *values)] for name, values in columns.items()}
    widths = {name: max(1, *map(width_of, texts)) for name, texts in cells.items()}
    if room:
        widths = _narrowed(widths, room, spare)
    shown = [
        [fitted(text, width, _is_numeric(columns[name])) for text in (cells[name][0], "-" * width, *cells[name][1:])]
        for name, width in widths.items()
    ]
    if hidden := [one_line(name) for name in columns if name not in widths]:
        caption = fill(f"{caption}; no room for {', '.join(hidden)}", room or _CELL)
    return "\n".join([*(_GAP.join(row).rstrip() for row in zip(*shown, strict=True)), caption]).rstrip()


def _narrowed(natural: Mapping[str, int], room: int, spare: Sequence[str]) -> dict[str, int]:
    kept = dict(natural)

    def fits(cap: int) -> bool:
        return sum(min(width, cap) + len(_GAP) for width in kept.values()) - len(_GAP) <= room

    for names, cap in ((spare, _COMFORTABLE), (reversed(list(natural)), _NARROWEST)):
        for name in names:
            if len(kept) > 1 and not fits(cap):
                kept.pop(name, None)
    cap = next((cap for cap in range(room, 0, -1) if fits(cap)), 1)
    return {name: min(width, cap) for name, width in kept.items()}


def _is_numeric(values: Sequence[Any]) -> bool:
    return type(next((value for value in values if value is not None), None)) in (int, float)

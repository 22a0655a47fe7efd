"""What a dataset shows of itself without running."""

from collections.abc import Sequence
from typing import NamedTuple

from archivespark_py.notebook.markup import Display, dim, escaped, folded, styled
from archivespark_py.notebook.plain import counted, one_line
from archivespark_py.notebook.table import html_table, table


class ColumnNote(NamedTuple):
    name: str
    type: str
    meaning: str


def overview(source: str, steps: Sequence[str], output: Sequence[ColumnNote], on_use: Sequence[ColumnNote]) -> str:
    chips = "".join(
        f'<span class="asp-chip" title="{escaped(column.meaning)}">{escaped(column.name)} {dim(column.type)}</span>'
        for column in output
    )
    parts = [
        f'<div class="asp-title">Dataset {dim(f"of {source}")}</div>',
        *(f'<div class="asp-mono">{dim("→")} {escaped(one_line(step, 200))}</div>' for step in steps),
        f'<div class="asp-chips">{chips}</div>',
        dim("Nothing is read until you ask: try .show(), .count(), .explain() or .help()."),
    ]
    if on_use:
        label = f"{counted(len(on_use), 'more column')}, computed where you name them"
        parts.append(folded(label, html_table(_as_columns(on_use), truncate=False)))
    return styled("".join(parts))


def column_help(output: Sequence[ColumnNote], on_use: Sequence[ColumnNote]) -> Display:
    caption = f"From {on_use[0].name} on, a column is computed only where you name it." if on_use else ""
    return table(_as_columns([*output, *on_use]), caption, truncate=False)


def _as_columns(notes: Sequence[ColumnNote]) -> dict[str, Sequence[str]]:
    return dict(zip(("column", "type", "meaning"), zip(*notes, strict=True), strict=True))

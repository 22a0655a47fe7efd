"""Counts as bars, in HTML and in text."""

from collections.abc import Mapping
from itertools import islice
from math import ceil

from archivespark_py.notebook.markup import dim, escaped
from archivespark_py.notebook.plain import fitted, one_line, width_of

type Counts = Mapping[str, int]
type Bars = list[tuple[str, int]]

_TOP = 10
_REST = " others)"
_MOST_TICKS = 8
_MOST_FIGURES = 14
_LABEL = 32
_TEXT_BAR = 28


def top(counts: Mapping[str | None, int] | Mapping[int | None, int]) -> Bars:
    """The first few, and then the rest as one."""
    shown = len(counts) if len(counts) <= _TOP + 1 else _TOP
    bars = [("(none)" if key is None else one_line(key, 200), count) for key, count in islice(counts.items(), shown)]
    if rest := len(counts) - shown:
        bars.append((f"({rest:,}{_REST}", sum(counts.values()) - sum(count for _, count in bars)))
    return bars


def html_bars(bars: Bars, total: int) -> str:
    return "".join(
        f'<div class="asp-bar" style="--share: {length:.1%}" title="{escaped(label)}">'
        f"<bdi>{escaped(label)}</bdi><span>{count:,}</span>{dim(_share(count, total))}</div>"
        for (label, count), length in zip(bars, _lengths(bars), strict=True)
    )


def html_columns(counts: Counts) -> str:
    """Each period has its count as a tooltip; where there are many, only the highest has it written."""
    highest = max(counts, key=counts.__getitem__)
    every = ceil(len(counts) / _MOST_TICKS)
    columns, ticks = [], []
    for position, (period, count) in enumerate(counts.items()):
        figure = dim(f"{count:,}") if period == highest or len(counts) <= _MOST_FIGURES else ""
        bar = f'<div class="asp-column" style="height: max(2px, {count / counts[highest]:.1%})">{figure}</div>'
        columns.append(f'<div title="{escaped(period)}: {count:,}">{bar if count else ""}</div>')
        ticks.append(f"<span>{dim(period) if position % every == 0 else ''}</span>")
    return (
        f'<div class="asp-chart"><div class="asp-columns">{"".join(columns)}</div>'
        f'<div class="asp-axis">{"".join(ticks)}</div></div>'
    )


def text_bars(bars: Bars, total: int) -> list[str]:
    digits = len(f"{max(count for _, count in bars):,}")
    width = min(_LABEL, max(width_of(label) for label, _ in bars))
    return [
        f"  {fitted(label, width)}  {count:>{digits},} {_share(count, total):>4}  "
        f"{'█' * ceil(_TEXT_BAR * length)}".rstrip()
        for (label, count), length in zip(bars, _lengths(bars), strict=True)
    ]


def _lengths(bars: Bars) -> list[float]:
    """The rest gets no bar: it would dwarf the others."""
    counts = [0 if label.endswith(_REST) else count for label, count in bars]
    return [count / (max(counts) or 1) for count in counts]


def _share(count: int, total: int) -> str:
    share = count / total
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"

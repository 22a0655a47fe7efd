"""What a collection holds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from itertools import islice

import orjson

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.notebook.charts import Bars, html_bars, html_columns, text_bars, top
from archivespark_py.notebook.markup import dim, escaped, sealed_page, styled
from archivespark_py.notebook.plain import byte_size, counted, printable
from archivespark_py.storage.files import Location
from archivespark_py.storage.output import staged

# For each unit, how much of an ISO time names it, and a step that skips none.
_UNITS = {
    "hour": (13, timedelta(hours=1)),
    "day": (10, timedelta(days=1)),
    "month": (7, timedelta(days=28)),
    "year": (4, timedelta(days=365)),
}
_MOST_COLUMNS = 72
_MOST_LINES = 31
_PAGE_STYLE = ":root { color-scheme: light dark } body { max-width: 960px; margin: 24px auto; padding: 0 24px }"


@dataclass(frozen=True, repr=False)
class Summary:
    """Counts of captures, which show as charts in a notebook and as text elsewhere.

    Attributes:
        captures: How many there are.
        bytes: Their stored size, as far as the index gives it.
        hours: Captures in each hour (UTC) that has any, in order. Those without a valid time are in none.
        domains: Captures by registered domain, the most frequent first. The key None counts those without one.
        types: Likewise, by media type. Revisits are `warc/revisit`.
        statuses: Likewise, by HTTP status.
    """

    source: str
    captures: int
    bytes: int
    hours: dict[datetime, int]
    domains: dict[str | None, int]
    types: dict[str | None, int]
    statuses: dict[int | None, int]
    _inputs: tuple[str, ...] = field(default=(), compare=False)

    def per(self, unit: str) -> dict[str, int]:
        """Captures in each `year`, `month`, `day` or `hour` that has any, as in `{"2008-04": 12}`."""
        if unit not in _UNITS:
            raise ArchiveSparkError(f"per({unit!r}) is no unit of a summary. Use one of: {', '.join(_UNITS)}.")
        counts: Counter[str] = Counter()
        for hour, count in self.hours.items():
            counts[_period(hour, unit)] += count
        return dict(counts)

    def to_json(self) -> str:
        """All the counts as one JSON object."""
        data = {one.name: getattr(self, one.name) for one in fields(self) if not one.name.startswith("_")}
        return printable(orjson.dumps(data, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_INDENT_2).decode())

    def save_as_html(self, path: Location, *, overwrite: bool = False) -> None:
        """Write the charts as one page that needs no other file."""
        with staged(path, overwrite, self._inputs) as stage:
            stage.write_text(sealed_page(f"Summary of {self.source}", _PAGE_STYLE, self._repr_html_()), "utf-8")

    def __repr__(self) -> str:
        lines = [printable(f"Summary of {self.source}"), ", ".join(" ".join(figure) for figure in self._figures())]
        if self.hours:
            heading, periods = self._timeline(_MOST_LINES)
            lines += ["", heading, *text_bars(list(periods.items()), self.captures)]
        for heading, bars in self._rankings():
            lines += ["", heading, *text_bars(bars, self.captures)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        figures = "".join(f"<div><b>{escaped(value)}</b>{dim(name)}</div>" for value, name in self._figures())
        parts = [f'<div class="asp-title">Summary {dim(f"of {self.source}")}</div>']
        parts.append(f'<div class="asp-figures">{figures}</div>')
        if self.hours:
            heading, periods = self._timeline(_MOST_COLUMNS)
            parts.append(f'<div class="asp-heading">{heading}</div>{html_columns(periods)}')
        panels = "".join(
            f'<div><div class="asp-heading">{heading}</div>{html_bars(bars, self.captures)}</div>'
            for heading, bars in self._rankings()
        )
        return styled(f'{"".join(parts)}<div class="asp-panels">{panels}</div>')

    def _figures(self) -> list[tuple[str, ...]]:
        domains = len(self.domains) - (None in self.domains)
        figures = [tuple(counted(self.captures, "capture").split()), tuple(counted(domains, "domain").split())]
        if self.bytes:
            figures.append((byte_size(self.bytes), "stored"))
        if self.hours:
            days = dict.fromkeys(_period(end(self.hours), "day") for end in (min, max))
            figures.append((" to ".join(days), "UTC"))
        if undated := self.captures - sum(self.hours.values()):
            figures.append((f"{undated:,}", "undated"))
        return figures

    def _rankings(self) -> list[tuple[str, Bars]]:
        rankings = {"Domains": top(self.domains), "Media types": top(self.types), "Statuses": top(self.statuses)}
        return [(heading, bars) for heading, bars in rankings.items() if bars]

    def _timeline(self, most: int) -> tuple[str, dict[str, int]]:
        """In the finest unit that fits, with the gaps; if a stray date makes even the years too many, without them."""
        for unit in _UNITS:
            if len(periods := list(islice(_periods(min(self.hours), max(self.hours), unit), most + 1))) <= most:
                return f"Captures per {unit}", dict.fromkeys(periods, 0) | self.per(unit)
        return "Captures per year, for the years that have any", self.per("year")


def _period(moment: datetime, unit: str) -> str:
    return moment.isoformat(" ")[: _UNITS[unit][0]] + ":00" * (unit == "hour")


def _periods(first: datetime, last: datetime, unit: str) -> Iterator[str]:
    step, previous = _UNITS[unit][1], None
    for steps in range((last - first) // step + 2):
        if (period := _period(first + min(steps * step, last - first), unit)) != previous:
            yield (previous := period)

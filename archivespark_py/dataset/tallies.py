"""Counts for a summary. They are taken as the rows pass, so memory follows the distinct values and not the rows."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl

from archivespark_py.dates import start_of
from archivespark_py.index.url_parts import domain
from archivespark_py.notebook.summary import Summary

TALLIED = ("timestamp", "host", "mime", "status", "length")
_KEYS = {
    "hour": pl.col("timestamp").str.head(10),
    "host": pl.col("host"),
    "mime": pl.col("mime"),
    "status": pl.col("status"),
}
_FEW_ROWS = 100_000


def summarised(frames: Iterable[pl.DataFrame], source: str, inputs: tuple[str, ...]) -> Summary:
    """Each frame has the `TALLIED` columns."""
    tallies = {name: _Tally() for name in _KEYS}
    captures = size = 0
    for frame in frames:
        captures, size = captures + frame.height, size + int(frame["length"].sum())
        counts = (frame.lazy().group_by(key=key).agg(count=pl.len().cast(pl.Int64)) for key in _KEYS.values())
        for tally, part in zip(tallies.values(), pl.collect_all(counts, engine="in-memory"), strict=True):
            tally.add(part)
    key = pl.col("key")
    return Summary(
        source,
        captures,
        size,
        _by_hour(tallies["hour"].ranked(key)),
        tallies["host"].ranked(domain(key)),
        tallies["mime"].ranked(key.str.to_lowercase()),
        tallies["status"].ranked(key),
        inputs,
    )


class _Tally:
    """Merges its parts whenever they have doubled, which keeps the time linear."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._rows, self._budget = 0, _FEW_ROWS

    def add(self, part: pl.DataFrame) -> None:
        self._parts.append(part)
        self._rows += part.height
        if self._rows > self._budget:
            self._parts = [self._merged(pl.col("key"))]
            self._rows = self._parts[0].height
            self._budget = max(_FEW_ROWS, 2 * self._rows)

    def ranked(self, key: pl.Expr) -> dict[Any, int]:
        return dict(self._merged(key).sort("count", "key", descending=[True, False], nulls_last=True).iter_rows())

    def _merged(self, key: pl.Expr) -> pl.DataFrame:
        return pl.concat(self._parts).with_columns(key).group_by("key").agg(pl.col("count").sum())


def _by_hour(counts: dict[str | None, int]) -> dict[datetime, int]:
    hours: Counter[datetime] = Counter()
    for digits, count in counts.items():
        if digits:
            # The Wayback Machine has captures in month or day 00.
            month, day = (max(digits[start : start + 2], "01") for start in (4, 6))
            with suppress(ValueError):
                hours[start_of(digits[:4] + month + day + digits[8:])] += count
    return dict(sorted(hours.items()))

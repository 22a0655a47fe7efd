"""`head`: reads ever larger waves of parts, each no further than needed, until there are enough rows."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl
from pyspark.sql.functions import col

from archivespark_py.engines.local import first_rows
from archivespark_py.engines.originals import Originals
from archivespark_py.engines.run import Run
from archivespark_py.engines.spark.rows import Rows, Table
from archivespark_py.engines.spark.streaming import Link, streamed
from archivespark_py.engines.spark.tasks import Frames, Task
from archivespark_py.specs.base import DataSpec

_GROWTH = 4


class _TooFar(Exception):
    pass


class _NearbyOriginals(Originals):
    """Gives up on a revisit that the start of the index cannot settle: all tasks together search the rest faster."""

    def __init__(self, spec: DataSpec, run: Run, stops_early: bool) -> None:
        super().__init__(spec, run, stops_early)
        self._holds_start = spec.spark_frame is None

    def _streamed_index(self, digests: pl.Series | None) -> pl.LazyFrame:
        raise _TooFar


def head(rows: Rows, links: Sequence[Link], count: int, keep: Sequence[str]) -> Rows | None:
    """The first rows after the links; None if their revisits must first be looked up in the whole index."""
    report = rows.execution.run.report
    before = replace(report)
    waves: list[Table] = []
    missing = count
    for wave in _waves(rows):
        waves.append(wave.then(partial(_first, links, missing, keep)).settled())
        if waves[-1].total("gave_up"):
            report.selected, report.fetched, report.bytes_read = before.selected, before.fetched, before.bytes_read
            return None
        if (missing := missing - waves[-1].total("height")) <= 0:
            break
    table = Table.chained(waves)
    return table.rows.then(partial(_up_to, count, table.before("height")))


def _waves(rows: Rows) -> Iterator[Rows]:
    if rows.count is None or rows.count == 1:
        yield rows
        return
    start, size = 0, 1
    while start < rows.count:
        numbers = range(start, min(start + size, rows.count))
        if rows.is_seeded:
            yield replace(rows, blocks=rows.execution.parts(numbers).blocks, count=len(numbers))
        else:
            yield replace(rows, blocks=rows.blocks.where(col("part").between(start, numbers[-1])), count=len(numbers))
        start, size = numbers.stop, size * _GROWTH


def _first(links: Sequence[Link], count: int, keep: Sequence[str], task: Task, frames: Frames) -> Frames:
    def coming() -> Generator[pl.DataFrame]:
        try:
            yield from streamed(links, task, frames, _NearbyOriginals)
        except _TooFar:
            task.summary.gave_up = True

    return first_rows(coming(), count, keep)


def _up_to(count: int, before: Mapping[int, int], task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    room = count - before[task.part]
    for frame in frames:
        yield frame.head(max(room, 0))
        room -= frame.height

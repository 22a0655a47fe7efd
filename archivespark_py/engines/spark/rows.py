"""The driver's handles on rows that are spread over the executors, in parts that have an order."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import accumulate

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.functions import col, lit

from archivespark_py.engines.run import Run
from archivespark_py.engines.spark import blocks
from archivespark_py.engines.spark.cluster import Cluster
from archivespark_py.engines.spark.remote_calls import executor_errors
from archivespark_py.engines.spark.tasks import Frames, Route, Stage, Summary, Task, Work
from archivespark_py.engines.spool import joined

_DRIVER_BYTES = 32 << 20
_WORTH_A_TASK = 16 << 20

type Weigh = Callable[[pl.DataFrame], pl.Series]


@dataclass
class Execution:
    """One run on a cluster. `cached` is what Spark keeps for it, until `release`."""

    cluster: Cluster
    run: Run
    cached: list[DataFrame] = field(default_factory=list)

    def parts(self, numbers: range, paths: Sequence[str] = ()) -> Rows:
        """A task for each number, with no rows yet."""
        seeds = self.cluster.session.range(numbers.start, numbers.stop, 1, len(numbers))
        seeds = seeds.selectExpr("id AS part", "CAST(NULL AS binary) AS data")
        return Rows(self, seeds, len(numbers), paths=paths, is_seeded=True)

    def uploaded(self, frame: pl.DataFrame) -> Rows:
        rows = [blocks.row(0, 0, at, blocks.encoded(block)) for at, block in enumerate(blocks.in_blocks(frame))]
        return Rows(self, _shuffled(self.cluster.session.createDataFrame(pa.Table.from_batches(rows)), 1), 1)

    def note(self, summaries: Iterable[Summary]) -> None:
        for report in (summary.report for summary in summaries):
            self.run.count(selected=report.selected, fetched=report.fetched, bytes_read=report.bytes_read)
            self.run.note_all(report.problems)


def release(cached: list[DataFrame]) -> None:
    while cached:
        with suppress(Exception):  # the session may have been stopped
            cached.pop().unpersist()


@dataclass(frozen=True)
class Rows:
    """Blocks, and `work` that is still to be done on them. All of it runs in one stage, once: it counts in the report.

    Attributes:
        count: The parts are numbered from 0 to below this, if it is known.
        paths: What the work reads.
        is_seeded: Whether the blocks hold nothing but the numbers of the parts.
    """

    execution: Execution
    blocks: DataFrame
    count: int | None
    work: tuple[Work, ...] = ()
    paths: Sequence[str] = ()
    is_seeded: bool = False

    def then(self, *work: Work) -> Rows:
        return replace(self, work=(*self.work, *work))

    def staged(self, route: Route | None = None) -> DataFrame:
        stage = Stage(self.execution.run.settings, self.paths, self.work, route)
        return self.execution.cluster.mapped(self.blocks, stage, blocks.SCHEMA)

    def collected(self) -> list[pl.DataFrame]:
        """For work that leaves little."""
        summaries, frames = _fetched(self.staged())
        self.execution.note(summaries.values())
        return frames

    def settled(self, wanted_here: bool = False) -> Table:
        """Do the work, and have Spark keep the result. With `wanted_here`, a small one comes along to the driver."""
        made = self.staged().persist()
        self.execution.cached.append(made)
        allowance = _DRIVER_BYTES // self.count if wanted_here and self.count else 0
        summaries, frames = _fetched(made.where(col("position") <= allowance))
        self.execution.note(summaries.values())
        is_here = allowance and all(summary.end <= allowance for summary in summaries.values())
        kept = made.where(col("position") != blocks.SUMMARY)
        return Table(self.execution, kept, summaries, frames if is_here else None)


def _fetched(rows: DataFrame) -> tuple[dict[int, Summary], list[pl.DataFrame]]:
    with executor_errors():
        found = sorted((row.part, row.position, row.data) for row in rows.collect())
    summaries = {part: pickle.loads(data) for part, position, data in found if position == blocks.SUMMARY}
    return summaries, [blocks.decoded(data) for _, position, data in found if position != blocks.SUMMARY]


@dataclass(frozen=True)
class Table:
    """Rows that Spark keeps, and makes again if an executor is lost. They may be read any number of times.

    Attributes:
        summaries: Those of its parts, in order. Each part has a frame, perhaps empty.
        here: All frames, if the driver has them.
    """

    execution: Execution
    blocks: DataFrame
    summaries: Mapping[int, Summary]
    here: Sequence[pl.DataFrame] | None = None

    @staticmethod
    def chained(tables: Sequence[Table]) -> Table:
        summaries = {part: summary for table in tables for part, summary in table.summaries.items()}
        return Table(tables[0].execution, reduce(DataFrame.union, (table.blocks for table in tables)), summaries)

    def total(self, measure: str) -> int:
        return sum(getattr(summary, measure) for summary in self.summaries.values())

    def before(self, measure: str) -> dict[int, int]:
        """For each part, the total of those before it."""
        sums = accumulate((getattr(summary, measure) for summary in self.summaries.values()), initial=0)
        return dict(zip(self.summaries, sums, strict=False))

    @cached_property
    def empty(self) -> pl.DataFrame:
        """Has the types that hold the values of all parts."""
        empties = {str(empty.schema): empty for summary in self.summaries.values() for empty in summary.empties}
        return joined(list(empties.values()))

    @property
    def rows(self) -> Rows:
        tasks = -(-self.total("size") // min(_WORTH_A_TASK, self.execution.cluster.task_bytes)) or 1
        kept = self.blocks.coalesce(tasks) if tasks < len(self.summaries) else self.blocks
        return Rows(self.execution, kept, max(self.summaries) + 1, (partial(_conformed, self.empty),))

    def gathered(self) -> Rows:
        """As one part."""
        together = self.blocks.withColumns({"source": col("part"), "part": lit(0).cast("long")})
        together = _shuffled(together, 1) if len(self.summaries) > 1 else together
        return Rows(self.execution, together, 1, (partial(_conformed, self.empty),))

    def sliced(self, count: int, measure: str = "height", weigh: Weigh | None = None) -> Rows:
        """As `count` parts with equal shares of a measure, in the same order. `weigh` gives that of each row."""
        if count == 1:
            return self.gathered()
        ends = pl.Series([self.total(measure) * number // count for number in range(1, count)], dtype=pl.Int64)
        return exchanged(count, (self, partial(_by_share, self.before(measure), ends, weigh)))

    def frames(self) -> Iterator[pl.DataFrame]:
        """The driver holds one task's worth at a time."""
        if self.here is not None:
            return _conformed(self.empty, None, self.here)
        if self.total("end") <= _DRIVER_BYTES:
            return _conformed(self.empty, None, _fetched(self.blocks)[1])
        count = self.execution.cluster.tasks_for(4 * self.total("size"))
        return _conformed(self.empty, None, _streamed(self.sliced(count, "size", _sizes).blocks))


def exchanged(count: int, *sides: tuple[Table, Route]) -> Rows:
    """Shuffle into `count` parts. Each gets a frame or more from every side in turn, in the order that they had."""
    sent = []
    for side, (table, route) in enumerate(sides):
        routed = table.rows.staged(partial(_to_every_part, count, min(table.summaries), table.empty, route))
        sent.append(routed.withColumn("source", col("source") + (side << 32)))
    return Rows(sides[0][0].execution, _shuffled(reduce(DataFrame.union, sent), count), count)


def by_target(frame: pl.DataFrame, targets: pl.Series) -> Iterator[tuple[int, pl.DataFrame]]:
    groups = frame.with_columns(targets.alias("⟨target⟩")).partition_by("⟨target⟩", as_dict=True, include_key=False)
    return ((target, rows) for (target,), rows in groups.items())


def _shuffled(rows: DataFrame, count: int) -> DataFrame:
    return rows.repartitionById(count, col("part").cast("int")).sortWithinPartitions("part", "source", "position")


def _streamed(rows: DataFrame) -> Iterator[pl.DataFrame]:
    with executor_errors():
        yield from (blocks.decoded(row.data) for row in rows.toLocalIterator())


def _conformed(empty: pl.DataFrame, _: Task | None, frames: Frames) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame if frame.schema == empty.schema else joined([empty, frame])


def _to_every_part(
    count: int, first: int, empty: pl.DataFrame, route: Route, task: Task, frames: Frames
) -> Iterator[tuple[int, pl.DataFrame]]:
    if task.part == first:
        yield from ((target, empty) for target in range(count))
    yield from route(task, blocks.merged(frames, 64 << 20))


def _sizes(frame: pl.DataFrame) -> pl.Series:
    return pl.repeat(int(frame.estimated_size()) // max(frame.height, 1), frame.height, dtype=pl.Int64, eager=True)


def _by_share(
    before: Mapping[int, int], ends: pl.Series, weigh: Weigh | None, task: Task, frames: Frames
) -> Iterator[tuple[int, pl.DataFrame]]:
    passed = before[task.part]
    for frame in frames:
        weights = weigh(frame) if weigh else pl.repeat(1, frame.height, dtype=pl.Int64, eager=True)
        yield from by_target(frame, ends.search_sorted(weights.cum_sum() - weights + passed, side="right"))
        passed += int(weights.sum())

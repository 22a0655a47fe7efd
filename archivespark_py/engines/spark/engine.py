"""Runs a plan on Spark."""

import weakref
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import ceil

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from archivespark_py.engines import spool
from archivespark_py.engines.batching import TYPICAL_BYTES, stored_bytes
from archivespark_py.engines.local import needed_of
from archivespark_py.engines.run import Run
from archivespark_py.engines.scanning import planned_scan
from archivespark_py.engines.spark import blocks
from archivespark_py.engines.spark.cluster import Cluster
from archivespark_py.engines.spark.first_rows import head
from archivespark_py.engines.spark.revisits import Resolve, resolved
from archivespark_py.engines.spark.rows import Execution, Rows, Table, release
from archivespark_py.engines.spark.saving import save
from archivespark_py.engines.spark.sources import in_slots, local_paths, scanned
from archivespark_py.engines.spark.spark_types import as_arrow, spark_schema
from archivespark_py.engines.spark.streaming import Keep, Link, Visit, can_stream, links_of
from archivespark_py.engines.spark.tasks import Frames, Task
from archivespark_py.engines.spark.whole_steps import after_step, each_frame, joined
from archivespark_py.plan.planner import Operation, plan
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.steps import Head, Join
from archivespark_py.writers.base import Writer
from archivespark_py.writers.output import Destination

_WORTH_A_TASK = 200_000
_TASKS_PER_CORE = 2


class SparkEngine:
    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._stored: weakref.WeakKeyDictionary[Stored, Table] = weakref.WeakKeyDictionary()

    def frames(self, query: Query, run: Run) -> Generator[pl.DataFrame]:
        with self._execution(run) as execution:
            yield from self._result(query, execution).settled(wanted_here=True).frames()

    def count(self, query: Query, run: Run) -> int:
        with self._execution(run) as execution:
            heights = self._result(replace(query, outputs={}), execution).then(_height).collected()
        return sum(frame.item() for frame in heights)

    def save(self, query: Query, run: Run, writer: Writer, destination: Destination) -> int:
        is_typed = all(slot.dtype is not None for slot in query.outputs.values())
        with self._execution(run) as execution:
            return save(execution, partial(self._result, query, execution), is_typed, writer, destination)

    def data_frame(self, query: Query, run: Run) -> DataFrame:
        """Runs the query now, so that the report is complete. Spark keeps the rows for as long as the session lasts."""
        with self._execution(run) as execution:
            table = self._result(query, execution).settled()
            execution.cached.pop()
            typed = partial(_as_columns, table.empty)
            return execution.cluster.mapped(table.blocks, typed, spark_schema(table.empty.schema))

    @contextmanager
    def _execution(self, run: Run) -> Iterator[Execution]:
        execution = Execution(Cluster(self.session), run)
        try:
            yield execution
        finally:
            release(execution.cached)

    def _result(self, query: Query, execution: Execution) -> Rows:
        planned = plan(query)
        links = links_of(planned)
        if query.stored:
            rows = self._stored_rows(query.stored, execution).then(Keep(planned.columns))
        else:
            leading = [link for link in takewhile(_is_row_wise, links) if isinstance(link, Operation)]
            prepare = partial(in_slots, planned.columns, leading)
            rows = scanned(execution, query.spec, planned_scan(execution.run, planned), prepare)
            links = links[len(leading) :]
        while links:
            rows, links = self._advanced(rows, links)
        outputs = {name: slot.id for name, slot in query.outputs.items()}
        return rows.then(partial(_named, outputs)) if outputs else rows

    def _stored_rows(self, stored: Stored, execution: Execution) -> Rows:
        run = execution.run
        if stored.rows is None and stored not in self._stored:
            table = self._result(stored.query, execution).settled()
            weakref.finalize(stored, release, [execution.cached.pop()]).atexit = False
            self._stored[stored], stored.problems, run.report.selected = table, run.problems, 0
        run.note_all(stored.problems)
        if stored.rows is not None:
            return execution.uploaded(stored.rows)
        return replace(self._stored[stored], execution=execution).rows

    def _advanced(self, rows: Rows, links: list[Link]) -> tuple[Rows, list[Link]]:
        """The rows after one link or more, and the links that are left."""
        stream = list(takewhile(can_stream, links))
        if limit := _head_at(links, len(stream)):
            ending = links[len(stream)]
            assert isinstance(ending, Operation)
            if first := head(rows, stream, limit.count, ending.keep):
                return first, links[len(stream) + 1 :]
            while not isinstance(links[0], Resolve):
                rows, links = self._after(rows, links), links[1:]
        return self._after(rows, links), links[1:]

    def _after(self, rows: Rows, links: Sequence[Link]) -> Rows:
        match link := links[0]:
            case Resolve():
                return resolved(rows, link)
            case Visit():
                return _visited(rows.settled(), link)
            case Operation() if link.is_row_wise:
                return rows.then(each_frame(link))
            case Operation(work=Join(right=pl.LazyFrame() as frame)):
                return joined(rows, link, frame.collect())
            case Operation(work=Join(right=Query() as query) as join):
                right = self._result(needed_of(query, join, link.keep), rows.execution)
                return joined(rows, link, right.settled(wanted_here=True))
            case Operation():
                return after_step(rows, link, _head_at(links, 1))
        return rows.then(link)


def _is_row_wise(link: Link) -> bool:
    return isinstance(link, Operation) and link.is_row_wise


def _head_at(links: Sequence[Link], position: int) -> Head | None:
    works = (link.work for link in links[position : position + 1] if isinstance(link, Operation))
    return next((work for work in works if isinstance(work, Head)), None)


def _visited(table: Table, visit: Visit) -> Rows:
    """Phase 2, in parts of equal bytes, as many as keep every core busy to the end."""
    cluster, reads = table.execution.cluster, visit.stage.reads_records
    total = table.total("weight") if reads else table.total("height") * TYPICAL_BYTES
    count = min(ceil(total / min(_WORTH_A_TASK, cluster.task_bytes)), table.total("height")) or 1
    if count > 1:
        rounds = max(ceil(cluster.tasks_for(total) / cluster.cores), _TASKS_PER_CORE)
        count = min(count, rounds * cluster.cores)
    rows = table.sliced(count, "weight", _weights) if reads else table.sliced(count)
    rows = replace(rows, paths=local_paths(visit.spec) if reads else ()).then(partial(visit.frames, total // count))
    return rows if visit.stage.is_typed else rows.settled().rows


def _weights(frame: pl.DataFrame) -> pl.Series:
    return frame.select(stored_bytes(frame)).to_series()


def _height(_: Task, frames: Frames) -> Frames:
    return [pl.DataFrame({"height": [sum(frame.height for frame in frames)]})]


def _named(outputs: Mapping[str, str], _: Task, frames: Frames) -> Frames:
    return (frame.select(pl.col(column).alias(name) for name, column in outputs.items()) for frame in frames)


def _as_columns(empty: pl.DataFrame, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for data in (data for batch in batches for data in batch["data"]):
        yield from as_arrow(spool.joined([empty, blocks.decoded(data.as_py())])).to_batches()

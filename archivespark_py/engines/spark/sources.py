"""Phase 1 on the executors: a task for each partition of the index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from archivespark_py.engines.local import applied
from archivespark_py.engines.run import Run
from archivespark_py.engines.scanning import Prepare, as_slots, no_rows, partition_rows, scan_for
from archivespark_py.engines.spark import blocks
from archivespark_py.engines.spark.cluster import by_position
from archivespark_py.engines.spark.rows import Execution, Rows
from archivespark_py.engines.spark.tasks import Frames, Task
from archivespark_py.index.scan import Scan
from archivespark_py.plan.planner import Operation
from archivespark_py.specs.base import DataSpec


@dataclass(frozen=True)
class IndexScan:
    """A scan without what a run lends it, so that it pickles."""

    spec: DataSpec
    wanted: Scan
    prepare: Prepare

    @classmethod
    def of(cls, spec: DataSpec, scan: Scan, prepare: Prepare) -> IndexScan:
        return cls(spec, Scan(scan.columns, scan.bounds, scan.filters, scan.stops_early), prepare)

    def frames(self, partitions: Iterable[Any], run: Run) -> Iterator[pl.DataFrame]:
        """At least one."""
        wanted = self.wanted
        scan = replace(
            scan_for(run, wanted.columns), bounds=wanted.bounds, filters=wanted.filters, stops_early=wanted.stops_early
        )
        yield no_rows(self.spec, scan, self.prepare)
        for partition in partitions:
            yield from partition_rows(self.spec, scan, self.prepare, partition)


def in_slots(columns: Sequence[str], operations: Iterable[Operation], frame: pl.LazyFrame) -> pl.LazyFrame:
    return applied(operations, as_slots(columns, frame))


def local_paths(spec: DataSpec) -> list[str]:
    """A few of the paths that the driver sees, for executors to check that they see them too."""
    locations = (*spec.locations[:8], *getattr(spec, "places", ())[:8])
    folders = (os.path.dirname(path.partition("*")[0]) if "*" in path else path for path in locations)
    return [path for path in folders if os.path.exists(path)]


def scanned(execution: Execution, spec: DataSpec, scan: Scan, prepare: Prepare) -> Rows:
    """The rows of the index, with a part for each of its partitions."""
    index = IndexScan.of(spec, scan, prepare)
    if spec.spark_frame is not None:
        return Rows(execution, _as_blocks(execution, spec.spark_frame), None, (partial(_of_frames, index),))
    partitions = list(spec.partitions(scan))
    seeds = execution.parts(range(max(len(partitions), 1)), local_paths(spec))
    return seeds.then(partial(_of_partition, index, partitions))


def _of_partition(index: IndexScan, partitions: Sequence[Any], task: Task, _: Frames) -> Frames:
    return index.frames(partitions[task.part : task.part + 1], task.run)


def _of_frames(index: IndexScan, task: Task, frames: Frames) -> Frames:
    return index.frames(frames, task.run)


def _as_blocks(execution: Execution, frame: DataFrame) -> DataFrame:
    """Part 0 is there in case the frame has no partition."""
    converted = execution.cluster.mapped(by_position(frame), partial(_converted, frame.columns), blocks.SCHEMA)
    return execution.parts(range(1)).blocks.union(converted.select("part", "data"))


def _converted(names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    context = TaskContext.get()
    assert context
    part = context.partitionId() + 1
    return (blocks.row(part, part, 0, blocks.encoded(pl.DataFrame(batch, names))) for batch in batches)

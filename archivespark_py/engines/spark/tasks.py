"""Runs on an executor: some work on each part of the rows, and a summary of what happened."""

import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

import polars as pl
import pyarrow as pa

from archivespark_py.engines.batching import stored_bytes
from archivespark_py.engines.originals import IS_REVISIT
from archivespark_py.engines.run import Run, Settings
from archivespark_py.engines.spark import blocks
from archivespark_py.errors import ArchiveSparkError, ArchiveWarning
from archivespark_py.plan.slots import CAPTURE
from archivespark_py.report import Report

type Frames = Iterable[pl.DataFrame]
type Work = Callable[[Task, Frames], Frames]
type Route = Callable[[Task, Frames], Iterable[tuple[int, pl.DataFrame]]]


@dataclass
class Summary:
    """What a task made of one part. It travels as a row, so the driver gets it once however often the task ran.

    Attributes:
        empties: A frame without rows for each schema that occurred.
        weight: The stored bytes of the rows' records.
        end: The `position` of the last block.
        aside: A few rows that the work set aside for the driver.
        gave_up: Whether the work turned out to need more than one task should do.
    """

    report: Report = field(default_factory=Report)
    empties: list[pl.DataFrame] = field(default_factory=list)
    height: int = 0
    size: int = 0
    weight: int = 0
    revisits: int = 0
    end: int = 0
    aside: list[bytes] = field(default_factory=list)
    gave_up: bool = False

    def add(self, frame: pl.DataFrame) -> None:
        if all(frame.schema != empty.schema for empty in self.empties):
            self.empties.append(frame.clear())
        self.height += frame.height
        self.size += int(frame.estimated_size())
        if CAPTURE + "length" in frame:
            self.weight += frame.select(stored_bytes(frame).sum()).item()
        if CAPTURE + "mime" in frame:
            self.revisits += frame.select(IS_REVISIT.sum()).item()


@dataclass(frozen=True)
class Task:
    """`cleanup` ends what must not outlive the task."""

    part: int
    run: Run
    cleanup: ExitStack
    summary: Summary


@contextmanager
def task_run(settings: Settings, warns: bool = False) -> Iterator[Run]:
    """A run with one worker process. Unless it `warns`, in the executor's log, the caller passes its problems on."""
    filtered = warnings.catch_warnings(action="always" if warns else "ignore", category=ArchiveWarning)
    with filtered, Run(replace(settings, workers=1)) as run:
        yield run


def require_paths(paths: Iterable[str]) -> None:
    if unseen := next((path for path in paths if not os.path.exists(path)), None):
        raise ArchiveSparkError(
            f"A Spark executor cannot see '{unseen}'. Mount it under that path on every machine, "
            "or use a store that they all reach, such as s3:// or hdfs://."
        )


@dataclass(frozen=True)
class Stage:
    """The Python side of one Spark stage. With a `route`, its blocks go to new parts, and it reports nothing.

    Attributes:
        paths: What the executor must be able to see.
    """

    settings: Settings
    paths: Sequence[str]
    work: Sequence[Work]
    route: Route | None = None

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        require_paths(self.paths)
        cells = (cell for batch in batches for cell in zip(batch["part"].to_pylist(), batch["data"], strict=True))
        for part, own in groupby(cells, itemgetter(0)):
            frames = (blocks.decoded(data.as_py()) for _, data in own if data.is_valid)
            yield from self._rows(part, frames)

    def _rows(self, part: int, frames: Frames) -> Iterator[pa.RecordBatch]:
        summary = Summary()
        with task_run(self.settings) as run, ExitStack() as cleanup:
            task = Task(part, run, cleanup, summary)
            for work in self.work:
                frames = work(task, frames)
            for target, frame in self.route(task, frames) if self.route else _kept(task, frames):
                for data in map(blocks.encoded, blocks.in_blocks(frame)):
                    summary.end += len(data)
                    yield blocks.row(target, part, summary.end, data)
        if not self.route:
            summary.report = run.report
            yield blocks.row(part, part, blocks.SUMMARY, pickle.dumps(summary))


def _kept(task: Task, frames: Frames) -> Iterator[tuple[int, pl.DataFrame]]:
    for frame in blocks.merged(frames):
        task.summary.add(frame)
        yield task.part, frame

"""Phase 1: the rows of a spec's index, several partitions at a time and always in the same order."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from archivespark_py.engines.compaction import without_slack
from archivespark_py.engines.run import Run
from archivespark_py.enrichments.shipping import is_ours
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.scan import Scan
from archivespark_py.plan.planner import Plan, keeping
from archivespark_py.plan.query import index_schema
from archivespark_py.plan.slots import CAPTURE
from archivespark_py.specs.base import DataSpec

READING_INDEX = "Reading the index"
_AHEAD_BYTES = 48 << 20

type Prepare = Callable[[pl.LazyFrame], pl.LazyFrame]


def scan_for(run: Run, columns: Iterable[str]) -> Scan:
    """A scan of the unfiltered index."""
    return Scan(
        frozenset(columns) or frozenset({"meta"}),
        limits=run.settings.limits,
        report=run.note,
        progress=partial(run.progress.advance, READING_INDEX),
        map=run.crew.map,
        workers=run.crew.size,
    )


def planned_scan(run: Run, plan: Plan) -> Scan:
    scan = scan_for(run, (column.removeprefix(CAPTURE) for column in plan.columns))
    return replace(scan, bounds=plan.bounds, filters=plan.filters, stops_early=plan.stops_early())


def as_slots(columns: Sequence[str], frame: pl.LazyFrame) -> pl.LazyFrame:
    return keeping(frame.select(pl.all().name.prefix(CAPTURE)), columns)


def partition_rows(spec: DataSpec, scan: Scan, prepare: Prepare, partition: Any) -> Generator[pl.DataFrame]:
    """One partition, with just the wanted columns in their proper types, each frame passed through `prepare`."""
    schema = _wanted_schema(spec, scan)
    for frame in spec.scan(partition, scan):
        if not isinstance(frame, pl.DataFrame):
            raise ArchiveSparkError(f"{spec!r}.scan gave a {type(frame).__name__}. Yield Polars DataFrames.")
        if not is_ours(spec):
            frame = _checked(spec, frame)
        columns = (
            (pl.col(name) if name in frame else pl.lit(None)).cast(dtype).alias(name) for name, dtype in schema.items()
        )
        rows = prepare(frame.lazy().with_columns(columns).select(*schema))
        yield without_slack(rows.collect(engine="in-memory"), frame)


def _checked(spec: DataSpec, frame: pl.DataFrame) -> pl.DataFrame:
    """A user's index rows."""
    schema = index_schema(spec)
    if unknown := [name for name in frame.columns if name not in schema]:
        raise ArchiveSparkError(f"{spec!r}.scan gave the column '{unknown[0]}'. Rename it, or declare it in columns().")
    if "timestamp" in frame and frame["timestamp"].dtype.is_temporal():
        frame = frame.with_columns(pl.col("timestamp").cast(pl.Datetime).dt.to_string("%Y%m%d%H%M%S"))
    try:
        return frame.cast({name: schema[name] for name in frame.columns})
    except pl.exceptions.PolarsError as error:
        raise ArchiveSparkError(f"{spec!r}.scan gave a value of the wrong type; give None instead. {error}") from None


def no_rows(spec: DataSpec, scan: Scan, prepare: Prepare) -> pl.DataFrame:
    return prepare(pl.LazyFrame(schema=_wanted_schema(spec, scan))).collect(engine="in-memory")


def _wanted_schema(spec: DataSpec, scan: Scan) -> Mapping[str, pl.DataType]:
    return {name: dtype for name, dtype in index_schema(spec).items() if name in scan.columns}


def index_rows(spec: DataSpec, scan: Scan, prepare: Prepare = lambda frame: frame) -> Generator[pl.DataFrame]:
    """All partitions; at least one frame."""
    partitions = spec.partitions(scan)
    rows_of = partial(partition_rows, spec, scan, prepare)
    empty = True
    if scan.stops_early or len(partitions) == 1:
        frames = (frame for partition in partitions for frame in rows_of(partition))
    else:
        frames = _read_ahead(rows_of, partitions, scan.workers)
    with closing(frames):
        for frame in frames:
            empty = False
            yield frame
    if empty:
        yield no_rows(spec, scan, prepare)


def _read_ahead(
    rows_of: Callable[[Any], Generator[pl.DataFrame]], partitions: Sequence[Any], threads: int
) -> Generator[pl.DataFrame]:
    feeds: deque[_Feed] = deque()
    try:
        for partition in partitions:
            feeds.append(_Feed(rows_of(partition)))
            if len(feeds) >= threads:
                yield from feeds[0]
                feeds.popleft()
        while feeds:
            yield from feeds[0]
            feeds.popleft()
    finally:
        for feed in feeds:
            feed.abandon()


class _Feed:
    """Runs a generator in a thread, a bounded number of bytes ahead of its consumer."""

    def __init__(self, frames: Generator[pl.DataFrame]) -> None:
        self._ready: deque[pl.DataFrame | BaseException | None] = deque()
        self._bytes = 0
        self._abandoned = False
        self._changed = threading.Condition()
        threading.Thread(target=self._fill, args=(frames,), daemon=True).start()

    def _fill(self, frames: Generator[pl.DataFrame]) -> None:
        end: BaseException | None = None
        try:
            with closing(frames):
                for frame in frames:
                    with self._changed:
                        self._ready.append(frame)
                        self._bytes += int(frame.estimated_size())
                        self._changed.notify()
                        self._changed.wait_for(lambda: self._abandoned or self._bytes < _AHEAD_BYTES)
                    if self._abandoned:
                        return
        except BaseException as error:
            end = error
        with self._changed:
            self._ready.append(end)
            self._changed.notify()

    def __iter__(self) -> Generator[pl.DataFrame]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._ready)
                item = self._ready.popleft()
                if item is None:
                    return
                if isinstance(item, BaseException):
                    raise item
                self._bytes -= int(item.estimated_size())
                self._changed.notify()
            yield item

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._changed.notify()

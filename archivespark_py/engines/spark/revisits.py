"""Finds the originals of revisits in an index that only the executors read.

Many revisits are first joined to the index by digest, in a shuffle. The keys of the rest, or of a few, go to the
executors from the driver, which settles them by the local engine's rules, a bounded number at a time.
"""

import pickle
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from archivespark_py.engines.fetching import ORIGINAL
from archivespark_py.engines.originals import IS_REVISIT, Originals, attached
from archivespark_py.engines.scanning import Prepare, scan_for
from archivespark_py.engines.spark.blocks import decoded, encoded, merged
from archivespark_py.engines.spark.ranges import HOME, by_ranges, numbered, to_home
from archivespark_py.engines.spark.rows import Execution, Rows, Table, exchanged
from archivespark_py.engines.spark.sources import scanned
from archivespark_py.engines.spark.tasks import Frames, Task
from archivespark_py.engines.spark.whole_steps import two_sides
from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.formats.record import Headers
from archivespark_py.index.revisits import likely_originals
from archivespark_py.index.scan import Scan
from archivespark_py.plan.query import index_schema
from archivespark_py.plan.slots import CAPTURE, Original
from archivespark_py.specs.base import DataSpec

_ROW_BYTES = 512
_BATCH_BYTES = 64 << 20
_HEADERS_PER_TASK = 500
_HAS_TELLING_DIGEST = (~pl.col(CAPTURE + "digest").is_in(EMPTY_DIGESTS)).fill_null(False)


@dataclass(frozen=True)
class Resolve:
    """Adds `wanted` to each revisit or, with none, the whole row to fetch."""

    spec: DataSpec
    wanted: Original | None

    @property
    def name(self) -> str:
        return self.wanted.id if self.wanted else ORIGINAL

    @property
    def schema(self) -> dict[str, pl.DataType]:
        whole = index_schema(self.spec)
        return {slot.label: whole[slot.label] for slot in self.wanted.inputs} if self.wanted else whole


def resolved(rows: Rows, resolve: Resolve) -> Rows:
    execution = rows.execution
    few = execution.cluster.task_bytes // _ROW_BYTES
    share = few // rows.count if rows.count else 0
    table = rows.then(numbered, partial(_prepared, resolve, share)).settled()
    pending: Frames
    if all(summary.revisits <= share for summary in table.summaries.values()):
        pending = [decoded(data) for summary in table.summaries.values() for data in summary.aside]
    else:
        is_open = IS_REVISIT
        if table.total("revisits") > few:
            table = _joined_by_digest(table, resolve).settled()
            # A look-up in the index alone has no other way to settle a revisit that has a digest.
            is_open &= ~_HAS_TELLING_DIGEST if resolve.wanted else pl.col(resolve.name).is_null()
        pending = table.rows.then(partial(_revisits, resolve, is_open)).settled(wanted_here=True).frames()
    rows, originals = table.rows, _ClusterOriginals(resolve.spec, execution)
    for revisits in merged(pending, _BATCH_BYTES):
        if revisits.height:
            found = attached(revisits, originals.find(revisits.lazy(), resolve.wanted), resolve.name)
            rows = rows.then(partial(_with_originals, found.select(HOME, resolve.name)))
    return rows.then(_unnumbered)


def _joined_by_digest(table: Table, resolve: Resolve) -> Rows:
    execution = table.execution
    index = scanned(execution, resolve.spec, scan_for(execution.run, resolve.schema), _with_digest).settled()
    revisits = table.rows.then(partial(_revisits, resolve, IS_REVISIT & _HAS_TELLING_DIGEST)).settled()
    count = execution.cluster.tasks_for(index.total("size") + revisits.total("size"))
    both = by_ranges(count, (index, [("digest", False)]), (revisits, [(CAPTURE + "digest", False)]))
    found = both.then(partial(_by_digest, resolve)).settled()
    return exchanged(max(table.summaries) + 1, (found, to_home), (table, to_home)).then(_with_found)


class _ClusterOriginals(Originals):
    _holds_start = False

    def __init__(self, spec: DataSpec, execution: Execution) -> None:
        super().__init__(spec, execution.run, stops_early=False)
        self._execution = execution

    def _streamed_index(self, digests: pl.Series | None) -> pl.LazyFrame:
        """A filter runs on the executors, where a join would bring the whole index to the driver."""
        index = super()._streamed_index(digests)
        return index if digests is None else index.filter(pl.col("digest").is_in(digests.unique().implode()))

    def _index_rows(self, scan: Scan, prepare: Prepare) -> Generator[pl.DataFrame]:
        yield from scanned(self._execution, self._spec, scan, prepare).settled(wanted_here=True).frames()

    def _read_headers(self, revisits: pl.DataFrame) -> list[Headers | None]:
        tasks = self._execution.parts(
            range(min(revisits.height // _HEADERS_PER_TASK + 1, self._execution.cluster.cores))
        )
        assert tasks.count
        shares = list(revisits.iter_slices(revisits.height // tasks.count + 1))
        read = tasks.then(partial(_headers, self._spec, shares)).collected()
        return [headers for frame in read for headers in pickle.loads(frame.item())]


def _headers(spec: DataSpec, shares: Sequence[pl.DataFrame], task: Task, _: Frames) -> Iterator[pl.DataFrame]:
    for revisits in shares[task.part : task.part + 1]:
        headers = Originals(spec, task.run, stops_early=False)._read_headers(revisits)
        yield pl.DataFrame({"headers": [pickle.dumps(headers)]})


def _with_digest(index: pl.LazyFrame) -> pl.LazyFrame:
    return index.drop_nulls("digest")


def _prepared(resolve: Resolve, room: int, task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    """With an empty column for the originals. While they are few, the revisits also go to the driver."""
    for frame in frames:
        [revisits] = _revisits(resolve, IS_REVISIT, task, [frame])
        if (room := room - revisits.height) >= 0 and revisits.height:
            task.summary.aside.append(encoded(revisits))
        yield frame.with_columns(pl.lit(None, pl.Struct(resolve.schema)).alias(resolve.name))


def _revisits(resolve: Resolve, condition: pl.Expr, _: Task, frames: Frames) -> Frames:
    return (frame.filter(condition).select(HOME, *(CAPTURE + name for name in resolve.schema)) for frame in frames)


def _by_digest(resolve: Resolve, task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    index, rest = two_sides(task, frames, HOME)
    for revisits in rest:
        keys = revisits.select(pl.col(CAPTURE + name).alias(name) for name in resolve.schema)
        yield attached(revisits, likely_originals(keys, lambda _: index.lazy()), resolve.name).select(
            HOME, resolve.name
        )


def _with_found(task: Task, frames: Frames) -> Frames:
    found, rest = two_sides(task, frames, CAPTURE + "mime")
    return _with_originals(found.lazy().collect(), task, rest)


def _with_originals(found: pl.DataFrame, _: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    name = found.columns[1]
    for frame in frames:
        both = frame.join(found.rename({name: "⟨found⟩"}), on=HOME, how="left", maintain_order="left")
        yield both.with_columns(pl.coalesce(name, "⟨found⟩")).drop("⟨found⟩")


def _unnumbered(_: Task, frames: Frames) -> Frames:
    return (frame.drop(HOME) for frame in frames)

"""Cuts a selection into batches of similar bytes, and puts their results back in order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from archivespark_py.engines.compaction import compacted
from archivespark_py.engines.fetching import ORIGINAL
from archivespark_py.engines.spool import joined
from archivespark_py.plan.slots import CAPTURE

ROW = "⟨row⟩"
TYPICAL_BYTES = 20_000
_LEAST_BYTES = 2_000
_TWIN_SHARE = 8
_EARLY_BYTES = 96 << 20


@dataclass(frozen=True)
class Cut:
    """`rows` of a frame. When this batch and those before it are done, so are all rows below `done_below`."""

    rows: list[int]
    done_below: int


class Batches:
    """The batches of one frame.

    A capture is drawn forward into the batch of an earlier one with the same digest, so that their payload is read
    and parsed once. Its result waits here for its turn; while too many wait, no more are drawn forward.
    """

    def __init__(self, frame: pl.DataFrame, sizes: Iterator[int], reads_records: bool, draw_twins: bool) -> None:
        self._sizes = sizes
        self._weights = [TYPICAL_BYTES] * frame.height
        self._digests: list[str | None] = [None] * frame.height
        if reads_records:
            self._weights = frame.select(stored_bytes(frame)).to_series().to_list()
            if draw_twins:
                self._digests = frame.select(_of_payload(frame, "digest")).to_series().to_list()
        self._early = pl.DataFrame()
        self._early_bytes = self._early_rows = 0  # rows that have left hold their bytes until the rest are copied

    def __iter__(self) -> Iterator[Cut]:
        twins: dict[str | None, list[int]] = defaultdict(list)
        for row in reversed(range(len(self._digests))):
            twins[self._digests[row]].append(row)
        twins.pop(None, None)
        drawn: set[int] = set()
        rows: list[int] = []
        weight, size = 0, next(self._sizes)
        for row, digest in enumerate(self._digests):
            if row in drawn:
                continue
            if weight >= size:
                yield Cut(rows, row)
                rows, weight, size = [], 0, next(self._sizes)
            rows.append(row)
            weight += self._weights[row]
            if later := twins.get(digest):
                later.pop()
                while later and weight < 2 * size and self._early_bytes < _EARLY_BYTES:
                    drawn.add(later[-1])
                    rows.append(later.pop())
                    weight += max(self._weights[row] // _TWIN_SHARE, _LEAST_BYTES)
        yield Cut(rows, len(self._digests))

    def in_turn(self, cut: Cut, result: pl.DataFrame) -> pl.DataFrame:
        """The rows, of this result and of earlier ones, whose turn has come."""
        if self._early.is_empty() and cut.rows == list(range(cut.done_below - len(cut.rows), cut.done_below)):
            return result.drop(ROW)
        due = pl.col(ROW) < cut.done_below
        early = compacted(result.filter(~due))
        self._early_bytes += int(early.estimated_size())
        self._early_rows += early.height
        waiting = joined([self._early, early]).rechunk() if self._early.width else early
        self._early = waiting.filter(~due)
        if self._early_bytes > _EARLY_BYTES and 2 * self._early.height < self._early_rows:
            self._early = compacted(self._early)
            self._early_bytes, self._early_rows = int(self._early.estimated_size()), self._early.height
        ready = joined([result.filter(due), waiting.filter(due)])
        return ready.sort(ROW, maintain_order=True).drop(ROW)


def stored_bytes(frame: pl.DataFrame | pl.LazyFrame) -> pl.Expr:
    """What reading each row's payload weighs."""
    return _of_payload(frame, "length").fill_null(TYPICAL_BYTES).clip(_LEAST_BYTES)


def _of_payload(frame: pl.DataFrame | pl.LazyFrame, column: str) -> pl.Expr:
    own = pl.col(CAPTURE + column)
    return pl.coalesce(pl.col(ORIGINAL).struct.field(column), own) if ORIGINAL in frame.collect_schema() else own

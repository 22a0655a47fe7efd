"""Shuffles rows by their keys, and back into the order that they had.

Keys are cut into ranges by Polars' own sort. Equal keys meet whatever their type, and the parts are in key order.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from archivespark_py.engines.spark.rows import Rows, Table, by_target, exchanged
from archivespark_py.engines.spark.tasks import Frames, Route, Task
from archivespark_py.engines.spool import Spool

type Keys = Sequence[tuple[str, bool]]  # each column, and whether it descends

HOME = "⟨home⟩"
"""Where a row stood before a shuffle: its part, and then its number there."""

_PART = 1 << 40
_ROW = "⟨row⟩"
_SAMPLES_PER_RANGE = 40


def numbered(task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    start = task.part * _PART
    for frame in frames:
        yield frame.with_columns(pl.int_range(start, start + frame.height, dtype=pl.Int64).alias(HOME))
        start += frame.height


def to_home(_: Task, frames: Frames) -> Iterator[tuple[int, pl.DataFrame]]:
    return (pair for frame in frames for pair in by_target(frame, frame[HOME] // _PART))


def in_former_order(table: Table) -> Rows:
    return by_ranges(table.execution.cluster.tasks_for(table.total("size")), (table, [(HOME, False)])).then(restored)


def restored(task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    rows = Spool(frames, task.run).lazy().sort(HOME, maintain_order=True).collect()
    yield rows.drop(HOME) if rows.width > 1 else rows


def by_ranges(count: int, *sides: tuple[Table, Keys]) -> Rows:
    """`count` parts, each with the rows of every side in one range of keys."""
    if count == 1:
        if len(sides) == 1:
            return sides[0][0].gathered()
        return exchanged(1, *((table, _to_first) for table, _ in sides))
    stride = max(sum(table.total("height") for table, _ in sides) // (count * _SAMPLES_PER_RANGE), 1)
    samples = [
        frame
        for table, keys in sides
        for frame in table.rows.then(partial(_sampled, keys, stride, table.before("height"))).collected()
    ]
    descending = [descends for _, descends in sides[0][1]]
    sample = _sorted(pl.concat(samples, how="vertical_relaxed"), descending)
    starts = sample[[sample.height * number // count for number in range(1, count)]] if sample.height else sample
    routes: list[tuple[Table, Route]] = [(table, partial(_by_range, keys, starts)) for table, keys in sides]
    return exchanged(count, *routes)


def _keys_of(frame: pl.DataFrame, keys: Keys) -> pl.DataFrame:
    return frame.select(pl.col(name).alias(str(number)) for number, (name, _) in enumerate(keys))


def _sorted(keys: pl.DataFrame, descending: list[bool]) -> pl.DataFrame:
    return keys.sort(keys.columns[: len(descending)], descending=descending, nulls_last=True, maintain_order=True)


def _sampled(keys: Keys, stride: int, before: dict[int, int], task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
    passed = before[task.part]
    for frame in frames:
        yield _keys_of(frame, keys).gather_every(stride, -passed % stride)
        passed += frame.height


def _to_first(_: Task, frames: Frames) -> Iterator[tuple[int, pl.DataFrame]]:
    return ((0, frame) for frame in frames)


def _by_range(keys: Keys, starts: pl.DataFrame, _: Task, frames: Frames) -> Iterator[tuple[int, pl.DataFrame]]:
    """Sorted in among the `starts`, a row belongs to the range of the last one before it."""
    for frame in frames:
        both = pl.concat([starts, _keys_of(frame, keys)], how="vertical_relaxed")
        both = both.with_columns(pl.int_range(-starts.height, frame.height).alias(_ROW))
        ranked = _sorted(both, [descends for _, descends in keys]).select(_ROW, target=(pl.col(_ROW) < 0).cum_sum())
        yield from by_target(frame, ranked.filter(pl.col(_ROW) >= 0).sort(_ROW)["target"])

"""Brings together the rows that a step must see together, and runs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from archivespark_py.engines.local import applied, on_all_rows
from archivespark_py.engines.spark.blocks import merged
from archivespark_py.engines.spark.combining import combining
from archivespark_py.engines.spark.ranges import HOME, Keys, by_ranges, in_former_order, numbered, restored
from archivespark_py.engines.spark.rows import Rows, Table
from archivespark_py.engines.spark.tasks import Frames, Task, Work
from archivespark_py.engines.spool import Spool
from archivespark_py.plan.planner import Operation
from archivespark_py.plan.steps import Aggregate, Head, Join, Pick, Slots, Sort, Window

_COMBINED_BYTES = 32 << 20
_BROADCAST_SHARE = 8


def each_frame(*operations: Operation) -> Work:
    return partial(_on_each_frame, operations)


def each_part(*operations: Operation) -> Work:
    return partial(_on_part, operations)


def after_step(rows: Rows, operation: Operation, head: Head | None) -> Rows:
    """`head` is the step that follows, if it is one."""
    match step := operation.work:
        case Sort():
            if head:  # only each part's first rows can be among the first of all
                rows = rows.then(each_part(_keeping_all(step), _keeping_all(head)))
            keys = [(slot.id, descends) for slot, descends in step.order]
            return _by_keys(rows.settled(), keys).then(each_part(operation))
        case Aggregate():
            if combined := combining(step):
                rows = rows.then(_merged, each_frame(_keeping_all(step)), each_part(_keeping_all(combined)))
                step = combined
            return _by_keys(rows.settled(), _ascending(step.keys)).then(each_part(replace(operation, work=step)))
        case Pick() | Window():
            if isinstance(step, Pick) and isinstance(step.size, int):  # what is not picked of some rows, is not of all
                rows = rows.then(_merged, each_frame(_keeping_all(step)))
            table = rows.then(numbered).settled()
            if not step.keys or _task_count(table) == 1:
                return table.gathered().then(each_part(operation))
            shuffled = _by_keys(table, _ascending(step.keys))
            return in_former_order(shuffled.then(each_part(_keeping_home(operation))).settled())
    return rows.settled().gathered().then(each_part(operation))


def joined(rows: Rows, operation: Operation, right: Table | pl.DataFrame) -> Rows:
    """A small right side goes to every part, and the rows stay where they are."""
    join = operation.work
    assert isinstance(join, Join)
    if isinstance(right, Table) and right.total("size") * _BROADCAST_SHARE <= rows.execution.cluster.task_bytes:
        right = pl.concat(right.frames())
    if isinstance(right, pl.DataFrame):
        return rows.then(_merged, each_frame(replace(operation, work=replace(join, right=right.lazy()))))
    left = rows.then(numbered).settled()
    count = _task_count(left, right)
    both = by_ranges(count, (right, _ascending(join.right_keys)), (left, _ascending(join.keys)))
    bare = replace(join, right=pl.LazyFrame())
    result = both.then(partial(_joined, _keeping_home(replace(operation, work=bare))))
    return result.then(restored) if count == 1 else in_former_order(result.settled())


def two_sides(task: Task, frames: Frames, marker: str) -> tuple[Spool, Iterator[pl.DataFrame]]:
    """The frames that come before the first with the column `marker`, and the rest."""
    rest = iter(frames)
    first: list[pl.DataFrame] = []

    def leading() -> Iterator[pl.DataFrame]:
        for frame in rest:
            if marker in frame:
                first.append(frame)
                return
            yield frame

    return Spool(leading(), task.run), merged(chain(first, rest), _COMBINED_BYTES)


def _joined(operation: Operation, task: Task, frames: Frames) -> Frames:
    assert isinstance(operation.work, Join)
    right, left = two_sides(task, frames, HOME)
    return on_all_rows(left, [replace(operation, work=replace(operation.work, right=right.lazy()))], task.run)


def _task_count(*tables: Table) -> int:
    return tables[0].execution.cluster.tasks_for(sum(table.total("size") for table in tables))


def _by_keys(table: Table, keys: Keys) -> Rows:
    return by_ranges(_task_count(table) if keys else 1, (table, keys))


def _ascending(slots: Slots) -> Keys:
    return [(slot.id, False) for slot in slots]


def _keeping_home(operation: Operation) -> Operation:
    return replace(operation, keep=(*operation.keep, HOME))


def _keeping_all(step: Sort | Head | Aggregate | Pick) -> Operation:
    return Operation(step, ("*",))


def _merged(_: Task, frames: Frames) -> Frames:
    return merged(frames, _COMBINED_BYTES)


def _on_each_frame(operations: Sequence[Operation], _: Task, frames: Frames) -> Frames:
    return (applied(operations, frame.lazy()).collect(engine="in-memory") for frame in frames)


def _on_part(operations: Sequence[Operation], task: Task, frames: Frames) -> Frames:
    return on_all_rows(frames, operations, task.run)

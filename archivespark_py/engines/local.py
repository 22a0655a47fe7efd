"""The default engine: Polars in this process, and worker processes for the records."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import takewhile

import polars as pl

from archivespark_py.engines.batching import TYPICAL_BYTES
from archivespark_py.engines.compaction import without_slack
from archivespark_py.engines.originals import Originals
from archivespark_py.engines.payload_pass import READING_RECORDS, PayloadPass
from archivespark_py.engines.run import Run
from archivespark_py.engines.scanning import READING_INDEX, as_slots, index_rows, planned_scan
from archivespark_py.engines.spool import Spool
from archivespark_py.plan.planner import Operation, Pass, Plan, keeping, plan
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import CAPTURE, Original, named
from archivespark_py.plan.steps import Head, Join, LookUp, Pick, Sort, Step, Window
from archivespark_py.writers.base import Writer
from archivespark_py.writers.output import Destination, write_output

type Frames = Generator[pl.DataFrame]


class LocalEngine:
    def frames(self, query: Query, run: Run) -> Frames:
        with ExitStack() as generators:
            for frame in _Execution(plan(query), run, generators).frames():
                yield frame.select(named(query.outputs)) if query.outputs else frame

    def count(self, query: Query, run: Run) -> int:
        return sum(frame.height for frame in self.frames(replace(query, outputs={}), run))

    def save(self, query: Query, run: Run, writer: Writer, destination: Destination) -> int:
        with closing(self.frames(query, run)) as frames:
            return write_output(frames, writer, destination, partial(Spool, run=run))


class _Execution:
    """Chains a generator for each stage. `generators` closes them all, so that no thread or file outlives the run."""

    def __init__(self, plan: Plan, run: Run, generators: ExitStack) -> None:
        self._plan, self._run, self._generators = plan, run, generators
        self._spec = plan.query.spec
        self._originals = generators.enter_context(closing(Originals(self._spec, run, plan.stops_early())))

    def frames(self) -> Frames:
        stages = self._plan.stages
        first_pass = next((position for position, stage in enumerate(stages) if isinstance(stage, Pass)), len(stages))
        if first_pass < len(stages) and isinstance(stage := stages[first_pass], Pass):
            PayloadPass(stage, self._spec, self._run).prepare(1 if self._plan.stops_early() else self._run.crew.size)
        leading = _operations(stages, row_wise=True)
        frames, position = self._owned(self._source(leading)), len(leading)
        while True:
            if position == first_pass:
                frames = self._owned(self._counted(frames))
            if position == len(stages):
                return frames
            frames, length = self._next_stage(frames, position)
            frames, position = self._owned(frames), position + length

    def _owned(self, frames: Frames) -> Frames:
        return self._generators.enter_context(closing(frames))

    def _next_stage(self, frames: Frames, position: int) -> tuple[Frames, int]:
        stages, stops_early = self._plan.stages[position:], self._plan.stops_early(position)
        match stage := stages[0]:
            case Pass():
                return self._pass(frames, stage, stops_early), 1
            case Operation(work=LookUp(original=original)):
                return self._looked_up(frames, original, stage.keep, stops_early), 1
            case Operation(work=Head(count=count)):
                return self._first(frames, count, stage.keep), 1
        operations = _operations(stages, row_wise=stage.is_row_wise)
        if stage.is_row_wise:
            return (_row_wise(operations, frame) for frame in frames), len(operations)
        return self._on_all_rows(frames, operations), len(operations)

    def _source(self, leading: Sequence[Operation]) -> Frames:
        if stored := self._plan.query.stored:
            for rows in stored.batches() if stored.batches else [stored_rows(stored, self._run)]:
                yield applied(leading, keeping(rows.lazy(), self._plan.columns)).collect()
            return

        def prepare(frame: pl.LazyFrame) -> pl.LazyFrame:
            return applied(leading, as_slots(self._plan.columns, frame))

        self._run.progress.begin(READING_INDEX)
        may_look_up = self._plan.first_read is not None and not self._plan.stops_early()
        if may_look_up and self._spec.has_small_index and (index := self._originals.whole_index()) is not None:
            yield prepare(index.lazy()).collect(engine="in-memory")
        else:
            yield from index_rows(self._spec, planned_scan(self._run, self._plan), prepare)

    def _counted(self, frames: Frames) -> Frames:
        for frame in frames:
            self._run.count(selected=frame.height)
            yield frame

    def _first(self, frames: Frames, count: int, keep: Sequence[str]) -> Frames:
        """An untyped pass that may stop early leaves it to this step to unify the types of its batches."""
        first = first_rows(frames, count, keep)
        is_typed = all(stage.is_typed for stage in self._plan.stages if isinstance(stage, Pass))
        yield from first if is_typed else Spool(first, self._run)

    def _on_all_rows(self, frames: Frames, operations: Sequence[Operation]) -> Frames:
        if narrowing := _on_parts_first(operations):
            frames = self._owned(_row_wise(narrowing, frame) for frame in frames)
        yield from on_all_rows(frames, map(self._with_right_side, operations), self._run)

    def _with_right_side(self, operation: Operation) -> Operation:
        join = operation.work
        if not isinstance(join, Join) or not isinstance(join.right, Query):
            return operation
        right = needed_of(join.right, join, operation.keep)
        return replace(
            operation, work=replace(join, right=Spool(LocalEngine().frames(right, self._run), self._run).lazy())
        )

    def _looked_up(self, frames: Frames, original: Original, keep: Sequence[str], stops_early: bool) -> Frames:
        for frame in self._originals.attach(frames if stops_early else Spool(frames, self._run), original):
            yield frame.select(keep)

    def _pass(self, frames: Frames, stage: Pass, stops_early: bool) -> Frames:
        selection: Iterable[pl.DataFrame] = frames
        total_bytes = total_rows = None
        if not stops_early:
            selection = spool = Spool(frames, self._run)
            total_rows, total_bytes = spool.height, spool.height * TYPICAL_BYTES
            if stage.reads_records:
                total_bytes = (
                    spool.lazy().select(pl.col(CAPTURE + "length").fill_null(TYPICAL_BYTES).sum()).collect().item()
                )
        if stage.reads_records and not self._spec.resolves_revisits:
            selection = self._originals.attach(selection, None)
        self._run.progress.begin(READING_RECORDS, total_rows, " records")
        results = self._owned(PayloadPass(stage, self._spec, self._run).frames(selection, total_bytes))
        yield from results if stage.is_typed or stops_early else Spool(results, self._run)


def on_all_rows(frames: Iterable[pl.DataFrame], operations: Iterable[Operation], run: Run) -> Frames:
    spool = Spool(frames, run)
    first, *others = operations
    result = applied([first, *others], spool.lazy())
    # These steps use their input twice. To share it, Polars would hold all its columns in memory.
    reads_twice = isinstance(first.work, Pick | Window) and all(other.is_row_wise for other in others)
    flags = pl.QueryOptFlags(comm_subplan_elim=not reads_twice)
    empty = True
    for frame in result.collect_batches(optimizations=flags) if spool.is_on_disk else [result.collect()]:
        empty = False
        yield frame
    if empty:
        yield pl.DataFrame(schema=result.collect_schema())


def _on_parts_first(operations: Sequence[Operation]) -> list[Operation]:
    """A row that is not among the first few of its frame is not among those of all, and need not be held."""
    match [operation.work for operation in operations]:
        case [Sort() as sort, Head() as head, *_]:
            return [Operation(sort, ("*",)), Operation(head, ("*",))]
        case [Pick(keys=(), size=int()) as pick, *_]:
            return [Operation(pick, ("*",))]
    return []


def needed_of(right: Query, join: Join, keep: Iterable[str]) -> Query:
    """The right side of a join, without the columns that nothing reads."""
    needed = {*keep, *(slot.id for slot in join.right_keys)}
    return replace(right, outputs={name: slot for name, slot in right.outputs.items() if name in needed})


def stored_rows(stored: Stored, run: Run) -> pl.DataFrame:
    if stored.rows is None:
        stored.rows = pl.concat(LocalEngine().frames(stored.query, run))
        stored.problems = run.problems
        run.report.selected = 0
    run.note_all(stored.problems)
    return stored.rows


def _operations(stages: Iterable[Operation | Pass], row_wise: bool) -> list[Operation]:
    """The first stages that are plain steps, and row-wise if so asked. They make one Polars query."""
    plain = takewhile(lambda stage: isinstance(stage, Operation) and isinstance(stage.work, Step), stages)
    operations = [stage for stage in plain if isinstance(stage, Operation)]
    return list(takewhile(lambda operation: operation.is_row_wise, operations)) if row_wise else operations


def applied(operations: Iterable[Operation], frame: pl.LazyFrame) -> pl.LazyFrame:
    for operation in operations:
        frame = operation.apply(frame)
    return frame


def _row_wise(operations: Iterable[Operation], frame: pl.DataFrame) -> pl.DataFrame:
    return without_slack(applied(operations, frame.lazy()).collect(engine="in-memory"), frame)


def first_rows(frames: Frames, count: int, keep: Sequence[str]) -> Frames:
    with closing(frames):
        for frame in frames:
            yield keeping(frame.lazy().head(count), keep).collect(engine="in-memory")
            if (count := count - frame.height) <= 0:
                return

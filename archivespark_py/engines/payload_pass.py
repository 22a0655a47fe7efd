"""Phase 2: workers read records and run enrichments; between their rounds, the parent runs the steps on Polars."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import repeat

import polars as pl

from archivespark_py.engines.batching import ROW, Batches, Cut
from archivespark_py.engines.compaction import without_slack
from archivespark_py.engines.crew import unexplained
from archivespark_py.engines.fetching import ORIGINAL
from archivespark_py.engines.messages import Batch, Reply, Request
from archivespark_py.engines.program import RECORD, compile_rounds
from archivespark_py.engines.run import Run
from archivespark_py.engines.series import Unfit, as_series, shape_of
from archivespark_py.engines.worker_calls import evaluate, load_program
from archivespark_py.engines.worker_process import IN_BATCH, NO_RECORD
from archivespark_py.engines.workers import Worker, WorkerLost
from archivespark_py.enrichments.shipping import pack
from archivespark_py.index.schema import REVISIT_MIME
from archivespark_py.plan.planner import Pass
from archivespark_py.plan.slots import CAPTURE
from archivespark_py.plan.steps import Enrich, Step
from archivespark_py.plan.types import dtype_of
from archivespark_py.report import Problem
from archivespark_py.specs.base import Capture, DataSpec

READING_RECORDS = "Reading records"
_POSITION = "⟨position⟩"
_WINDOW_ROWS = 100_000
_BATCH_BYTES = 4 << 20
_SMALLEST_BATCH_BYTES = 256 << 10
_REMOTE_BATCH_BYTES = 12 << 20


def program_of(stage: Pass) -> bytes:
    rounds = [[slot.enrichment for slot in enrich.makes] for enrich in stage.rounds]
    return compile_rounds(rounds, lambda enrichment: shape_of(dtype_of(enrichment)))


class _Again(Exception):
    """The batch is to be run again, with more of its values known to be lost."""


class PayloadPass:
    """Runs a `Pass`. Frames come with `ORIGINAL` attached where the spec leaves revisits to the engine."""

    def __init__(self, stage: Pass, spec: DataSpec, run: Run, program: bytes | None = None) -> None:
        self._stage, self._spec, self._run = stage, spec, run
        self._program = program or program_of(stage)

    def prepare(self, workers: int) -> None:
        """Have workers get ready while the selection is being made. A failure will show again when they are used."""

        def load() -> None:
            with self._run.crew.worker() as worker:
                _load(worker, self._program)

        for _ in range(workers):
            self._run.crew.submit(load)

    def frames(self, selection: Iterable[pl.DataFrame], total_bytes: int | None) -> Generator[pl.DataFrame]:
        """Without `total_bytes` the run may stop early, so batches start with one row."""
        sizes = self._batch_sizes(total_bytes)

        def cuts() -> Iterator[tuple[pl.DataFrame, Batches, Cut]]:
            for frame in selection:
                for window in frame.iter_slices(_WINDOW_ROWS) if frame.height else (frame,):
                    batches = Batches(window, sizes, self._stage.reads_records, draw_twins=total_bytes is not None)
                    for cut in batches:
                        yield window, batches, cut

        def done(job: tuple[pl.DataFrame, Batches, Cut]) -> tuple[Batches, Cut, _BatchRun, pl.DataFrame]:
            window, batches, cut = job
            rows = pl.Series(ROW, cut.rows, pl.UInt32)
            batch = _BatchRun(self, window[rows].with_columns(rows))
            return batches, cut, batch, batch.result()

        with closing(self._run.crew.in_order(done, cuts(), eager=total_bytes is not None)) as results:
            for batches, cut, batch, result in results:
                self._run.count(fetched=batch.fetched, bytes_read=batch.bytes_read)
                self._run.note_all(batch.problems)
                self._run.progress.advance(READING_RECORDS, len(cut.rows))
                yield batches.in_turn(cut, result)

    def _batch_sizes(self, total_bytes: int | None) -> Iterator[int]:
        workers = self._run.crew.size
        if self._spec.remote and self._stage.reads_records:
            largest, shares = _REMOTE_BATCH_BYTES, workers
        else:  # between rounds a worker holds every payload and tree of its batch
            largest, shares = _BATCH_BYTES // (4 if len(self._stage.rounds) > 1 else 1), 4 * workers
        if total_bytes is None:
            yield from (1 << power for power in range(10, largest.bit_length() - 1))
            yield from repeat(largest)
        else:
            yield from repeat(min(largest, max(total_bytes // shares + 1, _SMALLEST_BATCH_BYTES // shares)))


class _BatchRun:
    """One batch. When a call kills its worker, the batch starts again on another, without that one call."""

    def __init__(self, owner: PayloadPass, frame: pl.DataFrame) -> None:
        self._stage, self._spec, self._run, self._program = owner._stage, owner._spec, owner._run, owner._program
        self._frame = frame.with_row_index(_POSITION)
        self._lost: dict[tuple[int, int], str] = {}
        self._suspects: set[tuple[int, int]] = set()
        self._singly = False
        self._batch = self._for_worker(frame)
        self.problems: list[Problem] = []
        self.fetched = self.bytes_read = 0

    def _for_worker(self, frame: pl.DataFrame) -> Batch:
        index = frame.select(pl.col(slot.id).alias(slot.label) for slot in self._stage.rounds[0].captures)
        captures: Sequence[Capture] = index.to_dicts() if index.width else [{}] * frame.height
        if ORIGINAL in frame:
            originals = zip(captures, frame[ORIGINAL].to_list(), strict=True)
            captures = [{**row, ORIGINAL: found} if row["mime"] == REVISIT_MIME else row for row, found in originals]
            index = pl.concat([index, frame[ORIGINAL].drop_nulls().struct.unnest()])
        reader = pack(self._spec.reader(index)) if self._stage.reads_records and captures else None
        return Batch(captures, reader, self._run.settings.limits)

    def result(self) -> pl.DataFrame:
        if self._frame.is_empty():
            return self._through_steps(None)
        while True:
            try:
                with self._run.crew.worker() as worker:
                    _load(worker, self._program)
                    return self._through_steps(worker)
            except WorkerLost as lost:
                self._blame(lost)
            except _Again:
                continue

    def _blame(self, lost: WorkerLost) -> None:
        """A worker can also be killed from outside, so a record is blamed for a crash only the second time."""
        culprit = lost.position, RECORD if (lost.position, lost.node) in self._lost else lost.node
        if lost.position == IN_BATCH:
            self._singly = True
        elif not lost.timed_out and culprit not in self._suspects:
            self._suspects.add(culprit)
        elif lost.position == NO_RECORD or culprit in self._lost:
            raise unexplained(lost) from None
        elif lost.timed_out:
            seconds = self._run.settings.limits.seconds
            self._lost[culprit] = f"took longer than the limit of {seconds:g} seconds; see Limits(seconds=)"
        else:
            self._lost[culprit] = f"crashed its worker process ({lost})"

    def _through_steps(self, worker: Worker | None) -> pl.DataFrame:
        self.problems, self.fetched, self.bytes_read = [], 0, 0
        frame, number = self._frame.lazy(), 0
        for operation in self._stage.operations:
            if isinstance(operation.work, Step):
                frame = operation.work.apply(frame)
            else:
                assert isinstance(operation.work, Enrich)
                frame = self._enriched(frame.collect(engine="in-memory"), operation.work, number, worker).lazy()
                number += 1
            frame = frame.select(*operation.keep, ROW, _POSITION)
        kept = self._stage.operations[-1].keep
        result = frame.select(*kept or [pl.col(_POSITION).alias(CAPTURE)], ROW)
        return without_slack(result.collect(engine="in-memory"), self._frame)

    def _enriched(self, frame: pl.DataFrame, enrich: Enrich, number: int, worker: Worker | None) -> pl.DataFrame:
        positions = frame[_POSITION]
        rows: list[int] = (positions if enrich.columns else positions.unique(maintain_order=True)).to_list()
        columns = {slot.id: frame[slot.id].to_list() for slot in enrich.columns}
        reply = Reply((), [[] for _ in enrich.makes], [], 0, 0)
        if worker:
            as_utf8 = [slot.dtype == pl.String for slot in enrich.makes]
            request = Request(number, rows, columns, self._lost, as_utf8, self._singly)
            reply = worker.call(evaluate, None if number else self._batch, request)
        self.fetched += reply.fetched
        self.bytes_read += reply.bytes_read
        self.problems += [_problem(self._batch.captures[position], reason) for position, reason in reply.failures]
        values = pl.DataFrame(list(self._columns(enrich, reply, rows)))
        if len(rows) < frame.height:  # exploded rows share their capture's values
            values = values[positions.replace_strict(rows, range(len(rows)), return_dtype=pl.UInt32)]
        return frame.hstack(values)

    def _columns(self, enrich: Enrich, reply: Reply, rows: Sequence[int]) -> Iterator[pl.Series]:
        for number, (slot, cells) in enumerate(zip(enrich.makes, reply.values, strict=True)):
            try:
                yield as_series(slot, cells)
            except Unfit as unfit:
                self._lost |= {(rows[at], reply.nodes[number]): reason for at, reason in unfit.reasons.items()}
                raise _Again from None


def _load(worker: Worker, program: bytes) -> None:
    if worker.program != program:
        worker.program = None
        worker.call(load_program, program)
        worker.program = program


def _problem(capture: Capture, reason: str) -> Problem:
    filename, offset, url = capture.get("filename"), capture.get("offset"), capture.get("url")
    if offset is None and url:
        when = f" at {capture['timestamp']}" if capture.get("timestamp") else ""
        reason = f"{reason} ({url}{when})" if filename or when else reason
    return Problem(filename or url, offset, reason)

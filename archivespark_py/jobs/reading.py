"""Reads the records of the parts that are not done, and commits each part as soon as it is."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.engines.base import Engine
from archivespark_py.engines.local import LocalEngine
from archivespark_py.engines.run import Run, Settings
from archivespark_py.engines.spool import Spool
from archivespark_py.jobs.ledger import Ledger, Part, PartFile, Written
from archivespark_py.jobs.parts import Share
from archivespark_py.jobs.selection import Selection
from archivespark_py.jobs.sharing import SharedRead
from archivespark_py.jobs.tallies import Tallied
from archivespark_py.jobs.targets import Target
from archivespark_py.plan.planner import Pass, plan
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import CAPTURE, named
from archivespark_py.report import Problem
from archivespark_py.writers.output import write_file

_WAVE_ROWS = 500_000
_WAVES = 20
_LEAST_SPARK_ROWS = 20_000
_WRITERS = 2


class JobRun(Run):
    """Can tell the problems of some captures from the others'."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        super().__init__(settings)
        self._folder = scratch
        self._by_place: dict[tuple[str | None, int | None], set[Problem]] = defaultdict(set)

    @property
    def scratch(self) -> Path:
        return self._folder

    def note(self, problem: Problem) -> None:
        with self._lock:
            self._by_place[problem.filename, problem.offset].add(problem)
        super().note(problem)

    def problems_of(self, rows: pl.LazyFrame) -> list[Problem]:
        if not self._by_place:
            return []
        places = rows.select(pl.coalesce(CAPTURE + "filename", CAPTURE + "url"), CAPTURE + "offset").unique().collect()
        keys = [(name and redact(name), offset) for name, offset in places.iter_rows()]
        with self._lock:
            return [problem for key in keys for problem in self._by_place.get(key, ())]


class Reading:
    """Writes the parts' files into `folder`."""

    def __init__(self, targets: Sequence[Target], selection: Selection, run: JobRun, ledger: Ledger, folder: Path):
        self._targets, self._selection, self._run, self._ledger, self._folder = targets, selection, run, ledger, folder
        self._shared = SharedRead([target.phases for target in targets], selection.flags)
        self._given = Query(targets[0].phases.query.spec, selection.slots)
        self._query = replace(self._given, outputs={**self._given.outputs, **self._shared.slots})
        self._lock = threading.Lock()

    def finish(self, shares: Sequence[Share], engine: Engine) -> None:
        """A wave of many parts goes through one run of the engine, so that no core waits at the end of a part.

        Where the engine gives nothing until a run's end, waves are smaller, so that a kill loses little.
        """
        passes = [one for one in plan(self._asking(pl.DataFrame())).stages if isinstance(one, Pass)]
        is_local = isinstance(engine, LocalEngine)
        streams = is_local and len(passes) <= 1 and all(one.is_typed for one in passes)
        small_wave = max(sum(share.rows for share in shares) // _WAVES, 0 if is_local else _LEAST_SPARK_ROWS)
        writing: deque[Future[None]] = deque()
        with ThreadPoolExecutor(_WRITERS) as writers:
            for wave in _waves(shares, _WAVE_ROWS if streams else min(small_wave, _WAVE_ROWS)):
                with closing(engine.frames(self._asking(self._rows_of(wave)), self._run)) as frames:
                    whole = None if streams else Spool(frames, self._run)
                    for share, rows in self._by_share(whole or frames, wave):
                        while writing and (len(writing) >= _WRITERS or writing[0].done()):
                            writing.popleft().result()
                        writing.append(writers.submit(self._commit, share, rows))
                    if whole:
                        whole.discard()
            for future in writing:
                future.result()

    def _asking(self, rows: pl.DataFrame) -> Query:
        return replace(self._query, stored=Stored(self._given, rows))

    def _rows_of(self, wave: Sequence[Share]) -> pl.DataFrame:
        spans: list[list[int]] = []
        for share in wave:
            if spans and sum(spans[-1]) == share.start:
                spans[-1][1] += share.rows
            else:
                spans.append([share.start, share.rows])
        rows = self._selection.rows.lazy()
        return pl.concat(rows.slice(*span).collect() for span in spans)

    def _by_share(self, frames: Iterable[pl.DataFrame], wave: Sequence[Share]) -> Iterator[tuple[Share, Spool]]:
        """The shared read drops no row, so a share is complete as soon as it has its number of them."""
        stream, rest = iter(frames), pl.DataFrame()

        def taken(count: int) -> Iterator[pl.DataFrame]:
            nonlocal rest
            while True:
                frame = rest if rest.height else next(stream)
                yield frame.head(count)
                rest = frame.slice(count)
                if (count := count - frame.height) <= 0:
                    return

        for share in wave:
            yield share, Spool(taken(share.rows), self._run)
        deque(stream, maxlen=0)  # an engine may finish its account only at its end

    def _commit(self, share: Share, rows: Spool) -> None:
        name = os.urandom(8).hex()
        files = [self._write(number, rows, f"{name}-{number}") for number in range(len(self._targets))]
        part = Part([one.key for one in share.slices], files, self._run.problems_of(rows.lazy()))
        with self._lock:
            self._ledger.add_part(part)
        share.part = part
        rows.discard()

    def _write(self, number: int, rows: Spool, name: str) -> PartFile:
        target, flag = self._targets[number], self._selection.flags[number]
        columns = {**self._selection.slots, **self._shared.values[number]}

        def own_rows() -> Iterator[pl.DataFrame]:
            return ((frame.filter(flag.column) if flag else frame).select(named(columns)) for frame in rows)

        stored = Stored(replace(self._given, outputs=columns), batches=own_rows)
        tallied = Tallied(Query(self._given.spec, target.part_columns, target.phases.each, stored), LocalEngine())
        path = self._folder / f"{name}{target.part_compression}"
        with closing(LocalEngine().frames(tallied.query, self._run)) as frames:
            height = write_file(frames, target.part_writer, path)
        kept = [step["kept"] or 0 for step in tallied.counts(height, self._run)]
        return PartFile(path.name, Written.of(path), height, kept)


def _waves(shares: Sequence[Share], enough_rows: int) -> list[list[Share]]:
    waves: list[list[Share]] = []
    rows = 0
    for share in shares:
        if not waves or rows >= enough_rows:
            waves.append([])
            rows = 0
        waves[-1].append(share)
        rows += share.rows
    return waves

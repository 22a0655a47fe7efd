"""Counts the rows that each step keeps, while the query runs."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypedDict

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.engines.base import Engine
from archivespark_py.engines.local import LocalEngine
from archivespark_py.engines.run import Run
from archivespark_py.plan.query import Query
from archivespark_py.plan.row_steps import Derive, Filter
from archivespark_py.plan.slots import Cost, highest_cost
from archivespark_py.plan.steps import Kind, Slots, Sort, Step, Window

INDEX_ROWS = "rows read from the index"


class Kept(TypedDict):
    step: str
    kept: int | None


@dataclass(eq=False)
class _Tally(Step):
    """`on_batches` tells that its frames are small enough to hold, which spares computing them twice."""

    kind = Kind.ROW_WISE
    on_batches: bool
    rows: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def reads(self) -> Slots:
        return ()

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        if self.on_batches:
            frame = frame.collect(engine="in-memory").lazy()
        height = frame.select(pl.len()).collect(engine="in-memory" if self.on_batches else "auto").item()
        with self._lock:
            self.rows += height
        return frame


class Tallied:
    """`query` is the given one, whose steps must be in planned order, with a counter after each.

    The counters cannot travel, so on another engine each step on the index is counted by a run of its own.
    """

    def __init__(self, query: Query, engine: Engine) -> None:
        self._plain, self._engine = query, engine
        self._ends = _ends(query.steps) if query.stored else [(INDEX_ROWS, 0), *_ends(query.steps)]
        self._tallies = {
            end: _Tally(all(step.kind is Kind.ROW_WISE for step in query.steps[:end])) for _, end in self._ends[:-1]
        }
        steps = list(query.steps)
        for end in sorted(self._tallies, reverse=True):
            steps.insert(end, self._tallies[end])
        self.query = replace(query, steps=tuple(steps)) if isinstance(engine, LocalEngine) else query

    def counts(self, rows: int, run: Run) -> list[Kept]:
        """Once the query has run and given so many `rows`."""
        kept = [*(self._count(end, run) for _, end in self._ends[:-1]), rows]
        return [Kept(step=label, kept=count) for (label, _), count in zip(self._ends, kept, strict=False)]

    def _count(self, end: int, run: Run) -> int | None:
        if self.query is not self._plain:
            return self._tallies[end].rows
        steps = self._plain.steps[:end]
        if not end or any(highest_cost(step.reads) is Cost.PAYLOAD for step in steps):
            return None
        selected = run.report.selected
        count = self._engine.count(replace(self._plain, steps=steps), run)
        run.report.selected = selected
        return count


def labels(steps: Sequence[Step]) -> list[str]:
    return [label for label, _ in _ends(steps)]


def _ends(steps: Sequence[Step]) -> list[tuple[str, int]]:
    """The label of each step that can change the number of rows, and the position after it. `a & b` is one."""
    ends, position = [], 0
    for _, same in groupby(steps, lambda step: step.origin if isinstance(step, Filter) else step):
        first, *others = same
        position += 1 + len(others)
        if not isinstance(first, Sort | Derive | Window):
            ends.append((redact(" and ".join([str(first), *(step.reads[0].label for step in others)])), position))
    return ends

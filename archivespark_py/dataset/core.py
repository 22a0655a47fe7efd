"""What every group of dataset methods builds on: a query, a scope, and a way to run them."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Self

import polars as pl

from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.base import Engine
from archivespark_py.engines.run import Run, Settings
from archivespark_py.plan.query import Query
from archivespark_py.plan.slots import Slot
from archivespark_py.plan.steps import Step
from archivespark_py.report import Report


class Core:
    report: Report | None
    """The account of the last run of this dataset, or of one made from it; None before the first."""

    def __init__(self, query: Query, scope: Scope, engine: Engine, settings: Settings, parent: Core | None = None):
        self._query = replace(query, outputs=scope.visible)
        self._scope, self._engine, self._settings, self._parent = scope, engine, settings, parent
        self.report = None

    def _then(self, *steps: Step, scope: Scope | None = None) -> Self:
        return self._derived(self._query.then(*steps), scope or self._scope)

    def _derived(self, query: Query, scope: Scope) -> Self:
        return type(self)(query, scope, self._engine, self._settings, self)

    def _asking(self, outputs: Mapping[str, Slot]) -> Query:
        return replace(self._query, outputs=outputs)

    @contextmanager
    def _running(self) -> Iterator[Run]:
        with Run(self._settings) as run:
            dataset: Core | None = self
            while dataset is not None:
                dataset.report, dataset = run.report, dataset._parent
            yield run

    def _frames(self, query: Query) -> Generator[pl.DataFrame]:
        with self._running() as run, closing(self._engine.frames(query, run)) as frames:
            yield from frames

    def _collect(self, query: Query) -> pl.DataFrame:
        return pl.concat(list(self._frames(query)))

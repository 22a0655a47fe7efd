"""A query: what a dataset asks for, in the order written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.plan.slots import CAPTURE, Slot
from archivespark_py.plan.steps import Step
from archivespark_py.report import Problem
from archivespark_py.specs.base import DataSpec


@dataclass(eq=False)
class Stored:
    """Rows that are computed once, by the first run that needs them, and kept. Their columns are slot ids.

    `batches` gives rows that are kept elsewhere, as one frame or more. Only the local engine takes them.
    """

    query: Query
    rows: pl.DataFrame | None = None
    problems: list[Problem] = field(default_factory=list)
    batches: Callable[[], Iterable[pl.DataFrame]] | None = None


@dataclass(frozen=True, eq=False)
class Query:
    """Steps on the spec's index, or on `stored` rows, and the `outputs` wanted of them, by name."""

    spec: DataSpec
    outputs: Mapping[str, Slot]
    steps: tuple[Step, ...] = ()
    stored: Stored | None = None

    @property
    def reads(self) -> list[Slot]:
        """The outputs, and what the steps read."""
        return [*self.outputs.values(), *(slot for step in self.steps for slot in step.reads)]

    def then(self, *steps: Step) -> Query:
        return replace(self, steps=(*self.steps, *steps))


def index_schema(spec: DataSpec) -> dict[str, pl.DataType]:
    return INDEX_SCHEMA | dict(spec.columns())


def capture_slots(spec: DataSpec) -> dict[str, Slot]:
    """The hidden copy of each index column, which no step changes."""
    return {name: Slot(CAPTURE + name, dtype) for name, dtype in index_schema(spec).items()}

"""Orders a query's steps into phases: the index first, then each payload once, and nothing that is not used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from archivespark_py.index.scan import Bounds
from archivespark_py.plan.bounds import bounds_of
from archivespark_py.plan.ordering import in_running_order
from archivespark_py.plan.query import Query
from archivespark_py.plan.row_steps import Derive, Filter
from archivespark_py.plan.schedule import Work, scheduled
from archivespark_py.plan.slots import CAPTURE, Formula, Slot
from archivespark_py.plan.steps import Enrich, Head, Kind, Step


@dataclass(frozen=True)
class Operation:
    """Some work, and the columns that are still needed after it."""

    work: Work
    keep: tuple[str, ...]

    @property
    def is_row_wise(self) -> bool:
        return isinstance(self.work, Step) and self.work.kind is Kind.ROW_WISE

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        assert isinstance(self.work, Step)
        return keeping(self.work.apply(frame), self.keep)


@dataclass(frozen=True)
class Pass:
    """One visit to each record: rounds of enrichments, with the row-wise steps between and after them."""

    operations: tuple[Operation, ...]

    @property
    def rounds(self) -> list[Enrich]:
        return [operation.work for operation in self.operations if isinstance(operation.work, Enrich)]

    @property
    def reads_records(self) -> bool:
        return any(slot.reads_record for enrich in self.rounds for slot in enrich.makes)

    @property
    def is_typed(self) -> bool:
        """If not, the types of its batches may differ, and an engine must unify them."""
        return all(slot.dtype is not None for enrich in self.rounds for slot in enrich.makes)


@dataclass(frozen=True)
class Plan:
    """How to run a query.

    Attributes:
        columns: The slot ids to take from the source.
        bounds: What the leading filters say of the wanted rows.
        filters: Those of the leading filters that can run on a spec's own frame.
    """

    query: Query
    columns: tuple[str, ...]
    stages: tuple[Operation | Pass, ...]
    bounds: Bounds
    filters: tuple[pl.Expr, ...]

    @property
    def first_read(self) -> int | None:
        """The position of the stage that begins phase 2; None if no record is read."""
        reading = (at for at, stage in enumerate(self.stages) if isinstance(stage, Pass) and stage.reads_records)
        return next(reading, None)

    def stops_early(self, position: int = 0) -> bool:
        """Whether a `head` ends the run as soon as enough rows have come through the stages from here on."""
        for stage in self.stages[position:]:
            if isinstance(stage, Operation) and isinstance(stage.work, Step) and not stage.is_row_wise:
                return isinstance(stage.work, Head)
        return False


def operations_in(stages: Iterable[Operation | Pass]) -> list[Operation]:
    return [one for stage in stages for one in (stage.operations if isinstance(stage, Pass) else [stage])]


def written_steps(stages: Iterable[Operation | Pass]) -> tuple[Step, ...]:
    """The query's own steps in the order in which they run, without the work that the planner adds."""
    work = (operation.work for operation in operations_in(stages))
    return tuple(step for step in work if isinstance(step, Step) and type(step) is not Derive)


def keeping(frame: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
    """A frame without columns would forget its height, so one stands in."""
    return frame.select(columns or pl.repeat(False, pl.len()).alias(CAPTURE))


def plan(query: Query) -> Plan:
    outputs = list(query.outputs.values())
    steps = in_running_order(query.steps, outputs)
    columns, operations = _with_live_columns(scheduled(query, steps), outputs)
    leading = [] if query.stored else _leading_conditions(steps)
    bounds = Bounds()
    for condition in leading:
        bounds &= bounds_of(condition)
    filters = tuple(condition.expression for condition in leading if _runs_on_index(condition))
    return Plan(query, columns, _in_passes(operations), bounds, filters)


def _with_live_columns(work: Sequence[Work], outputs: Sequence[Slot]) -> tuple[tuple[str, ...], list[Operation]]:
    live: Mapping[str, None] = dict.fromkeys(slot.id for slot in outputs)
    operations = []
    for item in reversed(work):
        operations.append(Operation(item, tuple(live)))
        made = {slot.id for slot in item.makes}
        live = dict.fromkeys([*(column for column in live if column not in made), *(slot.id for slot in item.reads)])
    return tuple(live), operations[::-1]


def _in_passes(operations: Iterable[Operation]) -> tuple[Operation | Pass, ...]:
    stages: list[Operation | Pass] = []
    for operation in operations:
        last = stages[-1] if stages else None
        enriches = isinstance(operation.work, Enrich)
        if isinstance(last, Pass) and last.is_typed and (enriches or operation.is_row_wise):
            stages[-1] = Pass((*last.operations, operation))
        else:
            stages.append(Pass((operation,)) if enriches else operation)
    return tuple(stages)


def _leading_conditions(steps: Iterable[Step]) -> list[Formula]:
    conditions = []
    for step in steps:
        if step.kind is Kind.ROW_WISE and not step.reads and not step.makes:  # it only watches the rows go by
            continue
        if not isinstance(step, Filter):
            break
        if isinstance(step.condition, Formula):
            conditions.append(step.condition)
    return conditions


def _runs_on_index(condition: Formula) -> bool:
    pairs = zip(condition.names, condition.inputs, strict=True)
    return all(type(slot) is Slot and slot.id == CAPTURE + name for name, slot in pairs) and condition.safe

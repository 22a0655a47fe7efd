"""Orders a query's steps into phases: the index first, then each payload once, and nothing that is not used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from archivespark_py.index.scan import Bounds
from archivespark_py.plan.bounds import bounds_of
from archivespark_py.plan.query import Query, capture_slots
from archivespark_py.plan.slots import CAPTURE, Enriched, Formula, Original, Slot, highest_cost, with_inputs
from archivespark_py.plan.steps import (
    Aggregate,
    Compute,
    Derive,
    Enrich,
    Explode,
    Filter,
    Head,
    Kind,
    LookUp,
    Sort,
    Step,
    Transform,
)

type Work = Step | Enrich | LookUp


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

    def stops_early(self, position: int = 0) -> bool:
        """Whether a `head` ends the run as soon as enough rows have come through the stages from here on."""
        for stage in self.stages[position:]:
            if isinstance(stage, Operation) and isinstance(stage.work, Step) and not stage.is_row_wise:
                return isinstance(stage.work, Head)
        return False


def keeping(frame: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
    """A frame without columns would forget its height, so one stands in."""
    return frame.select(columns or pl.repeat(False, pl.len()).alias(CAPTURE))


def plan(query: Query) -> Plan:
    outputs = list(query.outputs.values())
    steps = _cheap_first(_used(query.steps, outputs))
    schedule = _Schedule(query)
    for position, step in enumerate(steps):
        schedule.add(step, later=[*(slot for after in steps[position:] for slot in after.reads), *outputs])
    schedule.provide(outputs)
    columns, operations = _with_live_columns(schedule.work, outputs)
    leading = [] if query.stored else _leading_conditions(steps)
    bounds = Bounds()
    for condition in leading:
        bounds &= bounds_of(condition)
    filters = tuple(condition.expression for condition in leading if _runs_on_index(condition))
    return Plan(query, columns, _in_passes(operations), bounds, filters)


def _used(steps: Sequence[Step], outputs: Sequence[Slot]) -> list[Step]:
    """Without the whole-column formulas that nothing reads, and the sorts that only precede a count."""
    needed = {slot.id for slot in with_inputs(outputs)}
    order_matters = bool(outputs)
    kept = []
    for step in reversed(steps):
        if isinstance(step, Compute) and step.formula.id not in needed:
            continue
        if isinstance(step, Sort) and not order_matters:
            continue
        order_matters |= step.kind is not Kind.ROW_WISE
        needed |= {slot.id for slot in with_inputs(step.reads)}
        kept.append(step)
    return kept[::-1]


def _cheap_first(steps: Iterable[Step]) -> list[Step]:
    ordered: list[Step] = []
    for step in steps:
        place = len(ordered)
        for position in reversed(range(len(ordered))):
            if not _may_precede(step, ordered[position]):
                break
            if _should_precede(step, ordered[position]):
                place = position
        ordered.insert(place, step)
    return ordered


def _may_precede(step: Step, earlier: Step) -> bool:
    if isinstance(step, Filter) and isinstance(earlier, Sort):
        return True
    if isinstance(step, Filter | Sort) and isinstance(earlier, Filter):
        together = isinstance(step, Filter) and step.origin is earlier.origin
        return together or all(slot.safe for slot in step.reads)
    if isinstance(step, Filter) and isinstance(earlier, Explode):
        made = {slot.id for slot in earlier.makes}
        return step.condition.safe and not any(slot.id in made for slot in with_inputs(step.reads))
    return False


def _should_precede(step: Step, earlier: Step) -> bool:
    cost, earlier_cost = highest_cost(step.reads), highest_cost(earlier.reads)
    return cost < earlier_cost or (cost == earlier_cost and not isinstance(earlier, Filter))


class _Schedule:
    """Puts the computing of each slot just before its first use."""

    def __init__(self, query: Query) -> None:
        self.captures = tuple(capture_slots(query.spec).values())
        self.present = set(query.stored.query.outputs) if query.stored else {slot.id for slot in self.captures}
        self.work: list[Work] = []
        self.records_open = False

    def add(self, step: Step, later: Sequence[Slot]) -> None:
        """`later` is what this step, the ones after it and the outputs read."""
        self.provide(step.reads, later)
        if step.kind is not Kind.ROW_WISE:
            self._close_records(later)
        elif isinstance(step, Explode):
            self.provide(slot for slot in self._computable(later) if isinstance(slot, Formula) and slot.ours)
        self.work.append(step)
        if isinstance(step, Aggregate | Transform):
            self.present.clear()
        self.present |= {slot.id for slot in step.makes}

    def provide(self, slots: Iterable[Slot], later: Sequence[Slot] = ()) -> None:
        slots = list(slots)
        while missing := list(with_inputs(slots, self.present)):
            ready = [slot for slot in missing if all(source.id in self.present for source in slot.inputs)]
            match next((slot for slot in ready if not isinstance(slot, Enriched)), None):
                case Formula() as formula:
                    self._append(Derive(formula))
                case Original() as original:
                    self._close_records([*slots, *later])
                    self._append(LookUp(original))
                case None:
                    values = [slot for slot in ready if isinstance(slot, Enriched)]
                    self._enrich(values, [*slots, *later])
                case unknown:
                    raise AssertionError(f"nothing makes {unknown.id}")

    def _enrich(self, values: list[Enriched], later: Sequence[Slot]) -> None:
        self.records_open |= any(slot.reads_record for slot in values)
        if any(slot.dtype is None for slot in values):  # the pass ends here, for its types to be unified
            self._close_records(later, values)
        else:
            self._append_round(values)

    def _close_records(self, later: Sequence[Slot], values: Sequence[Enriched] = ()) -> None:
        """Take from the records all that is still wanted of them, so that none is read again."""
        wanted = {slot.id: slot for slot in values}
        if self.records_open:
            wanted |= {slot.id: slot for slot in self._computable(later, enriched=True) if isinstance(slot, Enriched)}
        self.provide(source for slot in wanted.values() for source in slot.inputs)
        self._append_round(list(wanted.values()))
        self.records_open = False

    def _computable(self, slots: Sequence[Slot], enriched: bool = False) -> Iterable[Slot]:
        """The missing slots that can safely be computed now by formulas, or else from the record and formulas."""
        available = set(self.present)
        for slot in with_inputs(slots, self.present):
            if slot.safe and all(source.id in available for source in slot.inputs):
                if isinstance(slot, Formula):
                    available.add(slot.id)
                    yield slot
                elif enriched and isinstance(slot, Enriched) and slot.reads_record:
                    yield slot

    def _append_round(self, values: Sequence[Enriched]) -> None:
        if values:
            self._append(Enrich(tuple(values), tuple(slot for slot in self.captures if slot.id in self.present)))

    def _append(self, work: Work) -> None:
        self.work.append(work)
        self.present |= {slot.id for slot in work.makes}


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

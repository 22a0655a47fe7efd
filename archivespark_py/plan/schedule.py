"""Puts the computing of each slot just before its first use."""

from collections.abc import Iterable, Sequence

from archivespark_py.plan.query import Query, capture_slots
from archivespark_py.plan.row_steps import Derive, Explode
from archivespark_py.plan.slots import Enriched, Formula, Original, Slot, with_inputs
from archivespark_py.plan.steps import Aggregate, Enrich, Kind, LookUp, Step, Transform

type Work = Step | Enrich | LookUp


def scheduled(query: Query, steps: Sequence[Step]) -> list[Work]:
    """The steps, with the work between them that computes what they and the query's outputs read."""
    outputs, schedule = list(query.outputs.values()), _Schedule(query)
    for position, step in enumerate(steps):
        schedule.add(step, later=[*(slot for after in steps[position:] for slot in after.reads), *outputs])
    schedule.provide(outputs)
    return schedule.work


class _Schedule:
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

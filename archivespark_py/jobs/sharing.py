"""One query that takes from each record all that several outputs want of it, and nothing that none does."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from archivespark_py.engines.program import only_if
from archivespark_py.enrichments.base import Column, Enrichment
from archivespark_py.jobs.phases import Phases
from archivespark_py.plan.query import capture_slots
from archivespark_py.plan.row_steps import Filter
from archivespark_py.plan.slots import Enriched, Formula, Slot, formula_on, new_id, with_inputs


class SharedRead:
    """Drops no row. A value is computed only behind its gate: on the rows that its output still has by then.

    Attributes:
        values: For each output, the shared slot that stands for each of its own, by the latter's id.
    """

    def __init__(self, phases: Sequence[Phases], flags: Sequence[Slot | None]) -> None:
        """An output's flag tells the rows that it chose; it has none if it chose all."""
        self._made: dict[tuple[str, Slot | None], Slot] = {}
        self.values = [self._of_output(one, flag) for one, flag in zip(phases, flags, strict=True)]

    @property
    def slots(self) -> dict[str, Slot]:
        return {slot.id: slot for values in self.values for slot in values.values()}

    def _of_output(self, phases: Phases, gate: Slot | None) -> dict[str, Slot]:
        values: dict[str, Slot] = {}
        captures = {slot.id for slot in capture_slots(phases.query.spec).values()}
        reshaped = {slot.id for step in phases.each for slot in step.makes}

        def is_shared(slot: Enriched) -> bool:
            return slot.reads_record and all(source.id in captures for source in slot.inputs)

        def take(slots: Sequence[Slot]) -> None:
            for slot in with_inputs(slots):
                if isinstance(slot, Enriched) and is_shared(slot) and slot.id not in values:
                    values[slot.id] = self._gated(slot, gate)

        is_exact = True  # whether the gate is open on just the rows that the next step sees
        for step in phases.each:
            take(step.reads)
            sources = list(with_inputs(step.reads, values))
            is_known = not any(isinstance(slot, Enriched) or slot.id in reshaped for slot in sources)
            if isinstance(step, Filter) and is_known and (is_exact or step.condition.safe):
                gate = self._narrowed(gate, step.condition, values)
            else:
                is_exact = False
        take(phases.kept)
        return values

    def _gated(self, slot: Enriched, gate: Slot | None) -> Slot:
        key = slot.id, gate
        if key not in self._made:
            shared = replace(slot, id=new_id(slot.label))
            if gate:
                inputs = (slot.enrichment, Column(gate.column, (), gate.id))
                gated = Enrichment(path=(), function=only_if, identity="gate", inputs=inputs)
                shared = replace(shared, enrichment=gated, inputs=(*slot.inputs, gate))
            self._made[key] = shared
        return self._made[key]

    def _narrowed(self, gate: Slot | None, condition: Slot, values: dict[str, Slot]) -> Slot:
        key = f"where {condition.id}", gate
        if key not in self._made:
            both = (_on_shared(condition, values, gate), *filter(None, [gate]))
            self._made[key] = formula_on("gate", pl.all_horizontal(slot.column for slot in both), pl.Boolean(), both)
        return self._made[key]


def _on_shared(slot: Slot, values: dict[str, Slot], gate: Slot | None) -> Slot:
    """A copy that reads the shared values. One that might raise sees only nulls where the gate is closed."""
    if not isinstance(slot, Formula):
        return values.get(slot.id, slot)
    inputs = [_on_shared(source, values, gate) for source in slot.inputs]
    if gate and not slot.ours and not slot.safe:
        inputs = [
            formula_on(one.label, pl.when(gate.column).then(one.column), one.dtype, (one, gate)) for one in inputs
        ]
    return replace(slot, id=new_id(slot.label), inputs=tuple(inputs))

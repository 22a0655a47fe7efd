"""Which of a query's steps run, and in what order: the cheap ones first, where the result is the same."""

from collections.abc import Iterable, Sequence

from archivespark_py.plan.row_steps import Compute, Explode, Filter
from archivespark_py.plan.slots import Slot, highest_cost, with_inputs
from archivespark_py.plan.steps import Kind, Sort, Step


def in_running_order(steps: Sequence[Step], outputs: Sequence[Slot]) -> list[Step]:
    return _cheap_first(_used(steps, outputs))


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

"""Cuts an output's query where its work can be kept: after the steps that look at each record on its own."""

from dataclasses import dataclass

from archivespark_py.plan.planner import operations_in, plan, written_steps
from archivespark_py.plan.query import Query, capture_slots
from archivespark_py.plan.row_steps import Filter
from archivespark_py.plan.slots import Original, Slot, with_inputs
from archivespark_py.plan.steps import Join, Kind, Pick, Sort, Step

type Steps = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Phases:
    """A query in three runs.

    Attributes:
        choosing: Steps on the index that choose captures. Every run repeats them, over the whole collection.
        each: Row-wise steps, from the first that needs a record. Their result is kept, part by part.
        kept: The columns of that result.
        across: The remaining steps, which run on all the parts.
        looked_up: What the later steps need to know of revisits' originals.
    """

    query: Query
    choosing: Steps
    each: Steps
    kept: tuple[Slot, ...]
    across: Steps
    looked_up: tuple[Slot, ...]


def phases_of(query: Query) -> Phases | None:
    """None if there is nothing to keep: the query reads no record or only its first few, or reshapes the index."""
    planned = plan(query)
    stages, first = planned.stages, planned.first_read
    if first is None or query.stored or planned.stops_early(first):
        return None
    before, after = operations_in(stages[:first]), operations_in(stages[first:])
    cut = next((at for at, one in enumerate(after) if _looks_across(one.work)), len(after))
    choosing, each, across = written_steps(before), written_steps(after[:cut]), written_steps(after[cut:])
    # Parts are in the order of the archives, so an order that the index phase gave must be given again.
    resorting = tuple(step for step in choosing if isinstance(step, Sort))[-1:]
    while choosing and isinstance(choosing[-1], Sort):
        choosing = choosing[:-1]

    made = (slot for one in (*before, *after) for slot in one.work.makes)
    slots = {slot.id: slot for slot in (*capture_slots(query.spec).values(), *made)}
    kept = (*(slots[name] for name in after[cut - 1].keep), *(slot for step in resorting for slot in step.reads))
    kept = tuple({slot.id: slot for slot in kept}.values())
    used = {slot.id: slot for slot in with_inputs([*kept, *(slot for step in each for slot in step.reads)])}
    if not all(_only_chooses(step, used) for step in choosing):
        return None
    looked_up = tuple(slot for slot in used.values() if isinstance(slot, Original))
    return Phases(query, choosing, each, kept, (*resorting, *across), looked_up)


def _looks_across(work: object) -> bool:
    return isinstance(work, Step) and work.kind is not Kind.ROW_WISE


def _only_chooses(step: Step, used: dict[str, Slot]) -> bool:
    """Whether each row that it gives is a capture, once, and needs nothing else of the step."""
    if isinstance(step, Filter | Pick) or not step.makes:
        return True
    adds_a_column = len(step.makes) == 1 and not isinstance(step, Join)
    return adds_a_column and step.makes[0].id not in used

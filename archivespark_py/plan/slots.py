"""Slots: the columns of a plan, under names of their own that a user's names only point to.

A plain `Slot` comes from the source or from a step. The other kinds say how to compute them, and the planner does
so just before their first use, or never.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import count

import polars as pl

from archivespark_py.enrichments.base import Enrichment
from archivespark_py.index.scan import Bounds
from archivespark_py.plan.expressions import cannot_raise
from archivespark_py.plan.stand_ins import with_stand_ins

CAPTURE = "·"
_serial = count()


class Cost(IntEnum):
    INDEX = 0
    LOOKUP = 1
    PAYLOAD = 2


def new_id(label: str) -> str:
    return f"⟨{label} {next(_serial)}⟩"


def label_of(slot_id: str) -> str:
    return slot_id[1:].rpartition(" ")[0] if slot_id.startswith("⟨") else slot_id.removeprefix(CAPTURE)


@dataclass(frozen=True, eq=False)
class Slot:
    """`dtype` is None where only the values can tell."""

    id: str
    dtype: pl.DataType | None
    cost: Cost = Cost.INDEX
    inputs: tuple[Slot, ...] = ()

    @property
    def column(self) -> pl.Expr:
        return pl.col(self.id)

    @property
    def label(self) -> str:
        return label_of(self.id)

    @cached_property
    def safe(self) -> bool:
        """Whether it can be computed on any row without raising."""
        return all(slot.safe for slot in self.inputs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Formula(Slot):
    """An expression whose column `names` stand for the `inputs`.

    Attributes:
        ours: Whether the library wrote it, and so vouches that it is row-wise and cannot raise.
        bounds: What holds for the rows where it is true.
    """

    expression: pl.Expr
    names: tuple[str, ...]
    ours: bool = False
    bounds: Bounds = field(default_factory=Bounds)

    @cached_property
    def safe(self) -> bool:
        return (self.ours or cannot_raise(self.expression)) and all(slot.safe for slot in self.inputs)

    def add_to(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        aliases = {name: slot for name, slot in zip(self.names, self.inputs, strict=True) if name != slot.id}
        bound = frame.with_columns(named(aliases))
        if self.dtype is not None:
            return bound.with_columns(self.expression.alias(self.id)).drop(aliases)
        return with_stand_ins(bound, self.names, self.expression.alias(self.id)).drop(aliases)


@dataclass(frozen=True, eq=False, kw_only=True)
class Enriched(Slot):
    """The value of an enrichment. `inputs` are the columns that it takes, if any."""

    enrichment: Enrichment
    reads_record: bool


@dataclass(frozen=True, eq=False)
class Original(Slot):
    """The index row of a revisit's original, as far as the index alone can tell; null for other captures."""


def named(slots: Mapping[str, Slot]) -> list[pl.Expr]:
    return [slot.column.alias(name) for name, slot in slots.items()]


def ids_of(slots: Iterable[Slot]) -> list[str]:
    return list(dict.fromkeys(slot.id for slot in slots))


def labels_of(slots: Iterable[Slot]) -> str:
    return ", ".join(slot.label for slot in slots)


def highest_cost(slots: Iterable[Slot]) -> Cost:
    return max((slot.cost for slot in slots), default=Cost.INDEX)


def formula_on(label: str, expression: pl.Expr, dtype: pl.DataType | None, inputs: tuple[Slot, ...]) -> Formula:
    """A formula of the library's own, written on its inputs' `column`s."""
    names = tuple(slot.id for slot in inputs)
    return Formula(new_id(label), dtype, highest_cost(inputs), inputs, expression=expression, names=names, ours=True)


def with_inputs(slots: Iterable[Slot], known: Iterable[str] = ()) -> Iterator[Slot]:
    """These slots and all that they are computed from, each once and after its inputs, short of those `known`."""
    seen = set(known)

    def visit(slot: Slot) -> Iterator[Slot]:
        if slot.id not in seen:
            seen.add(slot.id)
            for source in slot.inputs:
                yield from visit(source)
            yield slot

    for slot in slots:
        yield from visit(slot)

"""The steps that apply an expression to each row: they test it, add a value to it, or repeat it."""

from dataclasses import dataclass

import polars as pl

from archivespark_py.plan.slots import Formula, Slot, ids_of, labels_of, named
from archivespark_py.plan.steps import Kind, Slots, Step


@dataclass(frozen=True, eq=False)
class Filter(Step):
    """`origin` is shared by the parts of one `a & b`, which see the same rows and so may run in any order."""

    kind = Kind.ROW_WISE
    condition: Slot
    origin: object

    @property
    def reads(self) -> Slots:
        return (self.condition,)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return frame.filter(self.condition.column.cast(pl.Boolean))

    def __str__(self) -> str:
        return f"filter {self.condition.label}"


@dataclass(frozen=True, eq=False)
class Explode(Step):
    """One row per element of the `lists`; `position` numbers them within their row."""

    kind = Kind.ROW_WISE
    lists: Slots
    elements: Slots
    position: Slot

    @property
    def reads(self) -> Slots:
        return self.lists

    @property
    def makes(self) -> Slots:
        return (*self.elements, self.position)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        if any(slot.dtype is None for slot in self.lists):  # with no value to tell it by, a list has the type Null
            schema = frame.collect_schema()
            frame = frame.cast({slot.id: pl.List(pl.Null) for slot in self.lists if schema[slot.id] == pl.Null})
        copies = {element.id: source for element, source in zip(self.elements, self.lists, strict=True)}
        positions = pl.int_ranges(self.lists[0].column.list.len()).alias(self.position.id)
        return frame.with_columns(*named(copies), positions).explode(ids_of(self.makes), keep_nulls=False)

    def __str__(self) -> str:
        return f"explode {labels_of(self.lists)}"


@dataclass(frozen=True, eq=False)
class Derive(Step):
    kind = Kind.ROW_WISE
    formula: Formula

    @property
    def reads(self) -> Slots:
        return self.formula.inputs

    @property
    def makes(self) -> Slots:
        return (self.formula,)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return self.formula.add_to(frame)


@dataclass(frozen=True, eq=False)
class Compute(Derive):
    """A formula that needs other rows, and so runs where it was written."""

    kind = Kind.WHOLE

    def __str__(self) -> str:
        return f"compute {self.formula.label} over all rows"

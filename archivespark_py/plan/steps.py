"""What a step is, and the steps that order, choose, group or join rows. Those on one row are in `row_steps`.

Each is written once, as a function on a Polars frame, and both engines run it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, Literal

import polars as pl

from archivespark_py.plan.slots import Enriched, Original, Slot, labels_of, named

if TYPE_CHECKING:
    from archivespark_py.plan.query import Query

type Slots = tuple[Slot, ...]
type Order = tuple[tuple[Slot, bool], ...]  # each key, and whether it descends
type JoinKind = Literal["inner", "left", "semi", "anti"]

_PLACE = "⟨place⟩"
STARTS_GROUP = "⟨starts group⟩"


class Kind(Enum):
    """Which rows a step must see together."""

    ROW_WISE = auto()
    KEY_WISE = auto()  # all that share its `keys`
    ORDERED = auto()
    WHOLE = auto()


class Step(ABC):
    kind: ClassVar[Kind]

    @property
    @abstractmethod
    def reads(self) -> Slots: ...

    @property
    def makes(self) -> Slots:
        return ()

    @abstractmethod
    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame: ...


def ascending(slots: Slots) -> Order:
    return tuple((slot, False) for slot in slots)


def _sorted(frame: pl.LazyFrame, order: Order) -> pl.LazyFrame:
    """Nulls come last."""
    keys: dict[str, bool] = {}
    for slot, descending in order:
        keys.setdefault(slot.id, descending)
    return frame.sort(list(keys), descending=list(keys.values()), nulls_last=True, maintain_order=True)


def _in_groups(frame: pl.LazyFrame, keys: Slots, order: Order) -> pl.LazyFrame:
    """Each group's rows together and in order. One sort of all rows is far faster than one for each group."""
    starts = pl.any_horizontal(
        pl.int_range(pl.len()) == 0, *(key.column.ne_missing(key.column.shift()) for key in keys)
    )
    return _sorted(frame, (*ascending(keys), *order)).with_columns(starts.alias(STARTS_GROUP))


@dataclass(frozen=True, eq=False)
class Sort(Step):
    """`ties` order the rows whose keys are equal."""

    kind = Kind.ORDERED
    by: Order
    ties: Slots

    @property
    def order(self) -> Order:
        return (*self.by, *ascending(self.ties))

    @property
    def reads(self) -> Slots:
        return tuple(slot for slot, _ in self.order)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return _sorted(frame, self.order)

    def __str__(self) -> str:
        return f"sort by {labels_of(self.reads[: len(self.by)])}"


@dataclass(frozen=True, eq=False)
class Head(Step):
    kind = Kind.ORDERED
    count: int

    @property
    def reads(self) -> Slots:
        return ()

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return frame.head(self.count)

    def __str__(self) -> str:
        return f"head {self.count}"


@dataclass(frozen=True, eq=False)
class Pick(Step):
    """Of the rows that share `keys`, those that come first by `order`: so many, or such a fraction, rounded up."""

    kind = Kind.KEY_WISE
    name: str
    keys: Slots
    order: Order
    size: int | float = 1

    @property
    def reads(self) -> Slots:
        return (*self.keys, *(slot for slot, _ in self.order))

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        numbered = frame.with_row_index(_PLACE)
        if not self.keys:
            chosen = _sorted(numbered, self.order).head(int(self.size))
        elif isinstance(self.size, int) and self.size == 1:
            chosen = _in_groups(numbered, self.keys, self.order).filter(STARTS_GROUP)
        else:
            size = self.size if isinstance(self.size, int) else (pl.len() * self.size).round(9).ceil().cast(pl.Int64)
            groups = _in_groups(numbered, self.keys, self.order).group_by(pl.col(STARTS_GROUP).cum_sum())
            chosen = groups.agg(pl.col(_PLACE).head(size)).explode(_PLACE)
        return numbered.join(chosen.select(_PLACE), on=_PLACE, how="semi", maintain_order="left").drop(_PLACE)

    def __str__(self) -> str:
        return self.name + (f" per {labels_of(self.keys)}" if self.keys else "")


@dataclass(frozen=True, eq=False)
class Window(Step):
    """`result` is an expression on `value` and `STARTS_GROUP`, with the rows that share `keys` together, in `order`."""

    kind = Kind.KEY_WISE
    keys: Slots
    order: Slots
    value: Slot
    expression: pl.Expr
    result: Slot

    @property
    def reads(self) -> Slots:
        return (*self.keys, *self.order, self.value)

    @property
    def makes(self) -> Slots:
        return (self.result,)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        grouped = _in_groups(frame.with_row_index(_PLACE), self.keys, ascending(self.order))
        results = grouped.select(_PLACE, self.expression.alias(self.result.id)).sort(_PLACE)
        return pl.concat([frame, results.drop(_PLACE)], how="horizontal")

    def __str__(self) -> str:
        return f"{self.result.label} per {labels_of(self.keys)}"


@dataclass(frozen=True, eq=False)
class Aggregate(Step):
    """One row per value of the `keys`, sorted by them. `values` name the columns that the `aggregates` make."""

    kind = Kind.KEY_WISE
    keys: Slots
    aggregates: tuple[pl.Expr, ...]
    inputs: Mapping[str, Slot]
    values: Mapping[str, Slot]
    grouped_keys: Slots

    @property
    def reads(self) -> Slots:
        return (*self.keys, *self.inputs.values())

    @property
    def makes(self) -> Slots:
        return (*self.grouped_keys, *self.values.values())

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        keys = {grouped.id: key for grouped, key in zip(self.grouped_keys, self.keys, strict=True)}
        grouped = frame.select(*named(keys), *named(self.inputs)).group_by(*keys).agg(self.aggregates)
        return grouped.rename({name: slot.id for name, slot in self.values.items()}).sort(*keys, nulls_last=True)

    def __str__(self) -> str:
        return f"group by {labels_of(self.keys)}"


@dataclass(frozen=True, eq=False)
class Transform(Step):
    """Any function from a table to another. `position` numbers the new rows."""

    kind = Kind.WHOLE
    name: str
    function: Callable[[pl.LazyFrame], pl.LazyFrame]
    inputs: Mapping[str, Slot]
    outputs: Mapping[str, Slot]
    position: Slot

    @property
    def reads(self) -> Slots:
        return tuple(self.inputs.values())

    @property
    def makes(self) -> Slots:
        return (*self.outputs.values(), self.position)

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        result = self.function(frame.select(named(self.inputs) or pl.int_range(pl.len())))
        return result.rename({name: slot.id for name, slot in self.outputs.items()}).with_row_index(self.position.id)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Join(Step):
    """`right` has its columns under slot ids. An engine replaces a query there by its rows before `apply`."""

    kind = Kind.KEY_WISE
    keys: Slots
    right: Query | pl.LazyFrame
    right_keys: Slots
    added: Slots
    how: JoinKind

    @property
    def reads(self) -> Slots:
        return self.keys

    @property
    def makes(self) -> Slots:
        return self.added

    def apply(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        assert isinstance(self.right, pl.LazyFrame)
        left_on, right_on = ([slot.column for slot in keys] for keys in (self.keys, self.right_keys))
        order: Literal["left", "left_right"] = "left_right" if self.added else "left"
        return frame.join(
            self.right, how=self.how, left_on=left_on, right_on=right_on, coalesce=False, maintain_order=order
        )

    def __str__(self) -> str:
        return f"{self.how} join on {labels_of(self.keys)}"


@dataclass(frozen=True, eq=False)
class Enrich:
    """Values that a worker computes together. `captures` are the index columns that it gets with each row."""

    makes: tuple[Enriched, ...]
    captures: Slots

    @property
    def columns(self) -> Slots:
        return tuple({slot.id: slot for value in self.makes for slot in value.inputs}.values())

    @property
    def reads(self) -> Slots:
        return (*self.captures, *self.columns)

    def __str__(self) -> str:
        return f"compute {labels_of(self.makes)}"


@dataclass(frozen=True, eq=False)
class LookUp:
    """Finds the originals of revisits in the unfiltered index."""

    original: Original

    @property
    def reads(self) -> Slots:
        return self.original.inputs

    @property
    def makes(self) -> Slots:
        return (self.original,)

    def __str__(self) -> str:
        return "look up the originals of revisits"

"""Aggregates that can be taken of each part first, so that only their results are shuffled."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from archivespark_py.plan.expressions import is_row_wise
from archivespark_py.plan.steps import Aggregate

type Reduce = Callable[[pl.Expr], pl.Expr]

# Each aggregate, and what combines its results.
_COMBINED_BY: tuple[tuple[Reduce, Reduce], ...] = (
    (pl.Expr.len, pl.Expr.sum),
    (pl.Expr.count, pl.Expr.sum),
    (pl.Expr.sum, pl.Expr.sum),
    (pl.Expr.min, pl.Expr.min),
    (pl.Expr.max, pl.Expr.max),
    (pl.Expr.first, pl.Expr.first),
    (pl.Expr.last, pl.Expr.last),
)


def combining(step: Aggregate) -> Aggregate | None:
    """The step that makes one result of this step's results on several parts, if there is one."""
    if len(step.aggregates) != len(step.values):
        return None
    combined = []
    for aggregate, (name, slot) in zip(step.aggregates, step.values.items(), strict=True):
        combine = _combined_by(aggregate.meta.undo_aliases())
        # A sum of floats depends on how it is grouped.
        if not combine or slot.dtype is None or (combine is pl.Expr.sum and not slot.dtype.is_integer()):
            return None
        combined.append(combine(pl.col(name)))
    return replace(step, keys=step.grouped_keys, aggregates=tuple(combined), inputs=step.values)


def _combined_by(aggregate: pl.Expr) -> Reduce | None:
    if aggregate.meta.eq(pl.len()):
        return pl.Expr.sum
    if len(inputs := aggregate.meta.pop()) != 1:
        return None
    if aggregate.meta.eq(inputs[0].cast(pl.Int64)):
        inner = inputs[0]
        counts = [pl.len(), *(count(of) for of in inner.meta.pop() for count in (pl.Expr.len, pl.Expr.count))]
        return _combined_by(inner) if any(map(inner.meta.eq, counts)) else None
    if not is_row_wise(inputs[0]) or not inputs[0].meta.root_names():
        return None
    return next((combine for reduce, combine in _COMBINED_BY if aggregate.meta.eq(reduce(inputs[0]))), None)

"""Expressions on a column that declares no type and has, in these rows, no value to tell it by."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

_STAND_INS = (pl.Null(), pl.String(), pl.Int64(), pl.List(pl.Null), pl.List(pl.String), pl.Datetime())


def with_stand_ins(frame: pl.LazyFrame, inputs: Sequence[str], expression: pl.Expr) -> pl.LazyFrame:
    """Nulls are nulls in any type, so the first type that the expression accepts gives the right result."""
    schema = frame.collect_schema()
    unknown = [name for name in inputs if schema[name] in (pl.Null, pl.List(pl.Null))]
    if not unknown:
        return frame.with_columns(expression)
    rows = frame.collect(engine="in-memory")
    for dtype in _STAND_INS:
        with suppress(pl.exceptions.PolarsError):
            casts: Any = {name: dtype if schema[name] == pl.Null else pl.List(dtype) for name in unknown}
            result = rows.cast(casts).with_columns(expression)[expression.meta.output_name()]
            return rows.with_columns(result.cast(pl.Null) if result.is_null().all() else result).lazy()
    return frame.with_columns(pl.lit(None).alias(expression.meta.output_name()))

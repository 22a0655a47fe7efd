"""What users pass for columns, as Polars expressions."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError

type Value = str | pl.Expr | Enrichment
type Values = Value | Iterable[Value]


def as_expression(value: Value) -> pl.Expr:
    """Text names a column; any other plain value is a constant."""
    if isinstance(value, Enrichment):
        return value.col
    if callable(value) and not isinstance(value, pl.Expr):
        raise ArchiveSparkError(
            f"{value!r} is a function, not a column. Use col(...), call it, or apply it with filter_value or .map."
        )
    return pl.col(value) if isinstance(value, str) else value if isinstance(value, pl.Expr) else pl.lit(value)


def flattened(arguments: Iterable[Any]) -> list[Any]:
    """Arguments may be given one by one, or in lists."""
    return [one for value in arguments for one in (value if isinstance(value, list | tuple) else [value])]


def as_expressions(values: Iterable[Values], named: Mapping[str, Value] | None = None) -> list[pl.Expr]:
    unnamed = map(as_expression, flattened(values))
    return [*unnamed, *(as_expression(value).alias(name) for name, value in (named or {}).items())]

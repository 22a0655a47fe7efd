"""Taking a Polars expression apart."""

from collections.abc import Callable

import polars as pl


def operands(expression: pl.Expr, operator: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> tuple[pl.Expr, pl.Expr] | None:
    """The two expressions that the operator joins into this one, if it does."""
    try:
        parts = expression.meta.pop()
    except pl.exceptions.PolarsError:
        return None
    if len(parts) == 2:
        for left, right in (parts, parts[::-1]):
            if operator(left, right).meta.eq(expression):
                return left, right
    return None

"""Which row groups of a Parquet file can hold wanted rows, going by their smallest and largest values.

Polars does this itself for local files. Remote ones are read through `storage`, for its pace, cache and checks.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from archivespark_py.index.operands import operands

type Test = Callable[[pl.Expr, pl.Expr, pl.Expr], pl.Expr]

_MAY_HOLD: dict[Callable[[pl.Expr, pl.Expr], pl.Expr], Test] = {
    operator.eq: lambda low, high, value: (low <= value) & (high >= value),
    operator.lt: lambda low, _, value: low < value,
    operator.le: lambda low, _, value: low <= value,
    operator.gt: lambda _, high, value: high > value,
    operator.ge: lambda _, high, value: high >= value,
    pl.Expr.is_in: lambda low, high, values: (low <= values.list.max()) & (high >= values.list.min()),
    lambda text, start: text.str.starts_with(start): lambda low, high, start: (
        (low.str.head(start.str.len_chars()) <= start) & (high >= start)
    ),
}


def possible_groups(metadata: Any, schema: Mapping[str, pl.DataType], conditions: Sequence[pl.Expr]) -> list[int]:
    """`metadata` is pyarrow's. A condition that cannot be judged rules nothing out."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    positions = {metadata.schema.column(at).path: at for at in range(metadata.num_columns)}
    possible = pl.repeat(True, len(groups), eager=True)
    for condition in conditions:
        try:
            extremes = pl.DataFrame(
                pl.Series(f"{end} {name}", [_extreme(group, positions[name], end) for group in groups]).cast(
                    schema[name]
                )
                for name in set(condition.meta.root_names())
                for end in ("min", "max")
            )
            possible &= extremes.with_columns(may=_may_hold(condition).fill_null(True))["may"]
        except KeyError, pl.exceptions.PolarsError:
            continue
    return possible.arg_true().to_list()


def _extreme(group: Any, position: int, end: str) -> Any:
    statistics = group.column(position).statistics
    return getattr(statistics, end) if statistics and statistics.has_min_max else None


def _may_hold(condition: pl.Expr) -> pl.Expr:
    for join in (operator.and_, operator.or_):
        if sides := operands(condition, join):
            both: pl.Expr = join(*map(_may_hold, sides))
            return both
    for comparison, test in _MAY_HOLD.items():
        sides = operands(condition, comparison)
        if sides and sides[0].meta.is_column() and not sides[1].meta.root_names():
            name = sides[0].meta.output_name()
            return test(pl.col(f"min {name}"), pl.col(f"max {name}"), sides[1])
    return pl.lit(True)

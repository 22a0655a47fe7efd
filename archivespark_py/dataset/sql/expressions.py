"""The expressions of a SQL query, as Polars expressions on a dataset."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.scope import explained
from archivespark_py.dataset.sql.constants import with_fitting_constants
from archivespark_py.dataset.sql.syntax import Node, column, function_name, own, text_of
from archivespark_py.plan.expressions import is_row_wise
from archivespark_py.plan.slots import Cost

if TYPE_CHECKING:
    from archivespark_py.dataset.selecting import Selecting

_AGGREGATES = (
    "any_value approx_count_distinct approx_quantile arg_max arg_min array_agg avg bool_and bool_or corr count "
    "count_if covar covar_pop covar_samp every first group_concat last listagg max max_by median min min_by "
    "quantile_cont quantile_disc stddev stddev_samp stdev stdev_samp string_agg sum total var var_samp variance"
)
AGGREGATES = frozenset(_AGGREGATES.split())


class NoSteps(Exception):
    """This `SELECT` has no equal among a dataset's steps, so Polars must run it whole."""


def is_aggregate(node: Node) -> bool:
    """A call such as `sum(x)`, with any `FILTER`, unless it has an `OVER`."""
    call = node.this if isinstance(node, exp.Filter) else node
    wrapped = isinstance(node.parent, exp.Window | exp.Filter) and node.arg_key == "this"
    return function_name(call) in AGGREGATES and not wrapped


def is_on_index(node: Node, dataset: Selecting) -> bool:
    return all(dataset._scope.slot(one.name).cost is not Cost.PAYLOAD for one in own(node, exp.Column))


def translated(dataset: Selecting, nodes: list[Node], aggregates: bool = False) -> tuple[Selecting, list[pl.Expr]]:
    """The expression for each node, and the dataset with the further columns that those read."""

    def with_parts_as_columns(node: Node) -> Node:
        nonlocal dataset
        if not _needs_its_table(node, dataset):
            return node
        dataset = dataset.with_columns(_through_its_table(node, dataset).alias(name := text_of(node)))
        return column(name)

    expressions = []
    for node in nodes:
        if node.find(exp.Query):
            raise NoSteps
        plain = with_fitting_constants(node, dataset._scope).transform(with_parts_as_columns)
        expression = _membership(plain, dataset)
        if expression is None:
            try:
                expression = pl.sql_expr(text_of(plain))
            except pl.exceptions.PolarsError:
                raise NoSteps from None
        if not aggregates and plain.find(exp.Column, exp.Star) and not is_row_wise(expression):
            raise NoSteps
        expressions.append(expression)
    return dataset, expressions


def _membership(node: Node, dataset: Selecting) -> pl.Expr | None:
    """`column IN (constants)` as `is_in`, which an index can seek by."""
    if not isinstance(node, exp.In) or not isinstance(node.this, exp.Column) or not node.expressions:
        return None
    dtype, subject = dataset._scope.slot(node.this.name).dtype, pl.col(node.this.name)
    if dtype == pl.String and all(one.is_string for one in node.expressions):
        return subject.is_in([one.name for one in node.expressions])
    if dtype and dtype.is_integer() and all(one.is_int for one in node.expressions):
        return subject.is_in([one.to_py() for one in node.expressions])
    return None


def _needs_its_table(node: Node, dataset: Selecting) -> bool:
    """Polars reads windows, keys of maps and dates given as text rightly only where it knows the columns' types."""
    if not isinstance(node, exp.Window | exp.Bracket | exp.Predicate):
        return False
    types = [dataset._scope.slot(one.name).dtype for one in own(node, exp.Column)]
    if any(dtype is None for dtype in types):
        return False
    if isinstance(node, exp.Predicate):
        has_text = any(one.is_string for one in own(node, exp.Literal))
        is_row_wise = not any(isinstance(one, exp.Window) or is_aggregate(one) for one in node.walk())
        return has_text and is_row_wise and any(dtype and dtype.is_temporal() for dtype in types)
    return isinstance(node, exp.Window) or pl.Map in types


def _through_its_table(node: Node, dataset: Selecting) -> pl.Expr:
    names = list(dict.fromkeys(one.name for one in own(node, exp.Column)))
    if not names:
        if not isinstance(node, exp.Window):
            raise NoSteps
        rows = pl.struct(pl.int_range(pl.len()))
    else:
        rows = pl.struct(names)
    query = f"SELECT {text_of(node)} AS value FROM self"
    with explained():
        schema = {name: dataset._scope.slot(name).dtype for name in names} or {"literal": pl.Int64()}
        dtype = pl.LazyFrame(schema=schema).sql(query).collect_schema()["value"]
    return rows.map_batches(partial(_queried, query), dtype, is_elementwise=not isinstance(node, exp.Window))


def _queried(query: str, rows: pl.Series) -> pl.Series:
    return rows.struct.unnest().lazy().sql(query).collect(engine="in-memory").to_series()

"""The SQL that a dataset has no steps for, run by Polars on no more rows and columns than it needs."""

from contextlib import suppress
from functools import partial, reduce
from operator import and_, or_
from typing import TYPE_CHECKING

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.scope import explained
from archivespark_py.dataset.sql.expressions import NoSteps, is_on_index, translated
from archivespark_py.dataset.sql.names import CORRELATED, TABLE
from archivespark_py.dataset.sql.syntax import Node, conjuncts, own, sources_of, text_of

if TYPE_CHECKING:
    from archivespark_py.dataset.selecting import Selecting


def run_whole(query: Node, table: Selecting) -> Selecting:
    words = {identifier.name for identifier in query.find_all(exp.Identifier) if identifier.arg_key != "alias"}
    inputs = {name: slot for name, slot in table._scope.visible.items() if name in words}
    function = partial(_run, text_of(query), not query.args.get("order"))
    types: dict[str, pl.DataType | None] = dict.fromkeys(query.named_selects)
    if all(slot.dtype is not None for slot in inputs.values()):
        with explained():
            empty = pl.LazyFrame(schema={name: slot.dtype for name, slot in inputs.items()})
            types = dict(function(empty).collect_schema())
    with suppress(NoSteps):
        table = _narrowed(query, table)
    return table._transformed("the rest of the SQL, over all rows", function, inputs, types)


def _run(query: str, needs_order: bool, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Polars gives groups and joins in another order on each run."""
    result = pl.SQLContext({TABLE: rows}).execute(query, eager=False)
    keys = [name for name, dtype in result.collect_schema().items() if not dtype.is_nested()]
    return result.sort(keys, nulls_last=True, maintain_order=True) if needs_order and keys else result


def _narrowed(query: Node, table: Selecting) -> Selecting:
    """The rows that the index conditions of at least one use of the table let through."""
    alternatives = []
    for use in query.find_all(exp.Table):
        select = use.parent_select
        if len(sources_of(select)) > 1 or use.alias_column_names:
            return table
        usable = [one for one in conjuncts(select.args.get("where")) if _is_about_the_index(one, table)]
        if not usable:
            return table
        table, conditions = translated(table, usable)
        alternatives.append(reduce(and_, conditions))
    return table.filter(reduce(or_, alternatives)) if alternatives else table.head(0)


def _is_about_the_index(condition: Node, table: Selecting) -> bool:
    foreign = any(one.meta.get(CORRELATED) or one.meta.get("alias") for one in own(condition, exp.Column, exp.Dot))
    return not foreign and not condition.find(exp.Query) and is_on_index(condition, table)

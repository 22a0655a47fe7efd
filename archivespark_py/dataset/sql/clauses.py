"""Single clauses of SQL, read as `sql` reads them: text in `filter`, and a job's `select` and `sort`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.scope import explained
from archivespark_py.dataset.sql.expressions import NoSteps, translated
from archivespark_py.dataset.sql.names import TABLE, resolved
from archivespark_py.dataset.sql.steps import queried
from archivespark_py.dataset.sql.syntax import Node, conjuncts, parsed, parsed_condition, text_of, within_depth
from archivespark_py.errors import ArchiveSparkError

if TYPE_CHECKING:
    from archivespark_py.dataset.selecting import Selecting


def conditions_in(text: str, dataset: Selecting) -> tuple[Selecting, list[pl.Expr]]:
    """The dataset with the further columns that the conditions read, and each that `AND` joins."""
    with within_depth():
        condition = parsed_condition(text)
        query = exp.select("1").from_(TABLE).where(condition, copy=False)
        tree, _ = resolved(query, dataset._scope, [TABLE])
        try:
            return translated(dataset, conjuncts(tree.args["where"]), aggregates=True)
        except NoSteps:
            if not condition.find(exp.Query):
                with explained():
                    pl.sql_expr(text_of(tree.args["where"].this))  # for Polars' own reason
            raise ArchiveSparkError(
                f"{text!r} is more than a condition on a row. Write it as sql('SELECT * FROM records WHERE ...')."
            ) from None


def selected[D: Selecting](dataset: D, outputs: list[str]) -> D:
    """The dataset with these columns, each as it would follow `SELECT`."""
    with within_depth():
        result = queried(_only(f"SELECT {_listed(outputs)} FROM {TABLE}", outputs), dataset)
    return dataset._derived(result._query, result._scope)


def ordered[D: Selecting](dataset: D, keys: list[str]) -> D:
    """The dataset, with the same columns, sorted by keys that are each as they would follow `ORDER BY`."""
    with within_depth():
        result = queried(_only(f"SELECT * FROM {TABLE} ORDER BY {_listed(keys)}", keys, "order"), dataset)
    if result._scope.visible != dataset._scope.visible:
        raise _more_than_a_clause(keys)
    return dataset._derived(result._query, replace(dataset._scope, order=result._scope.order))


def _listed(texts: list[str]) -> str:
    """A line break ends any comment."""
    return ",".join(f"{text}\n" for text in texts)


def _only(query: str, texts: list[str], *clauses: str) -> Node:
    tree = parsed(query)
    if {name for name, value in tree.args.items() if value} != {"expressions", "from_", *clauses}:
        raise _more_than_a_clause(texts)
    return tree


def _more_than_a_clause(texts: list[str]) -> ArchiveSparkError:
    return ArchiveSparkError(f"{', '.join(texts)!r} is more than values of a row. Write a whole query under `sql`.")

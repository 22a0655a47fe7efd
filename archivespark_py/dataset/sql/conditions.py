"""SQL text in `filter`, read as `sql` reads what follows `WHERE`."""

from typing import TYPE_CHECKING

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.scope import explained
from archivespark_py.dataset.sql.expressions import NoSteps, translated
from archivespark_py.dataset.sql.names import TABLE, resolved
from archivespark_py.dataset.sql.syntax import conjuncts, parsed_condition, text_of, within_depth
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

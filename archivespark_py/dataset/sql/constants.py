"""Constants take the type of the column that they are compared with, as in other databases."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl
from sqlglot import exp

from archivespark_py.columns import defined
from archivespark_py.dataset.scope import Scope
from archivespark_py.dataset.sql.syntax import Node, column, own, text_of
from archivespark_py.errors import ArchiveSparkError

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Between)


def with_fitting_constants(node: Node, scope: Scope) -> Node:
    """A copy of an expression whose columns are all in `scope`."""
    node = node.copy()
    for comparison in own(node, *_COMPARISONS):
        sides = list(comparison.iter_expressions())
        if subject := next((side for side in sides if isinstance(side, exp.Column)), None):
            for side in sides:
                side.replace(_fitted(side, subject.name, scope.slot(subject.name).dtype))
    return node


def _fitted(value: Node, name: str, dtype: pl.DataType | None) -> Node:
    if dtype and dtype.is_numeric() and value.is_string and re.fullmatch(r"[0-9]+", value.name):
        return exp.Literal.number(int(value.name))
    if dtype == pl.String and value.is_number:
        # Read as a number or as text, `timestamp > 2008` would select other rows.
        raise ArchiveSparkError(f"The column '{name}' is text. Compare it with text, as in '{text_of(value)}'.")
    text = value.this if isinstance(value, exp.Cast) and value.is_type("timestamp") else value
    if dtype == pl.Datetime("us", "UTC") and text.is_string and not isinstance(value.parent, exp.In):
        with suppress(ValueError):
            return _moment(datetime.fromisoformat(text.name))
    return value


def _moment(time: datetime) -> Node:
    """Polars' SQL has no constant with a time zone, so a hidden column stands for it."""
    in_utc = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    (name,) = defined(time.isoformat(), pl.lit(in_utc)).meta.root_names()
    return column(name)

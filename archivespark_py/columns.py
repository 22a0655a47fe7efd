"""The columns that exist on use, and expressions that stand for a definition."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from archivespark_py.index import url_parts
from archivespark_py.index.scan import Bounds
from archivespark_py.index.schema import REVISIT_MIME
from archivespark_py.plan.slots import CAPTURE, new_id

ERROR = "error"
ORIGINAL = "original"


def of_capture(name: str) -> pl.Expr:
    """An index or on-use column of the row's capture, whatever has since been selected or assigned."""
    return pl.col(CAPTURE + name)


def _datetime() -> pl.Expr:
    # The Wayback Machine has captures in month or day 00.
    timestamp = of_capture("timestamp").str.replace(r"^(\d{4})00", "${1}01").str.replace(r"^(\d{6})00", "${1}01")
    return timestamp.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", time_zone="UTC", strict=False)


INDEX_COLUMNS: dict[str, Callable[[], pl.Expr]] = {
    "datetime": _datetime,
    "year": lambda: of_capture("timestamp").str.head(4).cast(pl.Int32, strict=False),
    "host": lambda: url_parts.host(of_capture("url")),
    "domain": lambda: url_parts.domain(of_capture("host")),
    "path": lambda: url_parts.path(of_capture("url")),
    "is_revisit": lambda: of_capture("mime").eq_missing(REVISIT_MIME),
}


@dataclass(frozen=True)
class Definition:
    label: str
    expression: pl.Expr
    bounds: Bounds


DEFINITIONS: dict[str, Definition] = {}


def defined(label: str, expression: pl.Expr, bounds: Bounds | None = None) -> pl.Expr:
    """Stands for an expression that is row-wise and cannot raise, which lets the planner move it freely.

    Args:
        label: How `explain` shows it; up to any `(`, also its column name.
        expression: On any columns of the dataset where it is used.
        bounds: What holds for the rows where it is true.
    """
    key = new_id(label)
    DEFINITIONS[key] = Definition(label, expression, bounds or Bounds())
    return pl.col(key).alias(label.partition("(")[0])

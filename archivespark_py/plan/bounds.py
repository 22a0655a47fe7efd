"""What a filter says about the rows that it keeps, for indexes that can seek or be asked."""

import operator
from typing import Any

import polars as pl

from archivespark_py.index.operands import operands
from archivespark_py.index.scan import Bounds, UrlMatch
from archivespark_py.plan.slots import CAPTURE, Formula


def period(first: str, last: str) -> Bounds:
    """From the start of one period to the end of another, each given as the first digits of a timestamp."""
    return Bounds(start=first + "00000101000000"[len(first) :], end=last + "99991231235959"[len(last) :])


def bounds_of(condition: Formula) -> Bounds:
    """A predicate's own bounds, or those of `column == value` and `column.is_in(values)`."""
    if not condition.ours and (urls := _urls_of_alternatives(condition.expression, condition)):
        return Bounds(urls=urls)
    if condition.ours or len(condition.inputs) != 1 or not condition.inputs[0].id.startswith(CAPTURE):
        return condition.bounds
    column = condition.inputs[0].label
    if column not in ("url", "host", "domain", "status", "mime", "year"):
        return Bounds()
    values = _allowed_values(condition.expression)
    if not values or not all(isinstance(value, int if column in ("status", "year") else str) for value in values):
        return Bounds()
    match column:
        case "status":
            return Bounds(statuses=frozenset(values))
        case "mime":
            return Bounds(mimes=frozenset(values))
        case "year":
            return period(f"{min(values):04}", f"{max(values):04}")
        case "url":
            return Bounds(urls=tuple(UrlMatch("exact", value) for value in values))
    return Bounds(urls=tuple(UrlMatch("host" if column == "host" else "domain", value) for value in values))


def _urls_of_alternatives(expression: pl.Expr, condition: Formula) -> tuple[UrlMatch, ...] | None:
    """For `has_domain(a) | has_url(b)` and its like."""
    if sides := operands(expression, operator.or_):
        left, right = (_urls_of_alternatives(side, condition) for side in sides)
        return left and right and left + right
    bare = expression.meta.undo_aliases()
    slot = condition.inputs[condition.names.index(bare.meta.output_name())] if bare.meta.is_column() else None
    return slot.bounds.urls if isinstance(slot, Formula) else None


def _allowed_values(expression: pl.Expr) -> list[Any]:
    sides = operands(expression, operator.eq) or operands(expression, pl.Expr.is_in)
    if not sides or not sides[0].meta.is_column() or sides[1].meta.root_names():
        return []
    constant = pl.select(sides[1]).to_series()
    return (constant.explode() if constant.dtype == pl.List else constant).to_list()

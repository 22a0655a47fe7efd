"""What can be known about a Polars expression without running it. In doubt, each answer is the cautious one."""

import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import orjson
import polars as pl

from archivespark_py.index.operands import operands

type Tree = Any

_SAFE_OPERATORS = {"Eq", "EqValidity", "NotEq", "NotEqValidity", "Lt", "LtEq", "Gt", "GtEq", "And", "Or", "Xor"}
_SAFE_OPERATORS |= {"LogicalAnd", "LogicalOr", "Plus", "Minus", "Multiply", "TrueDivide", "FloorDivide", "Modulus"}
_SAFE_FUNCTIONS = {
    "Abs": (),
    "Coalesce": (),
    "FillNull": (),
    "Negate": (),
    "Boolean": ("AllHorizontal", "AnyHorizontal", "IsBetween", "IsIn", "IsNotNull", "IsNull", "Not"),
    "ListExpr": ("Contains", "Length"),
    "StructExpr": ("FieldByName",),
    "TemporalExpr": ("Date", "Day", "Hour", "Minute", "Month", "Quarter", "Week", "WeekDay", "Year"),
    "StringExpr": (
        *("Contains", "ContainsAny", "CountMatches", "EndsWith", "Extract", "Head", "LenBytes", "LenChars"),
        *("Lowercase", "Replace", "Slice", "Split", "StartsWith", "StripChars", "StripPrefix", "StripSuffix"),
        *("Tail", "Uppercase"),
    ),
}


def conjuncts(expression: pl.Expr) -> list[pl.Expr]:
    """`a & b & c` as its parts."""
    parts = operands(expression, lambda left, right: left & right)
    return [conjunct for part in parts for conjunct in conjuncts(part)] if parts else [expression]


def is_row_wise(expression: pl.Expr) -> bool:
    """Whether each row's value depends on that row alone."""
    return bool(_holds(expression, lambda meta: meta.is_row_separable() and meta.is_length_preserving(), _classifiable))


def keeps_length(expression: pl.Expr) -> bool:
    """Whether it gives a value for each row. A Python function, and what cannot be classified, is taken to."""

    def without_functions(kind: str, body: Tree) -> Tree | None:
        return (
            _rewritten(body["input"][0], without_functions)
            if kind == "AnonymousFunction"
            else _classifiable(kind, body)
        )

    return _holds(expression, lambda meta: meta.is_length_preserving(), without_functions) is not False


def _holds(expression: pl.Expr, test: Callable[[Any], bool], rule: Callable[[str, Tree], Tree | None]) -> bool | None:
    meta = expression.meta
    with suppress(pl.exceptions.PolarsError):
        return (meta.is_literal(allow_aliasing=True) and meta.is_scalar()) or test(meta)
    with suppress(pl.exceptions.PolarsError):
        return test(_from_tree(_rewritten(_tree(expression), rule)).meta)
    return None


def polars_reason(error: Exception) -> str:
    """Polars' message, without its plan and with slots under their labels."""
    reason = re.sub(r"⟨(.*?) [\w-]+⟩|·", r"\1", str(error).partition("\n\nResolved plan")[0]).strip()
    hint = " For dates, use has_date or between_dates." if re.search(r'"(timestamp|datetime)"', reason) else ""
    return f"Polars says ({type(error).__name__}): {reason}{hint}"


def _classifiable(kind: str, body: Tree) -> Tree | None:
    """Polars cannot classify these nodes, but each is row-wise exactly when its input is."""
    if kind == "Eval" and body["variant"] in ("List", "ListAgg"):
        return _rewritten(body["expr"], _classifiable)
    if kind == "Function" and _variant(body["function"]) == "StructExpr":
        inputs = body["input"]
        return _rewritten(inputs[0], _classifiable) if len(inputs) == 1 else None
    if kind == "Function" and _is_sql_operator(body):
        inputs = [one for one in _rewritten(body["input"], _classifiable) if "Literal" not in one] or body["input"]
        return {"BinaryExpr": {"left": inputs[0], "op": "Eq", "right": inputs[-1]}}
    return {"Column": "any"} if kind == "Selector" else None


def _is_sql_operator(function: Tree) -> bool:
    """Polars leaves `IN (constants)`, and operators whose meaning depends on types, unresolved in SQL text."""
    match function:
        case {"function": {"Sql": {"Binary": _}}} | {"function": {"Sql": {"IsIn": _}}, "input": [_, {"Literal": _}]}:
            return True
    return False


def cannot_raise(expression: pl.Expr) -> bool:
    """Whether no value of any row can make it fail."""
    try:
        return _is_safe(_tree(expression))
    except pl.exceptions.PolarsError:
        return False


def _is_safe(node: Tree) -> bool:
    match node:
        case {"Column": _} | {"Literal": _}:
            return True
        case {"Alias": [inner, _]} | {"Cast": {"expr": inner, "options": "NonStrict"}}:
            return _is_safe(inner)
        case {"Cast": {"expr": {"Literal": _}}}:
            return True
        case {"BinaryExpr": {"left": left, "op": operator, "right": right}}:
            return operator in _SAFE_OPERATORS and _is_safe(left) and _is_safe(right)
        case {"Ternary": branches}:
            return all(map(_is_safe, branches.values()))
        case {"Function": {"input": [value, {"Literal": _}], "function": {"Sql": {"IsIn": _}}}}:
            return _is_safe(value)
        case {"Function": {"input": inputs, "function": function}}:
            family = _variant(function)
            members = _SAFE_FUNCTIONS.get(family)
            if members is None or (members and _variant(function[family]) not in members):
                return False
            # A pattern or a position that comes from a column can be invalid in one row.
            constant = family != "StringExpr" or all("Literal" in argument for argument in inputs[1:])
            return constant and all(map(_is_safe, inputs))
    return False


def pin_selectors(expression: pl.Expr, visible: Mapping[str, pl.DataType]) -> tuple[pl.Expr, list[str]]:
    """The expression with `pl.all()` and its like spelled out as `visible` columns, and every name that it reads."""
    names = expression.meta.root_names()
    with suppress(pl.exceptions.PolarsError):
        if expression.meta.is_row_separable():  # never true of a selector, and far cheaper than the tree
            return expression, list(dict.fromkeys(names))

    selectors = 0

    def spelled_out(kind: str, body: Tree) -> Tree | None:
        nonlocal selectors
        if kind != "Selector":
            return None
        selectors += 1
        match body:
            case {"ByName": {"names": chosen, "strict": True}}:
                pass
            case _:
                chosen = pl.LazyFrame(schema=visible).select(_from_tree({kind: body})).collect_schema().names()
        names.extend(chosen)
        return {kind: {"ByName": {"names": chosen, "strict": True}}}

    try:
        tree = _rewritten(_tree(expression), spelled_out)
    except pl.exceptions.ComputeError:  # a Python function that does not pickle
        return expression, list(dict.fromkeys(names or visible))
    return _from_tree(tree) if selectors else expression, list(dict.fromkeys(names))


def _tree(expression: pl.Expr) -> Tree:
    return orjson.loads(expression.meta.serialize(format="json"))


def _from_tree(tree: Tree) -> pl.Expr:
    return pl.Expr.deserialize(io.BytesIO(orjson.dumps(tree)), format="json")


def _variant(node: Tree) -> str:
    return node if isinstance(node, str) else str(next(iter(node)))


def _rewritten(node: Tree, rule: Callable[[str, Tree], Tree | None]) -> Tree:
    if isinstance(node, list):
        return [_rewritten(child, rule) for child in node]
    if not isinstance(node, dict) or "Literal" in node:
        return node
    if len(node) == 1 and (replacement := rule(*next(iter(node.items())))) is not None:
        return replacement
    # Beside "input", "function" names what is called. In a window, it is an expression like any other.
    name = "function" if "input" in node else None
    return {key: child if key == name else _rewritten(child, rule) for key, child in node.items()}

"""Runs in a worker: a user's result in the plain types that a column can hold."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import asdict, is_dataclass
from datetime import date, time, timedelta
from typing import Any

# What a declared type allows: None for anything, Python types, `[element]`, or a dict of fields.
type Shape = tuple[type, ...] | list[Shape] | dict[str, Shape] | None


class Lookup(dict[Any, Any]):
    """A mapping whose keys are data, such as a `Counter`, rather than the names of fields."""


def as_cell(shape: Shape, value: Any) -> Any:
    """Polars would quietly turn many a value into the declared type, such as a text into a list of its letters."""
    cell = _plain(value)
    _check(shape, cell)
    return cell


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool, bytes) or isinstance(value, date | time | timedelta):
        return value
    for kind in (str, bytes, int, float):
        if isinstance(value, kind):
            return kind(value)  # type: ignore[arg-type]
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if isinstance(value, Mapping):
        has_fields = type(value) is dict and all(isinstance(key, str) for key in value)
        return (dict if has_fields else Lookup)((_plain(key), _plain(item)) for key, item in value.items())
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, tuple) and (hasattr(value, "_fields") or len(set(map(type, value)) - {type(None)}) > 1):
        names = getattr(value, "_fields", None) or [f"field_{position}" for position in range(len(value))]
        return dict(zip(names, map(_plain, value), strict=True))
    if isinstance(value, Iterable):
        return [_plain(item) for item in (sorted(value) if isinstance(value, Set) else value)]
    raise TypeError(f"a column cannot hold a {type(value).__name__}; return text, numbers, dates, lists or dicts")


def _check(shape: Shape, cell: Any) -> None:
    match shape, cell:
        case (None, _) | (_, None):
            pass
        case list([element]), list():
            for item in cell:
                _check(element, item)
        case dict(fields), dict() if cell.keys() <= fields.keys():
            for name, item in cell.items():
                _check(fields[name], item)
        case tuple(kinds), _ if isinstance(cell, kinds):
            pass
        case _:
            raise TypeError(f"the value {cell!a:.80} is not of the declared type")

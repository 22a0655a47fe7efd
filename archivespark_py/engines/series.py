"""The cells that workers send, as Polars columns; and the type of a column that declares none."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import reduce
from typing import Any

import polars as pl

from archivespark_py.engines.cells import Lookup, Shape
from archivespark_py.engines.compaction import compacted
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import Slot

_MOST_FIELDS = 500
_UNFIT = (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError)
_KINDS: dict[Any, tuple[type, ...]] = {
    pl.String: (str,),
    pl.Binary: (bytes,),
    pl.Boolean: (bool,),
    pl.Date: (date,),
    pl.Datetime: (datetime,),
    pl.Map: (dict,),
}


class Unfit(Exception):
    """Cells that their column cannot hold: the reason, by position among them."""

    def __init__(self, reasons: dict[int, str]) -> None:
        self.reasons = reasons


def shape_of(dtype: Any) -> Shape:
    if isinstance(dtype, pl.List):
        return [shape_of(dtype.inner)]
    if isinstance(dtype, pl.Struct):
        return {field.name: shape_of(field.dtype) for field in dtype.fields}
    if dtype is not None and (dtype.is_integer() or dtype.is_float()):
        return (int,) if dtype.is_integer() else (int, float)
    return dtype and _KINDS.get(dtype.base_type())


def as_series(slot: Slot, cells: list[Any]) -> pl.Series:
    """Texts come as UTF-8, which spares this process decoding and encoding them."""
    if slot.dtype == pl.String:
        return pl.Series(slot.id, cells, pl.Binary).cast(pl.String)
    dtype = slot.dtype or _inferred(cells, slot.label)
    try:
        series = pl.Series(slot.id, cells, dtype, strict=True)
        # Each list is built with a buffer of its own, which is mostly empty.
        return compacted(series.to_frame()).to_series() if isinstance(dtype, pl.List) else series
    except _UNFIT:
        reasons = {}
        for position, cell in enumerate(cells):
            try:
                pl.Series([cell], dtype=dtype, strict=True)
            except _UNFIT:
                reasons[position] = f"{slot.label}: the value {cell!a:.80} does not fit the type {dtype}"
        if reasons:
            raise Unfit(reasons) from None
        raise


def _inferred(cells: Iterable[Any], name: str) -> pl.DataType:
    by_kind: dict[type, list[Any]] = {}
    for cell in cells:
        by_kind.setdefault(type(cell), []).append(cell)
    dtypes: list[pl.DataType] = []
    for kind, alike in by_kind.items():
        if kind is list:
            dtypes.append(pl.List(_inferred((item for items in alike for item in items), name)))
        elif kind is Lookup:
            keys, values = (key for one in alike for key in one), (value for one in alike for value in one.values())
            dtypes.append(pl.Map(_inferred(keys, name), _inferred(values, name)))
        elif kind is dict:
            names = _few(dict.fromkeys(key for one in alike for key in one), name)
            dtypes.append(pl.Struct({key: _inferred((one.get(key) for one in alike), name) for key in names}))
        else:
            dtypes.append(pl.Int64() if kind is int else pl.Series(alike[:1]).dtype)
    return common_type(dtypes, name)


def common_type(dtypes: Iterable[pl.DataType], name: str) -> pl.DataType:
    """The type that holds the values of all without changing their kind."""

    def both(one: Any, other: Any) -> Any:
        if one == other or pl.Null in (one, other):
            return other if one == pl.Null else one
        if one.is_numeric() and other.is_numeric():
            return pl.Float64() if one.is_float() or other.is_float() else pl.Int64()
        match one, other:
            case pl.List(), pl.List():
                return pl.List(both(one.inner, other.inner))
            case pl.Map(), pl.Map():
                return pl.Map(both(one.key, other.key), both(one.value, other.value))
            case pl.Struct(), pl.Struct():
                first, second = one.to_schema(), other.to_schema()
                keys = _few({**first, **second}, name)
                return pl.Struct({key: both(first.get(key, pl.Null()), second.get(key, pl.Null())) for key in keys})
        raise ArchiveSparkError(
            f"'{name}' is {one} for some records and {other} for others. Make its function return one type, or None."
        )

    dtype: pl.DataType = reduce(both, dtypes, pl.Null())
    return dtype


def _few(fields: dict[str, Any], name: str) -> dict[str, Any]:
    if len(fields) > _MOST_FIELDS:
        raise ArchiveSparkError(
            f"The dicts of '{name}' have over {_MOST_FIELDS} different keys. Declare them as in dtype=dict[str, int]."
        )
    return fields

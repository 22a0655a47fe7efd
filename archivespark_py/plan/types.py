"""The Polars type of an enrichment's values, from a Python annotation."""

import dataclasses
import datetime
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints, is_typeddict

import polars as pl

from archivespark_py.enrichments.base import Enrichment

_PLAIN: dict[Any, pl.DataType] = {
    str: pl.String(),
    bytes: pl.Binary(),
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    datetime.date: pl.Date(),
    datetime.datetime: pl.Datetime("us", "UTC"),
    datetime.timedelta: pl.Duration("us"),
}


def dtype_of(enrichment: Enrichment) -> pl.DataType | None:
    """None where the annotation is missing or too vague, so that only the values can tell."""
    dtype = _from_annotation(enrichment.returns)
    for _ in range(enrichment.depth):
        dtype = dtype and pl.List(dtype)
    return dtype


def _from_annotation(annotation: Any) -> pl.DataType | None:
    if isinstance(annotation, pl.DataType):
        return annotation
    if isinstance(annotation, type) and issubclass(annotation, pl.DataType):
        return annotation()
    if isinstance(annotation, TypeAliasType):
        return _from_annotation(annotation.__value__)
    if is_typeddict(annotation) or dataclasses.is_dataclass(annotation):
        fields = {name: _from_annotation(hint) for name, hint in get_type_hints(annotation).items()}
        known = {name: dtype for name, dtype in fields.items() if dtype is not None}
        return pl.Struct(known) if len(known) == len(fields) else None
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return _PLAIN.get(type(arguments[0]))
    parts = [_from_annotation(argument) for argument in arguments if argument is not NoneType]
    match parts:
        case [pl.DataType() as only] if origin is Union:
            return only
        case [pl.DataType() as element] if origin is list:
            return pl.List(element)
        case [pl.DataType() as key, pl.DataType() as value] if origin is dict:
            return pl.Map(key, value)
    return _PLAIN.get(annotation)

"""Polars frames as the columns of an ordinary Spark DataFrame."""

from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

# What holds every value of a type that Spark lacks.
_WIDER: dict[Any, pl.DataType] = {
    pl.UInt8: pl.Int16(),
    pl.UInt16: pl.Int32(),
    pl.UInt32: pl.Int64(),
    pl.UInt64: pl.Decimal(20, 0),
    pl.Int128: pl.Decimal(38, 0),
    pl.Float16: pl.Float32(),
    pl.Categorical: pl.String(),
    pl.Enum: pl.String(),
    pl.Time: pl.String(),
    pl.Null: pl.String(),
    pl.Duration: pl.Duration("us"),
}


def spark_schema(schema: Mapping[str, pl.DataType]) -> StructType:
    return from_arrow_schema(_widened(pl.DataFrame(schema=schema)).to_arrow().schema, prefer_timestamp_ntz=True)


def as_arrow(frame: pl.DataFrame) -> pa.Table:
    """In exactly the Arrow types that Spark expects for `spark_schema`."""
    return _widened(frame).to_arrow().cast(to_arrow_schema(spark_schema(frame.schema), timezone="UTC"))


def _widened(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(column.cast(_for_spark(column.dtype)) for column in frame)


def _for_spark(dtype: Any) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _for_spark(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Map):
        return pl.Map(_for_spark(dtype.key), _for_spark(dtype.value))
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_for_spark(dtype.inner))
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return _WIDER.get(dtype.base_type(), dtype)

"""Values for formats that have no lists, structs or bytes."""

import polars as pl

from archivespark_py.writers.json_lines import encoded


def flattened(column: pl.Series) -> pl.Series:
    """Lists, structs and maps as JSON, bytes as Base64, and times in ISO 8601. Other values stay as they are."""
    if column.dtype.is_nested():
        texts = [None if value is None else encoded(value).decode() for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    if column.dtype == pl.Binary:
        return column.bin.encode("base64")
    if column.dtype.is_temporal():
        return column.dt.to_string("iso:strict")
    return column if column.dtype.is_numeric() or column.dtype == pl.Boolean else column.cast(pl.String)


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([flattened(column).cast(pl.String) for column in frame])

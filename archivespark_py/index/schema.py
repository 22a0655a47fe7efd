"""The columns that every index has."""

import polars as pl

INDEX_SCHEMA: dict[str, pl.DataType] = {
    "surt_url": pl.String(),
    "timestamp": pl.String(),
    "url": pl.String(),
    "mime": pl.String(),
    "status": pl.Int64(),
    "digest": pl.String(),
    "redirect_url": pl.String(),
    "meta": pl.String(),
    "length": pl.Int64(),
    "offset": pl.Int64(),
    "filename": pl.String(),
}
REVISIT_MIME = "warc/revisit"
# Copies the text columns. The few rows that a filter keeps would otherwise hold on to the buffers of all rows.
OWN_TEXTS = pl.col(pl.String) + ""

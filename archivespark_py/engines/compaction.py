"""The rows that a filter keeps still point into the buffers of all rows, and so would keep those in memory."""

import io

import polars as pl

from archivespark_py.index.schema import OWN_TEXTS


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy that holds its own bytes and no others."""
    if any(dtype.is_nested() or dtype == pl.Binary for dtype in frame.dtypes):
        frame.write_ipc(buffer := io.BytesIO())
        return pl.read_ipc(buffer.getvalue())
    return frame.with_columns(OWN_TEXTS)


def without_slack(kept: pl.DataFrame, source: pl.DataFrame) -> pl.DataFrame:
    """`kept`, copied if it is a small part of the `source` that it came from."""
    return compacted(kept) if 3 * kept.height < source.height else kept

"""The rows that Spark sees: a block of a frame, or the summary of a task."""

import io
from collections.abc import Iterable, Iterator

import polars as pl
import pyarrow as pa

SCHEMA = "part long, source long, position long, data binary"
"""A row belongs to `part`. Within that, rows are ordered by the part that sent them and their `position` there."""

SUMMARY = -1
"""The `position` of a summary."""

_BLOCK_BYTES = 8 << 20
_ARROW_SCHEMA = pa.schema({"part": pa.int64(), "source": pa.int64(), "position": pa.int64(), "data": pa.binary()})


def row(part: int, source: int, position: int, data: bytes | None) -> pa.RecordBatch:
    return pa.record_batch([[part], [source], [position], [data]], schema=_ARROW_SCHEMA)


def encoded(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_ipc(buffer, compression="lz4")
    return buffer.getvalue()


def decoded(data: bytes | bytearray) -> pl.DataFrame:
    return pl.read_ipc(bytes(data))


def in_blocks(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """One or more, none much larger than a block should be."""
    count = int(frame.estimated_size()) // (2 * _BLOCK_BYTES) + 1
    return frame.iter_slices(-(-frame.height // count)) if frame.height else iter([frame])


def merged(frames: Iterable[pl.DataFrame], least_bytes: int = _BLOCK_BYTES) -> Iterator[pl.DataFrame]:
    """Small frames together, as far as they have the same types."""
    held: list[pl.DataFrame] = []
    size = 0
    for frame in frames:
        if held and (size >= least_bytes or frame.schema != held[0].schema):
            yield pl.concat(held, rechunk=True)
            held, size = [], 0
        held.append(frame)
        size += int(frame.estimated_size())
    if held:
        yield pl.concat(held, rechunk=True)

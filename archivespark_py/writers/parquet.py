"""Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl

from archivespark_py.writers.base import Writer

_GROUP_BYTES = 48 << 20


class ParquetWriter(Writer):
    extension = ".parquet"

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        groups = _row_groups(frames)
        first = next(groups)
        if (second := next(groups, None)) is None:
            first.write_parquet(sink)
            return
        # Polars' own sink buffers by rows, which is gigabytes when each row holds a page.
        from pyarrow import parquet

        with parquet.ParquetWriter(sink, first.to_arrow().schema, compression="zstd") as file:
            for group in chain((first, second), groups):
                file.write_table(group.to_arrow())


def _row_groups(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    size = 0
    for frame in frames:
        if size >= _GROUP_BYTES and frame.height:
            yield pl.concat(held)
            held, size = [], 0
        held.append(frame)
        size += int(frame.estimated_size())
    yield pl.concat(held)

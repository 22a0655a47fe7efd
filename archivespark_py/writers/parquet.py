"""Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import BinaryIO

import polars as pl

from archivespark_py.writers.base import Writer

_GROUP_BYTES = 48 << 20
_GROUPS_AT_ONCE = 2


class ParquetWriter(Writer):
    extension = ".parquet"

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        groups = _row_groups(frames)
        held = list(islice(groups, _GROUPS_AT_ONCE + 1))
        if len(held) <= _GROUPS_AT_ONCE:
            pl.concat(held).write_parquet(sink, compression_level=1)
            return
        # Polars' own sink buffers by rows, which is gigabytes when each row holds a page.
        from pyarrow import parquet

        schema = held[0].clear().to_arrow().schema
        with parquet.ParquetWriter(sink, schema, compression="zstd", dictionary_pagesize_limit=1 << 16) as file:
            for group in chain((held.pop(0) for _ in range(len(held))), groups):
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

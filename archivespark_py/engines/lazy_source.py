"""A stream of frames as a Polars LazyFrame."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing

import polars as pl
from polars.io.plugins import register_io_source

type Rows = Callable[[list[str], pl.Expr | None, int | None], Generator[pl.DataFrame]]


def lazy_source(schema: Mapping[str, pl.DataType], rows: Rows) -> pl.LazyFrame:
    """`rows(columns, condition, limit)` must apply the limit, and then the condition. Polars does neither again."""

    def source(
        columns: list[str] | None, condition: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        with closing(rows(columns or list(schema)[: None if columns is None else 1], condition, limit)) as frames:
            yield from frames

    return register_io_source(source, schema=dict(schema))

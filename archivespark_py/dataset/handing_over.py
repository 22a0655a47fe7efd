"""Methods that run the query and give its rows to Python."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, cast, overload

import polars as pl

from archivespark_py.dataset.arguments import Value, as_expression
from archivespark_py.dataset.rows import Chunk, Row
from archivespark_py.dataset.selecting import Selecting
from archivespark_py.engines.lazy_source import lazy_source
from archivespark_py.engines.local import LocalEngine
from archivespark_py.engines.run import Run
from archivespark_py.engines.spark import spark_engine
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import Slot

if TYPE_CHECKING:
    import pandas
    import pyarrow
    import pyspark.sql

    from archivespark_py.engines.spark.engine import SparkEngine

_CHUNK_ROWS = 2_000


class HandingOver(Selecting):
    def __iter__(self) -> Iterator[Row]:
        """Each record in turn, as a mapping with `record["url"]` and `record.value(enrichment)`."""
        return self._rows(self._query)

    def _rows(self, query: Query) -> Generator[Row]:
        held = {slot.id: slot for slot in (*self._scope.visible.values(), *self._scope.captures.values())}
        query = replace(query, outputs=held)

        def on_demand(rows: pl.DataFrame, slot: Slot) -> pl.Series:
            more = Query(query.spec, {"value": slot}, stored=Stored(query, rows))
            with Run(self._settings, within=run) as extra:
                return pl.concat(list(LocalEngine().frames(more, extra))).to_series()

        with self._running() as run, closing(self._engine.frames(query, run)) as frames:
            for frame in frames:
                for part in frame.iter_slices(_CHUNK_ROWS):
                    yield from Chunk(part, self._scope, on_demand)

    def map_values(self, value: Value) -> list[Any]:
        """The values of an enrichment or column, without the nulls."""
        return self._values(value).drop_nulls().to_list()

    def flat_map_values(self, value: Value) -> list[Any]:
        """The elements of every row's list, in one list, without the nulls."""
        values = self._values(value)
        if values.dtype not in (pl.List, pl.Null):
            raise ArchiveSparkError(f"{value!r} is not a list. Use map_values.")
        return [item for items in values.drop_nulls().to_list() for item in items if item is not None]

    def _values(self, value: Value) -> pl.Series:
        return self._collect(self._asking({"value": self._scope.row_wise(as_expression(value))})).to_series()

    @overload
    def to_polars(self, lazy: Literal[False] = False) -> pl.DataFrame: ...
    @overload
    def to_polars(self, lazy: Literal[True]) -> pl.LazyFrame: ...
    def to_polars(self, lazy: bool = False) -> pl.DataFrame | pl.LazyFrame:
        """All rows as a Polars frame. A lazy one takes only the columns and rows that its query asks for."""
        visible = self._scope.visible
        schema = {name: slot.dtype for name, slot in visible.items() if slot.dtype is not None}
        if not lazy or len(schema) < len(visible):  # only running the query can tell the missing types
            frame = self._collect(self._query)
            return frame.lazy() if lazy else frame

        def rows(columns: list[str], condition: pl.Expr | None, limit: int | None) -> Generator[pl.DataFrame]:
            dataset = self if limit is None else self.head(limit)
            dataset = dataset if condition is None else dataset.filter(condition)
            return self._frames(dataset._asking({name: visible[name] for name in columns}))

        return lazy_source(schema, rows)

    def to_arrow(self) -> pyarrow.Table:
        """All rows as an Arrow table."""
        return self.to_polars().to_arrow()

    def to_pandas(self) -> pandas.DataFrame:
        """All rows as a pandas frame. Whole numbers stay whole where some are null."""
        try:
            import pandas
        except ImportError:
            raise ArchiveSparkError("to_pandas needs pandas. Install it: pip install pandas") from None
        frame = self.to_polars()
        converted: pandas.DataFrame = frame.to_pandas(maps_as_pydicts="lossy")
        for column in frame:
            if column.dtype.is_integer() and column.has_nulls():
                converted[column.name] = pandas.array(column.to_list(), str(column.dtype))
        return converted

    def to_spark(self, spark: Any = None) -> pyspark.sql.DataFrame:
        """All rows as a Spark DataFrame. The query runs now, on Spark, which keeps the rows.

        `spark` is by default the session given to `load`, else the active one.
        """
        engine = self._engine if spark is None and not isinstance(self._engine, LocalEngine) else spark_engine(spark)
        with self._running() as run:
            return cast("SparkEngine", engine).data_frame(self._query, run)

    mapValues, flatMapValues, toDataFrame = map_values, flat_map_values, to_polars

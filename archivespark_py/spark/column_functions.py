"""Enrichments on the columns of any Spark DataFrame."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql.functions import col, struct
from pyspark.sql.pandas.functions import arrow_udf

from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.run import Settings
from archivespark_py.engines.spark import spark_session
from archivespark_py.engines.spark.cluster import Cluster
from archivespark_py.engines.spark.spark_types import as_arrow, spark_schema
from archivespark_py.engines.spark.streaming import Link, links_of, streamed
from archivespark_py.engines.spark.tasks import Summary, Task, task_run
from archivespark_py.enrichments import base
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.limits import Limits
from archivespark_py.plan.planner import plan
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import Slot, new_id
from archivespark_py.specs.base import DataSpec


class _NoArchive(DataSpec):
    def scan(self, partition: Any, scan: Any) -> Iterable[pl.DataFrame]:
        return ()


def as_column(enrichment: Enrichment, *, strict: bool = False, limits: Limits | None = None) -> Column:
    """The Spark column of an enrichment of other columns. Where it fails it is null or, if `strict`, the job ends.

    Example:
        frame.withColumn("text", as_column(MainText.of("html")))
    """
    inputs = {name: Slot(new_id(name), None) for name in _column_names(enrichment)}
    value = Scope(inputs).enriched(enrichment)
    if value.dtype is None:
        raise ArchiveSparkError(f"Spark must know the type of {enrichment!r}. Annotate its function, or pass dtype=.")
    spec = _NoArchive()
    given = Query(spec, {slot.id: slot for slot in inputs.values()})
    links = links_of(plan(Query(spec, {"value": value}, stored=Stored(given))))
    call = Cluster(spark_session()).function(partial(_values, links, value.id, Settings(1, strict, limits or Limits())))

    def function(rows: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return call(rows)

    computed = arrow_udf(function, spark_schema({"value": value.dtype})[0].dataType)  # type: ignore[call-overload]
    fields = (col(f"`{name.replace('`', '``')}`").alias(slot.id) for name, slot in inputs.items())
    return computed(struct(*fields)).alias(enrichment.name)  # type: ignore[no-any-return]


def _column_names(source: object) -> list[str]:
    if isinstance(source, base.Column):
        return source.expression.meta.root_names()
    if not isinstance(source, Enrichment):
        raise ArchiveSparkError(f"{source!r} is not an enrichment. Make one with @enrichment or .map.")
    if not source.inputs:
        raise ArchiveSparkError(
            "This enrichment reads an archived record, and a DataFrame has only columns. Give one to its innermost "
            "part, as in MainText.of('html') or HtmlText.of(Html.first('title').of('html'))."
        )
    return [name for one in source.inputs for name in _column_names(one)]


def _values(links: Sequence[Link], value: str, settings: Settings, batches: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for rows in batches:
        with task_run(settings, warns=True) as run, ExitStack() as cleanup:
            frames = streamed(links, Task(0, run, cleanup, Summary()), [pl.Series(rows).struct.unnest()])
            values = pl.concat(frames).select(value)
        yield as_arrow(values).column(0).combine_chunks()

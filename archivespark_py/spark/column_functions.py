"""Enrichments on the columns of any Spark DataFrame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql.functions import arrow_udf

from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.run import Settings
from archivespark_py.engines.spark import spark_session
from archivespark_py.engines.spark.cluster import Cluster
from archivespark_py.engines.spark.spark_types import as_arrow, spark_schema
from archivespark_py.engines.spark.streaming import Link, links_of, streamed
from archivespark_py.engines.spark.tasks import Summary, Task, task_run
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.limits import Limits
from archivespark_py.plan.planner import plan
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import Slot
from archivespark_py.specs.base import DataSpec

_INPUT = Slot("⟨input 0⟩", None)


class _NoArchive(DataSpec):
    def scan(self, partition: Any, scan: Any) -> Iterable[pl.DataFrame]:
        return ()


def udf(enrichment: Enrichment, *, strict: bool = False, limits: Limits | None = None) -> Callable[..., Column]:
    """The enrichment as a function of a Spark column. Where it fails, the value is null or, if `strict`, the job ends.

    Example:
        frame.select(udf(MainText)("html").alias("text"))
    """
    if not isinstance(enrichment, Enrichment):
        raise ArchiveSparkError(f"{enrichment!r} is not an enrichment. Make one with @enrichment or .map.")
    value = Scope({"input": _INPUT}).enriched(enrichment.of("input"))
    if value.dtype is None:
        raise ArchiveSparkError(f"Spark must know the type of {enrichment!r}. Annotate its function, or pass dtype=.")
    spec = _NoArchive()
    query = Query(spec, {"value": value}, stored=Stored(Query(spec, {_INPUT.id: _INPUT})))
    compute = partial(_values, links_of(plan(query)), value.id, Settings(1, strict, limits or Limits()))
    call = Cluster(spark_session()).function(compute)

    def function(columns: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return call(columns)

    function.__name__ = enrichment.name
    return arrow_udf(function, spark_schema({"value": value.dtype})[0].dataType)  # type: ignore[no-any-return]


def _values(links: Sequence[Link], value: str, settings: Settings, columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for column in columns:
        with task_run(settings, warns=True) as run, ExitStack() as cleanup:
            frames = streamed(links, Task(0, run, cleanup, Summary()), [pl.DataFrame({_INPUT.id: column})])
            values = pl.concat(frames).select(value)
        yield as_arrow(values).column(0).combine_chunks()

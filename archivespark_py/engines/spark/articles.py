"""`get_content` on a Spark DataFrame: each task runs it on its own rows."""

import pickle
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import BinaryType, StringType, StructField, StructType

from archivespark_py.engines.spark.cluster import Cluster, by_position
from archivespark_py.engines.spark.remote_calls import executor_errors
from archivespark_py.errors import ArchiveWarning
from archivespark_py.report import Report

_REPORT = "_archivespark_report"


def with_articles(
    frame: DataFrame, column: str, added: Sequence[str], fetch: Callable[..., pl.DataFrame], report: Report
) -> DataFrame:
    """Fetches now, and Spark keeps the result, so that later actions ask no server again."""
    added = [_free(name, {taken.lower() for taken in frame.columns}) for name in added]
    more = [*(StructField(name, StringType()) for name in added), StructField(_REPORT, BinaryType())]
    numbered, extend = by_position(frame), partial(_extended, frame.columns.index(column), added, fetch)
    result = Cluster(frame.sparkSession).mapped(numbered, extend, StructType([*numbered.schema, *more])).persist()
    with executor_errors():
        reports = [pickle.loads(row[0]) for row in result.select(_REPORT).dropna().collect()]
    for count in ("selected", "fetched", "bytes_read"):
        setattr(report, count, sum(getattr(one, count) for one in reports))
    report.problems = [problem for one in reports for problem in one.problems]
    return result.drop(_REPORT).toDF(*frame.columns, *added)


def _free(name: str, taken: Collection[str]) -> str:
    """To Spark, `Title` and `title` are one name."""
    return _free(f"{name}_right", taken) if name in taken else name


def _extended(
    column: int, added: Sequence[str], fetch: Callable[..., pl.DataFrame], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if not batch.num_rows:
            continue
        with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
            found = fetch(pl.DataFrame({"URL": batch[column]}), report=(report := Report())).drop("URL")
        # A number would count within this batch only.
        report.problems = [one if one.filename else replace(one, reason="a row has no URL") for one in report.problems]
        for name, values in zip(added, found, strict=True):
            batch = batch.append_column(name, values.to_arrow().cast(pa.string()))
        yield batch.append_column(_REPORT, pa.array([pickle.dumps(report), *[None] * (batch.num_rows - 1)]))

"""`spark.read.format("webarchive")`."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import polars as pl
import pyarrow as pa
from pyspark.sql import SparkSession, datasource
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from archivespark_py.dataset import Dataset
from archivespark_py.engines.run import Settings
from archivespark_py.engines.scanning import as_slots, planned_scan
from archivespark_py.engines.spark import spark_session
from archivespark_py.engines.spark.cluster import Cluster
from archivespark_py.engines.spark.remote_calls import Batches, on_executors
from archivespark_py.engines.spark.sources import IndexScan, local_paths
from archivespark_py.engines.spark.spark_types import as_arrow, spark_schema
from archivespark_py.engines.spark.streaming import Link, links_of, streamed
from archivespark_py.engines.spark.tasks import Summary, Task, require_paths, task_run
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.loading import load
from archivespark_py.plan.planner import plan
from archivespark_py.plan.slots import Cost
from archivespark_py.report import Problem
from archivespark_py.specs import WarcSpec

_ERROR = "error"
_TESTS: dict[type[datasource.Filter], Callable[[pl.Expr, Any], pl.Expr]] = {
    datasource.EqualTo: operator.eq,
    datasource.GreaterThan: operator.gt,
    datasource.GreaterThanOrEqual: operator.ge,
    datasource.LessThan: operator.lt,
    datasource.LessThanOrEqual: operator.le,
    datasource.In: lambda column, values: column.is_in(list(values)),
    datasource.IsNull: lambda column, _: column.is_null(),
    datasource.IsNotNull: lambda column, _: column.is_not_null(),
    datasource.StringStartsWith: lambda column, text: column.str.starts_with(text),
    datasource.StringEndsWith: lambda column, text: column.str.ends_with(text),
    datasource.StringContains: lambda column, text: column.str.contains(text, literal=True),
}


def register(spark: SparkSession | None = None) -> None:
    """Teach a session, by default the active one, the format `webarchive`, and let it push filters to Python."""
    session = spark_session(spark)
    session.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    session.dataSource.register(type("WebArchive", (WebArchiveSource,), {"environment": Cluster(session).environment}))


class WebArchiveSource(datasource.DataSource):
    """The options are `warc`, the archives of a CDX; `columns`, on-use columns with commas between; and `strict`."""

    environment: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def name(cls) -> str:
        return "webarchive"

    def _records(self) -> Dataset:
        options = self.options
        source = json.loads(options["paths"]) if "paths" in options else options.get("path")
        if not source:
            raise ArchiveSparkError('The format webarchive needs a path. Pass one, as in .load("crawl/").')
        spec = WarcSpec.from_files(source, options["warc"]) if "warc" in options else source
        return load(spec, strict=options.get("strict", "").strip().lower() == "true")

    def schema(self) -> StructType:
        records = self._records()
        more = filter(None, (name.strip() for name in self.options.get("columns", "").split(",")))
        return spark_schema(_with_error(records, list(dict.fromkeys([*records.columns, *more]))).schema)

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        return _Reader(_with_error(self._records(), schema.names), schema, self.environment)


def _with_error(records: Dataset, columns: Sequence[str]) -> Dataset:
    """Unless a payload is read anyway, none is read just to fill `error`."""
    records = records.select([name for name in columns if name != _ERROR] or "url")
    reads = any(slot.cost is Cost.PAYLOAD for slot in records._scope.visible.values())
    return records.with_columns(_ERROR if reads else pl.lit(None, pl.String).alias(_ERROR))


class _Reader(datasource.DataSourceReader):
    def __init__(self, records: Dataset, schema: StructType, environment: Mapping[str, str]) -> None:
        self._records, self._schema, self._environment = records, schema, environment
        self._conditions: list[pl.Expr] = []
        self._read: Batches | None = None
        self._partitions: list[datasource.InputPartition] = []

    def pushFilters(self, filters: list[datasource.Filter]) -> Iterator[datasource.Filter]:
        for one in filters:
            if (condition := self._condition(one)) is None:
                yield one
            else:
                self._conditions.append(condition)

    def _condition(self, one: Any) -> pl.Expr | None:
        if isinstance(one, datasource.Not):
            inner = self._condition(one.child)
            return None if inner is None else ~inner
        if type(one) not in _TESTS or len(one.attribute) != 1 or one.attribute[0] == _ERROR:
            return None
        dtype, value = self._records.schema[one.attribute[0]], getattr(one, "value", ())
        kind = str if dtype == pl.String else int if dtype.is_integer() else bool if dtype == pl.Boolean else None
        is_plain = all(type(item) is kind for item in (value if isinstance(value, tuple) else [value]))
        return _TESTS[type(one)](pl.col(one.attribute[0]), value) if is_plain else None

    def partitions(self) -> Sequence[datasource.InputPartition]:
        self._plan()
        return self._partitions

    def _plan(self) -> None:
        if self._read:
            return
        query, settings = self._records.filter(self._conditions)._query, self._records._settings
        planned = plan(query)
        with task_run(settings) as run:
            scan = planned_scan(run, planned)
            parts = [[part] for part in query.spec.partitions(scan)] or [[]]
        self._partitions = [datasource.InputPartition((part, [])) for part in parts]
        self._partitions[0].value = parts[0], run.problems
        reading = _Reading(
            IndexScan.of(query.spec, scan, partial(as_slots, planned.columns)),
            links_of(planned),
            {name: slot.id for name, slot in query.outputs.items()},
            self._conditions,
            to_arrow_schema(self._schema, timezone="UTC"),
            settings,
            local_paths(query.spec),
        )
        self._read = on_executors(reading, self._environment)

    def __getstate__(self) -> dict[str, Any]:
        """Spark pickles the reader for the executors before it asks for the partitions."""
        self._plan()
        return {"_read": self._read}

    def read(self, partition: datasource.InputPartition) -> Iterator[pa.RecordBatch]:
        assert self._read
        return self._read([partition.value])


@dataclass(frozen=True)
class _Reading:
    index: IndexScan
    links: Sequence[Link]
    outputs: Mapping[str, str]
    conditions: Sequence[pl.Expr]
    schema: pa.Schema
    settings: Settings
    paths: Sequence[str]

    def __call__(self, shares: Iterable[tuple[list[Any], list[Problem]]]) -> Iterator[pa.RecordBatch]:
        """A data source has no report, so what is lost from the index is a row, as in Spark's own formats."""
        require_paths(self.paths)
        [(partitions, known)] = shares
        with task_run(self.settings, warns=True) as run, task_run(self.settings) as indexing, ExitStack() as cleanup:
            task = Task(0, run, cleanup, Summary())
            for frame in streamed(self.links, task, self.index.frames(partitions, indexing)):
                rows = frame.select(pl.col(column).alias(name) for name, column in self.outputs.items())
                yield from self._batches(rows)
            if problems := [*known, *indexing.problems]:
                run.note_all(problems)
                lost = rows.clear(len(problems)).with_columns(pl.Series(_ERROR, map(str, problems)))
                yield from self._batches(lost.filter(True, *self.conditions))

    def _batches(self, rows: pl.DataFrame) -> list[pa.RecordBatch]:
        return as_arrow(rows.select(self.schema.names)).cast(self.schema).to_batches()  # type: ignore[no-any-return]

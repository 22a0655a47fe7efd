"""`spark.read.format("webarchive")`."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, ClassVar, SupportsIndex

import polars as pl
import pyarrow as pa
from pyspark.sql import SparkSession, datasource
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from archivespark_py.dataset import Dataset
from archivespark_py.engines.run import Settings
from archivespark_py.engines.scanning import as_slots, planned_scan
from archivespark_py.engines.spark import spark_session
from archivespark_py.engines.spark.cluster import MACHINES, Cluster, our_variables
from archivespark_py.engines.spark.remote_calls import Batches, on_executors
from archivespark_py.engines.spark.sources import IndexScan, local_paths
from archivespark_py.engines.spark.spark_types import as_arrow, spark_schema
from archivespark_py.engines.spark.streaming import Link, can_stream, links_of, streamed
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
    """Give a session, by default the active one, the format `webarchive` with the driver's present settings.

    Spark finds the format by itself wherever the library is installed, except in editable mode.
    """
    session = spark_session(spark)
    session.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    session.dataSource.register(type("WebArchive", (WebArchiveSource,), {"environment": Cluster(session).environment}))


class WebArchiveSource(datasource.DataSource):
    """The format `webarchive`. Spark makes it in a process of its own, which cannot ask the session anything.

    Its options are `warc`, the archives of a CDX; `columns`, on-use columns with commas between; `where`, a condition
    in SQL; `pushFilters`; and `strict`.
    """

    environment: ClassVar[Mapping[str, str] | None] = None
    _has_reader = False

    @classmethod
    def name(cls) -> str:
        return "webarchive"

    def _is_set(self, option: str) -> bool:
        value = self.options.get(option, "false")
        if value.strip().lower() not in ("true", "false"):
            raise ArchiveSparkError(f"The option {option} is '{value}'. Set it to true or false.")
        return value.strip().lower() == "true"

    def _records(self) -> Dataset:
        options = self.options
        source = json.loads(options["paths"]) if "paths" in options else options.get("path")
        if not source:
            raise ArchiveSparkError('The format webarchive needs a path. Pass one, as in .load("crawl/").')
        spec = WarcSpec.from_files(source, options["warc"]) if "warc" in options else source
        records = load(spec, strict=self._is_set("strict"))
        if "where" in options:
            records = records.filter(options["where"])
            if not all(map(can_stream, links_of(plan(records._query)))):
                raise ArchiveSparkError(
                    f"The option where, {options['where']!r}, needs other rows than the one that it tests. "
                    "Use load(path, spark=spark).filter(...).to_spark()."
                )
        return records

    def schema(self) -> StructType:
        records = self._records()
        more = filter(None, (name.strip() for name in self.options.get("columns", "").split(",")))
        return spark_schema(_with_error(records, list(dict.fromkeys([*records.columns, *more]))).schema)

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        self._has_reader = True
        kind = _FilteringReader if self._is_set("pushFilters") else _Reader
        return kind(_with_error(self._records(), schema.names), schema, self.environment)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """With its reader it goes to the executors, which only ask its name, and may lack this library."""
        return _plain(name=partial(str, self.name())) if self._has_reader else super().__reduce_ex__(protocol)


def _plain(**attributes: Any) -> tuple[Any, ...]:
    return SimpleNamespace, (), attributes


def _with_error(records: Dataset, columns: Sequence[str]) -> Dataset:
    """Unless a payload is read anyway, none is read just to fill `error`."""
    records = records.select([name for name in columns if name != _ERROR] or "url")
    reads = any(slot.cost is Cost.PAYLOAD for slot in records._scope.visible.values())
    return records.with_columns(_ERROR if reads else pl.lit(None, pl.String).alias(_ERROR))


class _Reader(datasource.DataSourceReader):
    def __init__(self, records: Dataset, schema: StructType, environment: Mapping[str, str] | None) -> None:
        self._records, self._schema, self._environment = records, schema, environment
        self._conditions: list[pl.Expr] = []

    @cached_property
    def _planned(self) -> tuple[Batches, int]:
        """What reads a partition, and how many there are."""
        query, settings = self._records.filter(self._conditions)._query, self._records._settings
        planned = plan(query)
        with task_run(settings) as run:
            scan = planned_scan(run, planned)
            partitions = list(query.spec.partitions(scan))
        reading = _Reading(
            IndexScan.of(query.spec, scan, partial(as_slots, planned.columns)),
            partitions,
            run.problems,
            links_of(planned),
            {name: slot.id for name, slot in query.outputs.items()},
            self._conditions,
            to_arrow_schema(self._schema, timezone="UTC"),
            settings,
            local_paths(query.spec),
        )
        count = max(len(partitions), 1)
        if self._environment is not None:
            return on_executors(reading, self._environment), count
        # No more machines can be at work than there are tasks.
        return on_executors(reading, {MACHINES: str(count), **our_variables()}, overrides=False), count

    def partitions(self) -> Sequence[datasource.InputPartition]:
        return [datasource.InputPartition(number) for number in range(self._planned[1])]

    def read(self, partition: datasource.InputPartition) -> Iterator[pa.RecordBatch]:
        return self._planned[0]([partition.value])

    def __reduce__(self) -> tuple[Any, ...]:
        """Executors get only what travels by value, and so can say that they lack this library."""
        call = self._planned[0]
        return _plain(read=lambda partition: call([partition.value]))


class _FilteringReader(_Reader):
    """Only on request: Spark 4.3 gives every query on a loaded DataFrame the filters that were pushed last."""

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


@dataclass(frozen=True)
class _Reading:
    index: IndexScan
    partitions: Sequence[Any]
    listing_problems: Sequence[Problem]
    links: Sequence[Link]
    outputs: Mapping[str, str]
    conditions: Sequence[pl.Expr]
    schema: pa.Schema
    settings: Settings
    paths: Sequence[str]

    def __call__(self, numbers: Iterable[int]) -> Iterator[pa.RecordBatch]:
        """A data source has no report, so what is lost from the index is a row, as in Spark's own formats."""
        require_paths(self.paths)
        [number] = numbers
        partitions, known = self.partitions[number : number + 1], () if number else self.listing_problems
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

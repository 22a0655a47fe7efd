"""Where every query starts."""

from typing import Any

from archivespark_py.dataset import Dataset
from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.base import Engine
from archivespark_py.engines.local import LocalEngine
from archivespark_py.engines.run import Settings
from archivespark_py.engines.spark import spark_engine
from archivespark_py.engines.workers import default_count
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.limits import Limits
from archivespark_py.plan.query import Query
from archivespark_py.specs.base import DataSpec
from archivespark_py.specs.detect import Source, spec_for


def load(
    source: Source,
    *,
    workers: int | None = None,
    spark: Any = None,
    strict: bool = False,
    limits: Limits | None = None,
) -> Dataset:
    """The captures of a web archive, as a lazy dataset.

    Args:
        source: A DataSpec; or a path, glob, folder, URL or list of them, which are told apart by content.
        workers: How many processes read records; by default one for each core.
        spark: A Spark session to run on, instead of this machine.
        strict: Whether a problem ends the run, instead of being reported.
        limits: What one record may cost.

    Example:
        load("crawl/*.warc.gz").keep_valid_pages().select("url", "title").show()
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise ArchiveSparkError(f"workers={workers!r} is not a number of processes. Pass 1 or more.")
    if limits is not None and not isinstance(limits, Limits):
        raise ArchiveSparkError(f"limits={limits!r} is not a Limits. Pass one, as in Limits(seconds=120).")
    spec = spec_for(source)
    settings = Settings(workers or default_count(), strict, limits or Limits())
    return Dataset(Query(spec, {}), Scope.of(spec), _engine(spark, spec), settings)


def _engine(spark: Any, spec: DataSpec) -> Engine:
    if spark is None and spec.spark_frame is not None:
        spark = spec.spark_frame.sparkSession
    return LocalEngine() if spark is None else spark_engine(spark)


class ArchiveSpark:
    """ArchiveSpark's spelling of `load`."""

    load = staticmethod(load)

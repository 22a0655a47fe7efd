"""The Spark engine.

Rows travel as blocks: Polars frames in Arrow's IPC format, each one binary cell of a Spark DataFrame. Spark schedules,
shuffles, caches and retries them, and tasks run the local engine's own steps on them. So every Polars type, order and
comparison means what it means locally, and the JVM never converts a row.
"""

import sys
from typing import TYPE_CHECKING, Any

from archivespark_py.errors import ArchiveSparkError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from archivespark_py.engines.spark.engine import SparkEngine


def spark_session(spark: Any = None) -> SparkSession:
    """The session given, or the active one. PySpark is imported already wherever there is one."""
    sql = sys.modules.get("pyspark.sql")
    session = sql.SparkSession.getActiveSession() if sql and spark is None else spark
    if not sql or not hasattr(session, "createDataFrame"):
        raise ArchiveSparkError(
            f"{'There is no' if spark is None else f'spark={spark!r:.60} is not a'} Spark session. "
            "Install the extra `spark`, and pass spark=SparkSession.builder.getOrCreate()."
        )
    return session  # type: ignore[no-any-return]


def spark_engine(spark: Any) -> SparkEngine:
    session = spark_session(spark)
    from archivespark_py.engines.spark.engine import SparkEngine

    return SparkEngine(session)

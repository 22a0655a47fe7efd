"""What the engine needs to know of a Spark session. It asks only through DataFrames, so that Spark Connect works."""

import os
import warnings
from functools import cached_property
from math import ceil
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from archivespark_py.engines.spark.remote_calls import Batches, on_executors
from archivespark_py.errors import ArchiveSparkError

TASK_BYTES = "spark.archivespark.taskBytes"
MACHINES = "ARCHIVESPARK_MACHINES"


def our_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("ARCHIVESPARK_")}


class Cluster:
    """A session as one run finds it."""

    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def _setting(self, name: str, default: str = "") -> str:
        return self.session.conf.get(name, None) or default

    @cached_property
    def task_bytes(self) -> int:
        """How much of the rows, or of the archives, one task should take."""
        value = self._setting(TASK_BYTES, str(128 << 20))
        if not value.isdecimal() or not int(value):
            raise ArchiveSparkError(f"{TASK_BYTES} is '{value}', which is no number of bytes. Set one like 134217728.")
        return int(value)

    def tasks_for(self, size: int) -> int:
        return max(ceil(size / self.task_bytes), 1)

    @cached_property
    def cores(self) -> int:
        """A range has a partition for each core, and the only element of this one falls in the last."""
        return int(self.session.range(1).select(functions.spark_partition_id()).collect()[0][0]) + 1

    @cached_property
    def is_one_process(self) -> bool:
        return self._setting("spark.master").partition("[")[0] == "local"

    @cached_property
    def _machines(self) -> int:
        """Never too few: the most executors that there can be, each taken for a machine."""
        if self.is_one_process:
            return 1
        executors = ceil(self.cores / int(self._setting("spark.executor.cores", "1")))
        limit = "spark.executor.instances"
        if self._setting("spark.dynamicAllocation.enabled").lower() == "true":
            limit = "spark.dynamicAllocation.maxExecutors"
        return max(executors, int(self._setting(limit, "0")))

    @cached_property
    def environment(self) -> dict[str, str]:
        """The driver's settings, except those that the executors were given their own of."""
        ours = our_variables()
        if MACHINES not in ours:
            ours[MACHINES] = str(self._machines)
        return {name: value for name, value in ours.items() if not self._setting(f"spark.executorEnv.{name}")}

    def function(self, function: Batches) -> Batches:
        return on_executors(function, self.environment)

    def mapped(self, frame: DataFrame, function: Batches, schema: Any) -> DataFrame:
        call = self.function(function)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*pandas", FutureWarning)  # Arrow batches never meet pandas
            return frame.mapInArrow(call, schema)


def by_position(frame: DataFrame) -> DataFrame:
    """A user's frame with numbers for names: `mapInArrow` fails on a column that has a dot or a namesake."""
    return frame.toDF(*map(str, range(len(frame.columns))))

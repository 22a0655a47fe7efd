"""Spark finds the format `webarchive` here: it imports each module named `pyspark_*` for its `DefaultSource`.

It does so in sessions that never use the format, so the library is imported only on use.
"""

from typing import Any

from pyspark.sql.datasource import DataSource


class DefaultSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "webarchive"

    def __new__(cls, options: Any) -> Any:
        from archivespark_py.spark.data_source import WebArchiveSource

        return WebArchiveSource(options)

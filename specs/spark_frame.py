"""Rows of Common Crawl's columnar index in a Spark DataFrame, which stay on the executors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index import columnar
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.specs.common_crawl import CommonCrawlSpec
from archivespark_py.storage.files import Location

_NAME = "The frame"
_PLACE = ("warc_filename", "filename", "warc_record_offset", "offset", "url")


class SparkFrameSpec(CommonCrawlSpec):
    def __init__(self, frame: Any, warc: Location | None) -> None:
        super().__init__("Spark frame", warc)
        columnar.check_is_index(frame.columns, _NAME)
        if twice := next((name for name in frame.columns if frame.columns.count(name) > 1), None):
            raise ArchiveSparkError(f"{_NAME} has two columns called '{twice}'. Drop or rename one.")
        # Spark may give the rows in another order when it makes a lost partition again.
        self.spark_frame = frame.sortWithinPartitions(*(name for name in _PLACE if name in frame.columns))
        schema = _proper(pl.DataFrame(frame.limit(0).toArrow())).schema
        self._columns = {name: dtype for name, dtype in schema.items() if name not in INDEX_SCHEMA}

    def columns(self) -> Mapping[str, pl.DataType]:
        return self._columns

    def partitions(self, scan: Scan) -> Sequence[pl.DataFrame]:
        raise ArchiveSparkError(
            f"{self!r} stays on the executors, but the driver needs it: for a join from a dataset without spark=, "
            "or to find a revisit's original for save_as_warc or for a value that a row was not given by select. "
            "Save the frame as Parquet, and load that with CommonCrawlSpec.from_parquet."
        )

    def scan(self, partition: pl.DataFrame, scan: Scan) -> Iterator[pl.DataFrame]:
        yield columnar.with_our_columns(_proper(partition), scan.columns)

    def __getstate__(self) -> dict[str, Any]:
        """Executors get only the fact that there is a frame."""
        return vars(self) | {"spark_frame": True}


def _proper(rows: pl.DataFrame) -> pl.DataFrame:
    return columnar.with_proper_types(rows, _NAME)

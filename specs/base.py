"""The contract of a DataSpec: list index partitions, scan one into rows, read the records of some rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Record
from archivespark_py.index.scan import Scan
from archivespark_py.limits import Limits

if TYPE_CHECKING:
    import polars as pl

type Capture = Mapping[str, Any]
type Reader = Callable[[Sequence[Capture], Limits], Iterable[Record | RecordError]]


class DataSpec(ABC):
    """Where a collection's index and records come from. A spec must pickle.

    Attributes:
        table_names: What SQL calls the dataset.
        resolves_revisits: Whether `read` gives a revisit its payload. If not, the engine reads its original too.
        remote: Whether `read` waits on a network, so that it gains from large batches.
        has_small_index: Whether reading the whole index costs so little that one reading should serve a whole run.
        locations: The paths that it reads, which no output may replace.
        spark_frame: A Spark DataFrame that holds the index. Each partition is then some of its rows, as a Polars frame.
    """

    table_names: ClassVar[tuple[str, ...]] = ("records",)
    resolves_revisits: bool = False
    remote: bool = False
    has_small_index: bool = False
    locations: tuple[str, ...] = ()
    spark_frame: Any = None

    def columns(self) -> Mapping[str, pl.DataType]:
        """Index columns beside the standard ones. Those that start with `_` reach `read`, but not the user."""
        return {}

    def partitions(self, scan: Scan) -> Sequence[Any]:
        """Pieces of the index that can be scanned independently, in a fixed order. Each must pickle."""
        return [None]

    @abstractmethod
    def scan(self, partition: Any, scan: Scan) -> Iterable[pl.DataFrame]:
        """The rows of one partition, in a fixed order, in frames of bounded size. Absent columns become null.

        Several partitions are scanned at once, in threads, and a run may stop before the last frame.
        """

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        """One record per index row, in the order given; for a record that cannot be read, the error in its place.

        This runs in a worker process. Raise `ArchiveSparkError` only for what spoils the whole run.
        """
        raise ArchiveSparkError(
            f"{self!r} is an index without payloads. To read them, load WarcSpec.from_files(cdx, warc_folder)."
        )

    def reader(self, captures: pl.DataFrame) -> Reader:
        """What is sent to a worker to `read` these rows. Override it to send less than the whole spec."""
        return self.read

    def __repr__(self) -> str:
        return type(self).__name__

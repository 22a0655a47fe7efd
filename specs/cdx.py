"""Index files on their own."""

from collections.abc import Iterable, Sequence
from typing import Self

import polars as pl

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Record
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.collection import Contents, FileCollection
from archivespark_py.specs.survey import Holdings, Locations


def only_indexes(holdings: Holdings, locations: Sequence[str]) -> Holdings:
    """Archives in a folder of indexes are passed over; one that was named is a mistake."""
    others = [entry.file for entry in holdings.all_archives] + holdings.parquet
    if named := next((file for file in others if file.named), None):
        raise ArchiveSparkError(
            f"'{named.path}' is not a CDX index. Pass it to load() directly; in WarcSpec.from_files(cdx, warc), "
            "the index comes first."
        )
    if not holdings.indexes:
        raise ArchiveSparkError(f"'{locations[0]}' holds no CDX index. Check the path, or load archives without one.")
    return Holdings(holdings.files, indexes=holdings.indexes, problems=holdings.problems)


class CdxSpec(FileCollection):
    """CDX, CDXJ or ZipNum files, without payloads."""

    @classmethod
    def from_files(cls, cdx: Locations) -> Self:
        """`cdx` is a path, glob, folder or URL, or a list of them."""
        return cls(cdx)

    fromFiles = from_path = fromPath = from_files

    def _contents(self, holdings: Holdings) -> Contents:
        return Contents(only_indexes(holdings, self.given), places=())

    def reader(self, captures: pl.DataFrame) -> Reader:
        DataSpec.read(self, [], Limits())
        return self.read

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return DataSpec.read(self, captures, limits)

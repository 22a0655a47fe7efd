"""The spec for whatever a user passes to `load`."""

from collections.abc import Iterable

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.specs.base import DataSpec
from archivespark_py.storage.files import Location

type Source = DataSpec | Location | Iterable[DataSpec | Location]


def spec_for(source: Source) -> DataSpec:
    """Files are told apart by their content. A list is read as one collection."""
    items = list(source) if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    specs = [item for item in items if isinstance(item, DataSpec)]
    locations = [item for item in items if not isinstance(item, DataSpec)]
    if locations or not specs:
        specs += _specs_of_files(locations)
    if len(specs) == 1:
        return specs[0]
    from archivespark_py.specs.combined import CombinedSpec

    return CombinedSpec(specs)


def _specs_of_files(locations: list[Location]) -> list[DataSpec]:
    from archivespark_py.specs.warc import NothingToLoad, WarcSpec

    try:
        spec = WarcSpec(locations)
    except NothingToLoad as nothing:
        if not nothing.parquet:
            raise ArchiveSparkError(str(nothing)) from None
        return [_parquet_index([file.path for file in nothing.parquet])]
    # A Parquet file that merely lies among archives is more likely a saved result than an index.
    named = [file.path for file in spec.contents.holdings.parquet if file.named]
    return [spec, _parquet_index(named)] if named else [spec]


def _parquet_index(paths: list[str]) -> DataSpec:
    from archivespark_py.specs.common_crawl import CommonCrawlSpec

    return CommonCrawlSpec.from_parquet(paths)

"""Checking archives byte by byte, and indexes against their archives."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import polars as pl

from archivespark_py.engines.run import Run, Settings
from archivespark_py.engines.scanning import READING_INDEX, partition_rows, scan_for
from archivespark_py.engines.workers import default_count
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.archive_reader import ArchiveReader
from archivespark_py.formats.audit import check_rows
from archivespark_py.index import build
from archivespark_py.index.schema import INDEX_SCHEMA, REVISIT_MIME
from archivespark_py.limits import Limits
from archivespark_py.report import Problem, Report
from archivespark_py.specs.collection import Contents, FileCollection, IndexPart
from archivespark_py.specs.detect import Source, spec_for

_ROWS_AT_ONCE = 1000
_PLACE = {"archive": pl.Int32(), "offset": pl.Int64(), "length": pl.Int64()}
_CLOSING_BYTES = 4


def verify(source: Source, *, workers: int | None = None, strict: bool = False, limits: Limits | None = None) -> Report:
    """Read every byte of some archives, and check their structure, their digests and any index that comes with them.

    Nothing is taken from the cache. In the report, `fetched` counts the captures in the archives, `selected` the
    rows of index files, and `problems` is empty if all is well.

    Args:
        source: What `load` takes, as long as it stands for WARC, ARC, WACZ or CDX files.
    """
    spec = spec_for(source)
    if not isinstance(spec, FileCollection):
        raise ArchiveSparkError(f"{spec!r} has no files to verify. Pass WARC, ARC, WACZ or CDX files, or their folder.")
    with Run(Settings(workers or default_count(), strict, limits or Limits())) as run:
        run.progress.begin(READING_INDEX)
        run.note_all(spec.contents.holdings.problems)
        _Verification(spec, run).check()
    return run.report


class _Verification:
    def __init__(self, spec: FileCollection, run: Run) -> None:
        self._spec, self._run = spec, run
        self._contents: Contents = replace(spec.contents, unindexed=(), superseded=frozenset())
        self._scan = scan_for(run, INDEX_SCHEMA)
        self._archives: dict[tuple[str, int], tuple[int, Archive]] = {}
        for entry, name in self._contents.names.items():
            self._number(entry.as_archive(name))

    def check(self) -> None:
        listed = pl.concat([pl.DataFrame(schema=_PLACE), *self._checked_rows()])
        packages = self._contents.holdings.packages
        # An index beside archives may be of only some of them, but a package's is of all.
        packaged = {self._contents.names[one] for package in packages if packages[package] for one in package.archives}
        numbers = [number for number, archive in self._archives.values() if archive.name in packaged]
        indexed = listed["archive"].unique().append(pl.Series(numbers, dtype=pl.Int32))
        found = pl.concat([pl.DataFrame(schema=_PLACE | {"is_response": pl.Boolean()}), *self._audited(indexed)])
        names = [archive.name for _, archive in self._archives.values()]
        joined = listed.join(found, on=["archive", "offset"], suffix="_found")
        wrong = joined.filter(~(pl.col("length") - pl.col("length_found")).is_between(-_CLOSING_BYTES, _CLOSING_BYTES))
        for number, offset, length, actual in wrong.select(*_PLACE, "length_found").iter_rows():
            self._run.note(Problem(names[number], offset, f"the index gives a length of {length:,}, not {actual:,}"))
        unlisted = found.filter("is_response").join(listed, on=["archive", "offset"], how="anti")
        for number, offset, count in unlisted.group_by("archive").agg(pl.min("offset"), pl.len()).iter_rows():
            self._run.note(Problem(names[number], offset, f"the index lacks {count:,} of its responses, from here on"))

    def _number(self, archive: Archive) -> int:
        return self._archives.setdefault((archive.file.path, archive.start), (len(self._archives), archive))[0]

    def _checked_rows(self) -> Iterator[pl.DataFrame]:
        """Where index files point, once each row has been compared with the record there."""
        for part in self._contents.partitions(self._scan):
            if isinstance(part, IndexPart):
                for frame in partition_rows(self._spec, self._scan, lambda rows: rows, part):
                    self._run.count(selected=frame.height)
                    yield self._check_frame(frame, part.text.entry.path)

    def _check_frame(self, frame: pl.DataFrame, index: str) -> pl.DataFrame:
        archives = {}
        for name in frame["filename"].unique(maintain_order=True):
            if name and (archive := self._contents.archive(name)):
                archives[name] = archive
            else:
                cause = f"name '{name}', which was not found" if name else "name no archive"
                self._run.note(Problem(index, None, f"some rows {cause}, so they could not be checked"))
        frame = frame.filter(pl.col("filename").is_in(list(archives))).sort("filename", "offset")
        limits = self._run.settings.limits
        jobs = (
            (ArchiveReader({name: archives[name] for name in rows["filename"].unique()}), rows.to_dicts(), limits)
            for rows in frame.iter_slices(_ROWS_AT_ONCE)
        )
        for problems in self._run.crew.map(check_rows, jobs):
            self._run.note_all(problems)
        numbers = {name: self._number(archive) for name, archive in archives.items()}
        number = pl.col("filename").replace_strict(numbers, return_dtype=pl.Int32).alias("archive")
        return frame.select(number, "offset", "length") if numbers else pl.DataFrame(schema=_PLACE)

    def _audited(self, indexed: pl.Series) -> Iterator[pl.DataFrame]:
        """Where the captures are, in the archives that have an index."""
        numbers = {archive.name: number for number, archive in self._archives.values()}
        archives = tuple(archive for _, archive in self._archives.values())
        with closing(build.scan(archives, self._scan, audit=True)) as frames:
            for frame in frames:
                self._run.count(fetched=frame.height)
                yield frame.select(
                    pl.col("filename").replace_strict(numbers, return_dtype=pl.Int32).alias("archive"),
                    "offset",
                    "length",
                    is_response=pl.col("status").is_not_null() & pl.col("mime").ne_missing(REVISIT_MIME),
                ).filter(pl.col("archive").is_in(indexed.implode()))
        self._run.count(bytes_read=sum(archive.length for archive in archives))

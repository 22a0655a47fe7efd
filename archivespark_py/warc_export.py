"""`save_as_warc`: the selected records, the originals that their revisits need, and an index of the result."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, tee
from pathlib import Path

import polars as pl

from archivespark_py.engines.batching import TYPICAL_BYTES
from archivespark_py.engines.originals import IS_REVISIT, Originals
from archivespark_py.engines.payload_pass import READING_RECORDS
from archivespark_py.engines.run import Run
from archivespark_py.engines.scanning import scan_for
from archivespark_py.engines.spool import Spool
from archivespark_py.enrichments.shipping import pack
from archivespark_py.formats.archive import Archive
from archivespark_py.index import build
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.plan.query import index_schema
from archivespark_py.plan.slots import CAPTURE
from archivespark_py.report import Problem
from archivespark_py.specs.base import DataSpec
from archivespark_py.storage.files import File
from archivespark_py.storage.output import staged
from archivespark_py.writers.cdx import CdxWriter
from archivespark_py.writers.output import Destination, write_file
from archivespark_py.writers.warc import CopyJob, copy_records, write_warcinfo

_BATCH_BYTES = 16 << 20
_LEAST_BYTES = 4 << 10
_PART_BYTES = 1 << 30
_PLACE = ("_spec", "filename", "offset", "_position")


def save_warc(
    captures: Iterable[pl.DataFrame], spec: DataSpec, run: Run, destination: Destination, companions: bool = False
) -> int:
    """Write all or nothing, and return the number of captures written. `x.warc.gz` gets its index as `x.cdx`.

    Args:
        captures: At least one frame, with the columns of `index_schema(spec)`.
        companions: Whether to copy request and metadata records too. The output is then in the archives' order.
    """
    with ExitStack() as outputs:
        path = outputs.enter_context(staged(destination.path, destination.overwrite, destination.inputs))
        if destination.is_folder:
            path.mkdir()
        else:
            index = outputs.enter_context(staged(index_name(destination.path), destination.overwrite))
        selection = Spool((frame.select(pl.all().name.prefix(CAPTURE)) for frame in captures), run)
        rows = _with_originals(selection, spec, run)
        if companions:
            rows = rows.sort([name for name in _PLACE if name in index_schema(spec)], maintain_order=True)
        export = _Export(spec, run, destination, companions)
        for archive in export.write(Spool(_batches_of(rows), run), path):
            _write_index(archive, Path(index_name(str(archive))) if destination.is_folder else index, run)
        return export.written


def _with_originals(selection: Spool, spec: DataSpec, run: Run) -> pl.LazyFrame:
    """Each capture once: first the originals that were not selected themselves, then the selection."""
    names = list(index_schema(spec))
    selected = selection.lazy().select(pl.col(CAPTURE + name).alias(name) for name in names)
    # A capture that lies in no file is known by its URL and time.
    unplaced = pl.col("offset").is_null()
    key = pl.struct(*(name for name in _PLACE if name in names), pl.when(unplaced).then(pl.col("url", "timestamp")))
    selected = selected.with_columns(_key=key).unique("_key", keep="first", maintain_order=True)
    if spec.resolves_revisits:
        return selected.drop("_key")
    with closing(Originals(spec, run, stops_early=False)) as finder:
        originals = finder.find(selection.lazy(), None)
    is_orphan = originals.select(pl.all_horizontal(pl.all().is_null())).to_series()
    revisits = selection.lazy().filter(IS_REVISIT).select(CAPTURE + "filename", CAPTURE + "offset").collect()
    for filename, offset in revisits.filter(is_orphan).iter_rows():
        run.note(Problem(filename, offset, "this revisit was copied alone: its original is not in this collection"))
    needed = originals.filter(~is_orphan).lazy().with_columns(_key=key).unique("_key", maintain_order=True)
    return pl.concat([needed.join(selected, on="_key", how="anti", maintain_order="left"), selected]).drop("_key")


def _batches_of(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=rows.collect_schema())
    yield from rows.collect_batches()


class _Export:
    """Workers copy batches into scratch files, which are joined here in order."""

    def __init__(self, spec: DataSpec, run: Run, destination: Destination, companions: bool) -> None:
        self._spec, self._run, self._destination, self._companions = spec, run, destination, companions
        unnamed_parts = destination.is_folder and not os.path.splitext(destination.path.rstrip("/" + os.sep))[1]
        self._compression = ".gz" if unnamed_parts else destination.compression
        self.written = 0

    def write(self, rows: Spool, path: Path) -> list[Path]:
        self._run.progress.begin(READING_RECORDS, rows.height, " records")
        parts: list[Path] = []
        jobs, same_jobs = tee(self._jobs(rows))
        for report, (part, job) in zip(
            self._run.crew.map(copy_records, (job for _, job in jobs)), same_jobs, strict=True
        ):
            self._run.note_all(report.problems)
            self._run.count(fetched=report.fetched, bytes_read=report.bytes_read)
            self._run.progress.advance(READING_RECORDS, len(job.captures))
            self.written += report.written
            self._begin_parts(parts, path, part + 1)
            with open(job.path, "rb") as copied, parts[part].open("ab") as sink:
                shutil.copyfileobj(copied, sink)
            os.unlink(job.path)
        self._begin_parts(parts, path, self._destination.parts or 1)
        return parts

    def _begin_parts(self, parts: list[Path], path: Path, count: int) -> None:
        while len(parts) < count:
            name = f"part-{len(parts):05}.warc{self._compression}"
            parts.append(path / name if self._destination.is_folder else path)
            with parts[-1].open("wb") as sink:
                write_warcinfo(parts[-1].name, self._compression, sink)

    def _jobs(self, rows: Spool) -> Iterator[tuple[int, CopyJob]]:
        destination, limits = self._destination, self._run.settings.limits
        passed_rows = passed_bytes = 0
        for frame in rows:
            sizes = frame["length"].fill_null(TYPICAL_BYTES).clip(_LEAST_BYTES, _PART_BYTES)
            before = sizes.cum_sum() - sizes + passed_bytes
            part = before // _PART_BYTES * destination.is_folder
            if destination.parts:
                part = (pl.int_range(frame.height, eager=True) + passed_rows) * destination.parts // max(rows.height, 1)
            numbered = frame.with_columns(_part=part, _batch=before // _BATCH_BYTES)
            for batch in numbered.partition_by("_part", "_batch"):
                scratch = str(self._run.scratch / f"records-{passed_rows}")
                reader = pack(self._spec.reader(batch))
                yield (
                    batch["_part"][0],
                    CopyJob(reader, batch.to_dicts(), scratch, self._compression, self._companions, limits),
                )
                passed_rows += batch.height
            passed_bytes += int(sizes.sum())


def index_name(archive: str) -> str:
    return re.sub(r"(?i)(\.warc)?(\.gz|\.zst)?$", ".cdx", archive, count=1)


def _write_index(path: Path, index: Path, run: Run) -> None:
    """Made from the new file itself, so it cannot but match. Without a version, the file stays out of the cache."""
    columns = INDEX_SCHEMA | build.BUILT_COLUMNS
    scan = replace(scan_for(run, columns), report=lambda problem: None)
    frames = build.scan((Archive(path.name, File(str(path), path.stat().st_size, "")),), scan)
    empty = pl.DataFrame(schema=columns)
    write_file((pl.concat([empty, frame], how="diagonal") for frame in chain([empty], frames)), CdxWriter(), index)

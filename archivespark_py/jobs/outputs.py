"""Turns a job into one query for each output. This meets every mistake that the file's form does not show."""

import glob
import os
import re
from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn, cast

import polars as pl

from archivespark_py.dataset import Dataset
from archivespark_py.engines.base import Engine
from archivespark_py.engines.run import Run
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, Table, output_key
from archivespark_py.jobs.sources import queries_in, specs_in, would_read
from archivespark_py.jobs.steps import with_steps
from archivespark_py.jobs.user_code import Names, users_mistakes
from archivespark_py.limits import Limits
from archivespark_py.loading import load
from archivespark_py.plan.query import Query
from archivespark_py.report import Report
from archivespark_py.specs import DataSpec, WarcSpec
from archivespark_py.specs.collection import FileCollection
from archivespark_py.specs.detect import Source
from archivespark_py.storage.files import is_remote, list_files
from archivespark_py.writers.base import Writer
from archivespark_py.writers.choice import FORMATS, extension_of, format_of
from archivespark_py.writers.output import Destination


@dataclass(frozen=True, eq=False)
class Output:
    """`query` is what its format needs of the `dataset`. WARC and files have no `writer`, but `save` its rows."""

    number: int
    format: str
    destination: Destination
    dataset: Dataset
    query: Query
    writer: Writer | None
    options: Table

    @property
    def path(self) -> Path:
        return Path(self.destination.path)

    @property
    def is_folder(self) -> bool:
        return self.destination.is_folder

    @property
    def paths(self) -> list[Path]:
        """A WARC file has its index beside it."""
        if self.format != "warc" or self.is_folder:
            return [self.path]
        from archivespark_py.warc_export import index_name

        return [self.path, Path(index_name(self.destination.path))]

    def save(self, frames: Generator[pl.DataFrame], path: str) -> Report:
        return _through(self.dataset, _Replay(frames)).save(path, self.format, **self.options)


@dataclass(frozen=True)
class Prepared:
    """`source` is the job's dataset before any step."""

    job: Job
    source: Dataset
    outputs: list[Output]
    names: Names
    manifest: Path

    @property
    def queries(self) -> list[Query]:
        return list(queries_in(output.query for output in self.outputs))

    @property
    def specs(self) -> list[DataSpec]:
        """The source, and any other that a function joins to it."""
        return specs_in(query.spec for query in self.queries)

    def name_of(self, output: Output) -> str:
        return self.job.relative(output.path) + "/" * output.is_folder

    @property
    def work(self) -> Path:
        return self.manifest.with_name(f".{self.manifest.name.removesuffix('.json').removesuffix('.manifest')}.work")


def prepare(job: Job, workers: int | None, spark: Any) -> Prepared:
    names = Names(job)
    source = _loaded(job, names, workers, spark)
    shared = with_steps(source, job.settings, "", job, names)
    outputs = [_output(job, number, table, shared, names) for number, table in enumerate(job.outputs)]
    with job.at("manifest"):
        manifest = Path(_local(job, job.settings.get("manifest", _manifest_name(job))))
    prepared = Prepared(job, source, outputs, names, manifest)
    _check_apart(prepared)
    return prepared


def _manifest_name(job: Job) -> str:
    """Values that give other outputs must not replace the manifest of these."""
    values = job.parameters.used_in(" ".join(output["path"] for output in job.outputs))
    return "-".join([job.path.stem, *(re.sub(r"[^\w.-]+", "_", str(one)) for one in values)]) + ".manifest.json"


def _loaded(job: Job, names: Names, workers: int | None, spark: Any) -> Dataset:
    with job.at("limits"), users_mistakes():
        limits = Limits(**job.settings.get("limits", {}))
    if workers is None and (workers := job.settings.get("workers")) is not None and workers < 1:
        with job.at("workers"):
            raise ArchiveSparkError(f"{workers} is not a number of processes. Write 1 or more.")
    paths, archives = ([_pattern(job, path) for path in job.locations(key)] for key in ("source", "warc"))
    with job.at("warc"):
        for location in archives:
            if not is_remote(location):
                list_files(location)
    with job.at("spec" if "spec" in job.settings else "source"):
        source: Source = names.evaluate(job.settings["spec"]) if "spec" in job.settings else paths
        source = WarcSpec.from_files(paths, archives) if archives else source
        return load(source, workers=workers, spark=spark, strict=job.settings.get("strict", False), limits=limits)


def _pattern(job: Job, location: str) -> str:
    """Brackets in the name of the job's own folder are no part of a pattern."""
    if is_remote(location) or os.path.exists(location):
        return location
    shared = os.path.commonpath([location, job.folder])
    return glob.escape(shared) + location.removeprefix(shared)


def _local(job: Job, text: str) -> str:
    if is_remote(location := job.location(text)):
        raise ArchiveSparkError(f"a job cannot write to '{location}'. Name a local path, and copy it afterwards.")
    return os.path.realpath(location)


class _Asked(BaseException):
    def __init__(self, query: Query, writer: Writer | None = None, parts: int | None = None) -> None:
        self.query, self.writer, self.parts = query, writer, parts


class _Listener:
    """Stands in for the engine, to learn what saving asks of it."""

    def save(self, query: Query, run: Run, writer: Writer, destination: Destination) -> NoReturn:
        raise _Asked(query, writer, destination.parts)

    def frames(self, query: Query, run: Run) -> NoReturn:
        raise _Asked(query)


@dataclass(frozen=True)
class _Replay:
    """Stands in for the engine, with the rows that it would give."""

    rows: Generator[pl.DataFrame]

    def frames(self, query: Query, run: Run) -> Generator[pl.DataFrame]:
        return self.rows


def _through(dataset: Dataset, engine: _Listener | _Replay) -> Dataset:
    return Dataset(dataset._query, dataset._scope, cast(Engine, engine), dataset._settings)


def _output(job: Job, number: int, table: Table, shared: Dataset, names: Names) -> Output:
    with job.at(output_key(number, "path")):
        path = _local(job, table["path"]) + "/" * table["path"].strip().endswith(("/", "\\"))
    with job.at(output_key(number, "format")):
        format = _format(path, table.get("format"))
    path = os.path.join(path, "") if format == "files" else path
    dataset, options = with_steps(shared, table, output_key(number, ""), job, names), table.get("options", {})
    with job.at(output_key(number, "options" if options else "format")), users_mistakes():
        if "parts" in options or "overwrite" in options:
            raise ArchiveSparkError("a job decides on `parts` and `overwrite` itself. Leave them out.")
        try:
            with TemporaryDirectory() as nowhere:
                trial = os.path.join(nowhere, Path(path).name) + "/" * path.endswith(("/", os.sep))
                _through(dataset, _Listener()).save(trial, format, **options)
        except _Asked as asked:
            destination = Destination(path, parts=asked.parts)
            return Output(number, format, destination, dataset, uncached(asked.query), asked.writer, options)
    raise AssertionError(f"saving as {format} ran no query")


def uncached(query: Query) -> Query:
    """A job's parts serve as its cache. One that is left from a notebook would hide the steps before it."""
    if not query.stored:
        return query
    return replace(query, steps=(*uncached(query.stored.query).steps, *query.steps), stored=None)


def _format(path: str, given: str | None) -> str:
    """A folder is Parquet unless it says otherwise."""
    named = next((name for name, extensions in FORMATS.items() if extension_of(path) in extensions), None)
    format = format_of(path, given or named or ("parquet" if Destination(path).is_folder else None))
    if named not in (None, "text", format) and {named, format} not in ({"csv", "tsv"}, {"cdx", "cdxj"}):
        raise ArchiveSparkError(f"'{format}' does not go with the name '{Path(path).name}'. Change one of the two.")
    return format


def _check_apart(prepared: Prepared) -> None:
    job = prepared.job
    for output, other in permutations(prepared.outputs, 2):
        if any(path.is_relative_to(taken) for path in output.paths for taken in other.paths):
            with job.at(output_key(output.number, "path")):
                raise ArchiveSparkError(f"it is, or lies in, {output_key(other.number, 'path')}. Give each its own.")
    specs = prepared.specs
    inputs = [Path(path).resolve() for spec in specs for path in spec.locations if not is_remote(str(path))]
    for output in prepared.outputs:
        with job.at(output_key(output.number, "path")):
            if any(path.is_relative_to(output.path) for path in (job.path, prepared.manifest, *inputs)):
                raise ArchiveSparkError(f"'{output.path}' is or holds the job, its manifest or source. Name another.")
            if output.path.is_relative_to(prepared.work):
                raise ArchiveSparkError(f"'{prepared.work}' is the job's work folder. Name another.")
            if any(_feeds(output, spec) for spec in specs):
                raise ArchiveSparkError(
                    f"the next run would read '{output.path}' as part of the source. Put it in another folder."
                )
            if os.path.ismount(output.path):
                raise ArchiveSparkError(f"'{output.path}' is a mount point. Name a folder inside it.")


def _feeds(output: Output, spec: DataSpec) -> bool:
    """A collection passes over files that are neither archives nor indexes."""
    if isinstance(spec, FileCollection) and output.format not in ("warc", "cdx", "cdxj", "files"):
        return False
    first_part = [output.path / f"part-00000.{output.format}{end}" for end in ("", ".gz")] * output.is_folder
    return any(would_read(spec, path) for path in (*output.paths, *first_part))

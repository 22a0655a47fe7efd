"""Turns a job into one query for each output. This meets every mistake that the file's form does not show."""

import glob
import inspect
import os
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any, cast

from archivespark_py.dataset import Dataset
from archivespark_py.engines.base import Engine
from archivespark_py.engines.run import Run
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, Table, output_key, suggestion
from archivespark_py.jobs.steps import with_steps
from archivespark_py.jobs.user_code import Names, users_mistakes
from archivespark_py.limits import Limits
from archivespark_py.loading import load
from archivespark_py.plan.query import Query
from archivespark_py.report import Report
from archivespark_py.specs import DataSpec, WarcSpec
from archivespark_py.specs.detect import Source
from archivespark_py.storage.files import is_remote
from archivespark_py.writers.base import Writer
from archivespark_py.writers.output import Destination

# The words and extensions that name a format, and how its `save_as_` method ends.
_FORMATS = {
    **{name: name for name in ("parquet", "json", "csv", "text", "cdx", "warc", "files")},
    "jsonl": "json",
    "ndjson": "json",
    "tsv": "csv",
    "txt": "text",
    "cdxj": "cdx",
}
_NOT_ROWS = ("warc", "files")


@dataclass(frozen=True, eq=False)
class Output:
    """`save` writes it whole to any path. Formats that are made of rows have a `writer` too, for the `query`."""

    number: int
    format: str
    destination: Destination
    dataset: Dataset
    query: Query
    writer: Writer | None
    save: Callable[[str], Report]

    @property
    def path(self) -> Path:
        return Path(self.destination.path)

    @property
    def is_folder(self) -> bool:
        return self.format == "files" or self.destination.is_folder


@dataclass(frozen=True)
class Prepared:
    """`source` is the job's dataset before any step."""

    job: Job
    source: Dataset
    outputs: list[Output]
    names: Names
    manifest: Path

    @property
    def spec(self) -> DataSpec:
        return self.source._query.spec

    @property
    def work(self) -> Path:
        return self.manifest.with_name(f".{self.manifest.name.removesuffix('.json').removesuffix('.manifest')}.work")


def prepare(job: Job, workers: int | None, spark: Any) -> Prepared:
    with chdir(job.folder):  # for the paths in calls and modules
        names = Names(job)
        source = _loaded(job, names, workers, spark)
        shared = with_steps(source, job.settings, "", job, names)
        outputs = [_output(job, number, table, shared, names) for number, table in enumerate(job.outputs)]
    with job.at("manifest"):
        manifest = Path(_local(job, job.settings.get("manifest", f"{job.path.stem}.manifest.json")))
    prepared = Prepared(job, source, outputs, names, manifest)
    _check_apart(prepared)
    return prepared


def _loaded(job: Job, names: Names, workers: int | None, spark: Any) -> Dataset:
    with job.at("limits"), users_mistakes():
        limits = Limits(**job.settings.get("limits", {}))
    if workers is None and (workers := job.settings.get("workers")) is not None and workers < 1:
        with job.at("workers"):
            raise ArchiveSparkError(f"{workers} is not a number of processes. Write 1 or more.")
    paths, archives = ([_pattern(job, path) for path in job.locations(key)] for key in ("source", "warc"))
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


class _Recorder:
    """Stands in for the engine, to learn what a `save_as_` method asks of it."""

    def save(self, query: Query, run: Run, writer: Writer, destination: Destination) -> int:
        self.query, self.writer = query, writer
        return 0


def _output(job: Job, number: int, table: Table, shared: Dataset, names: Names) -> Output:
    with job.at(output_key(number, "path")):
        destination = Destination(_local(job, table["path"]) + "/" * table["path"].strip().endswith(("/", "\\")))
    with job.at(output_key(number, "format")):
        word = _format_word(table, destination)
    dataset = with_steps(shared, table, output_key(number, ""), job, names)
    format = _FORMATS[word]
    options = ({"cdxj": True} if word == "cdxj" else {}) | table.get("options", {})
    save = partial(getattr(dataset, f"save_as_{format}"), **options)
    with job.at(output_key(number, "options" if "options" in table else "format")), users_mistakes():
        if "parts" in options or "overwrite" in options:
            raise ArchiveSparkError("a job decides on `parts` and `overwrite` itself. Leave them out.")
        inspect.signature(save.func).bind(destination.path, **options)
        if format in _NOT_ROWS:
            return Output(number, format, destination, dataset, dataset._query, None, save)
        recorder = _Recorder()
        recording = Dataset(dataset._query, dataset._scope, cast(Engine, recorder), dataset._settings)
        getattr(recording, save.func.__name__)(destination.path, **options)
    return Output(number, format, destination, dataset, recorder.query, recorder.writer, save)


def _format_word(table: Table, destination: Destination) -> str:
    name = Path(destination.path).name.lower().removesuffix(destination.compression)
    extension = os.path.splitext(name)[1].removeprefix(".")
    by_name = extension if extension in _FORMATS else "parquet" if destination.is_folder else None
    word: str | None = table.get("format", "").strip().lower() or by_name
    if word is None:
        raise ArchiveSparkError(f"it is missing, and '{table['path']}' does not tell it. {suggestion('', _FORMATS)}")
    if word not in _FORMATS:
        raise ArchiveSparkError(f"there is no format '{word}'. {suggestion(word, _FORMATS)}")
    if _FORMATS.get(extension, "text") not in (_FORMATS[word], "text"):
        raise ArchiveSparkError(f"'{word}' does not go with the name '{table['path']}'. Change one of the two.")
    return word


def _check_apart(prepared: Prepared) -> None:
    job = prepared.job
    for output, other in permutations(prepared.outputs, 2):
        if output.path.is_relative_to(other.path):
            with job.at(output_key(output.number, "path")):
                raise ArchiveSparkError(f"it is, or lies in, {output_key(other.number, 'path')}. Give each its own.")
    inputs = [os.path.realpath(path) for path in prepared.spec.locations if not is_remote(path)]
    for output in prepared.outputs:
        with job.at(output_key(output.number, "path")):
            if any(Path(path).is_relative_to(output.path) for path in (job.path, prepared.manifest, *inputs)):
                raise ArchiveSparkError(f"'{output.path}' is or holds the job, its manifest or source. Name another.")
            if os.path.ismount(output.path):
                raise ArchiveSparkError(f"'{output.path}' is a mount point. Name a folder inside it.")

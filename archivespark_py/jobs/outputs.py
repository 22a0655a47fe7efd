"""One `[[output]]` of a job: its path, its format, and the query and writer that saving it would use."""

import os
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn, cast

import polars as pl

from archivespark_py.dataset import Dataset
from archivespark_py.engines.base import Engine
from archivespark_py.engines.run import Run
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, Table, output_key
from archivespark_py.jobs.steps import with_steps
from archivespark_py.jobs.user_code import Names, users_mistakes
from archivespark_py.plan.query import Query
from archivespark_py.report import Report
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


def output_of(job: Job, number: int, table: Table, shared: Dataset, names: Names) -> Output:
    with job.at(output_key(number, "path")):
        path = job.local_path(table["path"]) + "/" * table["path"].strip().endswith(("/", "\\"))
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

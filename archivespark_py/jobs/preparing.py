"""Loads a job's source and builds its outputs. This meets every mistake that the file's form does not show."""

import glob
import os
import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from archivespark_py.dataset import Dataset
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, output_key
from archivespark_py.jobs.outputs import Output, output_of
from archivespark_py.jobs.sources import queries_in, specs_in, would_read
from archivespark_py.jobs.steps import with_steps
from archivespark_py.jobs.user_code import Names, users_mistakes
from archivespark_py.limits import Limits
from archivespark_py.loading import load
from archivespark_py.plan.query import Query
from archivespark_py.specs import DataSpec, WarcSpec
from archivespark_py.specs.collection import FileCollection
from archivespark_py.specs.detect import Source
from archivespark_py.storage.files import is_remote, list_files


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
    outputs = [output_of(job, number, table, shared, names) for number, table in enumerate(job.outputs)]
    with job.at("manifest"):
        manifest = Path(job.local_path(job.settings.get("manifest", _manifest_name(job))))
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

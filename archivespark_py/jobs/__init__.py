"""Saved jobs: a query in a TOML file that resumes, follows a growing collection and leaves a manifest."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext
from typing import Any

from archivespark_py.engines import workers as processes
from archivespark_py.jobs.job_file import Job, read_job
from archivespark_py.jobs.manifest import JobReport as JobReport
from archivespark_py.jobs.user_code import importing_from
from archivespark_py.storage.cache import cache_folder

_CACHE = "ARCHIVESPARK_CACHE"


def run_job(
    path: str | os.PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    spark: Any = None,
    dry_run: bool = False,
    sample: int | None = None,
    retry: bool = False,
) -> JobReport:
    """Run a job file, doing only what earlier runs have not done.

    Args:
        path: The TOML file. Paths in it count from its folder.
        parameters: Values that replace those of its `[parameters]` table.
        workers: How many processes read records; by default one for each core.
        spark: A Spark session to run on, instead of this machine.
        dry_run: Only print the plan and what is left to read.
        sample: Only print what so many captures give.
        retry: Also redo finished work that met problems, such as a failed download.

    Example:
        run_job("pages.toml", {"year": 2021}).manifest
    """
    job = read_job(path, parameters or {})
    with _in_folder(job), importing_from(job):
        if spark is None:  # a worker starts while this process imports Polars
            processes.warm_up(1)
        from archivespark_py.jobs.preparing import prepare
        from archivespark_py.jobs.running import run
        from archivespark_py.jobs.trying import print_cost, print_sample

        prepared = prepare(job, workers, spark)
        if dry_run:
            return print_cost(prepared, retry)
        if sample is not None:
            return print_sample(prepared, sample)
        return run(prepared, retry)


@contextmanager
def _in_folder(job: Job) -> Iterator[None]:
    """For the paths in a job's calls and modules, also when a worker opens them. The cache stays where it is."""
    if os.environ.get(_CACHE):
        os.environ[_CACHE] = str(cache_folder())
    with chdir(job.folder) if job.has_code else nullcontext():
        yield

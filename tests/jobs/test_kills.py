import os
import random
import shutil
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pandas
import pytest

from archivespark_py import ArchiveSparkError
from archivespark_py.jobs.ledger import Written
from tests.archives import revisit

SLOW = """
import time
from archivespark_py import enrichment
from archivespark_py.enrichments import HtmlText

@enrichment(of=HtmlText)
def Slow(text: str) -> int:
    time.sleep(0.02)
    return len(text)
"""
JOB = """
source = "crawl"
modules = "slow.py"
enrich = { size = "Slow" }

[[output]]
path = "pages/"
select = ["url", "title", "size"]

[[output]]
path = "sizes.jsonl"
sql = "SELECT size, count(*) AS n FROM records GROUP BY 1"
"""


def started(project):
    command = [sys.executable, "-m", "archivespark_py", "run", project.job, "--workers", "2"]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)


def wait_for_new_part(project, process):
    def parts():
        return set(project.folder.glob(".job.work/parts/*"))

    known = parts()
    while parts() <= known and process.poll() is None:
        time.sleep(0.005)


def outputs(project):
    return {name: data for name, (_, data) in project.files().items() if name.startswith(("pages", "sizes"))}


@pytest.fixture
def slow_project(project):
    chance = random.Random(0)
    for name in range(10, 22):
        pages = [project.page(f"{name}-{n}", body=chance.randbytes(9000 + n).hex()) for n in range(8)]
        project.archive(name, project.page("same"), *pages, revisit(body=b"<title>same</title>"))
    project.write("slow.py", SLOW), project.write("job.toml", JOB)
    return project


def test_a_job_killed_at_random_moments_ends_as_an_uninterrupted_one(slow_project):
    project, chance = slow_project, random.Random(7)
    project.run()
    wanted, manifest = outputs(project), project.manifest
    for name in ("pages", ".job.work"):
        shutil.rmtree(project.folder / name)
    (project.folder / "sizes.jsonl").unlink(), (project.folder / "job.manifest.json").unlink()

    for _ in range(3):
        process = started(project)
        wait_for_new_part(project, process)
        time.sleep(chance.uniform(0.02, 0.12))
        os.killpg(process.pid, signal.SIGKILL)
        if process.wait() == 0 or (project.folder / "pages").exists():
            break
        with pytest.raises(FileNotFoundError):
            pandas.read_parquet(project.folder / "pages")
        assert not (project.folder / "job.manifest.json").exists()
    assert project.run().fetched < 120
    assert outputs(project) == wanted
    assert project.manifest | {"run": None} == manifest | {"run": None}


def test_a_second_run_at_the_same_time_is_refused_and_spoils_nothing(slow_project):
    process = started(slow_project)
    wait_for_new_part(slow_project, process)
    os.kill(process.pid, signal.SIGSTOP)
    try:
        with pytest.raises(ArchiveSparkError, match="already running"):
            slow_project.run()
    finally:
        os.kill(process.pid, signal.SIGCONT)
    assert process.wait() == 0
    assert len(slow_project.rows()) == 120


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_of_publishing_leaves_old_rows_or_new_ones_or_none(project, monkeypatch):
    def in_one_tick(path):
        """Parts of one size that are written together can also have one time."""
        os.utime(path, ns=(1, 1))
        return described(path)

    described = Written.of
    monkeypatch.setattr(Written, "of", in_one_tick)
    job = project.PAGES + "[[output]]\npath = 'all.jsonl'\nselect = 'title'"
    project.archive("b", "b"), project.archive("c", "c")
    project.run(job)
    project.write("pages/_notes.txt", "mine")
    old, new = ["b", "c"], ["a", "b", "c"]

    def failing(method):
        def call(*arguments, **options):
            if next(calls) == fatal:
                raise Killed
            return method(*arguments, **options)

        return call

    for fatal in count():  # noqa: B007
        added, calls = project.archive("a", "a"), count()
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink", "hardlink_to"):
                patch.setattr(Path, name, failing(getattr(Path, name)))
            try:
                project.run()
                break
            except Killed:
                pass
        if (project.folder / "pages").exists():
            titles = pandas.read_parquet(project.folder / "pages")["title"].tolist()
            assert titles in (old, new)
        if (project.folder / "job.manifest.json").exists():
            assert [output["rows"] for output in project.manifest["outputs"]] == [len(titles)] * 2
        added.unlink()
        project.run()
        assert pandas.read_parquet(project.folder / "pages")["title"].tolist() == old
        assert project.rows("all.jsonl") == [("b",), ("c",)]
        assert (project.folder / "pages/_notes.txt").read_text() == "mine"
    assert fatal > 10

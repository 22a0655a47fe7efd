import subprocess
import sys
import zipfile

import pytest

from archivespark_py import load
from archivespark_py.cli.main import main
from archivespark_py.engines.run import Run, Settings
from archivespark_py.storage import remote_cache
from tests.archives import response

KILLED_RUN = """
import os
from archivespark_py.engines.run import Run, Settings
run = Run(Settings())
(run.scratch / "rows").write_bytes(bytes(5000))
os._exit(1)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def listed(capsys, *words):
    assert main(["cache", *words]) == 0
    return {line.split()[0]: int(line.split()[1]) for line in capsys.readouterr().out.splitlines()[1:]}


def test_all_that_the_library_wrote_is_listed_and_cleared(cache, warc, tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "crawl.wacz", "w", zipfile.ZIP_DEFLATED) as package:
        package.write(warc(response()), "archive/crawl.warc.gz")
    assert load(tmp_path / "crawl.wacz").map_values("title") == ["Hi"]
    remote_cache.store(remote_cache.entry("key"), "label", b"content")
    subprocess.run([sys.executable, "-c", KILLED_RUN])

    assert listed(capsys) == {"indexes": 1, "remote": 1, "unpacked": 1, "scratch": 2}
    assert listed(capsys, "clear", "remote") == {"remote": 1}
    assert listed(capsys, "clear") == {"indexes": 1, "remote": 0, "unpacked": 1, "scratch": 2}
    assert files_in(cache) == set()


def test_clearing_spares_other_files_and_follows_no_link(cache, tmp_path, capsys):
    theirs = {"thesis.txt", "a" * 32, "indexes/a.cdx", "remote/ab/notes", "scratch/tmpabcdefgh/a", "unpacked/x/y"}
    for name in theirs:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("mine")
    (outside := tmp_path / "outside").mkdir()
    (outside / "data").write_text("mine")
    (cache / "scratch" / f"archivespark-{'0' * 16}").symlink_to(outside)

    assert set(listed(capsys, "clear").values()) == {0}
    assert (files_in(cache), files_in(outside)) == (theirs, {"data"})


def test_clearing_spares_a_run_in_progress(cache, capsys):
    with Run(Settings()) as run:
        (run.scratch / "rows").write_text("rows")

        assert listed(capsys, "clear")["scratch"] == 0
        assert (run.scratch / "rows").read_text() == "rows"


def test_listing_makes_no_folder(cache, capsys):
    assert set(listed(capsys).values()) == {0}
    assert not cache.exists()

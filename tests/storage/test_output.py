import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import list_files
from archivespark_py.storage.output import staged


def save(location, text="new", *, folder=False, overwrite=False, inputs=(), meanwhile=lambda: None):
    with staged(location, overwrite, inputs) as path:
        if folder:
            path.mkdir()
        (path / "part" if folder else path).write_text(text)
        meanwhile()


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.mark.parametrize("old_is_folder", [False, True])
@pytest.mark.parametrize("folder", [False, True])
def test_output_is_replaced_only_when_asked(tmp_path, old_is_folder, folder):
    save(tmp_path / "out", "old", folder=old_is_folder)
    with pytest.raises(ArchiveSparkError, match="overwrite=True"):
        save(tmp_path / "out", folder=folder)
    save(tmp_path / "out", folder=folder, overwrite=True)
    assert tree(tmp_path) == ({"out": False, "out/part": "new"} if folder else {"out": "new"})


TERMINATED = """
import signal, sys
from archivespark_py.storage.output import staged
with staged(sys.argv[1], overwrite=True) as path:
    path.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""


def test_sigterm_ends_the_process_and_leaves_only_the_old_output(tmp_path):
    save(tmp_path / "out", "old")

    assert subprocess.run([sys.executable, "-c", TERMINATED, tmp_path / "out"]).returncode == -signal.SIGTERM
    assert tree(tmp_path) == {"out": "old"}


@pytest.mark.parametrize("handler", [signal.SIG_DFL, print])
def test_handling_of_sigterm_is_as_before_after_saving_in_any_thread(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    save(tmp_path / "main")
    with ThreadPoolExecutor() as threads:
        threads.submit(save, tmp_path / "other").result()

    assert signal.signal(signal.SIGTERM, before) == handler
    assert tree(tmp_path) == {"main": "new", "other": "new"}


def test_failed_run_leaves_no_parent_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        save(tmp_path / "a/b/out", meanwhile=lambda: 1 / 0)
    assert tree(tmp_path) == {}


@pytest.mark.parametrize("folder", [False, True])
def test_file_that_appeared_meanwhile_is_kept(tmp_path, folder):
    with pytest.raises(ArchiveSparkError, match="appeared"):
        save(tmp_path / "out", folder=folder, meanwhile=lambda: (tmp_path / "out").write_text("theirs"))
    assert tree(tmp_path) == {"out": "theirs"}


def test_old_output_stays_when_the_new_one_cannot_move_in(tmp_path, monkeypatch):
    save(tmp_path / "out", "old", folder=True)
    rename = Path.rename

    def failing(source, target):
        if source.parent.name.startswith(".archivespark"):
            raise OSError("disk full")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(ArchiveSparkError, match="disk full"):
        save(tmp_path / "out", folder=True, overwrite=True)
    assert tree(tmp_path) == {"out": False, "out/part": "old"}


@pytest.mark.parametrize("given", ["crawl", "crawl/2020/a.warc", "crawl/*/*.warc", "link/a.warc"])
def test_folder_that_holds_an_input_is_never_replaced(tmp_path, given):
    save(tmp_path / "crawl/2020/a.warc", "archive")
    (tmp_path / "link").symlink_to(tmp_path / "crawl/2020")
    with pytest.raises(ArchiveSparkError, match="input of this run"):
        save(tmp_path / "crawl", folder=True, overwrite=True, inputs=[str(tmp_path / given)])
    assert (tmp_path / "crawl/2020/a.warc").read_text() == "archive"


@pytest.mark.parametrize("location", [".", "./", "..", ""])
def test_working_folder_is_never_replaced(tmp_path, monkeypatch, location):
    (tmp_path / "study/work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "study/work")
    with pytest.raises(ArchiveSparkError, match="working folder"):
        save(location, folder=True, overwrite=True)


def test_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ArchiveSparkError, match="no ordinary file"):
        save(tmp_path / "pipe", overwrite=True)


def test_web_address_is_refused_as_an_output():
    with pytest.raises(ArchiveSparkError, match=r"^'http://127\.0\.0\.1/out' is on a web server"):
        save("http://ann:hush@127.0.0.1/out")


def test_outputs_on_s3_are_whole_and_replace_all_of_the_old(bucket):
    bucket.put("out/stale", b"old")
    bucket.put("outer", b"neighbour")
    with pytest.raises(ArchiveSparkError, match="overwrite=True"):
        save(f"{bucket.url}/out/", folder=True)
    with pytest.raises(ZeroDivisionError):
        save(f"{bucket.url}/failed", meanwhile=lambda: 1 / 0)
    save(f"{bucket.url}/out/", folder=True, overwrite=True)
    save(f"{bucket.url}/a/b.txt", "first")
    save(f"{bucket.url}/a/b.txt", "second", overwrite=True)
    assert bucket.contents() == {"a/b.txt": b"second", "out/part": b"new", "outer": b"neighbour"}


def test_s3_inputs_and_whole_buckets_are_never_replaced(bucket):
    bucket.put("crawl/a.warc", b"archive")
    for location, inputs in ((bucket.url, []), (f"{bucket.url}/crawl/", [f"{bucket.url}/crawl/*.warc"])):
        with pytest.raises(ArchiveSparkError, match="never replaced"):
            save(location, folder=True, overwrite=True, inputs=inputs)
    with pytest.raises(ArchiveSparkError, match="appeared"):
        save(f"{bucket.url}/out", meanwhile=lambda: bucket.put("out", b"theirs"))
    assert bucket.contents() == {"crawl/a.warc": b"archive", "out": b"theirs"}


def test_old_s3_output_stays_when_the_new_one_cannot_move_in(bucket, monkeypatch):
    from s3fs import S3FileSystem

    copy = S3FileSystem._cp_file

    async def failing(store, source, target):
        if source.endswith("/part"):
            raise OSError("quota passed")
        await copy(store, source, target)

    bucket.put("out/old", b"old")
    S3FileSystem.clear_instance_cache()
    monkeypatch.setattr(S3FileSystem, "_cp_file", failing)
    with pytest.raises(ArchiveSparkError, match="quota passed"):
        save(f"{bucket.url}/out/", folder=True, overwrite=True)
    S3FileSystem.clear_instance_cache()
    assert bucket.contents() == {"out/old": b"old"}


def test_store_with_real_folders_is_written_likewise():
    from fsspec import filesystem

    save("memory://study/out/", "old", folder=True)
    save("memory://study/out/", folder=True, overwrite=True)
    assert filesystem("memory").cat("/study", recursive=True, on_error="omit") == {"/study/out/part": b"new"}


def test_s3_folder_is_refused_as_input_until_all_its_parts_are_there(bucket, monkeypatch):
    from archivespark_py.storage import object_stores

    def killed_at_the_second_part(function, keys):
        for key in keys:
            if key.endswith("part-1.csv"):
                patch.setattr(object_stores, "_remove", lambda *_: 1 / 0)  # a killed run cleans nothing up
                raise ZeroDivisionError
            yield function(key)

    def save_two_parts():
        with staged(f"{bucket.url}/out/", overwrite=False) as path:
            path.mkdir()
            for number in range(2):
                (path / f"part-{number}.csv").write_text("rows")

    with monkeypatch.context() as patch:
        patch.setattr(object_stores, "concurrently", killed_at_the_second_part)
        with pytest.raises(ArchiveSparkError):
            save_two_parts()
    assert "out/part-0.csv" in bucket.contents()
    for location in ("out/", "out/*.csv", "out/part-*"):
        with pytest.raises(ArchiveSparkError, match="still being saved, or whose run was killed"):
            list_files(f"{bucket.url}/{location}")
    save(f"{bucket.url}/out/", folder=True, overwrite=True)
    assert [file.name for file in list_files(f"{bucket.url}/out/")] == ["part"]


def test_s3_file_and_folder_replace_each_other(bucket):
    save(f"{bucket.url}/out", "old")
    save(f"{bucket.url}/out/", folder=True, overwrite=True)
    assert bucket.contents() == {"out/part": b"new"}
    save(f"{bucket.url}/out", "newest", overwrite=True)
    assert bucket.contents() == {"out": b"newest"}


def test_missing_bucket_is_named_as_the_cause(s3_endpoint):
    with pytest.raises(ArchiveSparkError, match="bucket does not exist"):
        save("s3://absent/out")

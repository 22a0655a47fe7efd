import subprocess
import sys

import pytest

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import File, join, list_files, read_ranges


def test_ranges_come_in_order_with_errors_in_their_place(tmp_path):
    (tmp_path / "a").write_bytes(b"0123456789")
    a, gone = str(tmp_path / "a"), str(tmp_path / "gone")
    first, missing, *rest = read_ranges([(a, 5, 2), (gone, 0, 1), (a, 8, 10**15), (a, 10**19, 1), (a, 0, 1)])
    assert (first, type(missing), rest) == (b"56", FileNotFoundError, [b"89", b"", b"0"])


def test_file_url_is_a_local_path(tmp_path):
    (tmp_path / "a b").touch()
    assert [file.path for file in list_files((tmp_path / "a b").as_uri())] == [str(tmp_path / "a b")]


def test_link_back_to_a_parent_folder_lists_each_file_once(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [file.name for file in list_files(tmp_path)] == ["a"]


def test_broken_link_is_named(tmp_path):
    (tmp_path / "a.warc").symlink_to(tmp_path / "gone")
    with pytest.raises(ArchiveSparkError, match=r"a\.warc"):
        list_files(tmp_path)


def test_signature_is_kept_for_requests_but_is_in_no_name():
    file = File(join("https://example.org/crawl/?sig=hush", "a b.warc"), 1, "")
    assert file.path == "https://example.org/crawl/a%20b.warc?sig=hush"
    assert file.name == "a b.warc"
    assert "hush" not in repr(file)


def test_local_work_imports_no_network_library(tmp_path):
    code = f"""
import sys
from archivespark_py.storage import files, output
with output.staged({str(tmp_path / "a")!r}, False) as path:
    path.write_text("hi")
print(*files.read_ranges([(file.path, 0, 2) for file in files.list_files({str(tmp_path)!r})]))
print(sorted(sys.modules.keys() & {{"urllib3", "fsspec", "ssl", "sqlite3"}}))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "b'hi'\n[]\n"

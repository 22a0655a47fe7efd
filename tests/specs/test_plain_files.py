import os

import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, FileSpec, Limits, load


def test_files_are_captures_here_or_on_a_server(server):
    (server.folder / "a page.html").write_text("<title>Hi</title>")
    (server.folder / "empty.txt").touch()
    os.utime(server.folder / "a page.html", (0, 1577934245))
    for place in (server.folder, f"{server.url}/"):
        assert load(FileSpec(place)).select("mime", "title", "payload").to_polars().rows() == [
            ("text/html", "Hi", b"<title>Hi</title>"),
            ("text/plain", None, b""),
        ]
    pages = load(FileSpec(server.folder)).keep_valid_pages().select("url", "timestamp")
    assert pages.to_polars().rows() == [((server.folder / "a page.html").as_uri(), "20200102030405")]


def test_file_past_the_limit_is_reported(tmp_path):
    (tmp_path / "big.bin").write_bytes(b"12345")
    with pytest.warns(ArchiveWarning, match="payload_bytes"):
        assert load(FileSpec(tmp_path), limits=Limits(payload_bytes=4)).select("payload").to_polars().rows() == [
            (None,)
        ]


def test_pattern_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(ArchiveSparkError, match="matches no file"):
        FileSpec(tmp_path / "*.pdf")

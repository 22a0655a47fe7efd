import gzip
import socket
import time

import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, UrlSpec, load
from archivespark_py.storage.cache import cache_folder
from tests.web_server import Reply, page, redirect


def pages(server, *paths, **options):
    return load(UrlSpec([server.url + path for path in paths], allow_private=True, **options))


def test_redirects_are_followed_and_links_resolve_against_where_they_led(server):
    body = gzip.compress("<title>Grüße</title><a href='next'>on</a>".encode("latin-1"))
    headers = {"Content-Type": "text/html; charset=latin-1", "Content-Encoding": "gzip"}
    server.routes |= {"/short": redirect("/news/ü".encode().decode("latin-1")), "/news/ü": Reply(body, headers=headers)}
    [record] = pages(server, "/short?key=7").keep_valid_pages().select("url", "redirect_url", "title", "links")
    assert (record["url"], record["redirect_url"]) == (f"{server.url}/short?key=7", f"{server.url}/news/%C3%BC")
    assert (record["title"], record["links"][0]["url"]) == ("Grüße", f"{server.url}/news/next")


def test_a_spec_fetches_each_page_once_and_only_when_needed(server):
    server.routes["/a"] = page("<title>Old</title>")
    titles = pages(server, "/a", "/a").select("title")
    assert (titles.count(), server.requests) == (2, [])
    assert titles.to_polars().rows() == [("Old",)] * 2
    server.routes["/a"] = page("<title>New</title>")
    assert titles.to_polars().rows() == [("Old",)] * 2
    assert len(server.requests) == 1
    assert pages(server, "/a", "/a").select("title").to_polars().rows() == [("New",)] * 2


def test_page_that_left_the_cache_is_fetched_again(server, monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_REMOTE_CACHE_MB", "0")
    server.routes["/a"] = page("<title>Hi</title>")
    assert pages(server, "/a").select("title").to_polars().rows() == [("Hi",)]
    assert not (cache_folder() / "remote").exists()


def test_interrupted_fetch_resumes(server):
    server.routes["/a"] = page("<title>Hi</title>")
    spec = [f"{server.url}/a", f"{server.url}/b"]
    with pytest.raises(ArchiveSparkError, match="404"):
        load(UrlSpec(spec, allow_private=True), strict=True).select("title").to_polars()
    server.routes |= {"/a": Reply(status=404), "/b": page("<title>Back</title>")}
    assert load(UrlSpec(spec, allow_private=True)).select("title").to_polars().rows() == [("Hi",), ("Back",)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (page("Gone", 404), "HTTP 404"),
        (Reply(status=500), "tried 3 times"),
        (redirect("/a"), "more than 10 redirects"),
        (redirect("file:///nothing"), "only http and https"),
        (Reply(b"x" * 100, cut=5), "cut short"),
        (Reply(b"x" * 2000), "limit of 1,000 bytes"),
        (Reply(b"x" * 2000, framed=False), "limit of 1,000 bytes"),
        (lambda _: time.sleep(2), "timed out"),
    ],
)
def test_failure_is_a_null_with_its_cause_and_the_run_goes_on(server, reply, cause):
    server.routes |= {"/a": reply, "/b": page("<title>Hi</title>")}
    titles = pages(server, "/a", "/b", timeout=1, max_bytes=1000).select("title")
    with pytest.warns(ArchiveWarning, match=cause):
        assert titles.to_polars().rows() == [(None,), ("Hi",)]
    assert [problem.filename for problem in titles.report.problems] == [f"{server.url}/a"]


def test_host_that_is_down_is_tried_once(server, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.warns(ArchiveWarning, match="refused"):
            load(UrlSpec(f"http://127.0.0.1:{closed.getsockname()[1]}/", allow_private=True)).to_polars()
    assert not caplog.messages


def test_loopback_is_refused_by_default_even_when_it_is_in_the_cache(server):
    server.routes["/a"] = page("<title>Hi</title>")
    pages(server, "/a").to_polars()
    with pytest.warns(ArchiveWarning, match="allow_private=True"):
        assert load(UrlSpec([f"{server.url}/a"])).select("title").to_polars().rows() == [(None,)]
    assert len(server.requests) == 1


def test_whole_frame_is_refused():
    with pytest.raises(ArchiveSparkError, match="Pass its column"):
        UrlSpec(pl.DataFrame({"URL": []}))


def test_password_is_in_no_column(server):
    server.routes["/a"] = page("<title>Hi</title>")
    rows = load(UrlSpec(server.url.replace("//", "//ann:hush@") + "/a", allow_private=True)).to_polars()
    assert rows["status"].to_list() == [200]
    assert "hush" not in str(rows.rows())

import gzip

import pandas as pd
import polars as pl
import pytest
from warcio import ArchiveIterator

from archivespark_py import ArchiveSparkError, ArchiveWarning, Report, get_content
from tests.web_server import Reply, page, redirect

TEXT = "The harbour board met on Monday and agreed, after a long debate, to deepen the channel before the winter."
STORY = f"""<title>Harbour news</title><meta name="description" content="A meeting">
<meta name="keywords" content="harbour,board"><nav><a href="/">Home</a></nav><article><p>{TEXT}</p></article>"""
FOUND = ("Harbour news", TEXT, "127.0.0.1", "A meeting", "harbour, board", "found")
NOT_FOUND = (None, None, None, None, None, "not found")
ADDED = ["title", "body", "domain", "description", "keywords", "status"]


@pytest.fixture
def site(server):
    server.routes |= {"/story": page(STORY), "/short": redirect("/story")}
    return server


@pytest.mark.parametrize("make", [pl.DataFrame, lambda columns: pd.DataFrame(columns, index=[9, 9, 3, 2, 1])])
def test_rows_keep_their_order_and_duplicates_and_failures_are_null(site, make):
    urls = [
        f"{site.url}/story",
        f"{site.url}/gone",
        None,
        f" {site.url}/story ",
        f"{site.url.removeprefix('http://')}/short",
    ]
    frame, report = make({"id": [5, 4, 3, 2, 1], "URL": urls}), Report()
    with pytest.warns(ArchiveWarning, match="2 of the URLs") as caught:
        result = get_content(frame, allow_private=True, report=report)
    assert (type(result), list(result.columns), len(caught)) == (type(frame), ["id", "URL", *ADDED], 1)
    assert result[["id", "URL"]].equals(frame)
    assert pl.DataFrame(result).select(ADDED).rows() == [FOUND, NOT_FOUND, NOT_FOUND, FOUND, FOUND]
    assert list(map(str, report.problems)) == [f"{site.url}/gone: HTTP 404 Not Found", "row 3 has no URL"]


def test_private_addresses_need_consent(site):
    with pytest.warns(ArchiveWarning, match="allow_private=True"):
        assert get_content(pl.DataFrame({"URL": [f"{site.url}/story"]})).select(ADDED).rows() == [NOT_FOUND]
    assert not site.requests


def test_kept_pages_repeat_the_study_without_the_web(site):
    frame, kept = (
        pl.DataFrame({"URL": [f"{site.url}/{path}" for path in ("short", "gone", "story")]}),
        site.folder / "kept.warc.gz",
    )
    with pytest.warns(ArchiveWarning, match="404"):
        first = get_content(frame, allow_private=True, save_warc=kept)
    site.requests.clear()
    with pytest.warns(ArchiveWarning, match="not among the pages"):
        again = get_content(frame, from_warc=kept)
    assert first.select(ADDED).rows() == again.select(ADDED).rows() == [FOUND, NOT_FOUND, FOUND]
    assert not site.requests
    with kept.open("rb") as stream:
        records = [
            one.content_stream().read()
            for one in ArchiveIterator(stream, check_digests="raise")
            if one.rec_type == "response"
        ]
    assert records == [STORY.encode()] * 2


def test_columns_of_the_same_name_are_kept(site):
    result = get_content(pl.DataFrame({"url": [f"{site.url}/story"], "title": ["Mine"]}), allow_private=True)
    assert result.select("title", "title_right").rows() == [("Mine", "Harbour news")]


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_empty_frame_gets_the_columns(make):
    assert list(get_content(make({"URL": []})).columns) == ["URL", *ADDED]


def test_missing_column_is_named():
    with pytest.raises(ArchiveSparkError, match=r"no columns called 'URL' among \['link'\]"):
        get_content(pd.DataFrame({"link": []}))


def test_page_whose_compressed_body_breaks_off_is_not_found(site):
    headers = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    site.routes["/cut"] = Reply(gzip.compress(STORY.encode()), headers=headers, cut=150, framed=False)
    with pytest.warns(ArchiveWarning, match="cut short"):
        result = get_content(pl.DataFrame({"URL": [f"{site.url}/cut"]}), allow_private=True)
    assert result.select(ADDED).rows() == [NOT_FOUND]

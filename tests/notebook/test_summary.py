import json
import random
from collections import Counter

import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, col, load
from archivespark_py.dataset import tallies
from tests.archives import response, revisit


def index_of(tmp_path, *timestamps):
    lines = (f"org,example)/ {when} http://example.org/ text/html 200 - - - 10 0 gone.warc.gz\n" for when in timestamps)
    (tmp_path / "index.cdx").write_text(" CDX N b a m s k r M S V g\n" + "".join(lines))
    return load(tmp_path / "index.cdx")


def test_summary_counts_from_the_index_alone(warc):
    path = warc(
        response("http://www.example.org/", "20080430"),
        response("http://news.example.org/", "200805", status=404, mime="image/png"),
        response("http://example.co.uk/", "2012"),
        revisit("http://example.co.uk/", "2015"),
    )
    records = load(path)

    summary = records.select(mime=pl.lit("shadowed"), title=col("title")).summary()

    assert (summary.captures, summary.bytes) == (4, path.stat().st_size)
    assert summary.per("year") == {"2008": 2, "2012": 1, "2015": 1}
    assert summary.domains == {"example.co.uk": 2, "example.org": 2}
    assert list(summary.types.items()) == [("text/html", 2), ("image/png", 1), ("warc/revisit", 1)]
    assert json.loads(summary.to_json())["statuses"] == {"200": 3, "404": 1}
    assert (records.report.selected, records.report.fetched) == (4, 0)


def test_capture_with_several_rows_counts_once(warc):
    path = warc(response(body=b"<a href=/a></a><a href=/b></a>"), response(when="2021", body=b"<a href=/a></a>"))

    summary = load(path).explode("links").summary()

    assert (summary.captures, summary.bytes) == (2, path.stat().st_size)


def test_counts_are_exact_across_many_frames(monkeypatch):
    monkeypatch.setattr(tallies, "_FEW_ROWS", 10)
    sites = random.Random(1).choices(range(200), k=2000)
    rows = pl.DataFrame({"host": [f"a.site{site}.org" for site in sites]})
    rows = rows.with_columns(timestamp=pl.lit("20200101000000"), mime=pl.lit("a/b"), status=200, length=1)

    summary = tallies.summarised(rows.iter_slices(70), "", ())

    assert summary.domains == Counter(f"site{site}.org" for site in sites)
    assert "(190 others)" in str(summary)


@pytest.mark.parametrize(
    ("last", "heading", "gap"),
    [
        ("20080101030000", "per hour", "2008-01-01 02:00  0"),
        ("20080105000000", "per day", "2008-01-04  0"),
        ("20090301000000", "per month", "2009-02  0"),
        ("20200101000000", "per year", "2019  0"),
    ],
)
def test_timeline_suits_the_span_and_shows_gaps(tmp_path, last, heading, gap):
    text = str(index_of(tmp_path, "20080101000000", last).summary())

    assert f"Captures {heading}\n" in text
    assert gap in text


def test_stray_dates_do_not_swamp_the_timeline(tmp_path):
    summary = index_of(tmp_path, "19700101000000", "20080000000000", "20080231000000", "29991231230000").summary()

    assert summary.per("month") == {"1970-01": 1, "2008-01": 1, "2999-12": 1}
    assert "1 undated" in str(summary)
    assert len(str(summary).splitlines()) < 20


def test_summary_of_nothing_says_so(warc):
    summary = load(warc(response())).filter(status=404).summary()

    assert str(summary).splitlines()[1:] == ["0 captures, 0 domains"]
    assert "<b>0</b>" in summary._repr_html_()


def test_page_replaces_no_file_unasked(warc, tmp_path):
    (page := tmp_path / "page.html").write_text("mine")

    with pytest.raises(ArchiveSparkError, match="already exists"):
        load(warc(response())).summary().save_as_html(page)
    assert page.read_text() == "mine"


def test_groups_have_no_summary(warc):
    with pytest.raises(ArchiveSparkError, match="after group_by"):
        load(warc(response())).group_by("host").len().summary()

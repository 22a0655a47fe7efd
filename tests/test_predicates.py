import re
from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.dates import period_of
from tests.archives import NOT_MODIFIED, record, response, revisit

FRENCH = "<p>Les petits bateaux sont priés de rester au port jusqu'à la fin de la tempête, dit la radio.".encode()


@pytest.fixture
def captures(warc):
    return asp.load(
        warc(
            response("http://www.Archive.org/details/a.html", "20080430", FRENCH),
            response("https://archive.org:8080/about", "20101231235959", b"\0\0", 404, "Image/PNG"),
            response("http://notarchive.org/?archive.org", "2015", b"<p>The weather will be fine for the boats.", 301),
            record("resource", "urn:example:log", "2016", b"", {"Content-Type": None}),
        )
    )


@pytest.mark.parametrize(
    ("predicate", "years"),
    [
        (asp.has_domain("ARCHIVE.org"), [2008, 2010]),
        (asp.has_domain("https://www.archive.org/"), [2008]),
        (asp.has_domain(["www.archive.org"], "notarchive.org"), [2008, 2015]),
        (asp.has_domain([]), []),
        (asp.has_url("https://archive.org:8080/about", "urn:example:log"), [2010, 2016]),
        (asp.has_url("archive.org:8080/about"), [2010]),
        (asp.has_url_prefix("archive.org"), [2010]),
        (asp.has_url_pattern("(?i)http://www.archive.org/(details)/.*"), [2008]),
        (asp.has_url_pattern("about"), []),
        (asp.has_url_pattern(re.compile(r"\.HTML$", re.IGNORECASE), "^urn"), [2008, 2016]),
        (asp.has_date(2008, "2015"), [2008, 2015]),
        (asp.has_date(["2008-04", date(2010, 12, 31)]), [2008, 2010]),
        (asp.has_date([]), []),
        (asp.between_dates("2008-05", 2010), [2010]),
        (asp.between_dates(2015), [2015, 2016]),
        (asp.between_dates(end="2008-04-30"), [2008]),
        (asp.has_mime("image/*"), [2010]),
        (asp.has_mime("TEXT/html"), [2008, 2015]),
        (asp.has_status("200", "3xx"), [2008, 2015]),
        (asp.has_language("FR"), [2008]),
        (asp.has_content("radio", "^weather"), [2008]),
        (asp.has_content("about", column="url"), [2010]),
        (col("status") > 200, [2010, 2015]),
    ],
)
def test_filter_and_discard_split_the_dataset(captures, predicate, years):
    assert captures.select("digest").filter(predicate).map_values("year") == years
    assert captures.discard(predicate).map_values("year") == sorted({2008, 2010, 2015, 2016} - set(years))


def test_negated_predicate_keeps_rows_without_a_value(captures):
    assert captures.filter(~asp.has_status(200), ~asp.has_domain("archive.org")).map_values("year") == [2015, 2016]


@pytest.mark.parametrize(
    ("typed", "digits"),
    [
        (200804, "200804"),
        (" 2008/4/3 ", "20080403"),
        ("2008-04-30 20:48", "200804302048"),
        ("2008-04-30T22:48:25+02:00", "20080430204825"),
        ("30.04.2008", "20080430"),
        ("4/30/2008", "20080430"),
        ("04/2008", "200804"),
        ("April 2008", "200804"),
        ("30th Sept. 2008", "20080930"),
        ("2008-04-30T12:30Z", "200804301230"),
        ("apr 30, 2008", "20080430"),
        (datetime(2008, 1, 1, tzinfo=timezone(timedelta(hours=1))), "20071231230000"),
    ],
)
def test_dates_as_people_type_them(typed, digits):
    assert period_of(typed) == digits


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: asp.has_date("01/02/2008"),
        lambda: asp.has_date("2008-13"),
        lambda: asp.has_date(20084),
        lambda: asp.has_date(col("crawl_date"), 2008),
        lambda: asp.between_dates(2010, 2008),
        lambda: asp.has_domain(""),
        lambda: asp.has_domain("archive.org/details"),
        lambda: asp.has_domain(pl.DataFrame({"domain": ["archive.org"]})),
        lambda: asp.has_mime("html"),
        lambda: asp.has_date("2008-W05"),
        lambda: asp.has_status("ok"),
        lambda: asp.has_language("French"),
        lambda: asp.has_content("c++("),
    ],
)
def test_unusable_argument_is_refused(mistake):
    with pytest.raises(asp.ArchiveSparkError):
        mistake()


def test_valid_pages_include_revisits_of_pages_only(warc):
    path = warc(
        response("http://a.org/page", body=b"page"),
        response("http://a.org/named.HTML", body=b"named", mime="text/plain"),
        record("resource", "http://a.org/resource", "2020", b"<p>", {"Content-Type": "text/html"}),
        revisit("http://a.org/again", body=b"page"),
        record("revisit", "http://a.org/page", "2022", b"", {"WARC-Profile": NOT_MODIFIED}),
        response("http://a.org/logo", body=b"logo", mime="image/png"),
        revisit("http://a.org/logo", body=b"logo", mime="image/png"),
        response("http://a.org/gone", body=b"gone", status=404),
        response("http://a.org/robots.txt"),
    )

    assert asp.load(path).keep_valid_pages().map_values("path") == [
        "/page",
        "/named.HTML",
        "/resource",
        "/again",
        "/page",
    ]


def test_columns_from_the_index(warc):
    columns = ("datetime", "year", "host", "domain", "path", "is_revisit")
    found = asp.load(warc(response("http://News.example.co.uk/a?b", "20080430204825"))).select(columns).to_polars()

    assert found.row(0) == (
        datetime(2008, 4, 30, 20, 48, 25, tzinfo=UTC),
        2008,
        "news.example.co.uk",
        "example.co.uk",
        "/a",
        False,
    )
    assert found.schema["datetime"] == pl.Datetime("us", "UTC")

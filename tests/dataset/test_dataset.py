import json

import pandas
import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.dataset.other_spellings import OUR_SPELLING
from archivespark_py.enrichments import Html, HtmlText, LowerCase
from tests.archives import NOT_MODIFIED, URL, record, response, revisit

Title = HtmlText.of(Html.first("title"))


@pytest.fixture
def pages(warc):
    return asp.load(
        warc(
            response("http://a.org/", "2008", b"<title>One</title><a href=/x>x</a><a href=/y>y</a>"),
            response("http://a.org/2", "2009", b"<title></title>", status=404),
            response("http://b.org/", "2010", b"<title>Three</title>"),
            record("resource", "urn:log", "2011", b"log", {"Content-Type": "text/plain"}),
        )
    )


def test_load_peek_count_save_and_load_again(warc, tmp_path):
    folder = warc(response(when="20190528152652"), revisit(), name="crawl.warc.gz/part.warc.gz").parent
    archive = asp.ArchiveSpark.load(asp.WarcSpec.fromFiles(f"{folder}/*.warc.gz"))
    first = archive.peek()

    assert json.loads(archive.peekJson()) == {
        "record": {
            "surtUrl": "org,example)/",
            "timestamp": "20190528152652",
            "originalUrl": URL,
            "mime": "text/html",
            "status": 200,
            "digest": first["digest"],
            "redirectUrl": "-",
            "meta": "-",
            "compressedSize": first["length"],
        }
    }
    assert archive.saveAsCdx(tmp_path / "crawl.cdx.gz").written == archive.count() == 2
    records = asp.load(asp.WarcSpec.fromFiles(tmp_path / "crawl.cdx.gz", folder))
    assert records.filter(asp.has_date(2021)).enrich(Title).mapValues(Title) == ["Hi"]


def test_on_use_columns_exist_only_where_named(pages):
    enriched = pages.filter(col("title") == "One").enrich(Title, lower=LowerCase.of(Title))

    assert enriched.select(pl.all()).columns[-3:] == ["filename", "payload.string.html.title.text", "lower"]
    assert enriched.select(pl.col("lower", "host"), pl.exclude(pl.String).max()).columns == [
        *("lower", "host", "status", "length", "offset")
    ]


def test_assigning_a_name_shadows_that_column_alone(pages):
    moved = pages.with_columns(offset=0, url=pl.lit("http://c.org/"), text=pl.lit("mine")).filter(
        asp.has_domain("b.org")
    )

    assert moved.select("offset", "host", "title", "text").to_polars().rows() == [(0, "b.org", "Three", "mine")]


def test_enrichment_takes_any_column(pages):
    links = pages.explode("links").with_columns(shout=col("links").struct.field("url").str.to_uppercase())

    assert links.select("title", LowerCase.of("shout")).to_polars().rows() == [
        ("One", "http://a.org/x"),
        ("One", "http://a.org/y"),
    ]
    assert links.report.fetched == 4
    assert pages.group_by(year=col("year").cast(str) + "X").len().map_values(LowerCase.of("year"))[0] == "2008x"


def test_value_filters(pages):
    assert pages.filter_exists(Title).map_values("year") == [2008, 2009, 2010]
    assert pages.filter_non_empty(Title).map_values("year") == [2008, 2010]
    assert pages.filter_non_empty("links").map_values("year") == [2008]
    assert pages.filter_value(Title, lambda title: title.count("ee")).map_values("year") == [2010]
    assert pages.filter_value(HtmlText.of_each(Html.all("a")), lambda texts: texts == ["x", "y"]).count() == 1
    assert pages.sort("year", descending=True).distinct_value("host").map_values("year") == [2011, 2010, 2009]
    assert pages.filter("status = 404 OR host = 'b.org'", mime="text/html").map_values("year") == [2009, 2010]


def test_join_keeps_the_left_capture_and_renames_clashes(pages):
    labels = pandas.DataFrame({"host": ["a.org"], "title": ["theirs"], "topic": ["boats"]})
    joined = pages.join(labels, on="host", how="left").filter(asp.has_date(2008, 2010))

    assert joined.select("title", "title_right", "topic").to_polars().rows() == [
        ("One", "theirs", "boats"),
        ("Three", None, None),
    ]
    assert pages.join(pages.filter(status=404), on="host", how="anti").map_values("year") == [2010, 2011]
    assert pages.join(pages.group_by("host").len(), on="host").map_values("len") == [2, 2, 1]


def test_cache_reads_payloads_in_the_first_run_only(pages):
    cached = pages.enrich(Title).cache()
    assert cached.count() == 4

    assert cached.filter(asp.has_date(2010)).to_json_strings()[0].endswith('{"title":{"text":"Three"}}}}}')
    assert cached.map_values(Title) == ["One", "", "Three"]
    assert cached.report.fetched == 0
    assert cached.head(1).map_values("text") == ["xy"]


def test_records_compute_values_on_demand(pages):
    records = list(pages.select("url"))

    assert [dict(one) for one in records[:1]] == [{"url": "http://a.org/"}]
    assert [one["title"] for one in records] == ["One", None, "Three", None]
    assert records[2].value(Title) == "Three"
    assert records[3].value_or_else(Title, "none") == "none"
    assert records[0].get("nothing") is None


def test_lazy_frame_reads_only_what_its_query_needs(pages):
    lazy = pages.select("year", "title").to_polars(lazy=True)

    assert lazy.filter(col("year") == 2010).select("title").collect().item() == "Three"
    assert pages.report.fetched == 1
    assert lazy.head(2).filter(col("year") > 2008).collect().rows() == [(2009, None)]
    assert lazy.sort("year", descending=True).head(1).collect()["year"].item() == 2011
    assert lazy.select(pl.len()).collect().item() == 4


def test_pandas_keeps_whole_numbers(pages):
    assert pages.to_pandas()["status"].tolist() == [200, 404, 200, pandas.NA]


def test_sample_never_changes(warc):
    pages = asp.load(warc(*(response(f"{URL}{number}") for number in range(200)), name="crawl.warc"))

    assert pages.sample(3, seed=1).map_values("path") == ["/112", "/129", "/151"]
    assert pages.sample(3, seed=2).map_values("path") != ["/112", "/129", "/151"]
    assert 30 < pages.sample(0.25).count() < 70
    assert (pages.sample(0.0).count(), pages.sample(1.0).count(), pages.sample(0.1, by="host").count()) == (0, 200, 20)


@pytest.fixture
def history(warc):
    return asp.load(
        warc(
            response(URL, "20100301", b"<p>Old news. Kept.</p><!-- 2 -->"),
            response(URL, "20080101", b"<p>Old news. Kept.</p>"),
            revisit(URL, "20080601", b"<p>Old news. Kept.</p>"),
            record("revisit", URL, "20110101", b"", {"WARC-Profile": NOT_MODIFIED}),
            response(URL, "20120101", b"<p>Kept. Fresh news.</p>"),
            revisit(URL, "20130101", b"<p>Old news. Kept.</p>"),
            response("https://example.org/", "2009"),
        )
    ).sort("timestamp")


def test_one_capture_per_url(history):
    assert history.latest().map_values("year") == [2009, 2013]
    assert history.latest(by="surt_url").map_values("year") == [2013]
    assert history.earliest().map_values("timestamp") == ["20080101000000", "20090101000000"]
    assert history.closest("2010-06").map_values("year") == [2009, 2010]
    assert history.one_per("year").map_values("year") == [2008, 2009, 2010, 2011, 2012, 2013]
    assert history.one_per("quarter").count() == 7


def test_changes_by_digest_and_by_text(history):
    assert history.changes().map_values("year") == [2008, 2009, 2010, 2012, 2013]
    assert history.report.fetched == 0
    assert history.filter(asp.has_url(URL)).changes("text").select("year", "added", "removed").to_polars().rows() == [
        (2008, ["Old news.", "Kept."], []),
        (2012, ["Fresh news."], ["Old news."]),
        (2013, ["Old news."], ["Fresh news."]),
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda pages: pages.select("titel"), "no column 'titel'. Did you mean 'title'"),
        (lambda pages: pages.filter(col("Status") == 200), "Did you mean 'status'"),
        (lambda pages: pages.filter(col("url")), "not true or false"),
        (lambda pages: pages.filter(lambda record: True), "filter_value"),
        (lambda pages: pages.group_by("host").len().filter(asp.has_date(2008)), "after group_by"),
        (lambda pages: pages.group_by("host").len().enrich(HtmlText), "after group_by"),
        (lambda pages: pages.enrich("text"), "not an enrichment"),
        (lambda pages: pages.explode("url"), "list columns"),
        (lambda pages: pages.select("url", "url"), "named 'url'"),
        (lambda pages: pages.sample(1.5), "fraction"),
        (lambda pages: pages.filter(HtmlText == "x"), "use its .col"),
        (lambda pages: pages.discard(col("length")), "not true or false"),
        (lambda pages: pages.enrich(Title.map("x", len), Title.map("x", str.upper)), "Two enrichments"),
        (lambda pages: pages.filter(col("timestamp") > 2008).count(), "has_date"),
        (lambda pages: pages.filter(col("url").cast(int) > 1).count(), "expression failed"),
    ],
)
def test_mistake_is_named(pages, mistake, message):
    with pytest.raises(asp.ArchiveSparkError, match=message):
        mistake(pages)


@pytest.mark.parametrize(
    ("name", "ours"),
    [("limit", "head"), ("unique", "distinct"), ("collect", "to_polars"), ("write_parquet", "save_as_parquet")],
)
def test_a_method_of_polars_is_answered_with_ours(pages, name, ours):
    with pytest.raises(AttributeError, match=f"no '{name}'. Use {ours}"):
        getattr(pages, name)


def test_only_missing_methods_are_answered_so(pages):
    assert [name for name in OUR_SPELLING if hasattr(pages, name)] == []
    with pytest.raises(AttributeError, match="'Dataset' object has no attribute 'fliter'"):
        pages.fliter()


def test_selectors_under_a_window_mean_the_visible_columns(pages):
    numbers = pages.select("host", "status", "year")
    window = pl.selectors.numeric().max().over("host")

    assert numbers.with_columns(window).to_polars().equals(numbers.to_polars().with_columns(window))


def test_exploded_enrichment_stands_for_its_elements(pages):
    texts = HtmlText.of_each(Html.all("a"))

    assert pages.enrich(texts).explode(texts).map_values(texts) == ["x", "y"]


def test_predicate_used_twice_sees_its_column_as_it_then_is(pages):
    found = asp.has_content("One", column="x")
    twice = pages.head(1).with_columns(x="title").with_columns(a=found).with_columns(x="url").with_columns(b=found)

    assert twice.select("a", "b").to_polars().rows() == [(True, False)]


def test_join_loses_no_column_to_a_name_that_it_makes(pages):
    right = pl.DataFrame({"year": [2008], "title": ["mine"], "title_right": ["other"]})

    assert pages.select("url").join(right, on="year").to_polars().row(0)[1:] == ("mine", "other")


def test_drop_rename_and_unnest(pages):
    links = pages.select("year", "mime", "links").explode("links").unnest("links").drop("mime").rename({"url": "to"})

    assert links.to_polars().row(0, named=True) == {"year": 2008, "to": "http://a.org/x", "text": "x"}


def test_aggregate_of_a_python_function_is_one_row(pages):
    assert pages.select(col("year").map_batches(lambda years: years % 2, pl.Int32).sum()).to_polars().item() == 2

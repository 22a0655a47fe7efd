"""Spark's own habits, and the worked examples of other tools."""

import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import cloudpickle
import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py import ArchiveSparkError, ArchiveWarning, col, has_domain
from archivespark_py.enrichments import Html, HtmlText
from tests import common_crawl
from tests.archives import URL, gzipped, response
from tests.web_server import page, server  # noqa: F401


@pytest.fixture(scope="module")
def read(spark):
    from archivespark_py.spark import register

    register(spark)
    return lambda: spark.read.format("webarchive")


def test_to_spark_keeps_types_that_spark_lacks(warc, spark):
    records = asp.load(warc(response(body=b'<a href="/b">B</a>')), spark=spark)
    frame = records.select(
        "datetime",
        "http_headers",
        "links",
        "payload",
        large=pl.lit(2**64 - 1, pl.UInt64),
        nothing=pl.lit(None),
        kind=col("mime").cast(pl.Categorical),
        size=HtmlText.map("size", lambda text: len(text)),
    ).to_spark()
    assert [dtype for _, dtype in frame.dtypes] == [
        *("timestamp", "map<string,string>", "array<struct<url:string,text:string>>", "binary"),
        *("decimal(20,0)", "string", "string", "bigint"),
    ]
    when, headers, links, *rest = frame.first()
    assert when.astimezone(UTC) == datetime(2020, 1, 1, tzinfo=UTC)
    assert (list(headers.values()), list(map(tuple, links))) == (["text/html"], [(f"{URL}b", "B")])
    assert rest == [b'<a href="/b">B</a>', Decimal(2**64 - 1), None, "text/html", 1]
    assert records.report.fetched == 1


def test_data_source_needs_no_registration_and_serves_many_queries(crawl, spark):
    frame = spark.newSession().read.format("webarchive").load(str(crawl / "2019.warc.gz"))
    assert frame.where("status = 404").count() == 3
    assert frame.where("status = 200").union(frame).count() == 57


def test_data_source_refuses_a_condition_on_other_rows(crawl, read):
    with pytest.raises(Exception, match="needs other rows than the one that it tests"):
        read().option("where", "length > avg(length) OVER ()").load(str(crawl))


def test_finding_the_data_source_imports_no_more_than_spark_has(spark):
    script = "import sys, pyspark_webarchive; sys.exit(bool({'archivespark_py', 'polars'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_data_source_on_an_executor_without_the_package_says_how_to_ship_it(crawl, spark):
    """What is pickled here is what Spark sends."""
    from archivespark_py.spark.data_source import WebArchiveSource

    source = WebArchiveSource({"path": str(crawl / "2019.cdx")})
    reader = source.reader(source.schema())
    script = """
import pickle, sys
sys.modules["archivespark_py"] = None
source, reader, [partition] = pickle.load(sys.stdin.buffer)
list(reader.read(partition))
"""
    sent = cloudpickle.dumps((source, reader, reader.partitions()))
    assert b"--archives" in subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True).stderr


@pytest.mark.parametrize("option", ["where", "pushFilters"])
def test_data_source_pushes_filters_to_the_index(option, crawl, read, tmp_path):
    """The archive of 2021 is not there, so reading any of its rows would fail."""
    for year in (2019, 2020):
        (tmp_path / f"{year}.warc.gz").symlink_to(crawl / f"{year}.warc.gz")
    condition = "year = 2020 AND url IN ('http://e.example/4', 'http://a.example/5') AND NOT status > 200"
    reader = read().options(warc=str(tmp_path), columns="year, title")
    if option == "where":
        wanted = reader.option(option, condition).load(str(crawl / "*.cdx"))
    else:
        wanted = reader.option(option, True).load(str(crawl / "*.cdx")).where(condition)
    assert wanted.select("mime", "title", "error").collect() == [
        ("text/html", "Page 5", None),
        ("warc/revisit", "Page 4", None),
    ]


def test_data_source_gives_a_row_for_what_is_lost(read, tmp_path):
    (tmp_path / "cut.warc.gz").write_bytes(gzipped(response()) + gzipped(response(when="2021"))[:40])
    whole, lost = read().load(str(tmp_path)).select("url", "error").collect()
    assert whole == (URL, None)
    assert lost.url is None
    assert lost.error.startswith(f"cut.warc.gz, offset {len(gzipped(response()))}: ")


def test_enrichments_are_column_functions(spark):
    from archivespark_py.spark import as_column

    pages = [("<title>One two</title><p>Text",), (None,), ("<title>Three</title>",)]
    frame = spark.createDataFrame(pages, "html string").coalesce(1)
    title = HtmlText.of(Html.first("title").of("html"))
    second = title.map("second", lambda text: text.split()[1], str)
    assert frame.select(as_column(title), as_column(second)).collect() == [
        ("One two", "two"),
        (None, None),
        ("Three", None),
    ]
    with pytest.raises(ArchiveSparkError, match="must know the type"):
        as_column(title.map("untyped", lambda text: text))
    with pytest.raises(ArchiveSparkError, match="reads an archived record"):
        as_column(HtmlText.of(Html.first("title")))


def test_archivespark_example(crawl, spark, tmp_path):
    archives = asp.ArchiveSpark.load(asp.WarcSpec.fromFiles(crawl / "*.warc.gz"), spark=spark)
    assert '"originalUrl": "http://e.example/29"' in archives.peekJson()
    archives.saveAsCdx(f"{tmp_path}/crawl.cdx.gz/")
    assert asp.ArchiveSpark.load(asp.WarcSpec.fromFiles(tmp_path / "crawl.cdx.gz", crawl), spark=spark).count() == 90


def test_archives_unleashed_example(crawl, spark, tmp_path):
    def text(name, **options):
        pages = asp.WebArchive(asp.load(crawl / "20[12][90].warc.gz", **options)).webpages()
        pages = pages.select("crawl_date", "domain", "url", "content").filter(has_domain("a.example"))
        pages.save_as_csv(tmp_path / name)
        return pl.read_csv(tmp_path / name / "*")

    spread = text("spread", spark=spark)
    assert spread.height == 12
    assert spread.equals(text("local"))


def test_common_crawl_example(spark, tmp_path):
    pages = [("http://a.nl/", "nld"), ("http://b.org/", "eng"), ("http://c.nl/", "nld")]
    common_crawl.write_crawl(tmp_path, common_crawl.NEW, pages)
    table, titles = tmp_path / common_crawl.TABLE, ["Title of http://a.nl/", "Title of http://c.nl/"]
    spark.read.parquet(str(table)).createOrReplaceTempView("ccindex")
    dutch = spark.sql(common_crawl.SEED_QUERY).selectExpr("*", "1 AS `a.b`").repartition(3)
    rows = asp.load(asp.CommonCrawlSpec.from_frame(dutch, warc=tmp_path)).select("title", "a.b").to_polars()
    assert sorted(rows.rows()) == [(title, 1) for title in titles]
    with pytest.raises(ArchiveSparkError, match="two columns called 'url'"):
        asp.CommonCrawlSpec.from_frame(dutch.select("*", "url"))

    index = asp.load(asp.CommonCrawlSpec.from_parquet(table, warc=tmp_path), spark=spark)
    index.sql(common_crawl.SEED_QUERY).save_as_parquet(tmp_path / "nl")
    saved = asp.CommonCrawlSpec.from_parquet(tmp_path / "nl", warc=tmp_path)
    assert asp.load(saved, spark=spark).map_values("title") == titles


def test_article_scraper_example(spark, server):  # noqa: F811
    server.routes["/a"] = page("<title>Tide tables</title><p>High water is at noon.</p>")
    urls = [f"{server.url}/a", f"{server.url}/gone", None]
    columns = "URL string, Title string, `a.b` int, `a.b` int"
    frame = spark.createDataFrame([(url, "mine", 1, 2) for url in urls], columns).coalesce(1)
    with pytest.warns(ArchiveWarning, match="2 of the URLs"):
        articles = asp.get_content(frame, allow_private=True, report=(report := asp.Report()))
    asked = len(server.requests)
    assert articles.select("URL", "title", "title_right", "status").collect() == [
        (urls[0], "mine", "Tide tables", "found"),
        (urls[1], "mine", None, "not found"),
        (None, "mine", None, "not found"),
    ]
    assert articles.columns[:5] == ["URL", "Title", "a.b", "a.b", "title_right"]
    assert (report.selected, len(server.requests)) == (3, asked)

import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py import col, has_date, has_domain
from archivespark_py.enrichments import HtmlText
from archivespark_py.index.scan import Bounds, UrlMatch
from archivespark_py.plan.planner import plan
from tests.archives import response, revisit


def page(number):
    host = "a.org" if number % 2 else "b.com"
    return response(f"http://{host}/{number}", str(2000 + number), b"<title>T%d</title><p>page %d" % (number, number))


@pytest.fixture
def pages(warc):
    return asp.load(warc(*map(page, range(10))))


def logged(log):
    """An enrichment that leaves a line for each call."""

    def note(text):
        with log.open("a") as file:
            print(text, file=file)
        return len(text)

    return HtmlText.map("logged", note, dtype=int)


def test_index_questions_need_no_archive(warc, tmp_path):
    path = warc(*map(page, range(10)), revisit("http://a.org/1", "2020", b"<title>T1</title><p>page 1"))
    asp.load(path).save_as_cdx(tmp_path / "index" / "all.cdx")
    path.unlink()
    pages = asp.load(asp.WarcSpec.from_files(tmp_path / "index" / "all.cdx", tmp_path)).enrich(HtmlText)

    assert pages.keep_valid_pages().filter(has_domain("a.org")).sort("length").count() == 6
    assert pages.distinct("url").sample(4).count() == 4
    assert pages.latest().changes().group_by("host").len().to_polars().rows() == [("a.org", 5), ("b.com", 5)]
    with pytest.raises(asp.ArchiveSparkError, match=r"crawl\.warc\.gz"):
        pages.to_polars()


def test_index_filter_written_last_runs_first(pages):
    found = (
        pages.filter(col("title") != "T3").with_columns(size=col("text").str.len_chars()).filter(has_date(2003, 2005))
    )

    assert found.select("title", "size").to_polars().rows() == [("T5", 6)]
    assert found.report.fetched == 2


def test_conjunction_is_split(pages):
    found = pages.filter(col("text").str.contains("page") & (col("year") < 2003))

    assert (found.count(), found.report.fetched) == (3, 3)


def test_filter_that_can_raise_stays_behind_its_guard(warc):
    path = warc(response("http://a.org/12", body=b"<title>number</title>"), response("http://a.org/x"))
    numbers = asp.load(path).filter(col("title") == "number")

    assert numbers.filter(col("url").str.split("/").list.last().cast(int) == 12).count() == 1


def test_unused_enrichment_never_runs(pages, tmp_path):
    titles = pages.enrich(logged(tmp_path / "log")).select("title")

    assert titles.to_polars().height == 10
    assert not (tmp_path / "log").exists()


def test_costly_enrichment_runs_only_on_rows_that_pass_a_payload_filter(pages, tmp_path):
    found = pages.enrich(n=logged(tmp_path / "log")).filter(col("title") == "T4")

    assert found.to_polars()["n"].to_list() == [6]
    assert (tmp_path / "log").read_text() == "page 4\n"
    assert found.report.fetched == 10


def test_payload_is_read_once_across_a_whole_table_step(pages):
    found = pages.filter(col("title") != "T0").distinct("host").sort("title").select("text")

    assert found.to_polars()["text"].to_list() == ["page 1", "page 2"]
    assert found.report.fetched == 10
    assert found.report.bytes_read == pages.select(col("length").sum()).to_polars().item()


def test_top_rows_by_an_index_column_read_only_those(pages):
    found = pages.select("title", "timestamp").sort("timestamp", descending=True).head(2)

    assert found.to_polars()["title"].to_list() == ["T9", "T8"]
    assert found.report.fetched == 2


def test_head_after_a_payload_filter_stops_early(warc):
    pages = asp.load(warc(*(page(number % 20) for number in range(2000))))

    assert pages.filter(col("title") == "T2").head(1).count() == 1
    assert pages.report.fetched < 20


def test_expression_on_list_elements_is_no_barrier(pages):
    found = pages.filter(col("links").list.eval(pl.element().struct.field("url")).list.len() == 0).filter(
        has_date(2001)
    )

    assert (found.count(), found.report.fetched) == (1, 1)


def test_leading_filters_bound_the_scan(pages):
    query = pages.filter(has_domain("A.org"), col("status").is_in([200, 301]), col("year") == 2008)._query
    assert plan(query).bounds == Bounds(
        (UrlMatch("domain", "a.org"),), "20080101000000", "20081231235959", frozenset({200, 301})
    )
    either = plan(pages.filter(has_domain("a.org") | has_domain("b.com"))._query).bounds
    assert {match.value for match in either.urls} == {"a.org", "b.com"}
    assert plan(pages.filter(has_domain("a.org") | has_date(2008))._query).bounds == Bounds()
    assert plan(pages.head(3).filter(has_domain("a.org"))._query).bounds == Bounds()
    assert plan(pages.discard(has_domain("a.org"))._query).bounds == Bounds()
    assert plan(pages.with_columns(status=200).filter(status=200)._query).bounds == Bounds()


def test_explain_gives_both_phases_and_their_cost(warc):
    path = warc(page(1), page(2), revisit("http://a.org/1", "2020", b"<title>T1</title><p>page 1"))
    lengths = asp.load(path).to_polars()["length"]
    found = asp.load(path).filter(col("title") == "T1", has_date(2020)).select("text")

    explained = found.explain()
    assert explained.index("has_date") < explained.index("Phase 2") < explained.index('title == "T1"')
    assert f"1 captures and 1 originals of revisits, {lengths[0] + lengths[2]} bytes" in explained
    assert found.report.fetched == 0
    assert "no archive is opened" in asp.load(path).group_by("host").len().explain()

"""One suite of pipelines, on both engines."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import archivespark_py as asp
from archivespark_py import col, has_date, has_domain
from archivespark_py.enrichments import Html, HtmlText

pytestmark = pytest.mark.filterwarnings("ignore::archivespark_py.errors.ArchiveWarning")


@asp.enrichment("wordCount", of=HtmlText)
def WordCount(text: str) -> int:
    return len(text.split())


def rare(text):
    """Null for most pages, so that most tasks cannot tell the type."""
    return {"words": text.split()[:2]} if "Word7 of 2021" in text else None


OWNERS = pl.DataFrame({"host": ["a.example", "a.example", "c.example", None], "owner": ["x", "y", "z", "none"]})
PIPELINES = {
    "index": lambda records: records.filter(col("status") == 200),
    "revisits by date": lambda records: records.filter(has_date(2021)).select("url", "text", "error"),
    "valid pages": lambda records: records.keep_valid_pages().select("url", "title", "http_headers", "links"),
    "payload filter": lambda records: records.filter(col("title") == "Page 3").enrich(WordCount),
    "untyped": lambda records: records.enrich(found=HtmlText.map("rare", rare)).select(col("found").struct["words"]),
    "sort": lambda records: records.sort("status", "host", descending=[True, False]),
    "sort and head": lambda records: records.sort("length", descending=True).head(7).select("url", "title"),
    "head": lambda records: records.filter(has_domain("b.example")).head(8).select("url", "timestamp"),
    "head of pages": lambda records: records.filter(col("title") == "Page 1").head(11).select("timestamp", "text"),
    "sample": lambda records: records.sample(9, seed=3),
    "sample of a fraction": lambda records: records.sample(0.3, seed=4),
    "sample by group": lambda records: records.sample(0.2, seed=5, by="host"),
    "latest": lambda records: records.latest(),
    "distinct after sort": lambda records: records.sort("timestamp", descending=True).distinct("title"),
    "distinct of maps": lambda records: records.distinct("http_headers", "links").select("url"),
    "changes": lambda records: records.changes("text").select("url", "year", "added", "removed"),
    "combined groups": lambda records: records.group_by("url").agg(
        pl.len(), col("length").sum(), col("timestamp").max(), col("status").count(), col("filename").last()
    ),
    "whole groups": lambda records: records.group_by("status", "host").agg(col("url"), col("length").median()),
    "explode": lambda records: records.explode("links").group_by(col("links").struct["url"]).len().sort("len"),
    "whole column": lambda records: records.filter(col("length") > col("length").mean()).select("url"),
    "join a frame": lambda records: records.join(OWNERS, on="host", how="left").select("url", "owner"),
    "join a dataset": lambda records: records.join(records.filter(has_date(2019)), on="digest"),
    "anti join": lambda records: records.join(records.filter(status=404), on="url", how="anti").select("url"),
    "sql": lambda records: records.sql("SELECT host, count(*) n FROM records WHERE title LIKE '%1' GROUP BY 1"),
    "no rows": lambda records: records.filter(status=1).latest().sort("title").select("url", "links"),
}


def assert_same_on_both(pipeline, spec, spark):
    local, spread = pipeline(asp.load(spec)), pipeline(asp.load(spec, spark=spark))
    assert_frame_equal(spread.to_polars(), local.to_polars())
    return local.report, spread.report


@pytest.mark.parametrize("name", PIPELINES)
def test_rows_and_order_equal_the_local_engines(name, spec, spark, small_tasks):
    local, spread = assert_same_on_both(PIPELINES[name], spec, spark)
    if not name.startswith("head"):
        assert (spread.selected, spread.fetched, spread.problems) == (local.selected, local.fetched, local.problems)


@pytest.mark.parametrize("name", ["revisits by date", "valid pages", "latest", "join a dataset", "no rows"])
def test_rows_that_fit_one_task_are_equal_too(name, spec, spark):
    assert_same_on_both(PIPELINES[name], spec, spark)


def test_untyped_values_of_different_tasks_are_unified_as_locally(spec, spark, small_tasks):
    def at_the_ends(first, last):
        value = HtmlText.map("mixed", lambda text: first if "Word0 " in text else last if "Word9 " in text else None)
        return lambda records: records.filter(has_date(2019)).select(value)

    assert_same_on_both(at_the_ends({"a": 1}, {"b": [1], "a": 0.5}), spec, spark)
    with pytest.raises(asp.ArchiveSparkError, match="is Int64 for some records and String for others"):
        at_the_ends(1, "x")(asp.load(spec, spark=spark)).to_polars()


def test_json_is_nested_by_lineage(spec, spark):
    def first(records):
        return records.keep_valid_pages().enrich(HtmlText.of(Html.first("title"))).peek_json()

    assert first(asp.load(spec, spark=spark)) == first(asp.load(spec))

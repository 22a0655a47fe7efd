"""A record that fails, hangs or crashes costs only itself."""

import ctypes
import os
import re
import signal
import sys

import pytest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.enrichments import HtmlText, enrichment
from tests.archives import response, revisit


@pytest.fixture
def path(warc):
    return warc(*(response(f"http://a.org/{word}", body=f"<p>{word}".encode()) for word in ("one", "bad", "three")))


def spoiled(dataset, value):
    """The rows, and the one problem, of a run in which the second record fails."""
    with pytest.warns(asp.ArchiveWarning) as warned:
        rows = dataset.select("offset", value=value, error="error").to_polars()
    (problem,) = dataset.report.problems
    assert len(warned) == 1
    assert rows["value"].to_list() == ["one", None, "three"]
    assert rows["error"].to_list() == [None, problem.reason, None]
    assert (problem.filename, problem.offset) == ("crawl.warc.gz", rows["offset"][1])
    return problem.reason


def test_exception_becomes_the_records_error(path):
    fragile = HtmlText.map("fragile", lambda text: 1 / 0 if text == "bad" else text)

    assert spoiled(asp.load(path), fragile).endswith("fragile: ZeroDivisionError: division by zero")


def test_crash_in_native_code_costs_one_record(path):
    fragile = HtmlText.map("fragile", lambda text: ctypes.string_at(0) if text == "bad" else text)

    assert "crashed" in spoiled(asp.load(path), fragile)


def test_hang_in_native_code_costs_one_record(path):
    slow = HtmlText.map("slow", lambda text: re.match("(a+)+b", "a" * 99) if text == "bad" else text)

    assert "Limits(seconds=)" in spoiled(asp.load(path, limits=asp.Limits(seconds=2)), slow)


def test_value_of_the_wrong_type_costs_one_record(path):
    mistyped = HtmlText.map("mistyped", lambda text: 3 if text == "bad" else text, dtype=str)

    assert "declared type" in spoiled(asp.load(path), mistyped)


def test_crash_in_a_batch_function_costs_one_record(path):
    @enrichment("batched", of=HtmlText, batch=True)
    def Batched(texts: list[str]) -> list[str]:
        return os._exit(1) if "bad" in texts else texts

    assert "crashed" in spoiled(asp.load(path, workers=1), Batched)


def test_crash_after_a_payload_filter_costs_one_record(path):
    fragile = HtmlText.map("fragile", lambda text: os._exit(1) if text == "bad" else text, dtype=str)

    assert "crashed" in spoiled(asp.load(path, workers=1).filter(col("text").is_null() | (col("text") != "")), fragile)


def test_worker_killed_from_outside_costs_nothing(path, tmp_path):
    def killed_once(text):
        if text == "bad" and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return text

    assert asp.load(path).map_values(HtmlText.map("same", killed_once)) == ["one", "bad", "three"]
    assert (tmp_path / "killed").exists()


def test_strict_run_stops_and_leaves_no_output(path, tmp_path):
    fragile = HtmlText.map("fragile", lambda text: 1 / 0 if text == "bad" else text)

    with pytest.raises(asp.ArchiveSparkError, match=r"crawl\.warc\.gz, offset \d+: .*ZeroDivisionError"):
        asp.load(path, strict=True).enrich(fragile).save_as_json(tmp_path / "out.jsonl")
    assert [file.name for file in tmp_path.iterdir()] == ["crawl.warc.gz"]


def test_filter_no_exception_runs_the_enrichments_that_it_judges(path):
    fragile = HtmlText.map("fragile", lambda text: 1 / 0 if text == "bad" else text)

    with pytest.warns(asp.ArchiveWarning):
        urls = asp.load(path).enrich(fragile).filter_no_exception().map_values("url")
    assert urls == ["http://a.org/one", "http://a.org/three"]


def test_orphan_revisit_keeps_its_headers_and_is_marked(warc):
    orphan = asp.load(warc(revisit())).select("payload", "http_headers", "error")

    with pytest.warns(asp.ArchiveWarning, match="unresolved revisit"):
        ((payload, headers, error),) = orphan.to_polars().rows()
    assert (payload, headers) == (None, {"Content-Type": "text/html"})
    assert "unresolved" in error


def test_printing_in_an_enrichment_does_no_harm(path):
    assert asp.load(path).map_values(HtmlText.map("loud", lambda text: print(text) or text)) == ["one", "bad", "three"]


@pytest.mark.parametrize("failure", [lambda: os._exit(1), lambda: 2**70, lambda: "text", sys.exit])
def test_failing_value_costs_neither_its_row_nor_other_columns(path, failure):
    size = HtmlText.map("size", lambda text: failure() if text == "bad" else len(text), dtype=int)
    kept = asp.load(path).filter(col("text") != "one")

    with pytest.warns(asp.ArchiveWarning, match="1 problem"):
        rows = kept.select("text", size, col("error").is_not_null()).to_polars().rows()
    assert rows == [("bad", None, True), ("three", 5, False)]


def test_error_tells_of_enrichments_that_only_a_filter_uses(path):
    fragile = HtmlText.map("fragile", lambda text: 1 / 0 if text == "bad" else None, dtype=str)

    with pytest.warns(asp.ArchiveWarning):
        assert asp.load(path).with_columns(error=0).filter(fragile.col.is_null()).filter_no_exception().count() == 2


def test_values_computed_on_demand_are_in_the_report(path):
    pages, fragile = asp.load(path), HtmlText.map("fragile", lambda text: 1 / 0)

    with pytest.warns(asp.ArchiveWarning) as warned:
        assert [record.value(fragile) for record in pages] == [None] * 3
    assert (len(warned), len(pages.report.problems), pages.report.fetched) == (1, 3, 3)

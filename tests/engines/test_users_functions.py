"""What users' functions get, and what becomes of their results."""

import functools
import importlib
import subprocess
import sys
from collections import Counter
from datetime import date
from typing import TypedDict

import pytest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.enrichments import HtmlText
from tests.archives import URL, response

Words = HtmlText.map("words", lambda text: text.split())


@pytest.fixture
def pages(warc):
    return asp.load(warc(*(response(f"{URL}{number}", body=b"<p>a b %d" % number) for number in range(60))))


def test_changing_an_argument_changes_no_other_column(pages):
    last = Words.map("last", lambda words: words.pop())

    assert pages.head(1).select(last, Words).to_polars().rows() == [("0", ["a", "b", "0"])]


def test_own_module_goes_along_as_it_is_now(pages, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "keywords.py").write_text("WORD = 'none'\ndef found(text): return WORD in text.split()")
    keywords = importlib.import_module("keywords")
    keywords.WORD = "7"

    assert pages.filter_value("text", keywords.found).count() == 1
    assert pages.filter_value("text", lambda text: keywords.found(text)).count() == 1


def test_cached_helper_can_be_used(pages):
    model = functools.cache(lambda: "loaded")

    assert pages.head(1).map_values(HtmlText.map("model", lambda _: model())) == ["loaded"]


@pytest.mark.parametrize(
    ("function", "first"),
    [
        (lambda text: Counter(text.split()), {"a": 1, "b": 1, "0": 1}),
        (lambda text: Counter(text).most_common(1), [{"field_0": " ", "field_1": 2}]),
        (lambda text: set(text.split()), ["0", "a", "b"]),
        (lambda text: [0, 0.5], [0.0, 0.5]),
        (
            lambda text: {"late": 1} if "59" in text else {"early": date(2008, 4, 30)},
            {"early": date(2008, 4, 30), "late": None},
        ),
    ],
)
def test_type_is_inferred(pages, function, first):
    assert pages.map_values(HtmlText.map("value", function))[0] == first


def test_values_of_different_kinds_are_refused(pages):
    with pytest.raises(asp.ArchiveSparkError, match="return one type"):
        pages.map_values(HtmlText.map("value", lambda text: "n/a" if "59" in text else 1))


class Size(TypedDict):
    letters: int


@pytest.mark.parametrize(("value", "dtype"), [("ab", list[str]), ({"letters": 1.9}, Size), (5, date)])
def test_value_is_never_bent_into_its_declared_type(pages, value, dtype):
    with pytest.warns(asp.ArchiveWarning, match="declared type"):
        assert pages.head(1).map_values(HtmlText.map("value", lambda _: value, dtype)) == []


def test_untyped_column_without_values_still_works(pages):
    nothing = HtmlText.map("nothing", lambda text: None)

    assert pages.filter(asp.has_date(1990)).enrich(w=Words).filter(col("w").list.len() > 0).explode("w").count() == 0
    assert pages.discard(nothing.col.str.contains("a")).count() == 60


def test_head_stops_early_after_an_untyped_filter(pages):
    assert pages.filter(Words.col.list.contains("2")).head(1).map_values("path") == ["/2"]
    assert pages.report.fetched < 10


def test_abandoned_iterator_does_not_delay_the_exit(warc):
    path = warc(*(response(f"{URL}{number}", body=b"<p>%d" % number) for number in range(9)))
    script = """
import sys, time, archivespark_py as asp
from archivespark_py.enrichments import HtmlText
slow = HtmlText.map("slow", lambda text: time.sleep(3600 * (text == "8")), dtype=str)
records = iter(asp.load(sys.argv[1], workers=9, limits=asp.Limits(seconds=3600)).select(slow))
next(records)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=60)

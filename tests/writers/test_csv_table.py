import csv
import gzip
import json
import random
from io import BytesIO

import pandas as pd
import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, col, load
from archivespark_py.writers.csv_table import CsvWriter
from archivespark_py.writers.text_lines import TextWriter
from tests.archives import URL, response


def through_pandas(frame, **options):
    CsvWriter(**options).write([frame.head(1), frame.slice(1)], file := BytesIO())
    return pd.read_csv(BytesIO(file.getvalue()), dtype=str, keep_default_na=False).to_dict("list")


@pytest.mark.parametrize("width", [1, 2])
def test_any_text_comes_back_from_pandas(width):
    chance = random.Random(width)
    texts = ["".join(chance.choices("aé語 ,;\"'\\\r\n\t=#", k=chance.randrange(5))) for _ in range(500)]
    frame = pl.DataFrame({name: [*texts, None] for name in ('a,"b', "c")[:width]})
    assert through_pandas(frame, escape_formulas=False) == frame.fill_null("").to_dict(as_series=False)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(1)", "\t1", "\r=1", "  =1", "\n=1", "\uff1d1"])
def test_text_never_becomes_a_formula(text):
    frame = pl.DataFrame({text: [text], "kind": pl.Series([text], dtype=pl.Categorical)})
    assert through_pandas(frame) == {f"'{text}": [f"'{text}"], "kind": [f"'{text}"]}


@pytest.mark.parametrize("separator", ",;\t")
def test_text_with_any_usual_separator_stays_in_quotes(separator):
    frame = pl.DataFrame({"a": ["x;=1", "x\t=1", "x,=1", "x"], "n": 1})
    CsvWriter(separator, bom=False).write([frame], file := BytesIO())
    lines = file.getvalue().decode().splitlines()
    assert [line.removesuffix(f"{separator}1") for line in lines[1:]] == ['"x;=1"', '"x\t=1"', '"x,=1"', "x"]


def test_numbers_keep_their_sign_and_a_nul_cuts_nothing_off():
    frame = pl.DataFrame({"n": [-1, 2, 3], "text": ["-1.5", "-", "a\0b"]})
    assert through_pandas(frame) == {"n": ["-1", "2", "3"], "text": ["-1.5", "-", "a\ufffdb"]}


def test_lists_maps_bytes_and_times_have_a_text_form(warc, tmp_path):
    records = load(warc(response(body='<a href="/é">é</a>'.encode(), mime="text/html; charset=utf-8")))
    age = (col("datetime") - col("datetime")).alias("age")
    records.select("links", "http_headers", col("payload").bin.slice(0, 2), "datetime", age).save_as_csv(
        tmp_path / "a.csv"
    )
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbflinks,")
    _, (links, headers, *rest) = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert json.loads(links) == [{"url": f"{URL}%C3%A9", "text": "é"}]
    assert json.loads(headers) == {"Content-Type": "text/html; charset=utf-8"}
    assert rest == ["PGE=", "2020-01-01T00:00:00.000000+00:00", "PT0S"]


def test_no_rows_give_a_header(warc, tmp_path):
    load(warc(response())).filter(status=404).select("url", "links").save(tmp_path / "a.TSV.gz", bom=False)
    assert gzip.decompress((tmp_path / "a.TSV.gz").read_bytes()) == b"url\tlinks\n"


def test_a_separator_is_one_character(warc, tmp_path):
    with pytest.raises(ArchiveSparkError, match="cannot separate values"):
        load(warc(response())).save_as_csv(tmp_path / "a.csv", separator=", ")


def test_text_has_one_line_for_each_row():
    TextWriter().write([pl.DataFrame({"a": ['"x"\r\ny\tz\u2028!', None], "b": [[1], None]})], file := BytesIO())
    assert file.getvalue() == b'"x" y z !\t[1]\n\t\n'

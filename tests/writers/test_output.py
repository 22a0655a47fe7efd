import base64
import gzip
import json
from compression import zstd

import pandas
import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py.enrichments import HtmlText
from archivespark_py.writers import parquet
from tests.archives import URL, response


@pytest.fixture
def pages(warc):
    return asp.load(warc(*(response(f"{URL}{n}", body=b"<title>%d</title>" % n) for n in range(100))))


@pytest.mark.parametrize(("name", "opener"), [("o.jsonl", open), ("o.jsonl.gz", gzip.open), ("o.jsonl.zst", zstd.open)])
def test_json_is_compressed_as_named(pages, tmp_path, name, opener):
    report = pages.select("title", "payload").save_as_json(tmp_path / name)

    with opener(tmp_path / name, "rb") as lines:
        rows = [json.loads(line) for line in lines]
    assert (report.selected, report.fetched, report.written) == (100, 100, 100)
    assert [row["title"] for row in rows] == list(map(str, range(100)))
    assert base64.b64decode(rows[7]["payload"]) == b"<title>7</title>"


@pytest.mark.parametrize("parts", [1, 3, 150])
def test_folder_has_as_many_parts_as_asked(pages, tmp_path, parts):
    pages.select("title").save_as_parquet(f"{tmp_path}/out/", parts=parts)

    assert len(list((tmp_path / "out").iterdir())) == parts
    assert pandas.read_parquet(tmp_path / "out")["title"].tolist() == list(map(str, range(100)))


def test_large_parquet_file_has_the_same_columns(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 100)
    wide = pages.select("datetime", "status", "payload", "http_headers", "links")
    wide.save_as_parquet(tmp_path / "out.parquet")

    assert pl.read_parquet(tmp_path / "out.parquet").equals(wide.to_polars())


def test_empty_result_still_has_its_columns(pages, tmp_path):
    pages.filter(status=404).select("url", "title").save_as_parquet(tmp_path / "out.parquet")

    assert pl.read_parquet(tmp_path / "out.parquet").schema == {"url": pl.String, "title": pl.String}


def test_existing_output_is_kept_unless_replaced_whole(pages, tmp_path):
    (out := tmp_path / "out.jsonl").write_text("old")

    with pytest.raises(asp.ArchiveSparkError, match="overwrite=True"):
        pages.save_as_json(out)
    with pytest.raises(asp.ArchiveSparkError):
        pages.select(pl.col("url").cast(int)).save_as_json(out, overwrite=True)
    assert out.read_text() == "old"
    assert pages.save_as_json(out, overwrite=True).written == len(out.read_text().splitlines()) == 100


def test_output_never_replaces_its_input(pages, tmp_path):
    for target in (f"{tmp_path}/", tmp_path / "crawl.warc.gz"):
        with pytest.raises(asp.ArchiveSparkError, match="never replaced"):
            pages.save_as_cdx(target, overwrite=True)
    assert pages.count() == 100


def test_output_never_replaces_an_archive_of_an_input_folder(warc, tmp_path):
    paths = [warc(response(f"http://{name}.example/"), name=f"in/{name}.warc.gz") for name in "abc"]
    asp.load(paths).save_as_cdx(tmp_path / "in/crawl.cdx")

    for source in (tmp_path / "in", asp.WarcSpec.from_files(tmp_path / "in/*.cdx", tmp_path / "in")):
        for target in paths:
            with pytest.raises(asp.ArchiveSparkError, match="never replaced"):
                asp.load(source).head(1).save(target, overwrite=True)


def test_nested_json_has_named_columns_and_the_error_at_the_top(pages):
    failing = pages.enrich(HtmlText.map("failing", lambda text: 1 / 0)).with_columns("year")

    with pytest.warns(asp.ArchiveWarning):
        first = json.loads(failing.peek_json())
    assert list(first) == ["record", "year", "error"]
    assert "ZeroDivisionError" in first["error"]

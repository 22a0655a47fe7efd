import io
import os

import polars as pl
import pytest

import archivespark_py as asp


@pytest.fixture
def stored(crawl, spark, bucket, s3_endpoint):
    """The crawl's folder on S3, given only once the executors are known to use the server on loopback."""
    endpoints = spark.sparkContext.range(8, numSlices=8).map(lambda _: os.environ.get("AWS_ENDPOINT_URL"))
    assert set(endpoints.collect()) == {s3_endpoint}
    for file in crawl.iterdir():
        bucket.put(f"crawl/{file.name}", file.read_bytes())
    return f"{bucket.url}/crawl"


def titles(source, **engine):
    records = asp.load(source, **engine).filter(asp.has_date(2019, 2020))
    return records.select("url", "timestamp", "title").sort("url", "timestamp")


@pytest.mark.parametrize("files", ["/", "/*.warc.gz"], ids=["with a CDX", "without"])
def test_archives_on_s3_give_the_rows_of_those_on_disk(spec, spark, stored, files):
    rows = titles(stored + files, spark=spark).to_polars()
    assert rows["title"].count() == 60
    assert rows.equals(titles(spec).to_polars())


def test_parts_are_saved_to_s3(spec, spark, stored, bucket, small_tasks):
    titles(f"{stored}/", spark=spark).save_as_parquet(f"{bucket.url}/out/")
    parts = [content for key, content in sorted(bucket.contents().items()) if key.startswith("out/part")]
    assert pl.concat(pl.read_parquet(io.BytesIO(part)) for part in parts).equals(titles(spec).to_polars())

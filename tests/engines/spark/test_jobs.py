import json

import polars as pl
import pytest

from archivespark_py import ArchiveWarning
from archivespark_py.jobs import run_job
from tests.archives import URL, response, revisit

JOB = """
source = "crawl"
modules = "mine.py"
where = "status = 200"

[[output]]
path = "pages/"
enrich = { loud = "Loud" }
select = ["url", "loud"]

[[output]]
path = "titles.jsonl"
where = "year = 2020 AND title <> 'b'"
sql = "SELECT title, count(*) AS n FROM records GROUP BY 1"

[[output]]
path = "index/"
latest = true
select = "url"
"""
MODULE = """
from archivespark_py import enrichment

@enrichment(of="title")
def Loud(title: str) -> str:
    return title.upper()
"""


def test_a_job_goes_on_on_spark_from_where_the_local_engine_left_it(spark, warc, tmp_path):
    (job := tmp_path / "job.toml").write_text(JOB)
    (tmp_path / "mine.py").write_text(MODULE)
    warc(response(URL + "a", body=b"<title>a</title>"), response(status=404, body=b"No"), name="crawl/1.warc.gz")
    run_job(job)
    warc(response(URL + "b", body=b"<title>b</title>"), revisit(body=b"<title>a</title>"), name="crawl/2.warc.gz")
    warc(revisit(body=b"lost"), name="crawl/3.warc.gz")
    with pytest.warns(ArchiveWarning, match="unresolved revisit"):
        assert run_job(job, spark=spark).fetched == 3
    assert pl.read_parquet(tmp_path / "pages")["loud"].to_list() == ["A", "B", "A", None]
    assert pl.read_ndjson(tmp_path / "titles.jsonl").rows() == [("a", 1)]
    assert sorted(pl.read_parquet(tmp_path / "index")["url"]) == [URL, URL + "a", URL + "b"]
    manifest = json.loads((tmp_path / "job.manifest.json").read_text())
    assert [step["kept"] for step in manifest["outputs"][1]["steps"]] == [None, 4, 2, 1, 1]

    warc(response(URL + "c"), name="crawl/4.warc.gz")
    with pytest.warns(ArchiveWarning, match="3.warc.gz, offset 0: unresolved revisit"):
        assert run_job(job).fetched == 1

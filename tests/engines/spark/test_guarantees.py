import gzip
import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

import archivespark_py as asp
from archivespark_py import ArchiveSparkError, ArchiveWarning, col, has_date
from archivespark_py.engines.spark import revisits
from archivespark_py.enrichments import HtmlText
from tests.archives import response, revisit
from tests.spark_cluster import HOST, wait_for_executors
from tests.web_server import server  # noqa: F401


class Counted(asp.DataSpec):
    """Forty partitions of ten rows. Each scan leaves a file, named for its partition."""

    def __init__(self, folder):
        self.folder = folder

    def partitions(self, scan):
        return range(40)

    def scan(self, partition, scan):
        (self.folder / str(partition)).touch()
        yield pl.DataFrame({"url": [f"http://example.org/{partition}/{row}" for row in range(10)]})


def test_killed_executor_leaves_output_and_report_exact(spec, spark, tmp_path):
    killed = tmp_path / "killed"

    def killing_once(text):
        if "Word13 of 2021" in text and not killed.exists():
            process = os.getpid()
            while "java" not in Path(f"/proc/{process}/comm").read_text():
                process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
            assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{process}/cmdline").read_bytes()
            killed.write_text(str(process))
            os.kill(process, signal.SIGKILL)
        return text

    def saved(records, name):
        with pytest.warns(ArchiveWarning, match="1 problem"):
            report = records.select("url", text=HtmlText.map("same", killing_once, str)).save_as_json(tmp_path / name)
        parts = sorted((tmp_path / name).iterdir())
        return b"".join(part.read_bytes() for part in parts), report.selected, report.fetched, report.problems

    spark.conf.set("spark.archivespark.taskBytes", 12_000)
    try:
        spread = saved(asp.load(spec, spark=spark), "spread")
    finally:
        spark.conf.unset("spark.archivespark.taskBytes")
    assert killed.exists()
    assert spread == saved(asp.load(spec), "local")
    assert spread[0].count(b"\n") == 90
    assert sorted(os.listdir(tmp_path)) == ["killed", "local", "spread"]
    wait_for_executors(spark)


def test_crash_and_time_limit_cost_one_record_each(warc, spark):
    path = warc(*(response(f"http://example.org/{word}", body=word.encode()) for word in ("crash", "hang", "fine")))

    def risky(text):
        return {"crash": os.abort, "hang": lambda: time.sleep(600)}.get(text, lambda: text)()

    records = asp.load(path, spark=spark, limits=asp.Limits(seconds=3))
    with pytest.warns(ArchiveWarning, match="2 problems"):
        assert records.map_values(HtmlText.map("risky", risky, str)) == ["fine"]
    assert [problem.reason.split()[0] for problem in records.report.problems] == ["crashed", "took"]


def test_head_reads_only_the_partitions_that_it_needs(spark, tmp_path):
    urls = asp.load(Counted(tmp_path), spark=spark).head(12).map_values("url")
    assert urls[-3:] == ["http://example.org/0/9", "http://example.org/1/0", "http://example.org/1/1"]
    assert sorted(os.listdir(tmp_path)) == ["0", "1", "2", "3", "4"]


def test_head_stops_early_after_an_untyped_value(spec, spark):
    first = asp.load(spec, spark=spark).filter(HtmlText.map("size", lambda text: len(text)).col > 0).head(1)
    assert first.count() == 1
    assert first.report.fetched < 30


def test_head_finds_an_original_far_down_the_index(warc, spark, tmp_path):
    path = warc(revisit(), response(when="2019"))
    asp.load(path).save_as_cdx(tmp_path / "both.cdx")
    legend, original, repeat = (tmp_path / "both.cdx").read_text().splitlines(keepends=True)
    other = "org,example)/a 20200101000000 http://example.org/a image/png 200 - - - 1 1 crawl.warc.gz\n"
    for name, lines in {"1": repeat, "2": other * 250_000, "3": original}.items():
        (tmp_path / f"part-{name}.cdx").write_text(legend + lines)
    records = asp.load(asp.WarcSpec.from_files(tmp_path / "part-*.cdx", tmp_path), spark=spark)
    first = records.filter(col("title") == "Hi").head(1).select("timestamp")
    assert first.to_polars().item() == "20210101000000"


def test_only_the_originals_of_revisits_reach_the_driver(warc, spark, monkeypatch):
    others = (response(f"http://example.org/{number}", body=b"%d" % number) for number in range(50))
    path = warc(*others, response(body=b"<title>Kept</title>"), revisit(body=b"<title>Kept</title>"))
    scan, heights = revisits._ClusterOriginals._index_rows, []

    def counted(*arguments):
        for frame in scan(*arguments):
            heights.append(frame.height)
            yield frame

    monkeypatch.setattr(revisits._ClusterOriginals, "_index_rows", counted)
    assert asp.load(path, spark=spark).filter("is_revisit").map_values("title") == ["Kept"]
    assert sum(heights) == 1


def test_one_file_is_shared_out_over_both_executors(crawl, spark, small_tasks):
    def executor(_):
        time.sleep(0.05)
        return os.getcwd()

    records = asp.load(crawl / "2019.warc.gz", spark=spark)
    assert len(set(records.map_values(HtmlText.map("executor", executor, str)))) == 2


def test_cached_rows_are_not_read_again(crawl, spark):
    cached = asp.load(crawl / "2019.warc.gz", spark=spark).select("title").cache()
    assert (cached.count(), cached.report.fetched) == (30, 30)
    assert (cached.filter(title="Page 0").count(), cached.report.fetched) == (5, 0)


def test_cdx_is_one_sorted_file(spec, spark, tmp_path):
    assert asp.load(spec, spark=spark).save_as_cdx(tmp_path / "spread.cdx.gz").written == 90
    asp.load(spec).save_as_cdx(tmp_path / "local.cdx")
    assert gzip.decompress((tmp_path / "spread.cdx.gz").read_bytes()) == (tmp_path / "local.cdx").read_bytes()


def test_parts_equal_the_local_engines(spec, spark, tmp_path):
    def parts(records, name):
        records.filter(has_date(2020)).head(3).save_as_csv(tmp_path / name, parts=4)
        return {part.name: part.read_bytes() for part in (tmp_path / name).iterdir()}

    assert parts(asp.load(spec, spark=spark), "spread") == parts(asp.load(spec), "local")


def test_output_that_executors_cannot_reach_streams_through_the_driver(spec, spark, small_tasks, tmp_path, monkeypatch):
    monkeypatch.setattr("archivespark_py.engines.spark.saving._is_shared", lambda *_: False)
    monkeypatch.setattr("archivespark_py.engines.spark.rows._DRIVER_BYTES", 100)
    asp.load(spec, spark=spark).save_as_json(tmp_path / "spread.jsonl")
    asp.load(spec).save_as_json(tmp_path / "local.jsonl")
    assert (tmp_path / "spread.jsonl").read_bytes() == (tmp_path / "local.jsonl").read_bytes()


def test_saved_job_runs_on_spark(crawl, spark, tmp_path):
    job = f"source = '{crawl}/2019.warc.gz'\n[[output]]\npath = 'out/'\nformat = 'parquet'\nselect = ['title']"
    (tmp_path / "job.toml").write_text(job)
    asp.run_job(tmp_path / "job.toml", spark=spark)
    titles = pl.read_parquet(tmp_path / "out/*.parquet")["title"]
    assert titles.to_list() == [f"Page {number % 7}" for number in reversed(range(30))]


def test_worker_processes_outlive_their_tasks(crawl, spark):
    records = asp.load(crawl / "2019.warc.gz", spark=spark).head(1)
    started = HtmlText.map("started", lambda _: f"{os.getppid()} {os.getpid()}", str)
    pairs = {tuple(records.map_values(started)[0].split()) for _ in range(5)}
    assert len(pairs) == len(dict(pairs))


def test_strict_run_that_fails_leaves_no_output(spec, spark, tmp_path):
    with pytest.raises(ArchiveSparkError, match=r"^2021.warc.gz, offset \d+: .*unresolved revisit.*and goes on\.$"):
        asp.load(spec, spark=spark, strict=True).select("title").save_as_parquet(tmp_path / "out")
    assert not os.listdir(tmp_path)


def test_requests_keep_one_pace_across_executors(crawl, spark, small_tasks, server, monkeypatch):  # noqa: F811
    """Each executor keeps a pace of its own, as on two machines."""
    monkeypatch.setenv("ARCHIVESPARK_PACE", "2")
    monkeypatch.setenv("ARCHIVESPARK_CACHE", "cache")
    monkeypatch.chdir(server.folder)
    (server.folder / "page.html").write_text("<title>Hi</title>")
    pages = asp.UrlSpec([f"{server.url}/page.html?{number}" for number in range(8)], allow_private=True)
    assert asp.load(pages, spark=spark).map_values("title") == ["Hi"] * 8
    times = sorted(request.time for request in server.requests)
    assert min(third - first for first, third in zip(times, times[2:], strict=False)) > 0.8


@pytest.fixture
def only_on_the_driver(tmp_path, monkeypatch):
    """A path that leads elsewhere in every other process."""
    monkeypatch.chdir(tmp_path)
    return "/proc/self/cwd"


def test_path_that_executors_cannot_see_is_named(warc, spark, only_on_the_driver):
    warc(response())
    with pytest.raises(ArchiveSparkError, match=r"executor cannot see '.*crawl.warc.gz'\. Mount it"):
        asp.load(f"{only_on_the_driver}/crawl.warc.gz", spark=spark).count()


def test_executor_without_the_package_says_how_to_ship_it(spec, spark, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['archivespark_py'] = None")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}:$PYTHONPATH" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(python))
    with pytest.raises(ArchiveSparkError, match=r"executor's Python.*archivespark_py.*spark-submit --archives"):
        asp.load(spec, spark=spark).count()


MODULE = """
import archivespark_py as asp, dataclasses, polars as pl

@dataclasses.dataclass
class Shelf:
    name: str

class Shelves(asp.DataSpec):
    def partitions(self, scan):
        return [Shelf("a"), Shelf("b")]

    def scan(self, shelf, scan):
        yield pl.DataFrame({"url": [shelf.name]})

def loud(text):
    return f"{text}!"
"""


def test_users_modules_travel_and_a_package_that_cannot_is_named(spark, tmp_path, monkeypatch):
    (tmp_path / "stacks").mkdir()
    for name in ("shelves.py", "stacks/__init__.py"):
        (tmp_path / name).write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    shelves, stacks = map(importlib.import_module, ("shelves", "stacks"))
    records = asp.load(shelves.Shelves(), spark=spark)
    assert records.select(col("url").map_elements(shelves.loud, pl.String)).map_values("url") == ["a!", "b!"]
    with pytest.raises(ArchiveSparkError, match=r"No module named 'stacks'\. .* --py-files\.$"):
        records.select(col("url").map_elements(stacks.loud, pl.String)).to_polars()


def test_pipeline_runs_through_spark_connect(crawl, spark, connect_port, tmp_path):
    script = """
import sys, archivespark_py as asp
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
pages = asp.load(sys.argv[2], spark=spark).filter(asp.has_date(2020)).keep_valid_pages()
counts = pages.group_by("title").len().cache()
counts.save_as_json(sys.argv[3])
print(counts.to_spark().where("title = 'Page 0'").first().len)
"""
    arguments = [f"sc://{HOST}:{connect_port}", crawl / "*.warc.gz", tmp_path / "out.jsonl"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, check=True, text=True)
    assert done.stdout == "5\n"
    assert pl.read_ndjson(tmp_path / "out.jsonl")["len"].sum() == 27


def test_without_spark_nothing_imports_pyspark(crawl):
    script = "import sys, archivespark_py as asp; asp.load(sys.argv[1]).count(); sys.exit('pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, crawl / "2019.cdx"], check=True)


def test_what_is_no_session_is_refused(spec):
    with pytest.raises(ArchiveSparkError, match="spark='local' is not a Spark session"):
        asp.load(spec, spark="local")

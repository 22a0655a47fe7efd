"""The Spark engine beside what a Spark user would write, in one session that is already running."""

import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

import archivespark_py as asp
from benchmarks.core import check_text
from benchmarks.harness import SHARED_BENCH, Bench, Row, json_lines, python

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
# The executors are processes of their own here, so that the driver's JVM can be told from them.
DRIVER_MEMORY = """
import json, pathlib, re
from pyspark.sql import SparkSession
settings, crawl, out = sys.argv[1:]
spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=json.loads(settings)).getOrCreate()
pages = asp.load(asp.WarcSpec.from_files(crawl + "/crawl.cdx", crawl + "/warc"), spark=spark).keep_valid_pages()
pages.select("url", "title", "text").save_as_json(out + "/text/")
statuses = (pathlib.Path(f"/proc/{pid}/status").read_text() for pid in ("self", spark.sparkContext._gateway.proc.pid))
pathlib.Path(out, "peak").write_text(str(sum(int(re.search(r"VmHWM:\\s*(\\d+)", text)[1]) for text in statuses)))
spark.stop()
"""


def run(bench: Bench) -> Iterator[Row]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, ARCHIVESPARK_CACHE=str(bench.cache))
    yield from _memory(bench)
    with SparkSession.builder.master("local[*]").config(map=SETTINGS).getOrCreate() as spark:
        spark.sparkContext.addPyFile(str(SHARED_BENCH / "peers.py"))
        yield from _text(bench, spark)
        yield from _pages_per_host(bench, spark)


def _text(bench: Bench, spark: SparkSession) -> Iterator[Row]:
    crawl, out = bench.crawl(), bench.out / "text"

    def ours(*source: Path) -> None:
        pages = asp.load(asp.WarcSpec.from_files(*source), spark=spark).keep_valid_pages()
        pages.select("url", "title", "text").save_as_json(out)

    def pages_of(paths: Iterator[Path]) -> Iterator[dict[str, str]]:
        from peers import lxml_text

        return (page for path in paths for page in lxml_text(path, ""))

    def peer() -> None:
        files = sorted((crawl / "warc").iterdir())
        pages = spark.sparkContext.parallelize(files, len(files)).mapPartitions(pages_of)
        spark.createDataFrame(pages, "url string, title string, text string").write.json(str(out))

    check = partial(check_text, crawl, out)
    with_cdx, without = partial(ours, crawl / "crawl.cdx", crawl / "warc"), partial(ours, crawl / "warc")
    yield from _race(bench, "Spark: text of all pages, with a CDX", with_cdx, peer, 2, check)
    yield from _race(bench, "Spark: text of all pages, no CDX, empty cache", without, peer, 1.25, check)


def _pages_per_host(bench: Bench, spark: SparkSession) -> Iterator[Row]:
    if not bench.wants(job := "Spark: pages per host, from CDX lines"):
        return
    cdx, out = bench.cdx(), bench.out / "hosts"

    def ours() -> None:
        pages = asp.load(cdx / "cdx", spark=spark).filter(status=200, mime="text/html")
        pages.group_by("host").len().save_as_json(out)

    def peer() -> None:
        lines = spark.read.csv(str(cdx / "cdx"), ", ".join(f"c{n} string" for n in range(11)), sep=" ", quote="")
        query = "SELECT substring_index(c0, ')', 1) host, count(*) n FROM {lines} WHERE c3 = 'text/html' AND c4 = '200'"
        spark.sql(f"{query} GROUP BY 1", lines=lines).write.json(str(out))

    def check() -> None:
        wanted = json.loads((cdx / "answers.json").read_text())["pages_per_host"]
        assert {row["host"]: row["len"] for row in json_lines(out)} == wanted

    yield from _race(bench, job, ours, peer, 1.5, check)


def _race(
    bench: Bench, job: str, ours: Callable[[], None], peer: Callable[[], None], target: float, check: Callable[[], None]
) -> Iterator[Row]:
    """Medians of alternating runs, after one of each that warms up the JVM and the Python workers."""

    def seconds(side: Callable[[], None]) -> float:
        for folder in (bench.out, bench.cache):
            shutil.rmtree(folder, ignore_errors=True)
        began = time.perf_counter()
        side()
        return time.perf_counter() - began

    if bench.wants(job):
        _, *times = [(seconds(peer), seconds(ours)) for _ in range(bench.repeat + 1)]
        check()
        theirs, mine = (statistics.median(side) for side in zip(*times, strict=True))
        ratio = theirs / mine
        yield Row(job, f"{mine:.2f} s", f"{theirs:.2f} s", f"{ratio:.2f}x", f"{target:g}x", ratio >= target)


def _memory(bench: Bench) -> Iterator[Row]:
    def peak_megabytes(crawl: Path) -> float:
        bench.seconds(python(DRIVER_MEMORY, json.dumps(SETTINGS), crawl, bench.out))
        check_text(crawl, bench.out / "text")
        return int((bench.out / "peak").read_text()) * 1.024e-3

    if bench.wants(job := "Spark: the driver's memory, at ten times the captures and at one"):
        small, large = (peak_megabytes(bench.crawl(scale)) for scale in (1, 10))
        yield Row(job, f"{large:.0f} MB", f"{small:.0f} MB", f"{large / small:.2f}x", "under 1.2x", large < 1.2 * small)

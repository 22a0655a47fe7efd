"""Dataset methods and writers on the index alone, beside the same query in DuckDB."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import Bench, Row, python

OURS = """
from archivespark_py import *
records = load(sys.argv[1])
records.{}.save(sys.argv[2])
"""
DUCKDB = """
import duckdb, sys
names = "surt_url timestamp url mime status digest redirect_url meta length offset filename".split()
columns = {name: "BIGINT" if name in ("status", "length", "offset") else "VARCHAR" for name in names}
options = f"delim=' ', header=false, skip=1, quote='', nullstr='-', auto_detect=false, columns={columns}"
duckdb.sql(f"CREATE VIEW records AS FROM read_csv('{sys.argv[1]}/*', {options})")
duckdb.sql(f"COPY ({sys.argv[2]}) TO '{sys.argv[3]}'")
"""
_HOST = "split_part(url, '/', 3)"
_IS_PAGE = "status = 200 AND (mime = 'text/html' OR url ILIKE '%html')"
_FIRST = "FROM records QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1"
# Name: our calls, and DuckDB's query.
QUERIES = {
    "has_domain": ("filter(has_domain('site7.nl'))", f"FROM records WHERE '.' || {_HOST} LIKE '%.site7.nl'"),
    "has_date": ("filter(has_date('2012-03'))", "FROM records WHERE timestamp LIKE '201203%'"),
    "has_url_pattern": ("filter(has_url_pattern('.*-7[.]html'))", "FROM records WHERE url ~ '.*-7[.]html'"),
    "keep_valid_pages": (
        "keep_valid_pages().group_by('year').len()",
        f"SELECT timestamp[:4], count(*) FROM records WHERE {_IS_PAGE}"
        f" OR mime = 'warc/revisit' AND digest IN (SELECT digest FROM records WHERE {_IS_PAGE}) GROUP BY 1",
    ),
    "group_by": (
        "group_by('domain', 'year').agg(col('length').sum())",
        f"SELECT {_HOST}, timestamp[:4], sum(length) FROM records GROUP BY 1, 2",
    ),
    "sql": (
        "sql('SELECT mime, count(DISTINCT url) FROM records GROUP BY 1')",
        "SELECT mime, count(DISTINCT url) FROM records GROUP BY 1",
    ),
    "sort, head": ("sort('length', descending=True).head(100)", "FROM records ORDER BY length DESC LIMIT 100"),
    "sort": ("sort('timestamp')", "FROM records ORDER BY timestamp"),
    "sample": ("sample(1000)", "FROM records USING SAMPLE 1000"),
    "distinct": ("distinct('surt_url')", "SELECT DISTINCT ON (surt_url) * FROM records"),
    "latest": ("latest()", _FIRST.format("url", "timestamp DESC")),
    "closest": (
        "closest(2015)",
        _FIRST.format("url", "abs(epoch(strptime(timestamp, '%Y%m%d%H%M%S') - TIMESTAMP '2015-01-01'))"),
    ),
    "one_per": ("one_per('year')", _FIRST.format("url, timestamp[:4]", "timestamp")),
    "changes": (
        "changes()",
        "FROM records QUALIFY digest IS DISTINCT FROM lag(digest) OVER (PARTITION BY url ORDER BY timestamp)",
    ),
    "join": (
        "join(records.filter(status=404).select('url'), 'url', 'semi')",
        "FROM records SEMI JOIN (FROM records WHERE status = 404) USING (url)",
    ),
}
# Extension: the name of DuckDB's output, and its query.
WRITERS = {
    "parquet": ("parquet", "FROM records"),
    "csv": ("csv", "FROM records"),
    "jsonl": ("jsonl", "FROM records"),
    "cdx": ("csv", "FROM records ORDER BY surt_url, timestamp"),
}


def run(bench: Bench) -> Iterator[Row]:
    def race(job: str, calls: str, extension: str, query: str, peers_extension: str) -> Iterator[Row]:
        if bench.wants(job):
            index, out, theirs = bench.cdx() / "cdx", f"out.{extension}", bench.work / f"peer.{peers_extension}"
            ours = python(OURS.format(calls), index, bench.out / out)
            peer = [sys.executable, "-c", DUCKDB, index, query, theirs]
            yield from bench.race(job, ours, peer, 1, partial(_check_as_many_rows, bench.out / out, theirs))

    for name, (calls, query) in QUERIES.items():
        yield from race(f"Index query: `{name}`", calls, "parquet", query, "parquet")
    for extension, (theirs, query) in WRITERS.items():
        yield from race(f"Index saved as `.{extension}`", "filter()", extension, query, theirs)


def _check_as_many_rows(*paths: Path) -> None:
    scans = (pl.scan_parquet(path) if path.suffix == ".parquet" else pl.scan_lines(path) for path in paths)
    ours, theirs = (scan.select(pl.len()).collect().item() for scan in scans)
    assert ours == theirs > 0, f"{ours} rows against {theirs}"

"""Archives that are somewhere else. Servers are on loopback, where nothing is paced, and add 50 ms to each reply."""

import gzip
import random
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import Bench, Row, json_lines, python
from tests.web_server import Reply, WebServer

DELAY = 0.05
OUR_RECORDS = """
index, server, out = sys.argv[1:]
records = asp.load(asp.CommonCrawlSpec.from_frame(index, warc=server))
records.select("url", size=col("payload").bin.size()).save_as_json(out)
"""
SERIAL_RECORDS = """
import csv, io, sys, requests, warcio
index, server = sys.argv[1:]
for row in csv.DictReader(open(index)):
    first = int(row["warc_record_offset"])
    last = first + int(row["warc_record_length"]) - 1
    reply = requests.get(f"{server}/{row['warc_filename']}", headers={"Range": f"bytes={first}-{last}"})
    print(row["url"], len(next(warcio.ArchiveIterator(io.BytesIO(reply.content))).content_stream().read()))
"""
OUR_QUERY = "asp.load(asp.CommonCrawlSpec.from_parquet(sys.argv[3:])).sql(sys.argv[1]).save_as_parquet(sys.argv[2])"
DUCKDB_QUERY = """
import sys, duckdb
query, out, *files = sys.argv[1:]
duckdb.sql(f"CREATE VIEW ccindex AS FROM read_parquet({files}, hive_partitioning=true)")
duckdb.sql(f"COPY ({query}) TO '{out}'")
"""
# DuckDB reads HTTP only through an extension that it downloads, so there the peer is Polars' own reader.
POLARS_QUERY = """
import sys, polars as pl
query, out, *files = sys.argv[1:]
pl.SQLContext(ccindex=pl.scan_parquet(files, hive_partitioning=True)).execute(query).sink_parquet(out)
"""
PEERS = {"on disk": ("DuckDB", DUCKDB_QUERY), "by HTTP": ("Polars", POLARS_QUERY)}
CONDITIONS = {
    "Dutch pages": "content_languages = 'nld' AND "
    "(content_mime_detected = 'text/html' OR content_mime_detected = 'application/xhtml+xml')",
    "one domain": "subset = 'warc' AND url_host_registered_domain = 'site0000123.com'",
}
OUR_ARTICLES = "asp.get_content(pl.read_csv(sys.argv[1]), allow_private=True).write_ndjson(sys.argv[2])"
NEWSPAPER_ARTICLES = """
import sys, newspaper
for url in open(sys.argv[1]).read().split()[1:]:
    article = newspaper.Article(url, fetch_images=False)
    article.download()
    article.parse()
    print(article.title, article.text, article.meta_description, article.meta_keywords)
"""


def run(bench: Bench) -> Iterator[Row]:
    yield from _records(bench)
    yield from _columnar_queries(bench)
    yield from _articles(bench)


def _some_pages(bench: Bench, count: int) -> list[dict[str, Any]]:
    answers = json_lines(bench.crawl() / "answers.jsonl")
    pages = [answer for answer in answers if answer["marker"] and answer["mime"] == "text/html"]
    return random.Random(bench.seed).sample(pages, round(count * min(bench.scale, 1)))


def _body(bench: Bench, page: dict[str, Any]) -> tuple[dict[str, str], bytes]:
    """The HTTP headers and decoded body, as warcio reads them."""
    from warcio import ArchiveIterator

    with (bench.crawl() / "warc" / page["file"]).open("rb") as file:
        file.seek(page["offset"])
        record = next(ArchiveIterator(file))
        return {"Content-Type": record.http_headers["Content-Type"]}, record.content_stream().read()


def _records(bench: Bench) -> Iterator[Row]:
    if not bench.wants(job := "1,000 selected records by range, beside a serial loop"):
        return
    pages, index, out = _some_pages(bench, 1000), bench.work / "selected.csv", bench.out / "out.jsonl"
    names = {"url": "url", "file": "warc_filename", "offset": "warc_record_offset", "length": "warc_record_length"}
    pl.DataFrame(pages).select(*names).rename(names).write_csv(index)

    def check() -> None:
        wanted = sorted((page["url"], len(_body(bench, page)[1])) for page in pages)
        assert sorted((row["url"], row["size"]) for row in json_lines(out)) == wanted

    with WebServer(bench.crawl() / "warc", delay=DELAY) as server:
        ours = python(OUR_RECORDS, index, server.url, out)
        yield from bench.race(job, ours, [sys.executable, "-c", SERIAL_RECORDS, index, server.url], 10, check)
        server.sent.clear()
        bench.seconds(ours)
    moved = sum(server.sent) / sum(page["length"] for page in pages)
    yield Row("Bytes moved for them, beside their own size", f"{moved:.3f}x", target="under 1.2x", met=moved < 1.2)


def _columnar_queries(bench: Bench) -> Iterator[Row]:
    for place, (name, condition) in product(PEERS, CONDITIONS.items()):
        if not bench.wants(job := f"Columnar index {place}, {name}, beside {PEERS[place][0]}"):
            continue
        table, out, theirs = _columnar_index(bench), bench.out / "out.parquet", bench.work / "peer.parquet"
        query = f"SELECT url, warc_filename, warc_record_offset, warc_record_length FROM ccindex WHERE {condition}"

        def check(out: Path = out, theirs: Path = theirs) -> None:
            wanted = pl.read_parquet(theirs).sort("url")
            assert wanted.height
            assert pl.read_parquet(out).sort("url").equals(wanted)

        with WebServer(table, delay=DELAY) as server:
            root = server.url if place == "by HTTP" else table
            files = [f"{root}/{file.relative_to(table).as_posix()}" for file in sorted(table.rglob("*.parquet"))]
            peer = [sys.executable, "-c", PEERS[place][1], query, theirs, *files]
            for row in bench.race(job, python(OUR_QUERY, query, out, *files), peer, 1, check):
                yield row if place == "on disk" else replace(row, target="", met=None)


def _columnar_index(bench: Bench) -> Path:
    """20 million rows, sorted by key within each of two crawls, with a hundred pages to a site."""
    rows = round(1_000_000 * bench.scale)
    folder = bench.work / f"columnar-{20 * rows}-{bench.seed}"
    if not folder.exists():
        shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
        for crawl in ("CC-MAIN-2021-17", "CC-MAIN-2021-21"):
            (subset := partial / f"crawl={crawl}" / "subset=warc").mkdir(parents=True)
            for part, tld in enumerate(("com", "com", "com", "com", "com", "de", "fr", "net", "nl", "org")):
                frame = _index_rows(crawl, tld, part * rows, rows, bench.seed + zlib.crc32(crawl.encode()))
                frame.write_parquet(subset / f"part-{part:05}.parquet", row_group_size=250_000)
        partial.rename(folder)
    return folder


def _index_rows(crawl: str, tld: str, first: int, count: int, seed: int) -> pl.DataFrame:
    number = pl.int_range(first, first + count)
    site, luck = (number // 100).cast(pl.String).str.zfill(7), number.hash(seed)
    path = pl.format("/section-{}/story-{}.html", (number % 100).cast(pl.String).str.zfill(2), luck % 10**9)
    is_dutch = (number // 100).hash(seed) % 1000 < (300 if tld == "nl" else 3)
    return pl.select(
        url_surtkey=pl.format(f"{tld},site{{}}){{}}", site, path),
        url=pl.format(f"https://www.site{{}}.{tld}{{}}", site, path),
        url_host_tld=pl.lit(tld),
        url_host_registered_domain=pl.format(f"site{{}}.{tld}", site),
        fetch_time=pl.lit(datetime(2021, 4, 10, tzinfo=UTC)) + pl.duration(seconds=luck % 10**6),
        fetch_status=pl.lit(200, pl.Int16),
        content_digest=luck.cast(pl.String),
        content_mime_type=pl.lit("text/html"),
        content_mime_detected=pl.when(luck % 10 < 8).then(pl.lit("text/html")).otherwise(pl.lit("application/pdf")),
        content_languages=pl.when(is_dutch)
        .then(pl.lit("nld"))
        .otherwise((luck % 7).replace_strict(range(7), ["deu", "eng", "eng", "eng", "fra", "nld,eng", "zho"])),
        warc_filename=pl.format(f"crawl-data/{crawl}/segments/1618038056869.3/warc/CC-MAIN-{{}}.warc.gz", luck % 6400),
        warc_record_offset=(luck % 10**9).cast(pl.Int32),
        warc_record_length=(luck % 50_000 + 500).cast(pl.Int32),
    )


def _articles(bench: Bench) -> Iterator[Row]:
    if not bench.wants(job := "200 articles on 20 hosts, beside a newspaper3k loop"):
        return
    pages, listed, out = _some_pages(bench, 200), bench.work / "urls.csv", bench.out / "out.jsonl"
    with ExitStack() as running:
        hosts = [running.enter_context(WebServer(bench.work / "none", f"127.0.0.{n + 1}", DELAY)) for n in range(20)]
        urls = []
        for number, page in enumerate(pages):
            headers, body = _body(bench, page)
            host = hosts[number * len(hosts) // len(pages)]
            host.routes[f"/{number}"] = Reply(gzip.compress(body), headers=headers | {"Content-Encoding": "gzip"})
            urls.append(f"{host.url}/{number}")
        pl.DataFrame({"URL": urls}).write_csv(listed)

        def check() -> None:
            rows = list(json_lines(out))
            assert [(row["URL"], row["status"]) for row in rows] == [(url, "found") for url in urls]
            assert sum(bool(row["title"] and row["body"]) for row in rows) >= 0.95 * len(rows)

        peer = [sys.executable, "-c", NEWSPAPER_ARTICLES, listed]
        yield from bench.race(job, python(OUR_ARTICLES, listed, out), peer, 5, check)

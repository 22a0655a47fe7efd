"""Indexing and page text on collections of other shapes than the one that was tuned to."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.core import PAGES_PER_HOST, TEXT, check_index, check_text, pages_per_host
from benchmarks.harness import SHARED_BENCH, Bench, Command, Row, archivespark, json_lines, peers, python

# The indexer of peers.py needs a stated digest; this one computes it, as ours must.
INDEX_WITH_DIGESTS = """
import base64, hashlib, sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from fastwarc.warc import ArchiveIterator, WarcRecordType as Type
from surt import surt
def lines(path):
    records = ArchiveIterator(str(path), record_types=Type.response | Type.revisit, auto_decode="none")
    digest = lambda record: base64.b32encode(hashlib.sha1(record.reader.read()).digest()).decode()
    return [f"{surt(r.headers['WARC-Target-URI'])} {r.record_date} {digest(r)} {r.stream_pos}\\n" for r in records]
with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
    parts = pool.map(lines, Path(sys.argv[1]).iterdir())
    Path(sys.argv[2]).write_text("".join(sorted(line for part in parts for line in part)))
"""
PAYLOAD_SIZES = """
import warnings; warnings.simplefilter("ignore")
asp.load(sys.argv[2:]).select("url", col("payload").bin.size()).save_as_json(sys.argv[1])
"""
# FastWARC reads no ARC. What warcio cannot read is passed over.
WARCIO_LOOP = """
import contextlib, io, sys
from warcio import ArchiveIterator
for path in sys.argv[1:]:
    with contextlib.suppress(Exception), contextlib.redirect_stderr(io.StringIO()), open(path, "rb") as stream:
        for record in ArchiveIterator(stream, arc2warc=True):
            print(record.rec_headers["WARC-Target-URI"], len(record.content_stream().read()))
"""


def run(bench: Bench) -> Iterator[Row]:
    crawls: dict[str, Callable[[], Path]] = {
        "100 captures": partial(replace(bench, files=1, scale=1).crawl, 0.005),
        "5,000 tiny files": replace(bench, files=5000).crawl,
        "a million small records": partial(bench.crawl, 50, "small-records"),
        "90% revisits": partial(bench.crawl, 1, "revisits"),
        "no digests": partial(bench.crawl, 1, "no-digests"),
        "one 5 GB file": partial(replace(bench, files=1).crawl, 10),
    }
    index, out = bench.out / "crawl.cdx", bench.out / "out.jsonl"
    for shape, crawl in crawls.items():
        if bench.wants(job := f"Index: {shape}"):
            warc = crawl() / "warc"
            peer: Command = peers("index", warc, index)
            if shape == "no digests":
                peer = [sys.executable, "-c", INDEX_WITH_DIGESTS, warc, index]
            ours = archivespark("index", warc, "-o", index)
            yield from bench.race(job, ours, peer, 1, partial(check_index, crawl(), index))
        if bench.wants(job := f"Text, no CDX: {shape}"):
            ours, peer = python(TEXT, out, "", crawl() / "warc"), peers("text", crawl() / "warc", bench.out)
            yield from bench.race(job, ours, peer, 1, partial(check_text, crawl(), out))
    yield from _corpus(bench, out)
    yield from _long_index(bench, out)


def _corpus(bench: Bench, out: Path) -> Iterator[Row]:
    corpus = SHARED_BENCH.parent / "corpus"
    archives = [entry for entry in json_lines(corpus / "manifest.jsonl") if entry["kind"] in ("warc", "arc")]
    paths = [corpus / entry["path"] for entry in archives]

    def check() -> None:
        assert len(list(json_lines(out))) >= sum(len(entry["captures"]) for entry in archives)

    peer = [sys.executable, "-c", WARCIO_LOOP, *paths]
    yield from bench.race("Payloads: the corpus as one collection", python(PAYLOAD_SIZES, out, *paths), peer, 1, check)


def _long_index(bench: Bench, out: Path) -> Iterator[Row]:
    """Each generated file is there ten times."""
    if not bench.wants(job := "Pages per host: 50M CDX lines"):
        return
    shutil.rmtree(folder := bench.work / "long-index", ignore_errors=True)
    folder.mkdir()
    for file in (bench.cdx() / "cdx").iterdir():
        for copy in range(10):
            shutil.copy(file, folder / f"{copy}-{file.name}")

    def check() -> None:
        wanted = {host: 10 * pages for host, pages in pages_per_host(bench.cdx()).items()}
        assert dict(pl.read_ndjson(out).iter_rows()) == wanted

    ours = python(PAGES_PER_HOST, folder, out)
    yield from bench.race(job, ours, peers("meta", folder), 1, check)
    yield from bench.memory(f"{job}, memory", lambda: ours)

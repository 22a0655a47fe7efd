"""The headline jobs: indexing, page text, and a question to the index."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Command, Row, archivespark, json_lines, peers, python

TEXT = """
out, host, *source = sys.argv[1:]
pages = asp.load(asp.WarcSpec.from_files(*source)).keep_valid_pages()
if host:
    pages = pages.filter(asp.has_domain(host))
pages.select("url", "title", "text").save_as_json(out)
"""
PAGES_PER_HOST = """
pages = asp.load(sys.argv[1]).filter(col("status") == 200, col("mime") == "text/html")
pages.group_by("host").len().save_as_json(sys.argv[2])
"""


def run(bench: Bench) -> Iterator[Row]:
    crawl, out = bench.crawl(), bench.out / "out.jsonl"
    warc, host = crawl / "warc", _host_with_a_hundredth(crawl)

    def text(folder: Path, host: str = "", cdx: bool = True) -> Command:
        return python(TEXT, out, host, *[folder / "crawl.cdx"] * cdx, folder / "warc")

    index = bench.out / "crawl.cdx"
    check = partial(check_index, crawl, index)
    yield from bench.race(
        "Index, empty cache", archivespark("index", warc, "-o", index), peers("index", warc, index), 2, check
    )
    peer, check = peers("text", warc, bench.out), partial(check_text, crawl, out)
    yield from bench.race("Text of all pages, with a CDX", text(crawl), peer, 2, check)
    yield from bench.race("Text of all pages, no CDX, empty cache", text(crawl, cdx=False), peer, 1.25, check)
    yield from bench.race("Text of one host, with a CDX", text(crawl, host), [*peer, host], 3, partial(check, host))
    if bench.wants(job := "Pages per host, from CDX lines"):
        cdx = bench.cdx()
        ours = python(PAGES_PER_HOST, cdx / "cdx", out)
        yield from bench.race(job, ours, peers("meta", cdx / "cdx"), 2, partial(check_hosts, cdx, out))
    ours, bare = ([sys.executable, "-c", code] for code in ("from archivespark_py import load", "import polars"))
    yield from bench.race("Import, with `load`, beside `import polars`", ours, bare, 0.75, lambda: None)
    yield from bench.memory("Memory, text of all pages", lambda: text(crawl))
    yield from bench.memory("Memory, at ten times the captures", lambda: text(bench.crawl(10)))


def _host_with_a_hundredth(crawl: Path) -> str:
    pages = Counter(answer["url"].split("/")[2] for answer in json_lines(crawl / "answers.jsonl") if answer["marker"])
    return str(min(pages, key=lambda host: abs(pages[host] - pages.total() / 100)))


def check_index(crawl: Path, index: Path) -> None:
    lines = index.read_bytes().splitlines()[1:]
    fields = ("timestamp", "url", "mime", "length", "offset", "file")
    wanted = sorted([str(answer[field]) for field in fields] for answer in json_lines(crawl / "answers.jsonl"))
    assert lines == sorted(lines)
    assert sorted([*row[1:4], *row[8:]] for row in (line.decode().split() for line in lines)) == wanted


def check_text(crawl: Path, out: Path, host: str = "", column: str = "text") -> None:
    """Every page and revisit is there, with its own marker word."""
    pages = [answer for answer in json_lines(crawl / "answers.jsonl") if answer["marker"] and host in answer["url"]]
    markers = {page["url"]: page["marker"] for page in pages}
    found = Counter(row["url"] for row in json_lines(out) if markers[row["url"]] in row[column])
    assert found == Counter(page["url"] for page in pages), f"{found.total()} right pages of {len(pages)}"


def pages_per_host(cdx: Path) -> dict[str, int]:
    return dict(json.loads((cdx / "answers.json").read_text())["pages_per_host"])


def check_hosts(cdx: Path, out: Path) -> None:
    assert {row["host"]: row["len"] for row in json_lines(out)} == pages_per_host(cdx)

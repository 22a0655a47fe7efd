"""What researchers derive: links, page tables, main text and entities."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.core import check_text
from benchmarks.harness import Bench, Command, Row, json_lines, peers, python

TABLE = """
out, *source = sys.argv[1:]
archive = asp.WebArchive(asp.WarcSpec.from_files(*source))
archive.{}.save_as_json(out)
"""
ENTITIES = """
from archivespark_py.enrichments import Entities
pages = asp.load(sys.argv[1]).keep_valid_pages().filter(~col("is_revisit"))
pages.select("url", entities=Entities).save_as_json(sys.argv[2])
"""
# The whole default pipeline on each page's text, in one process for each core.
SPACY_LOOP = """
import json, runpy, sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
import spacy
peers, nlp = runpy.run_path(sys.argv[1]), spacy.load("en_core_web_sm")
def part(path):
    with open(Path(sys.argv[3], path.name + ".jsonl"), "w") as sink:
        for page in peers["text"](path, ""):
            found = [(entity.label_, entity.text) for entity in nlp(page["text"]).ents]
            print(json.dumps({"url": page["url"], "entities": found}), file=sink)
with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
    list(pool.map(part, sorted(Path(sys.argv[2]).glob("*.warc.gz"))))
"""


def run(bench: Bench) -> Iterator[Row]:
    crawl, out = bench.crawl(), bench.out / "out.jsonl"

    def table(call: str, folder: Path = crawl) -> Command:
        return python(TABLE.format(call), out, folder / "crawl.cdx", folder / "warc")

    def peer(job: str) -> Command:
        return peers(job, crawl / "warc", bench.out)

    links = 'webgraph().select("src", "dest", "anchor")'
    yield from bench.race("All links to JSON Lines", table(links), peer("links"), 2, partial(_check_links, crawl, out))
    check = partial(check_text, crawl, out, column="content")
    yield from bench.race("`webpages()` to JSON Lines", table("webpages()"), peer("text"), 1.5, check)
    check = partial(_check_rows, crawl, out, "content")
    yield from bench.race("Main text of all pages", table("main_text()"), peer("main"), 4, check)
    if bench.wants(job := "Entities, a fiftieth of the captures"):
        few = bench.crawl(0.02)
        loop = [sys.executable, "-c", SPACY_LOOP, peers()[1], few / "warc", bench.out]
        yield from bench.race(job, python(ENTITIES, few / "warc", out), loop, 2, partial(_check_entities, out))
    for name in ("webgraph()", "webpages()", "domain_graph()"):
        yield from bench.memory(f"Memory, `{name}`", partial(table, name))
    for name in ("webpages()", "domain_graph()"):
        yield from bench.memory(f"Memory, `{name}` at ten times the captures", lambda c=name: table(c, bench.crawl(10)))


def _pages(crawl: Path) -> Counter[str]:
    return Counter(answer["url"] for answer in json_lines(crawl / "answers.jsonl") if answer["marker"])


def _check_links(crawl: Path, out: Path) -> None:
    """Links come from pages alone, from nearly all of them, and are absolute."""
    pages, sources = _pages(crawl), set()
    for link in json_lines(out):
        assert link["dest"].partition(":")[1], link
        sources.add(link["src"])
    assert sources <= pages.keys()
    assert len(sources) > 0.95 * len(pages), f"links from {len(sources)} of {len(pages)} pages"


def _check_rows(crawl: Path, out: Path, column: str) -> None:
    """Every page has a row, and nearly all have a value."""
    rows = list(json_lines(out))
    assert Counter(row["url"] for row in rows) == _pages(crawl)
    assert sum(bool(row[column]) for row in rows) > 0.95 * len(rows)


def _check_entities(out: Path) -> None:
    rows = list(json_lines(out))
    assert sum(any(row["entities"].values()) for row in rows) > 0.95 * len(rows)

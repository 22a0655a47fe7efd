"""Enrichments, tables and writers that read records, beside a FastWARC loop around the library call that does each."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Bench, Row, json_lines, python

OURS = """
from archivespark_py.enrichments import *
records = asp.load(asp.WarcSpec.from_files(sys.argv[1] + "/crawl.cdx", sys.argv[1] + "/warc"))
chosen = records.filter(~col("is_revisit"), asp.has_mime(sys.argv[2]), status=200)
archive, out = asp.WebArchive(chosen), sys.argv[3]
"""
LOOP = """
import json, sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from fastwarc.warc import ArchiveIterator, WarcRecordType
{imports}
out = Path(sys.argv[3])
def part(path):
    with open(out / (path.name + ".jsonl"), "w") as sink:
        for record in ArchiveIterator(str(path), record_types=WarcRecordType.response, auto_decode="none"):
            if record.http_content_type == sys.argv[2] and record.http_headers.status_code == 200:
                url, body = record.headers["WARC-Target-URI"], record.reader.read()
                sink.write(json.dumps({{"url": url, "value": {value}}}) + "\\n")
with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
    list(pool.map(part, sorted(Path(sys.argv[1], "warc").iterdir())))
"""
_LEXBOR = "from selectolax.lexbor import LexborHTMLParser as Tree; from urllib.parse import urljoin, urlsplit"
_RESILIPARSE = """
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from resiliparse.parse.lang import detect_fast
"""
_NEWSPAPER = """
import newspaper
def article(url, body):
    page = newspaper.Article(url, fetch_images=False)
    page.download(body.decode(errors="replace"))
    page.parse()
    return page.title, page.authors, page.text
"""
_DOMAINS = """
def domains(url, body):
    for anchor in Tree(body).css("a[href]"):
        try: yield urlsplit(urljoin(url, anchor.attrs.get("href") or "")).hostname
        except ValueError: pass
"""


class Job(NamedTuple):
    """`ours` saves to `out` what the peer's `value` gives for each `url` and `body`."""

    ours: str
    imports: str
    value: str
    mime: str = "text/html"
    scale: float = 1
    has_row_per_capture: bool = True


def _column(expression: str) -> str:
    return f"chosen.select('url', value={expression}).save_as_json(out)"


JOBS = {
    "`http_headers`": Job(_column("'http_headers'"), "", "record.http_headers.astuples()"),
    "`html`": Job(_column("'html'"), "from w3lib.encoding import html_to_unicode", "html_to_unicode('', body)[1]"),
    "`title`": Job(_column("'title'"), _LEXBOR, "[title.text() for title in Tree(body).css('title')]"),
    "`language`": Job(
        _column("'language'"), _RESILIPARSE, "detect_fast(extract_plain_text(HTMLTree.parse_from_bytes(body)))[0]"
    ),
    "`Html.all`": Job(_column("HtmlText.of_each(Html.all('p'))"), _LEXBOR, "[p.text() for p in Tree(body).css('p')]"),
    "`XPath`": Job(_column("XPath('//h1/text()')"), "from lxml.etree import HTML", "HTML(body).xpath('//h1/text()')"),
    "`PageMetadata`": Job(_column("PageMetadata"), _LEXBOR, "[meta.attributes for meta in Tree(body).css('meta')]"),
    "`Hash`": Job(_column("Hash('sha256')"), "import hashlib", "hashlib.sha256(body).hexdigest()"),
    "`DetectedMime`": Job(
        _column("DetectedMime"),
        "from pure_magic_rs import MagicDb; magic = MagicDb()",
        "magic.best_magic_buffer(body).mime_type",
        "image/jpeg",
    ),
    "`Article`": Job(_column("Article"), _NEWSPAPER, "article(url, body)", scale=0.02),
    "A user's function": Job(_column("Payload.map('size', len)"), "", "len(body)"),
    "`imagegraph()`": Job(
        "archive.imagegraph().save_as_json(out)",
        _LEXBOR,
        "[(urljoin(url, img.attrs.get('src') or ''), img.attrs.get('alt')) for img in Tree(body).css('img[src]')]",
        has_row_per_capture=False,
    ),
    "`domain_graph()`": Job(
        "archive.domain_graph().save_as_json(out)",
        _LEXBOR + _DOMAINS,
        "list({*domains(url, body)})",
        has_row_per_capture=False,
    ),
    "`images()`": Job(
        "archive.images().save_as_json(out)",
        "import base64, hashlib",
        "(hashlib.md5(body).hexdigest(), hashlib.sha1(body).hexdigest(), base64.b64encode(body).decode())",
        "image/jpeg",
    ),
    "`save_as_files`": Job(
        "chosen.save_as_files(out + '-files/'); pl.read_csv(out + '-files/manifest.csv').write_ndjson(out)",
        "",
        "(out / url.rpartition('/')[2]).write_bytes(body)",
        "image/jpeg",
    ),
    "`save_as_warc`": Job(
        "chosen.save_as_warc(out + '.warc.gz'); asp.load(out + '.cdx').select('url').save_as_json(out)",
        "import gzip",
        "(out / path.name).open('ab').write(gzip.compress(body, 1))",
    ),
}


def run(bench: Bench) -> Iterator[Row]:
    out = bench.out / "out.jsonl"
    for name, job in JOBS.items():
        if bench.wants(title := f"Records: {name}"):
            crawl = bench.crawl(job.scale)
            ours = python(OURS + job.ours, crawl, job.mime, out)
            loop = LOOP.format(imports=job.imports, value=job.value)
            peer = [sys.executable, "-c", loop, crawl, job.mime, bench.out]
            yield from bench.race(title, ours, peer, 1, partial(_check, job, crawl, out))


def _check(job: Job, crawl: Path, out: Path) -> None:
    answers = json_lines(crawl / "answers.jsonl")
    urls = sorted(answer["url"] for answer in answers if (answer["mime"], answer["status"]) == (job.mime, 200))
    rows = list(json_lines(out))
    if job.has_row_per_capture:
        assert sorted(row["url"] for row in rows) == urls
        assert sum(row.get("value", "") is not None for row in rows) > 0.9 * len(rows)
    else:
        assert len(rows) > len(urls)

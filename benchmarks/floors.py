"""What the headline jobs cannot do without, on all cores. Offsets are given, and nothing is saved."""

import statistics
import sys
from collections.abc import Iterator

from benchmarks.harness import Bench, Row

LOOP = """
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from deflate import gzip_decompress
from zlib_ng.zlib_ng import decompressobj
{imports}
rows = [line.split() for line in Path(sys.argv[1], "crawl.cdx").read_text().splitlines()[1:]]
def part(path):
    with path.open("rb") as file:
        for *_, mime, status, _, _, _, length, offset, name in rows:
            if name == path.name and {condition}:
                file.seek(int(offset))
                member = file.read(int(length))
                {work}
with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
    list(pool.map(part, Path(sys.argv[1], "warc").iterdir()))
"""
_IS_PAGE = "(mime, status) == ('text/html', '200')"
_LEXBOR = "from selectolax.lexbor import LexborHTMLParser"
# Name: imports, which captures, and the work on each.
FLOORS = {
    "read each capture, and inflate its headers": ("", "True", "decompressobj(31).decompress(member[:2048], 800)"),
    "read and inflate each page": ("", _IS_PAGE, "gzip_decompress(member)"),
    "read, inflate and parse each page": (_LEXBOR, _IS_PAGE, "LexborHTMLParser(bytes(gzip_decompress(member)))"),
}


def run(bench: Bench) -> Iterator[Row]:
    for name, (imports, condition, work) in FLOORS.items():
        if bench.wants(job := f"Floor: {name}"):
            command = [
                sys.executable,
                "-c",
                LOOP.format(imports=imports, condition=condition, work=work),
                bench.crawl(),
            ]
            yield Row(job, "", f"{statistics.median(bench.seconds(command) for _ in range(bench.repeat)):.2f} s")

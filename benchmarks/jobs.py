"""Saved jobs: beside the same query in Python, with several outputs, and on a collection that grows."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from benchmarks.harness import Bench, Row, archivespark, json_lines, python

OUTPUTS = {
    "text": 'path = "text/"\nselect = ["url", "timestamp", "title", "text"]',
    "links": 'path = "links/"\nselect = ["url", "links"]',
    "languages": 'path = "languages.jsonl"\nsql = "SELECT host, language, count(*) FROM records GROUP BY 1, 2"',
    "titles": 'path = "titles.csv"\nwhere = "length > 10000"\nselect = ["url", "title", "http_headers"]',
}
QUERY = """
pages = asp.load(sys.argv[1]).keep_valid_pages()
pages.select("url", "timestamp", "title", "text").save_as_parquet(sys.argv[2] + "/text/")
"""


class Project:
    """A job's folder. Its archives are links, so that they can come and go."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.crawl = bench, bench.crawl()
        self.folder, self.archives = bench.work / "job", sorted((self.crawl / "warc").iterdir())

    def fresh(self, *outputs: str, archives: slice = slice(None)) -> float:
        """Seconds for a first run, on an empty cache."""
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "warc").mkdir(parents=True)
        tables = "".join(f"[[output]]\n{OUTPUTS[name]}\n" for name in outputs)
        (self.folder / "job.toml").write_text(f'source = "warc"\nvalid_pages = true\n{tables}')
        return self.again(archives, cold=True)

    def again(self, added: slice = slice(0), cold: bool = False) -> float:
        for archive in self.archives[added]:
            (self.folder / "warc" / archive.name).symlink_to(archive)
        return self.bench.seconds(archivespark("run", self.folder / "job.toml"), cold)

    def check(self) -> None:
        """Every page and revisit is there once, with its own marker word."""
        pages = [answer for answer in json_lines(self.crawl / "answers.jsonl") if answer["marker"]]
        markers = {page["url"]: page["marker"] for page in pages}
        rows = pl.read_parquet(self.folder / "text", columns=["url", "text"]).iter_rows()
        assert sorted(url for url, text in rows if markers[url] in text) == sorted(page["url"] for page in pages)


def run(bench: Bench) -> Iterator[Row]:
    project = Project(bench)

    def compared(job: str, times: Callable[[], tuple[float, float]], most: float) -> Iterator[Row]:
        if bench.wants(job):
            ours, other = map(statistics.median, zip(*(times() for _ in range(bench.repeat)), strict=True))
            project.check()
            ratio = ours / other
            yield Row(job, f"{ours:.2f} s", f"{other:.2f} s", f"{ratio:.2f} of it", f"at most {most:g}", ratio <= most)

    def beside_python() -> tuple[float, float]:
        return project.fresh("text"), bench.seconds(python(QUERY, project.crawl / "warc", bench.out))

    def together(outputs: tuple[str, ...]) -> tuple[float, float]:
        alone = max(map(project.fresh, outputs))
        return project.fresh(*outputs), alone

    def one_more() -> tuple[float, float]:
        """Both without the time of a run that has nothing to do, which is that of starting Python and Polars."""
        before = project.fresh("text", archives=slice(-1))
        idle = project.again()
        return project.again(slice(-1, None)) - idle, before - idle

    yield from compared("A job, beside the same query in Python", beside_python, 1.05)
    for outputs in (("text", "languages", "titles"), ("text", "links", "titles")):
        yield from compared(f"A job for {', '.join(outputs)}, beside the costliest", partial(together, outputs), 1.3)
    others = len(project.archives) - 1
    yield from compared(f"One archive added to {others}, beside those, less start-up", one_more, round(1.5 / others, 2))

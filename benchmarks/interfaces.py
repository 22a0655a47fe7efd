"""The text job through each interface, beside the same job in Python. Spark has a suite of its own."""

from collections.abc import Iterator
from functools import partial

from benchmarks.core import TEXT, check_text
from benchmarks.harness import Bench, Row, archivespark, python

SQL = "asp.load(sys.argv[1]).keep_valid_pages().sql('SELECT url, title, text FROM records').save_as_json(sys.argv[2])"
JOB = 'source = "{}"\nvalid_pages = true\n[[output]]\npath = "{}"\nselect = ["url", "title", "text"]\n'


def run(bench: Bench) -> Iterator[Row]:
    out = bench.out / "out.jsonl"
    for size, scale in (("100 captures", 0.005), ("the crawl", 1)):
        crawl = bench.crawl(scale)
        warc, job = crawl / "warc", bench.out / "job.toml"
        (source := bench.work / "job.toml").write_text(JOB.format(warc, out))
        commands = {
            "SQL": python(SQL, warc, out),
            "the command": archivespark("extract", warc, "--pages", "--select", "url,title,text", "-o", out),
            "a job": ["sh", "-c", 'cp "$0" "$1" && shift && exec "$@"', source, job, *archivespark("run", job)],
        }
        for interface, ours in commands.items():
            title, check = f"Text of {size} through {interface}, beside Python", partial(check_text, crawl, out)
            yield from bench.race(title, ours, python(TEXT, out, "", warc), 0.8, check)

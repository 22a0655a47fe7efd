import importlib
import os
import pty
import signal
import subprocess
import sys
import threading
import time

import polars as pl
import psutil
import pytest

import archivespark_py as asp
from archivespark_py import col
from archivespark_py.engines import batching, originals, spool
from archivespark_py.enrichments import HtmlText, enrichment
from tests.archives import URL, digest, response, revisit


def test_revisit_gets_original_filtered_out_by_date(warc):
    path = warc(response(URL, "2019", b"<title>Hi</title>"), revisit(URL, "2021"))

    assert asp.load(path).filter(asp.has_date("2021")).select("timestamp", "title").to_polars().rows() == [
        ("20210101000000", "Hi")
    ]


def test_captures_with_one_payload_are_parsed_once(warc, tmp_path):
    def noted(text):
        with (tmp_path / "log").open("a") as log:
            print(text, file=log)
        return text

    others = [response(f"{URL}{number}", body=b"<p>%d" % number) for number in range(300)]
    path = warc(response(body=b"<p>same"), *others, revisit(body=b"<p>same"), response(URL + "copy", body=b"<p>same"))

    assert asp.load(path).map_values(HtmlText.map("noted", noted)) == ["same", *map(str, range(300)), "same", "same"]
    assert (tmp_path / "log").read_text().split().count("same") == 1


def test_equal_digest_does_not_make_values_equal(warc):
    claimed = {"WARC-Payload-Digest": digest(b"something else")}
    path = warc(
        response(body=b"<p>one", warc=claimed),
        response(body=b"<p>two", warc=claimed),
        response(body=b"<p>\xe9", mime="text/html; charset=latin-1"),
        response(body=b"<p>\xe9", mime="text/html; charset=koi8-r"),
    )
    link = b"<a href=x>x</a>"
    linked = warc(response("http://a.org/", body=link), revisit("http://b.org/", body=link), name="links.warc.gz")

    assert asp.load(path, workers=1).map_values("text") == ["one", "two", "é", "И"]
    assert [link["url"] for link in asp.load(linked).flat_map_values("links")] == ["http://a.org/x", "http://b.org/x"]


@pytest.mark.parametrize("workers", [1, 3])
def test_tight_memory_changes_no_result(warc, monkeypatch, workers):
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 100)
    monkeypatch.setattr(batching, "_EARLY_BYTES", 200)
    monkeypatch.setattr(originals, "_HELD_ROWS", 5)
    bodies = [b"<p>%d" % (number * 7 % 50) for number in range(200)]
    first = warc(*(response(f"{URL}{n}", body=body) for n, body in enumerate(bodies[:50])), name="in/a.warc.gz")
    warc(*(revisit(f"{URL}{n}", body=body) for n, body in enumerate(bodies[50:])), name="in/b.warc.gz")
    pages = asp.load(first.parent, workers=workers).keep_valid_pages()

    assert pages.map_values("text") == [body[3:].decode() for body in bodies]
    assert pages.group_by("text").len().to_polars()["len"].to_list() == [4] * 50


def test_untyped_values_get_the_type_that_holds_them_all(warc, tmp_path):
    path = warc(*(response(f"{URL}{number}", body=b"<p>%d" % number) for number in range(100)))
    value = HtmlText.map("value", lambda text: None if int(text) < 60 else int(text) if int(text) < 99 else 0.5)

    asp.load(path).enrich(value=value).filter(col("value") < 62).select("value").save_as_parquet(
        tmp_path / "out.parquet"
    )
    assert pl.read_parquet(tmp_path / "out.parquet")["value"].to_list() == [60.0, 61.0, 0.5]


def test_lambdas_made_in_a_loop_keep_their_own_values(warc):
    prefixes = [HtmlText.map(f"first{size}", lambda text: text[:size]) for size in (1, 2)]  # noqa: B023

    assert asp.load(warc(response(body=b"<p>abc"))).select(prefixes).to_polars().rows() == [("a", "ab")]


def test_edited_module_reaches_the_workers(warc, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "users_code.py").write_text("def change(text): return text.upper()")
    module, pages = importlib.import_module("users_code"), asp.load(warc(response(body=b"<p>aB")))
    assert pages.map_values(HtmlText.map("changed", module.change)) == ["AB"]

    (tmp_path / "users_code.py").write_text("def change(text): return text.swapcase()")
    importlib.reload(module)
    assert pages.map_values(HtmlText.map("changed", module.change)) == ["Ab"]


def test_function_that_cannot_travel_is_refused_at_once(warc):
    lock = threading.Lock()

    @enrichment("locked", of=HtmlText)
    def Locked(text: str) -> bool:
        return lock.locked()

    with pytest.raises(asp.ArchiveSparkError, match="cannot be sent to a worker"):
        asp.load(warc(response())).enrich(Locked)


def test_dataset_survives_a_change_of_folder(warc, tmp_path, monkeypatch):
    monkeypatch.chdir(warc(response()).parent)
    pages = asp.load("crawl.warc.gz")
    monkeypatch.chdir("/")

    assert pages.map_values("title") == ["Hi"]


def test_users_own_spec():
    class Notes(asp.DataSpec):
        def columns(self):
            return {"note": pl.String()}

        def scan(self, partition, scan):
            yield pl.DataFrame({"url": ["note:1", "note:2", "note:3"], "note": ["a", "", "c"]})

        def read(self, captures, limits):
            for capture in captures:
                yield asp.Record(f"<title>{capture['note'][0]}</title>".encode(), "text/html")

    notes = asp.load(Notes(), workers=1)
    with pytest.warns(asp.ArchiveWarning, match="note:2: IndexError"):
        assert notes.select("note", "title").to_polars().rows() == [("a", "a"), ("", None), ("c", "c")]


SLOW_RUN = """
import sys, time, archivespark_py as asp
from archivespark_py.enrichments import HtmlText
asp.load(sys.argv[1], workers=2).enrich(HtmlText.map("slow", lambda _: time.sleep(0.2))).save_as_json(sys.argv[2])
"""


def test_long_run_shows_progress_in_a_terminal_and_stops_on_ctrl_c(warc, tmp_path):
    path = warc(*(response(f"{URL}{number}", body=b"<p>%d" % number) for number in range(300)))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", SLOW_RUN, path, tmp_path / "out.jsonl"]
    script = subprocess.Popen(
        command, stderr=terminal, start_new_session=True, env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    )
    os.close(terminal)
    shown = b""
    while b"Reading records" not in shown:
        shown += os.read(screen, 1000)
    workers = psutil.Process(script.pid).children()

    os.killpg(script.pid, signal.SIGINT)
    assert script.wait() == -signal.SIGINT
    time.sleep(0.1)
    assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)
    assert [file.name for file in tmp_path.iterdir()] == ["crawl.warc.gz"]
    os.close(screen)


def test_import_of_the_worker_side_loads_no_polars():
    names = ("engines.worker_calls", "enrichments.columns", "formats.archive_reader")
    modules = ", ".join(f"archivespark_py.{name}" for name in names)

    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'polars' not in sys.modules"], check=True)

import random
import subprocess
import sys

import pytest

import archivespark_py as asp
from archivespark_py.verification import verify
from tests.archives import URL, digest, gzipped, record, response, revisit
from tests.containers import request, saved

pytestmark = pytest.mark.filterwarnings("ignore::archivespark_py.errors.ArchiveWarning")
RECORDS = [response(f"{URL}{n}", body=random.Random(n).randbytes(50_000)) for n in range(3)]


def test_sound_archives_and_index_pass(warc, tmp_path):
    warc(request(URL), *RECORDS, revisit())
    warc(*RECORDS, name="plain.warc")
    asp.load(tmp_path).save_as_cdx(tmp_path / "all.cdx")
    report = verify(tmp_path)
    assert (report.fetched, report.selected, report.problems) == (7, 7, [])


def test_damage_that_indexing_skips_is_found(tmp_path):
    data = bytearray(gzipped(*RECORDS))
    data[80_000] ^= 1
    path = saved(tmp_path, data)
    assert asp.load(path).count() == 3
    (problem,) = verify(path).problems
    assert (problem.offset, "corrupt" in problem.reason) == (len(gzipped(RECORDS[0])), True)


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (response(warc={"WARC-Payload-Digest": digest(b"other")}), "WARC-Payload-Digest"),
        (request(URL, warc={"WARC-Block-Digest": "sha256:" + "0" * 64}), "WARC-Block-Digest"),
        (record("resource", URL, "2020", b"x", {"WARC-Record-ID": None}), "no WARC-Record-ID"),
        (response()[:-2], "two CRLF"),
    ],
)
def test_faulty_record_is_named(warc, faulty, reason):
    (problem,) = verify(warc(RECORDS[0], faulty, RECORDS[1], name="a.warc")).problems
    assert (problem.filename, problem.offset, reason in problem.reason) == ("a.warc", len(RECORDS[0]), True)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda line: line.replace(URL + "2", URL + "9"), "does not match"),
        (lambda line: line.replace(f" {len(gzipped(RECORDS[2]))} ", " 99 "), "length of 99"),
        (lambda line: "", "lacks 1 of its responses"),
        (lambda line: line + line.replace("crawl.warc.gz", "gone.warc.gz"), "'gone.warc.gz', which was not found"),
    ],
)
def test_index_that_does_not_match_is_named(warc, tmp_path, edit, reason):
    asp.load(warc(*RECORDS)).save_as_cdx(cdx := tmp_path / "a.cdx")
    *others, last = cdx.read_text().splitlines(keepends=True)
    cdx.write_text("".join(others) + edit(last))
    for source in (tmp_path, cdx):
        (problem,) = verify(source).problems
        assert reason in problem.reason


def test_package_is_checked_against_its_own_index(shared):
    report = verify(shared / "corpus/webrecorder-py-wacz/valid_example_1.wacz")
    assert (report.fetched, report.selected, report.problems) == (1, 1, [])


def test_command_exits_with_3_for_cut_off_and_empty_files(warc, tmp_path):
    def run():
        return subprocess.run(
            [sys.executable, "-m", "archivespark_py", "verify", tmp_path], capture_output=True, text=True
        )

    warc(*RECORDS)
    assert run().returncode == 0
    saved(tmp_path, gzipped(*RECORDS)[:-20], "cut.warc.gz")
    saved(tmp_path, b"", "empty.warc.gz")
    result = run()
    assert (result.returncode, "cut.warc.gz, offset" in result.stderr, "empty.warc.gz" in result.stderr) == (
        3,
        True,
        True,
    )

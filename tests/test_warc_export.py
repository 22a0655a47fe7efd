import gzip
from compression import zstd

import pytest
from warcio import ArchiveIterator

import archivespark_py as asp
from archivespark_py import WarcSpec, has_date, has_url
from archivespark_py.formats.record import Record
from archivespark_py.specs.base import DataSpec
from archivespark_py.verification import verify
from tests.archives import URL, gzipped, http_head, record, response, revisit
from tests.containers import CONTAINERS, arc_record, filedesc, request, saved

UNPACK = {"out.warc": bytes, "out.warc.gz": gzip.decompress, "out.warc.zst": zstd.decompress}
ASKED = request(URL, warc={"WARC-Concurrent-To": "<urn:uuid:1>"})
PAGE = response(http={"Set-Cookie": "name=Jürgen", "set-cookie": "b=2"}, warc={"WARC-Record-ID": "<urn:uuid:1>"})
NOTES = record("metadata", URL, "2020", b"via: x\r\n", {"WARC-Refers-To": "<urn:uuid:1>", "Content-Type": "text/plain"})


def after_warcinfo(path):
    data = UNPACK[path.name](path.read_bytes())
    info, _, rest = data.partition(b"1.0\r\n\r\n\r\n")
    assert b"WARC-Type: warcinfo" in info
    return rest


def read_by_warcio(path):
    with path.open("rb") as file:
        records = ArchiveIterator(file, check_digests="raise")
        return [(one.rec_type, one.content_stream().read()) for one in records][1:]


@pytest.mark.parametrize("name", UNPACK)
@pytest.mark.parametrize("container", ["plain", "gzip", "gzip stream"])
def test_records_and_companions_are_copied_byte_for_byte(tmp_path, container, name):
    other = [request(URL + "b"), response(URL + "b")]
    source = saved(tmp_path, CONTAINERS[container]([ASKED, PAGE, *other, NOTES]))
    selected = asp.load(source).filter(has_url(URL))
    assert selected.save_as_warc(tmp_path / name, companions=True).written == 1
    assert after_warcinfo(tmp_path / name) == ASKED + PAGE + NOTES
    selected.save_as_warc(tmp_path / name, overwrite=True)
    assert after_warcinfo(tmp_path / name) == PAGE
    report = verify(tmp_path / "out.cdx")
    assert (report.selected, report.problems) == (1, [])


def test_unlinked_companions_go_with_their_neighbour(warc, tmp_path):
    visits = [
        [request(URL, when), response(when=when), record("metadata", URL, when, b"")] for when in ("2020", "2021")
    ]
    records = asp.load(warc(*visits[0], *visits[1]))
    records.filter(has_date("2021")).save_as_warc(tmp_path / "out.warc", companions=True)
    assert after_warcinfo(tmp_path / "out.warc") == b"".join(visits[1])


def test_revisits_bring_their_original_once(warc, tmp_path):
    revisits = [revisit(when="2021"), revisit(URL + "b", "2021")]
    records = asp.load([warc(response(), name="a.warc.gz"), warc(*revisits, name="b.warc.gz")])
    records.filter(has_date("2021")).select("url").save_as_warc(out := tmp_path / "out.warc.gz")
    assert after_warcinfo(out) == response() + b"".join(revisits)
    copied = asp.load(WarcSpec.from_files(tmp_path / "out.cdx", out))
    assert copied.select("title").to_polars()["title"].to_list() == ["Hi"] * 3
    assert records.save_as_warc(out, overwrite=True).written == 3


def test_orphans_and_unreadable_records_are_reported(warc, tmp_path):
    asp.load(warc(response(), revisit(body=b"gone"), response(URL + "b"), name="a.warc")).save_as_cdx(
        tmp_path / "a.cdx"
    )
    warc(response(), revisit(body=b"gone"), response(URL + "c"), name="a.warc")
    with pytest.warns(asp.ArchiveWarning):
        report = asp.load(tmp_path / "a.cdx").save_as_warc(tmp_path / "out.warc")
    assert (report.written, len(report.problems)) == (2, 2)
    assert after_warcinfo(tmp_path / "out.warc") == response() + revisit(body=b"gone")


def test_post_keeps_its_request_and_segments_stay_together(warc, tmp_path):
    posted = request(
        URL, "2020", "POST", b"a=1", "application/x-www-form-urlencoded", {"WARC-Concurrent-To": "<urn:uuid:1>"}
    )
    first = record("response", URL, "2021", http_head() + b"one", {"WARC-Record-ID": "<a:b>", "WARC-Segment-Number": 1})
    marks = {"WARC-Segment-Origin-ID": "<a:b>", "WARC-Segment-Number": 2, "WARC-Segment-Total-Length": 53}
    last = record("continuation", URL, "2021", b"two", marks)
    asp.load([warc(PAGE, posted, NOTES, first), warc(last, name="next.warc")]).save_as_warc(tmp_path / "out.warc")
    assert after_warcinfo(tmp_path / "out.warc") == PAGE + posted + first + last
    assert "org,example)/?__wb_method=post&a=1 " in (tmp_path / "out.cdx").read_text()


def test_arc_records_and_wrong_lengths_become_valid_warc(tmp_path):
    saved(tmp_path, gzipped(filedesc(), arc_record(URL, b"old")), "a.arc.gz")
    saved(tmp_path, response(body=b"long").replace(b"Length: 52", b"Length: 50"), "b.warc")
    with pytest.warns(asp.ArchiveWarning, match="length"):
        asp.load(tmp_path).save_as_warc(tmp_path / "out.warc.gz")
    assert read_by_warcio(tmp_path / "out.warc.gz") == [("response", b"old"), ("response", b"long")]
    assert not verify(tmp_path / "out.warc.gz").problems


def test_captures_from_no_archive_become_records(tmp_path):
    class Replayed(DataSpec):
        def scan(self, partition, scan):
            import polars as pl

            yield pl.DataFrame({"url": [URL, URL + "b"], "timestamp": ["20200101000000"] * 2})

        def read(self, captures, limits):
            return [Record(b"hi", status_line="HTTP/1.1 200 OK", http_headers=[("A", "b\r\n\r\nc")]) for _ in captures]

    asp.load(Replayed()).save_as_warc(tmp_path / "out.warc.gz")
    assert read_by_warcio(tmp_path / "out.warc.gz") == [("response", b"hi")] * 2


@pytest.mark.parametrize(("count", "expected"), [(0, [0, 0]), (5, [3, 2])])
def test_folder_has_parts_each_with_its_index(warc, tmp_path, count, expected):
    records = asp.load(warc(*(response(f"{URL}{n}") for n in range(5))))
    records.head(count).save_as_warc(f"{tmp_path}/out/", parts=2)
    assert [len(read_by_warcio(part)) for part in sorted(tmp_path.glob("out/*.warc.gz"))] == expected
    assert [len(cdx.read_text().splitlines()) - 1 for cdx in sorted(tmp_path.glob("out/*.cdx"))] == expected


def test_existing_index_is_not_replaced(warc, tmp_path):
    (tmp_path / "out.cdx").write_text("mine")
    with pytest.raises(asp.ArchiveSparkError, match="already exists"):
        asp.load(warc(PAGE)).save_as_warc(tmp_path / "out.warc.gz")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["crawl.warc.gz", "out.cdx"]

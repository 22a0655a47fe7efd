import gzip
import random
import subprocess
import sys
import tracemalloc
import zlib
from compression import zstd

import pytest

import archivespark_py as asp
from archivespark_py.formats import inflated
from archivespark_py.formats.archive import is_archive
from tests.archives import URL, gzipped, http_head, record, response
from tests.containers import (
    CONTAINERS,
    ONE_BY_ONE,
    TOGETHER,
    arc_record,
    fetch,
    filedesc,
    index,
    payloads,
    request,
    saved,
)

BODIES = [b"first", random.Random(1).randbytes(9000), b"", b"last\r\n\r\n"]
RECORDS = [response(f"{URL}{number}", body=body) for number, body in enumerate(BODIES)]


def test_every_file_of_the_corpus_is_read_rightly(shared):
    result = subprocess.run([sys.executable, shared / "corpus/check.py"], capture_output=True, text=True)
    assert result.stdout == "120 of 120 files read rightly\n"


@pytest.mark.parametrize("container", CONTAINERS)
def test_container_is_told_by_content_and_read_in_any_order(tmp_path, container):
    path = saved(tmp_path, CONTAINERS[container]([request(URL), *RECORDS]))
    rows, problems = index(path)
    assert is_archive(path.read_bytes())
    assert not problems
    assert [found.payload for found in fetch(path, rows[::-1])] == BODIES[::-1]
    assert {row["offset"] is None for row in rows} == {container in TOGETHER}


@pytest.mark.parametrize("container", ["plain", "gzip", "gzip stream", "zstd"])
@pytest.mark.parametrize("version", [1, 2])
def test_arc_versions(tmp_path, container, version):
    records = [filedesc(), arc_record(URL + "a b", b"one", version), arc_record(URL, b"two\n", version)]
    path = saved(tmp_path, CONTAINERS[container](records))
    rows, problems = index(path)
    assert [(row["url"], row["timestamp"], row["status"], row["mime"]) for row in rows] == [
        (URL + "a%20b", "20010203040506", 200, "text/html"),
        (URL, "20010203040506", 200, "text/html"),
    ]
    assert (payloads(path), problems) == ([b"one", b"two\n"], [])


@pytest.mark.parametrize("container", ONE_BY_ONE)
def test_record_is_fetched_by_its_offset_alone(tmp_path, container):
    path = saved(tmp_path, ONE_BY_ONE[container](RECORDS))
    rows = [{"filename": path.name, "offset": row["offset"]} for row in index(path)[0]]
    assert [found.payload for found in fetch(path, rows)] == BODIES


@pytest.mark.parametrize("size", [4096, 16384, 65536, 1 << 18])
def test_locators_are_exact_when_records_end_on_buffer_boundaries(tmp_path, size):
    def stored(number, pack):
        candidates = (response(f"{URL}{number}", body=bytes(length)) for length in range(size - 500, size))
        return next(one for one in candidates if len(pack(one)) == size)

    for pack, closing in ((bytes, 4), (lambda data: gzip.compress(data, 0), 0)):
        path = saved(tmp_path, b"".join(pack(stored(number, pack)) for number in range(3)))
        assert [(row["offset"], row["length"]) for row in index(path)[0]] == [
            (n * size, size - closing) for n in range(3)
        ]


def test_one_gzip_stream_is_queried_but_gets_no_cdx(tmp_path):
    records = asp.load(saved(tmp_path, gzipped(b"".join(RECORDS))))
    assert records.select("payload").to_polars()["payload"].to_list() == BODIES
    with pytest.raises(asp.ArchiveSparkError, match="Recompress"):
        records.save_as_cdx(tmp_path / "out.cdx")
    assert not (tmp_path / "out.cdx").exists()


def test_stream_is_not_inflated_again_for_each_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(inflated, "_KEPT", 1 << 19)
    bodies = [b"%06d" % number * 5000 for number in range(400)]
    path = saved(tmp_path, gzipped(b"".join(response(f"{URL}{n}", body=body) for n, body in enumerate(bodies))))
    rows, sizes, decompress = index(path)[0], [], inflated.Gunzip.decompress

    def counting(*arguments):
        sizes.append(len(output := decompress(*arguments)))
        return output

    monkeypatch.setattr(inflated.Gunzip, "decompress", counting)
    for start in [*range(0, 400, 10), 200, 30, 380]:
        assert [found.payload for found in fetch(path, rows[start : start + 10])] == bodies[start : start + 10]
    assert sum(sizes) < 1.5 * sum(map(len, bodies))


def test_rows_of_wet_and_wat_are_their_derived_records(warc):
    text = record("conversion", URL, "2020", b"words", {"Content-Type": "text/plain"})
    links = record("metadata", URL, "2020", b'{"Envelope": {}}', {"Content-Type": "application/json"})
    assert payloads(warc(text, text, name="a.gz")) == [b"words"] * 2
    assert payloads(warc(links, links, name="b.gz")) == [b'{"Envelope": {}}'] * 2
    assert payloads(warc(response(body=b"page"), text, links, name="c.gz")) == [b"page"]


def test_no_record_of_a_plain_wat_is_lost_at_a_buffer_boundary(warc):
    blocks = [b'{"Envelope": "%b"}' % bytes(number % 97) for number in range(3000)]
    assert len(index(warc(*(record("metadata", URL, "2020", block) for block in blocks), name="a.wat"))[0]) == 3000


@pytest.mark.parametrize(
    "head",
    [b" CDX N b a\n", b"PK\3\4" + gzipped(*RECORDS), gzipped(b"org,example)/ 2020 {}\n"), b"Notes. " * 20 + RECORDS[0]],
)
def test_other_files_are_no_archives(head):
    assert not is_archive(head)


@pytest.mark.parametrize("compressed", [False, True])
def test_huge_record_is_indexed_and_refused_in_bounded_memory(tmp_path, compressed):
    size, path = (3 << 30, tmp_path / "a.warc") if not compressed else (600 << 20, tmp_path / "a.warc.gz")
    http = http_head(mime="video/mp4")
    headers = {"Content-Length": len(http) + size, "WARC-Payload-Digest": "sha1:" + "A" * 32}
    head = record("response", URL + "video", "2020", http, headers)[:-4]
    with path.open("wb") as file:
        if compressed:
            packer, zeros = zlib.compressobj(1, wbits=31), bytes(1 << 20)
            file.write(gzipped(RECORDS[0]) + packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH))
            file.write((packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH)) * (size >> 20))
            checksum = zlib.crc32(head)
            for _ in range(size >> 20):
                checksum = zlib.crc32(zeros, checksum)
            file.write((packer.compress(b"\r\n\r\n") + packer.flush())[:-8])
            file.write(zlib.crc32(b"\r\n\r\n", checksum).to_bytes(4, "little"))
            file.write((len(head) + size + 4).to_bytes(4, "little") + gzipped(RECORDS[3]))
        else:
            file.write(RECORDS[0] + head)
            file.seek(size, 1)
            file.write(b"\r\n\r\n" + RECORDS[3])
    tracemalloc.start()
    rows, problems = index(path)
    first, video, last = fetch(path, rows)
    with pytest.raises(asp.RecordError, match=r"Limits\.payload_bytes"):
        _ = video.payload
    assert (first.payload, video.content_type, last.payload, problems) == (BODIES[0], "video/mp4", BODIES[3], [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 << 20


@pytest.mark.parametrize("container", ["plain", "gzip", "zstd with dictionary", "gzip stream"])
def test_remote_archive_takes_few_requests(tmp_path, server, container):
    bodies = [random.Random(number).randbytes(20_000) for number in range(300)]
    saved(tmp_path, CONTAINERS[container]([response(f"{URL}{n}", body=body) for n, body in enumerate(bodies)]))
    records = asp.load(f"{server.url}/crawl.bin", workers=2)
    assert records.select("payload").to_polars()["payload"].to_list() == bodies
    assert len(server.requests) < 60


def test_zstd_dictionary_may_be_plain_content(tmp_path):
    sample = response()
    frame = zstd.compress(response(body=b"a"), zstd_dict=zstd.ZstdDict(sample, is_raw=True))
    assert payloads(saved(tmp_path, b"\x5d\x2a\x4d\x18" + len(sample).to_bytes(4, "little") + sample + frame)) == [b"a"]

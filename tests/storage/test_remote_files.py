import os
import random
from dataclasses import replace

import pytest

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.cache import cache_folder
from archivespark_py.storage.files import list_files, open_file, read_ranges
from tests.web_server import Reply, in_turn

DATA = random.Random(1).randbytes(300_000)


@pytest.fixture
def url(server):
    (server.folder / "a.bin").write_bytes(DATA)
    return f"{server.url}/a.bin"


def read(url, *ranges):
    return list(read_ranges([(url, offset, length) for offset, length in ranges]))


def expected(*ranges):
    return [DATA[offset : offset + length] for offset, length in ranges]


def cached_files():
    return [path for path in (cache_folder() / "remote").rglob("*") if path.is_file()]


@pytest.mark.parametrize("in_order", [False, True])
def test_any_ranges_equal_slices_fetched_or_cached(url, in_order):
    rng = random.Random(2)
    ranges = [(rng.randrange(310_000), rng.randrange(5000)) for _ in range(120)] + [(7, 0), (9, 9), (9, 9)]
    ranges = sorted(ranges) if in_order else ranges
    assert read(url, *ranges[::2]) == expected(*ranges[::2])
    assert read(url, *ranges) == expected(*ranges)


def test_neighbours_share_a_request_and_distant_ranges_do_not(server, url):
    read(url, (0, 1000), (1050, 1000), (2050, 1000), (9000, 1000))
    assert sorted(request.headers["Range"] for request in server.requests) == ["bytes=0-3049", "bytes=9000-9999"]


def test_connection_is_reused_and_the_client_is_named(server, url):
    for offset in range(5):
        read(url, (offset, 10))
    assert len({request.connection for request in server.requests}) == 1
    assert server.requests[0].headers["User-Agent"].startswith("archivespark-py/")


def test_second_read_only_confirms_the_version(server, url):
    ranges = [(offset, 100) for offset in range(0, 50_000, 5000)]
    read(url, *ranges)
    server.sent.clear()
    assert read(url, *ranges) == expected(*ranges)
    assert server.sent == [1]


def test_changed_file_is_fetched_anew(server, url):
    read(url, (0, 4))
    (server.folder / "a.bin").write_bytes(b"new!" + DATA[4:])
    os.utime(server.folder / "a.bin", (1, 1))
    assert read(url, (0, 4)) == [b"new!"]


def test_damaged_cache_entry_is_fetched_anew(url):
    read(url, (0, 100))
    [entry] = cached_files()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert read(url, (0, 100)) == expected((0, 100))


def test_cache_keeps_to_its_bound(url, monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_REMOTE_CACHE_MB", "0.1")
    for offset in range(0, 300_000, 10_000):
        read(url, (offset, 9000))
    assert 0 < sum(path.stat().st_size for path in cached_files()) <= 0.1 * 2**20


@pytest.mark.parametrize("versioned", [False, True])
def test_server_that_ignores_range_still_gives_the_right_bytes(server, url, versioned):
    server.routes["/a.bin"] = Reply(DATA, headers={"ETag": '"1"'} if versioned else {})
    ranges = [(200_000, 50), (5, 50), (299_990, 50)]
    assert read(url, *ranges) == expected(*ranges)
    assert list_files(url)[0].size == len(DATA)


@pytest.mark.parametrize("framed", [False, True])
def test_reply_cut_short_is_asked_again_and_never_passed_on(server, url, framed):
    def cut(request):
        return replace(server.file(request), cut=10, framed=framed)

    server.routes["/a.bin"] = in_turn(cut, server.file, cut)
    assert read(url, (0, 100)) == expected((0, 100))
    assert str(read(url, (500, 100))[0]) == "the reply was cut short (tried 7 times)"


def test_server_that_caps_its_ranges_is_asked_for_the_rest(server, url):
    def capped(request):
        first = int(request.headers["Range"][6:].partition("-")[0])
        return server.file(replace(request, headers={"Range": f"bytes={first}-{first + 39}"}))

    server.routes["/a.bin"] = capped
    assert read(url, (10, 100)) == expected((10, 100))


def test_another_range_than_was_asked_for_is_an_error(server, url):
    server.routes["/a.bin"] = Reply(DATA[:10], 206, {"Content-Range": "bytes 0-9/300000"})
    assert str(read(url, (50, 10))[0]) == "asked for the bytes from 50 on, the server sent bytes 0-9/300000"


def test_file_labelled_as_gzip_encoded_is_read_as_stored(server, url):
    def labelled(request):
        reply = server.file(request)
        return replace(reply, headers=reply.headers | {"Content-Encoding": "gzip"})

    server.routes["/a.bin"] = labelled
    assert read(url, (3, 20)) == expected((3, 20))


def test_server_that_refuses_everything_ends_the_run(server, url):
    server.routes["/a.bin"] = Reply(status=403)
    with pytest.raises(ArchiveSparkError, match=r"in a row failed.*403"):
        read(url, *[(offset * 100, 1) for offset in range(2000)])
    assert len(server.requests) < 500


def test_stream_seeks_and_reads_like_a_file(server, url):
    with open_file(url) as stream:
        stream.seek(-10, os.SEEK_END)
        assert stream.read() == DATA[-10:]
        stream.seek(0)
        assert b"".join(iter(lambda: stream.read(1000), b"")) == DATA
    assert len(server.requests) <= 5


def test_stream_refuses_to_mix_two_versions(server, url):
    with open_file(url) as stream:
        stream.read(10)
        os.utime(server.folder / "a.bin", (1, 1))
        with pytest.raises(OSError, match="changed"):
            stream.read()


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("crawl", ["a b.warc", "c.cdx", "d.warc"]),
        ("crawl/", ["a b.warc", "c.cdx", "d.warc"]),
        ("crawl/*.warc", ["a b.warc"]),
        ("crawl/**/*.warc", ["a b.warc", "d.warc"]),
        ("crawl/*/d.warc", ["d.warc"]),
        ("crawl/c.cdx", ["c.cdx"]),
    ],
)
def test_web_server_and_s3_are_listed_like_a_local_folder(server, bucket, given, names):
    for name in ("crawl/a b.warc", "crawl/c.cdx", "crawl/deep/d.warc", "crawl/.hidden", "crawler.txt"):
        (server.folder / name).parent.mkdir(exist_ok=True)
        (server.folder / name).write_text("four")
        bucket.put(name, b"four")
    for root in (server.folder, server.url, bucket.url):
        files = list_files(f"{root}/{given}")
        assert [(file.name, file.size, file.named) for file in files] == [(n, 4, given.endswith("cdx")) for n in names]
        assert list(read_ranges([(files[0].path, 1, 9)])) == [b"our"]


def test_missing_address_is_named_without_its_password(server, bucket):
    with pytest.raises(ArchiveSparkError, match=f"^Cannot read '{server.url}/gone': HTTP 404"):
        list_files(server.url.replace("//", "//ann:hush@") + "/gone")
    with pytest.raises(ArchiveSparkError, match="matches no file"):
        list_files(f"{bucket.url}/gone")
    with pytest.raises(ArchiveSparkError, match=r"^Cannot reach 'nosuch://a'"):
        list_files("nosuch://a")


def test_changed_s3_object_is_fetched_anew(bucket):
    for content in (b"old", b"new"):
        bucket.put("a", content)
        assert read(f"{bucket.url}/a", (0, 3)) == [content]
    assert isinstance(read(f"{bucket.url}/gone", (0, 3))[0], FileNotFoundError)


def test_webhdfs_error_page_is_not_taken_for_data(server):
    def name_node(request):
        if request.argument("op") == "OPEN":
            return Reply(status=307, headers={"Location": f"{server.url}/data?{request.target.partition('?')[2]}"})
        return Reply(b'{"FileStatus": {"type": "FILE", "length": 300000, "pathSuffix": "", "modificationTime": 1}}')

    def data_node(request):
        return Reply(DATA[int(request.argument("offset")) :][: int(request.argument("length"))])

    server.routes |= {"/webhdfs/v1/a.bin": name_node, "/data": in_turn(Reply(b"busy", 503), data_node)}
    [file] = list_files(f"webhdfs://127.0.0.1:{server.server_port}/a.bin")
    assert read(file.path, (100, 50)) == expected((100, 50))
    assert server.sent[-1] < 100


def test_reply_that_may_be_cut_is_not_kept_in_the_cache(server):
    whole = Reply(DATA, headers={"ETag": '"1"'}, framed=False)
    server.routes["/a"] = in_turn(replace(whole, cut=150), whole)
    assert read(f"{server.url}/a", (100, 100)) == [DATA[100:150]]
    assert read(f"{server.url}/a", (100, 100)) == expected((100, 100))

"""Listing and replay against a real pywb."""

import gzip

import pytest
from cdxj_indexer.main import write_cdx_index
from warcio import ArchiveIterator

from archivespark_py import ArchiveSparkError, ArchiveWarning, CdxServerSpec, WarcSpec, has_date, has_status, load
from tests.archives import gzipped, response, revisit
from tests.pywb_server import pywb

SITE = "http://example.org/"
PAGE = b"<title>Hi</title><a href='http://example.org/link'>not rewritten</a>"
ORIGINAL = {"WARC-Refers-To-Target-URI": SITE, "WARC-Refers-To-Date": "2019-01-01T00:00:00Z"}
RECORDS = [
    response(SITE, "2019", PAGE, http={"Server": "Apache", "X-Own": "kept"}),
    revisit(SITE, "2021", PAGE, warc=ORIGINAL),
    response(f"{SITE}moved", "2020", b"gone", 301, http={"Location": SITE}),
    response(f"{SITE}busy", "2020", b"busy", 503),
    response(f"{SITE}zipped", "2020", gzip.compress(b"zipped"), http={"Content-Encoding": "gzip"}),
    response(f"{SITE}chunked", "2020", b"7\r\nchunked\r\n0\r\n\r\n", http={"Transfer-Encoding": "chunked"}),
    response(f"{SITE}caf%C3%A9?q=a+b&r=%2F", "2020", b"odd"),
    *(response(f"http://news.example.org/{number}", "2020", b"%d" % number) for number in range(23)),
    response("http://twins.org/", "2020", b"plain"),
    response("https://www.twins.org/", "2020", b"secure"),
    response("http://untrue-length.org/", "2020", b"longer than it says", http={"Content-Length": 6}),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pywb")
    (folder / "a.warc.gz").write_bytes(gzipped(*RECORDS))
    write_cdx_index(str(folder / "a.cdxj"), [str(folder / "a.warc.gz")], {"sort": True})
    lines, blocks = (folder / "a.cdxj").read_bytes().splitlines(keepends=True), folder / "blocks"
    blocks.mkdir()
    with (blocks / "part.cdxj.gz").open("wb") as shard, (blocks / "cluster.idx").open("w") as summary:
        for number, line in enumerate(lines, 1):
            offset, size = shard.tell(), shard.write(gzip.compress(line))
            summary.write(f"{line.decode().partition(' {')[0]}\tpart\t{offset}\t{size}\t{number}\n")
    (blocks / "cluster.loc").write_text("part\tpart.cdxj.gz\n")
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with pywb({"plain": (folder / "a.cdxj", folder), "paged": (folder / "blocks", folder)}) as running:
        yield running


def captures(address, url="*.example.org", collection="plain", **options):
    return load(CdxServerSpec(url, endpoint=f"{address}/{collection}/cdx", **options))


@pytest.mark.parametrize("collection", ["plain", "paged"])
def test_listing_and_payloads_equal_those_of_the_archive(address, folder, collection):
    columns = ("url", "timestamp", "mime", "digest", "offset", "length", "payload")
    served = captures(address, collection=collection).select(columns).to_polars()
    stored = load(folder / "a.warc.gz").select(columns).to_polars().head(30)
    assert sorted(served.rows()) == sorted(stored.rows())
    assert {b"gone", b"busy", b"zipped", b"chunked", PAGE} <= set(served["payload"])


@pytest.mark.parametrize("collection", ["plain", "paged"])
def test_filters_give_the_same_rows_as_without_the_server(address, collection):
    site = captures(address, collection=collection)
    assert site.filter(has_status(301)).select("url").to_polars().rows() == [(f"{SITE}moved",)]
    assert site.filter(has_status(301, 503)).count() == 2
    assert site.filter(has_date(2019, 2021)).count() == 2
    assert site.keep_valid_pages().filter(has_date(2021)).map_values("title") == ["Hi"]
    assert site.filter(has_status(404)).count() == 0
    assert captures(address, "example.org", collection, match="host", start="2020-01").count() == 6
    assert captures(address, "example.org/zipped?absent=1", collection).count() == 0


def test_headers_are_the_captures_own(address):
    [first] = captures(address, SITE, end=2019).select("http_headers")
    assert {"Server": "Apache", "X-Own": "kept"}.items() <= first["http_headers"].items()
    assert not {"Memento-Datetime", "Link"} & first["http_headers"].keys()
    [moved] = captures(address, f"{SITE}moved").select("http_headers")
    assert moved["http_headers"]["Location"] == SITE


def test_capture_served_for_its_twin_is_reported(address):
    with pytest.warns(ArchiveWarning, match="another capture"):
        twins = captures(address, "twins.org").select("url", "payload").to_polars().rows()
    assert twins == [("http://twins.org/", b"plain"), ("https://www.twins.org/", None)]


def test_nearest_capture_is_not_taken_for_one_that_the_archive_lacks(address, tmp_path):
    (tmp_path / "a.cdx").write_text(f"org,example)/ 20180101000000 {SITE} text/html 200 - 100\n")
    local = load(WarcSpec.from_wayback_with_local_cdx(tmp_path / "a.cdx", replay=f"{address}/plain"))
    with pytest.warns(ArchiveWarning, match="another capture, from 20190101000000"):
        assert local.select("payload").to_polars().rows() == [(None,)]


def test_replayed_captures_save_as_a_sound_warc(address, tmp_path):
    captures(address, "example.org", match="host").save_as_warc(tmp_path / "out.warc.gz")
    with (tmp_path / "out.warc.gz").open("rb") as stream:
        records = ArchiveIterator(stream, check_digests="raise")
        bodies = [record.content_stream().read() for record in records if record.rec_type == "response"]
    assert sorted(bodies) == sorted([PAGE, PAGE, b"gone", b"busy", b"zipped", b"chunked", b"odd"])


def test_server_with_a_query_limit_cannot_pass_a_part_off_as_whole(folder):
    with pywb({"plain": (folder / "a.cdxj", folder)}, query_limit=7) as address:
        assert captures(address, "example.org", match="host").count() == 7
        with pytest.raises(ArchiveSparkError, match="stops at 7 rows"):
            captures(address).count()


def test_payload_that_pywb_cuts_at_an_untrue_length_is_reported(address):
    with pytest.warns(ArchiveWarning, match="6 bytes that have not the listed digest"):
        assert captures(address, "untrue-length.org").select("payload").to_polars().rows() == [(None,)]


def test_misspelt_collection_is_not_taken_for_an_empty_one(address):
    with pytest.raises(ArchiveSparkError, match=r"no collection 'plane'.*'plain'"):
        captures(address, collection="plane").count()

import gzip
import random
import zlib
from compression import zstd

import brotli
import pytest

import archivespark_py as asp
from archivespark_py.errors import RecordError
from tests.archives import NOT_MODIFIED, URL, digest, http_head, record, response, revisit
from tests.containers import LIMITS, fetch, index, payload_of, payloads

PAGE = b"<html><body>" + b" ".join(b"word%d" % number for number in range(3000)) + b"</body></html>"
CHUNKED = {"Transfer-Encoding": "chunked"}
ENCODINGS = [
    ("gzip", gzip.compress),
    ("X-GZIP", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
]


def chunked(data, size=1000, line_end=b"\r\n"):
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(b"%X%b%b%b" % (len(piece), line_end, piece, line_end) for piece in [*pieces, b""])


@pytest.fixture
def read(warc):
    def one(*records, limits=LIMITS):
        path = warc(*records)
        return fetch(path, index(path, limits)[0], limits)[0]

    return one


@pytest.mark.parametrize(("name", "encode"), ENCODINGS)
@pytest.mark.parametrize("frame", [None, chunked, lambda data: data + b"\r\n"])
def test_encodings_are_removed_and_the_stored_bytes_kept(read, name, encode, frame):
    stored = frame(encode(PAGE)) if frame else encode(PAGE)
    found = read(response(body=stored, http={"Content-Encoding": name} | (CHUNKED if frame is chunked else {})))
    assert (found.payload, found.stored_payload, found.truncated) == (PAGE, stored, False)


@pytest.mark.parametrize(
    ("stored", "headers"),
    [
        (brotli.compress(gzip.compress(PAGE)), {"Content-Encoding": "gzip, br"}),
        (gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:]), {"Content-Encoding": "gzip"}),
        (gzip.compress(PAGE), {"Content-Encoding": "deflate"}),
        (chunked(gzip.compress(PAGE)), {"Transfer-Encoding": "gzip, chunked"}),
        (chunked(PAGE, line_end=b"\n"), CHUNKED),
        (b"%x ; a=b\r\n%b\r\n0\r\nExpires: 0\r\n\r\n" % (len(PAGE), PAGE), CHUNKED),
        (PAGE, {"Content-Encoding": "UTF-8", "X-Crawler-Content-Encoding": "gzip"}),
        (chunked(PAGE) + b"HTTP/1.1 400 Bad Request\r\n\r\n", CHUNKED),
        (chunked(PAGE, len(PAGE)) + b"<!-- advert -->", CHUNKED),
        (b"\r\n" + chunked(PAGE), CHUNKED),
        (b"\x1f\x8b\x08\0\0\0\0\0" + zlib.compress(PAGE), {"Content-Encoding": "gzip"}),
    ],
    ids=range(11),
)
def test_unusual_encodings(read, stored, headers):
    assert read(response(body=stored, http=headers)).payload == PAGE


@pytest.mark.parametrize("name", ["gzip", "deflate", "br", "zstd", "compress"])
@pytest.mark.parametrize(
    "body",
    [PAGE, b"2020\r\nwas a year\r\n", b"0\nand more", b"42\n", b"x^2", b"{}", b"3", b";", b"0\n", b"a\n{}"],
    ids=range(10),
)
def test_plain_body_under_stale_headers_is_returned_whole(read, name, body):
    found = read(response(body=body, http=CHUNKED | {"Content-Encoding": name, "Content-Length": 30}))
    assert (found.payload, found.truncated) == (body, False)


def test_gzip_file_without_a_content_encoding_stays_compressed(read):
    assert read(response(body=(body := gzip.compress(PAGE)), mime="application/gzip")).payload == body


@pytest.mark.parametrize(
    ("stored", "http", "marks"),
    [
        (PAGE[:5000], {}, {"WARC-Truncated": "length"}),
        (PAGE[:5000], {"Content-Length": len(PAGE)}, {}),
        (chunked(PAGE)[:5000], CHUNKED, {}),
        (chunked(PAGE, 20_000)[:5000], CHUNKED, {}),
        (gzip.compress(PAGE)[:3000], {"Content-Encoding": "gzip"}, {}),
        (zlib.compress(PAGE)[:3000], {"Content-Encoding": "deflate"}, {}),
        (brotli.compress(PAGE, quality=1)[:3000], {"Content-Encoding": "br"}, {}),
    ],
    ids=range(7),
)
def test_truncated_body_is_flagged_and_given_as_far_as_it_goes(read, stored, http, marks):
    found = read(response(body=stored, http=http, warc=marks))
    assert (found.truncated, len(found.payload) > 3000, PAGE.startswith(found.payload)) == (True, True, True)


@pytest.mark.parametrize(
    ("stored", "headers"),
    [
        (gzip.compress(PAGE)[:-8] + bytes(8), {"Content-Encoding": "gzip"}),
        (chunked(PAGE).replace(b"word999 ", b""), CHUNKED),
    ],
    ids=["gzip", "chunks"],
)
def test_corrupt_body_is_an_error_but_its_stored_bytes_are_there(read, stored, headers):
    found = read(response(body=stored, http=headers))
    assert (type(payload_of(found)), found.stored_payload) == (RecordError, stored)


@pytest.mark.parametrize(("name", "encode"), ENCODINGS)
def test_bomb_is_refused(read, name, encode):
    bomb = response(body=encode(bytes(3_000_000)), http={"Content-Encoding": name})
    assert "Limits.decompressed_bytes" in str(payload_of(read(bomb, limits=asp.Limits(decompressed_bytes=2_999_999))))
    assert len(read(bomb, limits=asp.Limits(decompressed_bytes=3_000_000)).payload) == 3_000_000


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 404 Not Found\r\nX : a\x01b\r\ncontent-type : text/css\r\n\r\n",
        b"404 Not Found\r\nX: a\x01b\r\nContent-Type: text/css\r\n\r\n",
        b"h2 404\r\nX: a\x01b\r\nContent-Type: text/css\r\n\r\n",
        b"\xef\xbb\xbf HTTP/ 1.1 404 No\r\nX: a\x01b\r\nContent-Type: text/css\r\n\r\n",
        b"HTTP/1.1 404 No\r\nX: a\x01b\r\n<b>Warning</b>\r\nContent-Type: text/css\r\n\r\n",
        b"HTTP/2 404\nX:a\x01b\nno header\nContent-Type:\n\ttext/css\n\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 404 \r\nX: a\x01b\r\nContent-Type: text/css\r\n\r\n",
    ],
)
def test_untidy_http(warc, head):
    path = warc(record("response", URL, "2020", head + b"body\r\n\r\nmore"))
    (row,), _ = index(path)
    (found,) = fetch(path, [row])
    assert (row["status"], row["mime"], found.payload) == (404, "text/css", b"body\r\n\r\nmore")
    assert found.http_headers[0] == ("X", "a\x01b")


def test_surplus_blank_line_is_dropped_only_if_the_digest_says_so(read):
    assert read(response(body=b"\r\nGIF89a", warc={"WARC-Payload-Digest": digest(b"GIF89a")})).payload == b"GIF89a"
    assert read(response(body=b"\r\ntext")).payload == b"\r\ntext"


def test_resources_have_no_http_headers(warc):
    path = warc(
        record("resource", URL, "2020", PAGE, {"Content-Type": "text/html; charset=utf-8"}),
        record("resource", "urn:example:log", "2020", b"HTTP/1.1 200 OK\r\n\r\nlog", {"Content-Type": "text/plain"}),
    )
    assert [(row["mime"], row["status"]) for row in index(path)[0]] == [("text/html", None), ("text/plain", None)]
    assert payloads(path) == [PAGE, b"HTTP/1.1 200 OK\r\n\r\nlog"]


def segments(block, name="<urn:uuid:1>"):
    later = {"WARC-Segment-Origin-ID": name, "Content-Type": None}
    return (
        record("response", URL, "2020", block[:500], {"WARC-Record-ID": name, "WARC-Segment-Number": 1}),
        record("continuation", URL, "2020", block[500:900], later | {"WARC-Segment-Number": 2}),
        record(
            "continuation",
            URL,
            "2020",
            block[900:],
            later | {"WARC-Segment-Number": 3, "WARC-Segment-Total-Length": len(block)},
        ),
    )


def test_segments_are_joined_across_files(warc, tmp_path):
    first, second, third = segments(http_head(headers={"Content-Encoding": "gzip"}) + gzip.compress(PAGE))
    warc(first, response(body=b"between"), second, name="1.warc.gz")
    warc(segments(bytes(1000), "<urn:uuid:2>")[2], third, name="2.warc")
    rows = asp.load(tmp_path).select("payload", "truncated").to_polars().rows()
    assert rows == [(PAGE, False), (b"between", False)]


def test_missing_segment_is_flagged(read):
    first, _, third = segments(http_head() + PAGE)
    found = read(first, third)
    assert (found.truncated, found.payload) == (True, PAGE[: 500 - len(http_head())])
    assert "segment 2" in found.doubts[0]


@pytest.mark.parametrize(
    ("status", "own", "original", "expected"),
    [
        (200, "text/html; charset=koi8-r", "text/html; charset=utf-8", "text/html; charset=koi8-r"),
        (200, "text/html", "text/html; charset=koi8-r", "text/html; charset=koi8-r"),
        (200, None, "text/css", "text/css"),
        (304, "text/plain; charset=utf-8", "text/html", "text/html"),
    ],
)
def test_revisit_keeps_its_headers_and_decodes_by_its_originals(warc, status, own, original, expected):
    path = warc(
        response(body=gzip.compress(PAGE), mime=original, http={"Content-Encoding": "gzip"}),
        record("revisit", URL, "2021", http_head(status, own, {"Age": 1})),
        record("revisit", URL, "2022", b"", {"WARC-Profile": NOT_MODIFIED}),
    )
    first, headed, bare = fetch(path, index(path)[0])
    headed, bare = headed.with_payload_of(first), bare.with_payload_of(first)
    assert (headed.payload, headed.content_type, headed.http_headers[-1]) == (PAGE, expected, ("Age", "1"))
    assert (bare.payload, bare.http_headers, dict(bare.warc_headers)["WARC-Type"]) == (
        PAGE,
        first.http_headers,
        "revisit",
    )


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
@pytest.mark.parametrize(
    "replacement",
    [
        response(URL + "b", body=b"old"),
        response(URL + "a", "2021", body=b"old"),
        response(URL + "a", body=b"new"),
        response(URL + "a", body=b"new", warc={"WARC-Payload-Digest": None}),
        revisit(URL + "a", "2020", body=b"old"),
        record("request", URL + "a", "2020", b"GET / HTTP/1.1\r\n\r\n"),
        b"",
    ],
    ids=range(7),
)
def test_stale_index_never_gives_another_captures_payload(warc, name, replacement):
    rows, _ = index(warc(response(URL + "a", body=b"old"), name=name))
    (found,) = fetch(warc(replacement, name=name), rows)
    assert "again" in str(payload_of(found))


def test_other_indexers_spellings_are_no_mismatch(warc):
    path = warc(response("<http://example.org/ü b>", body=chunked(PAGE), http=CHUNKED))
    (row,), _ = index(path)
    spellings = [{"url": "http://example.org/%C3%BC%20b"}, {"url": None, "timestamp": None}, {"digest": digest(PAGE)}]
    assert [found.payload for found in fetch(path, [row | spelling for spelling in spellings])] == [PAGE] * 3


def test_mangled_encoded_bodies_never_crash(warc):
    rng = random.Random(7)
    records = []
    for _ in range(400):
        name, encode = rng.choice(ENCODINGS)
        stored = bytearray(rng.choice([chunked, bytes])(encode(PAGE[:3000])))
        start = rng.randrange(len(stored))
        stored[start : start + rng.choice([1, 9, 9999])] = rng.randbytes(rng.choice([0, 1, 9]))
        records.append(response(body=bytes(stored), http=CHUNKED | {"Content-Encoding": name}))
    assert {type(payload) for payload in payloads(warc(*records))} == {bytes, RecordError}


@pytest.mark.parametrize(
    ("block", "body"),
    [
        (b"HTTP/1.0 200 OK\r\nServer: a\r\nJust text,\nand more.", b"Just text,\nand more."),
        (b"HTTP/1.0 200 OK\rServer: a\r\r<p>text</p>", b"<p>text</p>"),
        (b"HTTP/1.0 200 OK\r\nServer: a\r\n", b""),
        (b"HTTP/1.0 200 OK\r\nServer: a\r\nContent-Ty", b""),
    ],
)
def test_body_is_not_lost_where_no_blank_line_ends_the_headers(read, block, body):
    assert read(record("response", URL, "2020", block)).payload == body


def test_brotli_of_nothing_is_an_empty_body(read):
    assert read(response(body=brotli.compress(b""), http={"Content-Encoding": "br"})).payload == b""


@pytest.mark.parametrize(
    ("stored", "http", "marks"),
    [(gzip.compress(PAGE), {"Content-Encoding": "gzip"}, {}), (PAGE[:99], {}, {"WARC-Truncated": "length"})],
    ids=["decoded", "before truncation"],
)
def test_digest_of_the_body_as_the_crawler_saw_it_is_no_problem(warc, stored, http, marks):
    path = warc(response(body=stored, http=http, warc={"WARC-Payload-Digest": digest(PAGE)} | marks), name="a.warc")
    assert PAGE.startswith(asp.load(path, strict=True).select("payload").to_polars().item())
    assert not asp.verify(path).problems


@pytest.mark.parametrize("placeholder", ["sha1:", "-"])
def test_placeholder_for_a_digest_leads_no_revisit_to_another_payload(warc, placeholder):
    marks = {"WARC-Payload-Digest": placeholder}
    target = {"WARC-Refers-To-Target-URI": URL + "b", "WARC-Refers-To-Date": "2020-01-01T00:00:00Z"}
    pages = [response(URL + name, body=name.encode(), warc=marks) for name in "ab"]
    records = asp.load(warc(*pages, revisit(URL + "c", warc=marks | target)))
    assert records.select("payload").to_polars()["payload"].to_list() == [b"a", b"b", b"b"]


def test_request_that_begins_with_a_status_line_has_a_body_of_its_own(warc):
    request = record("request", URL, "2020", http_head(), {"WARC-Payload-Digest": digest(b"")})
    assert not asp.verify(warc(request, response())).problems

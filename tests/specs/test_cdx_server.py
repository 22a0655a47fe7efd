"""The Wayback Machine and OutbackCDX as their documents and sources describe them; pywb is tested for real."""

import gzip
import json
import re
from dataclasses import replace

import pytest

from archivespark_py import (
    ArchiveSparkError,
    ArchiveWarning,
    CdxServerSpec,
    col,
    has_date,
    has_status,
    has_url,
    load,
)
from tests.archives import digest
from tests.web_server import Reply, in_turn, page, redirect

FIELDS = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]
CDX = "/cdx/search/cdx"
BODY = b"<title>Hi</title>"
WHEN = "20200102030405"


def row(path="", when=WHEN, status="200", mime="text/html", body=BODY):
    return [f"org,example)/{path}", when, f"http://example.org/{path}", mime, status, digest(body)[5:], "500"]


def wayback(rows, most=3):
    """Its resume key is lost unless `urlkey` is among the fields."""

    def listing(request):
        fields = request.argument("fl", ",".join(FIELDS)).split(",")
        kept = [one for one in rows if request.argument("from", "") <= one[1] <= request.argument("to", "9")]
        for field, _, pattern in (text.partition(":") for text in request.arguments.get("filter", [])):
            kept = [one for one in kept if re.fullmatch(pattern, one[FIELDS.index(field)])]
        start = int(request.argument("resumeKey", "key+0").removeprefix("key+"))
        end = start + min(most, int(request.argument("limit", most)))
        more = end < len(kept) and request.argument("showResumeKey") and "urlkey" in fields
        chosen = [[one[FIELDS.index(field)] for field in fields] for one in kept[start:end]]
        return Reply(json.dumps([fields, *chosen, *([[], [f"key+{end}"]] if more else [])] if chosen else []).encode())

    return listing


def memento(body=BODY, status=200, when="Thu, 02 Jan 2020 03:04:05 GMT", url="http://example.org:80/", **headers):
    own = {
        "Memento-Datetime": when,
        "Link": f'<{url}>; rel="original"',
        "X-Archive-Src": "a.warc.gz",
        "Server": "nginx",
    }
    return Reply(body, status, own | {"Content-Type": "text/html"} | headers)


def captures(server, url="*.example.org", **options):
    return load(CdxServerSpec(url, endpoint=server.url + CDX, **options))


def paths(dataset):
    return dataset.select("path").to_polars()["path"].to_list()


MANY = [row(str(number)) for number in range(8)]
ALL = [f"/{number}" for number in range(8)]


def test_every_page_is_read_whichever_columns_are_selected(server):
    server.routes[CDX] = wayback(MANY)
    assert paths(captures(server)) == ALL


def test_values_are_those_of_any_other_index_and_repeats_are_dropped(server):
    server.routes[CDX] = wayback([row("a"), row("b"), *[row("c", status="-", mime="warc/revisit")] * 2])
    assert captures(server).select("surt_url", "status", "digest", "length", "is_revisit").to_polars().rows() == [
        ("org,example)/a", 200, digest(BODY), 500, False),
        ("org,example)/b", 200, digest(BODY), 500, False),
        ("org,example)/c", None, digest(BODY), 500, True),
    ]


def test_filters_go_into_the_query(server):
    kept = row("b", "20200229000000", "301", "text/html; charset=utf-8")
    server.routes[CDX] = wayback([row("a", "20190101000000"), kept, row("c", status="404")])
    wanted = has_date("2020-02"), has_status(200, 301), col("mime") == "text/html", has_url("example.org/b")
    assert paths(captures(server, start=2019).filter(wanted)) == ["/b"]
    [request] = server.requests
    assert [request.argument(name) for name in ("url", "matchType", "from")] == [
        "http://example.org/b",
        "exact",
        "20200201000000",
    ]
    assert len(request.arguments["filter"]) == 2


def test_filter_never_widens_the_query(server):
    server.routes[CDX] = wayback([])
    captures(server, "example.org/news/*").filter(has_url("example.org/newsletter")).count()
    assert server.requests[0].argument("url") == "example.org/news/"


def test_whole_query_address_keeps_its_own_arguments(server):
    server.routes[CDX] = wayback([row("a", status="404"), *MANY])
    spec = CdxServerSpec.from_query_url(
        f"{server.url}{CDX}?url=example.org/*&fl=original&filter=statuscode:200&limit=2"
    )
    assert paths(load(spec)) == ["/0", "/1"]


def test_server_that_finds_no_captures_ends_empty(server):
    server.routes["/index"] = Reply(b'{"message": "No Captures found for: example.org"}', 404)
    assert load(CdxServerSpec("example.org", endpoint=f"{server.url}/index")).count() == 0


def test_overloaded_server_is_waited_for(server, caplog):
    server.routes[CDX] = in_turn(wayback(MANY), Reply(status=503), Reply(status=503), wayback(MANY))
    assert paths(captures(server)) == ALL
    assert len(caplog.messages) == 2


@pytest.mark.parametrize("framed", [False, True])
def test_page_cut_off_is_asked_again_without_repeating_rows(server, framed):
    def cut(request):
        return replace(wayback(MANY)(request), cut=200, framed=framed)

    server.routes[CDX] = in_turn(wayback(MANY), cut, wayback(MANY))
    assert paths(captures(server)) == ALL


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Reply(status=500), "HTTP 500"),
        (page("<h1>Down for maintenance</h1>"), "not a whole CDX listing"),
        (Reply(b"AdministrativeAccessControlException: Blocked Site Error", 403), "Blocked Site"),
        (Reply(json.dumps([FIELDS, row(), [], ["key+3"]]).encode()), "same resume key"),
    ],
)
def test_partial_listing_is_never_passed_off_as_whole(server, fault, cause):
    server.routes[CDX] = in_turn(wayback(MANY), fault)
    with pytest.raises(ArchiveSparkError, match=cause):
        captures(server).save_as_cdx(server.folder / "out.cdx")
    assert not (server.folder / "out.cdx").exists()


def test_interrupted_listing_resumes_but_a_finished_one_is_asked_anew(server):
    server.routes[CDX] = in_turn(wayback(MANY), wayback(MANY), Reply(status=500))
    with pytest.raises(ArchiveSparkError):
        captures(server).count()
    server.requests.clear()
    server.routes[CDX] = wayback(MANY)
    resumed = captures(server)
    assert paths(resumed) == paths(resumed) == ALL
    assert [request.argument("resumeKey") for request in server.requests] == ["key+6"]
    server.routes[CDX] = wayback([row("new")])
    assert paths(captures(server)) == ["/new"]


def test_outbackcdx_is_sent_no_dates_for_a_domain_and_its_warning_fails_the_run(server):
    def outback(request):
        if "from" in request.arguments and request.argument("matchType") != "exact":
            return Reply(b"only implemented for exact matches", 500)
        names = ["urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename"]
        rows = [
            ["org,example)/", int(when), "http://example.org/", "text/html", 200, "-", 5, 0, "a.warc"]
            for when in (WHEN, "20210101000000")
        ]
        return Reply(json.dumps([names, *rows[: int(request.argument("limit", 9))]]).encode())

    server.routes["/web"] = outback
    listed = load(CdxServerSpec("*.example.org", endpoint=f"{server.url}/web", start=2020, end=2020))
    assert listed.select("timestamp", "status", "offset", "filename").to_polars().rows() == [(WHEN, 200, 0, "a.warc")]
    with pytest.raises(ArchiveSparkError, match="replay="):
        listed.select("title").to_polars()
    server.routes["/web"] = Reply(b'[["urlkey"]warning: output may be incomplete, error occurred\n]')
    with pytest.raises(ArchiveSparkError, match="may be incomplete"):
        load(CdxServerSpec("example.org", endpoint=f"{server.url}/web")).count()


def test_replay_gives_the_raw_capture_with_its_own_headers_and_is_cached(server):
    original = {"X-Archive-Orig-Server": "Apache", "x-archive-orig-content-encoding": "br", "Content-Encoding": "gzip"}
    server.routes |= {
        CDX: wayback([row()]),
        f"/web/{WHEN}id_/http://example.org/": memento(gzip.compress(BODY), **original),
    }
    for _ in range(2):
        [record] = captures(server).select("payload", "http_headers")
        assert record["payload"] == BODY
        assert dict(record["http_headers"]) == {
            "Server": "Apache",
            "Content-Type": "text/html",
            "Content-Encoding": "gzip",
        }
    assert sum("id_" in request.path for request in server.requests) == 1


@pytest.mark.parametrize("status", [301, 404, 429, 503])
def test_capture_is_returned_whatever_its_status(server, status):
    server.routes[CDX] = wayback([row(status=str(status))])
    server.routes["/web/*"] = memento(status=status, Location=f"/web/{WHEN}id_/http://example.org/moved")
    [record] = captures(server).select("title", "http_headers")
    assert (record["title"], record["http_headers"]["Location"]) == ("Hi", "http://example.org/moved")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (redirect("/web/later"), "another capture, from 20210101000000"),
        (memento(b"", 301), "another capture, with status 301"),
        (memento(b"other", url="https://www.example.org/"), "another capture, of https://www.example.org/"),
        (
            lambda request: redirect("//" + request.headers["Host"].replace("127.0.0.1", "localhost")),
            "redirects to another host",
        ),
        (redirect(f"/web/{WHEN}id_/http://example.org/"), "more than 10 redirects"),
        (page("This URL has been excluded from the Wayback Machine."), "blocks access"),
        (page("Log in"), "without Memento-Datetime"),
        (page("Not archived", 404), "cannot replay it"),
    ],
)
def test_anything_but_the_capture_that_was_asked_for_is_reported(server, reply, cause):
    server.routes |= {
        CDX: wayback([row()]),
        "/web/later": memento(when="Fri, 01 Jan 2021 00:00:00 GMT"),
        "/web/*": reply,
    }
    payloads = captures(server).select("payload")
    with pytest.warns(ArchiveWarning, match=cause):
        assert payloads.to_polars().rows() == [(None,)]


def test_of_two_captures_in_one_second_only_the_one_served_gets_a_payload(server):
    server.routes |= {CDX: wayback([row(body=b"first"), row()]), "/web/*": memento()}
    with pytest.warns(ArchiveWarning, match="from the same second"):
        assert captures(server).select("payload").to_polars().rows() == [(None,), (BODY,)]


def test_credentials_reach_the_server_and_nothing_else(server):
    server.routes |= {CDX: wayback([row()]), "/web/*": page("Not archived", 404)}
    titles = load(CdxServerSpec("example.org", endpoint=server.url.replace("//", "//ann:hush@") + CDX)).select("title")
    with pytest.warns(ArchiveWarning) as caught:
        titles.to_polars()
    assert all("Authorization" in request.headers for request in server.requests)
    assert "hush" not in f"{titles!r} {titles.report} {caught[0].message} {titles.explain()}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"match": "near"}, "'exact', 'prefix'"),
        ({"start": "01/02/2020"}, "year first"),
        ({"start": 2021, "end": 2020}, "Swap"),
    ],
)
def test_mistaken_query_is_refused_before_any_request(server, options, message):
    with pytest.raises(ArchiveSparkError, match=message):
        captures(server, **options)


def test_pages_get_smaller_when_the_server_times_out_on_them(server):
    listing = wayback(MANY)
    server.routes[CDX] = lambda request: (
        Reply(status=504) if int(request.argument("limit")) > 3000 else listing(request)
    )
    assert paths(captures(server)) == ALL


def test_replay_that_ends_with_its_connection_is_checked_against_the_digest(server):
    server.routes[CDX] = wayback([row()])
    server.routes["/web/*"] = in_turn(replace(memento(), cut=9, framed=False), replace(memento(), framed=False))
    assert captures(server).select("payload").to_polars().rows() == [(BODY,)]


def test_revisit_may_be_replayed_as_its_original(server):
    server.routes[CDX] = wayback([row(when="20210101000000", status="-", mime="warc/revisit")])
    server.routes["/web/*"] = memento()
    assert captures(server).select("year", "payload").to_polars().rows() == [(2021, BODY)]


def test_lines_that_end_with_their_connection_are_not_taken_for_the_whole_listing(server):
    lines = [json.dumps(dict(zip(FIELDS, one, strict=True))).encode() + b"\n" for one in MANY]
    cuts = [3]

    def listing(request):
        ordered = lines[::-1] if request.argument("sort") == "reverse" else lines
        limit = int(request.argument("limit"))
        return Reply(b"".join(ordered[: cuts.pop() if cuts and limit > 1 else limit]), framed=False)

    server.routes["/c/cdx"] = listing
    listed = load(CdxServerSpec("*.example.org", endpoint=f"{server.url}/c/cdx"))
    with pytest.raises(ArchiveSparkError, match="stops at 3 rows"):
        listed.count()
    assert paths(listed) == ALL

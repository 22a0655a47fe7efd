import pytest

from archivespark_py import ArchiveWarning, WarcSpec, col, has_date, load
from tests.archives import NOT_MODIFIED, URL, digest, http_head, iso_date, record, response, revisit
from tests.indexes import index_of

OTHER = "http://example.org/other"
ORIGINAL_ID = {"WARC-Record-ID": "<urn:uuid:original>"}


def not_modified(when, url=URL, headers=None):
    return record(
        "revisit", url, when, b"", {"WARC-Profile": NOT_MODIFIED, "WARC-Payload-Digest": digest(b"")} | (headers or {})
    )


def referring(url, when):
    return {"WARC-Payload-Digest": None, "WARC-Refers-To-Target-URI": url, "WARC-Refers-To-Date": iso_date(when)}


@pytest.fixture(params=["built", "cdxj-indexer"])
def collection(request, warc, tmp_path):
    """Loads records, each from a file of its own."""

    def load_records(*records):
        paths = [warc(one, name=f"warcs/{number}.warc.gz") for number, one in enumerate(records)]
        if request.param == "built":
            return load(paths)
        (tmp_path / "index.cdxj").write_text(index_of(*paths, records="all"))
        return load(WarcSpec.from_files(tmp_path / "index.cdxj", tmp_path / "warcs"))

    return load_records


def payload_in_2030(records):
    return records.filter(has_date("2030")).select("payload").to_polars().item()


def test_revisits_keep_their_own_url_and_time_and_an_orphan_is_marked(collection):
    records = collection(
        response(URL, "2019", b"first"),
        response(URL, "2020", b"second"),
        revisit(OTHER, "2021", b"second"),
        revisit(OTHER, "2022", warc=referring(f"<{URL}>", "2019")),
        revisit(URL, "2023", b"never captured"),
    )
    with pytest.warns(ArchiveWarning, match="unresolved"):
        rows = records.filter(col("is_revisit")).sort("timestamp").select("url", "year", "payload").to_polars().rows()
    assert rows == [(OTHER, 2021, b"second"), (OTHER, 2022, b"first"), (URL, 2023, None)]


RESOLVED = {
    "not modified means the last full capture before it": [
        response(URL, "2018", b"old"),
        response(URL, "2019", b"right"),
        response(URL, "2020", b"down", status=503),
        response(OTHER, "2021", b""),
        record("metadata", URL, "2021", b"outlinks", {"Content-Type": "text/plain"}),
        response("http://www.example.org/", "2022", b"same key"),
        not_modified("2029"),
        not_modified("2030"),
        response(URL, "2031", b"later"),
    ],
    "not modified after a return to older content": [
        response(URL, "2018", b"right"),
        response(URL, "2019", b"interlude"),
        revisit(URL, "2020", b"right"),
        not_modified("2030"),
    ],
    "not modified that refers to another of its kind": [
        response(URL, "2018", b"right"),
        not_modified("2019"),
        response(URL, "2020", b"other"),
        not_modified("2030", headers=referring(URL, "2019")),
    ],
    "by record id alone": [
        response(URL, "2018", b"right", warc=ORIGINAL_ID),
        response(URL, "2019", b"other"),
        revisit(URL, "2030", warc={"WARC-Payload-Digest": None, "WARC-Refers-To": "<urn:uuid:original>"}),
    ],
    "digest by another algorithm": [
        response(URL, "2018", b"right"),
        revisit(OTHER, "2030", warc=referring(URL, "2018") | {"WARC-Payload-Digest": f"sha256:{'ab' * 32}"}),
    ],
    "redirect and page in one second under one key": [
        response("https://example.org/", "2018", b"moved", status=301),
        response(URL, "2018", b"right"),
        record("request", URL, "2018", b"GET / HTTP/1.1\r\n\r\n"),
        revisit(OTHER, "2030", warc=referring(URL, "2018")),
    ],
}
ORPHANED = {
    "no digest and no reference": [response(URL, "2018"), revisit(URL, "2030", warc={"WARC-Payload-Digest": None})],
    "another date": [response(URL, "2018"), revisit(URL, "2030", warc=referring(URL, "2019"))],
    "another digest": [
        response(URL, "2018", b"one"),
        revisit(URL, "2030", warc=referring(URL, "2018") | {"WARC-Payload-Digest": digest(b"another")}),
    ],
    "another record id": [response(URL, "2018"), not_modified("2030", headers={"WARC-Refers-To": "<urn:uuid:gone>"})],
    "only a later capture": [not_modified("2030"), response(URL, "2031"), response(OTHER, "2018", b"")],
    "only metadata": [
        record("metadata", URL, "2018", b"outlinks", {"Content-Type": "text/plain"}),
        revisit(URL, "2030", warc=referring(URL, "2018")),
    ],
    "only another revisit": [revisit(URL, "2018"), revisit(URL, "2030")],
}


@pytest.mark.parametrize("case", RESOLVED)
def test_a_revisit_gets_the_payload_that_it_stands_for(collection, case):
    assert payload_in_2030(collection(*RESOLVED[case])) == b"right"


@pytest.mark.parametrize("case", ORPHANED)
def test_a_revisit_never_gets_a_payload_that_may_be_another(collection, case):
    with pytest.warns(ArchiveWarning, match="unresolved"):
        assert payload_in_2030(collection(*ORPHANED[case])) is None


def test_a_revisit_of_an_empty_body_is_empty(collection):
    records = collection(response(OTHER, "2018", b"", status=302), response(URL, "2019"), revisit(URL, "2030", b""))
    assert payload_in_2030(records) == b""


def test_the_original_under_the_revisits_own_url_decides_the_charset(collection):
    body = "é".encode("latin-1")
    records = collection(
        response("http://a.org/", "2018", body, mime="text/html; charset=koi8-r"),
        response(URL, "2019", body, mime="text/html; charset=latin-1"),
        revisit(URL, "2030", body),
    )
    assert records.filter(has_date("2030")).select("text").to_polars().item() == "é"


def test_request_and_metadata_rows_are_never_originals(warc, tmp_path):
    path = warc(response(URL, "2018"), revisit(URL, "2030"))
    original, repeat = index_of(path, cdx11=True).splitlines(keepends=True)[1:]
    decoys = [
        original.replace("text/html 200", f"warc/{kind} -").replace(" 0 ", " 7 ") for kind in ("request", "metadata")
    ]
    (tmp_path / "index.cdx").write_text("".join([*decoys, repeat]))
    with pytest.warns(ArchiveWarning, match="unresolved"):
        assert payload_in_2030(load(tmp_path / "index.cdx")) is None


def test_resolved_columns_lead_to_an_original_that_the_index_does_not_list(warc, tmp_path):
    first, second = warc(response(OTHER, "2018", b"right"), name="a.warc.gz"), warc(revisit(URL, "2030", b"right"))
    line = index_of(second, cdx11=True).splitlines()[1].replace("warc/revisit", "text/html")
    (tmp_path / "index.cdx").write_text(f"{line} {first.stat().st_size} 0 a.warc.gz\n")
    assert payload_in_2030(load(tmp_path / "index.cdx")) == b"right"


def test_valid_pages_include_revisits_of_pages_only(collection):
    image, moved = "http://example.org/image", "http://example.org/moved"
    records = collection(
        response(URL, "2018", b"page"),
        response(image, "2018", b"GIF89a", mime="image/gif"),
        response(moved, "2018", b"", status=301),
        revisit(OTHER, "2030", b"page"),
        revisit(image, "2030", b"GIF89a"),
        record("revisit", moved, "2030", http_head(301), {"WARC-Payload-Digest": digest(b"")}),
        not_modified("2030"),
        not_modified("2030", image),
    )
    assert sorted(records.keep_valid_pages().filter(has_date("2030")).to_polars()["url"]) == [URL, OTHER]

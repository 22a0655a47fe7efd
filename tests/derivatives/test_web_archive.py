import base64
import hashlib
import json
from importlib.util import find_spec

import pytest

from archivespark_py import WebArchive, col, has_date, has_domain
from archivespark_py.derivatives import compute_image_size, detect_mime_type_tika, has_domains
from tests.archives import URL, response, revisit
from tests.needs import need

FILE = "crawl_date last_modified_date url filename extension mime_type_web_server mime_type_tika"
PAGE = "crawl_date last_modified_date domain url mime_type_web_server mime_type_tika"
HOME = "http://www.archive.org/details/home"
COLUMNS = {
    "all": f"{PAGE} raw_content bytes http_status_code archive_filename",
    "webpages": f"{PAGE} language content",
    "webgraph": "crawl_date src dest anchor",
    "imagegraph": "crawl_date src image_url alt_text",
    "images": f"{FILE} width height md5 sha1 bytes",
    **dict.fromkeys(("pdfs", "audio", "video", "videos", "spreadsheets"), f"{FILE} md5 sha1 bytes"),
    **dict.fromkeys(("presentation_program", "wordProcessorFiles"), f"{FILE} md5 sha1 bytes"),
    **dict.fromkeys(("css", "html", "js", "json", "plainText", "xml"), f"{FILE} md5 sha1 content"),
}


def rows(dataset, *columns):
    return (dataset.select(columns) if columns else dataset).to_polars().rows()


@pytest.mark.parametrize("name", COLUMNS)
def test_a_table_has_its_columns_and_filters_on_the_index(archive, name):
    table = getattr(archive, name)()
    assert table.columns == COLUMNS[name].split()
    chosen = table.filter(col("domain") == "archive.org", col("crawl_date").str.starts_with("2010"))
    chosen.to_polars()
    assert chosen.report.fetched <= 1


def test_webpages(archive):
    home, french, other = rows(archive.webpages())
    assert home[:7] == ("20080430000000", "20080109221829", "archive.org", HOME, "text/html", "text/html", "en")
    assert home[7].startswith("Home One Two Three Mail The community radio")
    assert (french[1], french[6]) == ("", "fr")
    assert other[7] == "one two three"


def test_all_leaves_out_dns_and_spells_what_is_missing(archive):
    everything = archive.all()
    assert everything.count() == 9
    assert rows(everything.filter(col("http_status_code") == "404")) == [
        (
            *("20150101000000", "", "other.co.uk", "http://other.co.uk/gone", "unknown", "N/A"),
            *("HTTP/1.1 404 Reason\r\n\r\n", b"", "404", "crawl.warc.gz"),
        )
    ]


def test_graphs_honour_base(archive):
    assert rows(archive.webgraph())[0] == ("20080430000000", HOME, "http://www.archive.org/base/a", "One")
    assert rows(archive.imagegraph(), "image_url", "alt_text") == [("http://www.archive.org/base/logo", "Logo")]


def test_webgraph_pairs_each_target_with_its_text(warc):
    pages = (b'<a href="/a"></a>', b'<a href="mailto:x&#10;y">one<br>\ntwo</a><a href="/b"></a>', b"<p>None")
    graph = WebArchive(warc(*(response(body=page) for page in pages))).webgraph()
    assert rows(graph, "dest", "anchor") == [(f"{URL}a", ""), ("mailto:xy", "one two"), (f"{URL}b", "")]


def test_domain_graph_drops_nothing_unless_asked(archive):
    both = [("20080430", "archive.org", "other.co.uk", 2), ("20080430", "archive.org", "archive.org", 1)]
    assert rows(archive.domain_graph()) == both
    assert rows(archive.domain_graph(min_count=2)) == both[:1]
    assert archive.domain_graph(per_page=True).map_values("count") == [1, 1]


def test_images_are_known_by_their_bytes_and_include_revisits(archive, png):
    facts = ("png", "text/plain", "image/png", 40, 30, hashlib.md5(png).hexdigest(), hashlib.sha1(png).hexdigest())
    assert [row[3:] for row in rows(archive.images())] == [
        (name, *facts, base64.b64encode(png).decode()) for name in ("logo.php", "copy.png")
    ]


def test_text_files_get_a_fitting_extension(archive):
    assert rows(archive.css(), "extension", "content") == [("css", "p { color: red }")]
    assert rows(archive.spreadsheets(), "filename", "extension") == [("table.csv", "csv")]


def test_office_files_are_not_xml(archive):
    assert archive.xml().count() == 0


def test_a_revisited_page_has_its_own_date_and_the_originals_type_and_text(warc):
    pages = WebArchive(warc(response(when="2019"), revisit(when="2021"))).webpages().filter(has_date(2021))
    assert rows(pages, "crawl_date", "mime_type_web_server", "content") == [("20210101000000", "text/html", "Hi")]


def test_longitudinal_graph_names_each_address_once(archive):
    addresses = {number: key for _, key, number in rows(archive.longitudinal_ids())}
    assert len(addresses) == 4
    assert [
        (when, addresses[page], [addresses[one] for one in to]) for when, page, to in rows(archive.longitudinal_graph())
    ] == [
        ("20080430000000", "org,archive)/details/home", ["org,archive)/base/a", "uk,co,other)/"]),
        ("20100101000000", "org,archive,fr)/", []),
        ("20150401000000", "uk,co,other)/", []),
    ]


def test_wat_holds_headers_meta_tags_and_links_as_written(archive):
    wat = json.loads(archive.wat().to_json_strings()[0])
    assert wat["Container"]["Filename"] == "crawl.warc.gz"
    assert wat["Envelope"]["WARC-Header-Metadata"]["WARC-Target-URI"] == HOME
    reply = wat["Envelope"]["Payload-Metadata"]["HTTP-Response-Metadata"]
    assert reply["Response-Message"] == {"Version": "HTTP/1.1", "Status": "200", "Reason": "Reason"}
    assert reply["Headers"]["Content-Type"] == "text/html"
    head, (first, *_, last) = reply["HTML-Metadata"].values()
    assert (head["Title"], head["Metas"]) == ("Home", [{"name": "author", "content": "Library"}])
    assert first == {"path": "A@/href", "url": "a", "text": "One"}
    assert last == {"path": "IMG@/src", "url": "logo", "alt": "Logo"}


def test_entities(warc):
    need(find_spec("en_core_web_sm"), "the spaCy model en_core_web_sm")
    table = WebArchive(warc(response(body=b"<p>Angela Merkel visited Paris."))).entities()
    assert table.columns == ["url", "timestamp", "digest", "persons", "organizations", "locations", "dates"]
    assert rows(table, "persons", "locations") == [(["Angela Merkel"], ["Paris"])]


@pytest.mark.parametrize(
    "condition",
    [has_date(2008), col("crawl_date") == "20080430", "CRAWL_DATE LIKE '2008%'", has_domain("www.archive.org")],
    ids=str,
)
def test_a_filter_on_the_domain_graphs_source_runs_on_the_index(archive, condition):
    graph = archive.domain_graph().filter(col("count") > 1).filter(condition, src_domain="archive.org")
    assert rows(graph) == [("20080430", "archive.org", "other.co.uk", 2)]
    assert graph.report.fetched == 1
    assert archive.domain_graph().discard(condition).count() == 0


def test_other_filters_on_counts_apply_after_the_counting(archive):
    graph = archive.domain_graph()
    assert rows(graph.filter(col("src_domain") == col("dest_domain")), "count") == [(1,)]
    assert rows(graph.head(1).filter(dest_domain="archive.org")) == []
    assert rows(archive.domain_frequency().filter(has_date(2010))) == [("archive.org", 1)]


def test_a_filter_takes_a_list_or_several_values(archive):
    assert archive.keep_http_status(404, "500").all().count() == 1
    assert archive.keep_mime_types("text/css", "unknown").all().count() == 2
    assert archive.all().filter(has_domains("domain", [])).count() == 0


def test_functions_of_bytes_take_the_base64_of_a_media_table(archive):
    found = rows(archive.images().head(1), compute_image_size("bytes"), detect_mime_type_tika("bytes"))
    assert found == [({"width": 40, "height": 30}, "image/png")]

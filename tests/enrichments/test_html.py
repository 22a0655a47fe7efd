import json

import pytest

from archivespark_py import ArchiveSparkError
from archivespark_py.enrichments import SURT, Html, HtmlAttribute, HtmlText, LowerCase, Values, WarcPayload

PAGE = '<title>Hi</title><a href="/x">X</a>'
Title, Anchors = Html.first("title"), Html.all("a")
Hrefs, AnchorTexts = HtmlAttribute("href").of_each(Anchors), HtmlText.of_each(Anchors)


@pytest.mark.parametrize(
    ("requested", "html"),
    [
        ([Title], {"title": "<title>Hi</title>"}),
        ([HtmlText.of(Title)], {"title": {"text": "Hi"}}),
        ([Title, HtmlText.of(Title)], {"title": {"_": "<title>Hi</title>", "text": "Hi"}}),
        ([Anchors], {"a": ['<a href="/x">X</a>']}),
        ([Hrefs, AnchorTexts], {"a": [{"attributes": {"href": "/x"}, "text": "X"}]}),
        ([SURT.of(Hrefs)], {"a": [{"attributes": {"href": {"SURT": "org,example)/x"}}}]}),
        ([HtmlText], {"body": {"text": "X"}}),
        ([LowerCase.of(HtmlText)], {"body": {"text": {"lowercase": "x"}}}),
        ([Html], {"html": '<html><head><title>Hi</title></head><body><a href="/x">X</a></body></html>'}),
        ([Values("pair", SURT.of(Hrefs), AnchorTexts)], {"a": [{"pair": ["org,example)/x", "X"]}]}),
        ([Values("pair", Hrefs, HtmlText.of(Title)).on_each(Anchors)], {"a": [{"pair": ["/x", "Hi"]}]}),
    ],
)
def test_values_nest_by_lineage_as_in_archivespark(page, requested, html):
    assert json.loads(page(PAGE).enrich(*requested).peek_json())["payload"] == {"string": {"html": html}}


def test_warc_payload_brings_the_headers_along(page):
    record = json.loads(page(PAGE).enrich(WarcPayload).peek_json())
    assert record["recordHeader"]["WARC-Type"] == "response"
    assert record["httpStatusLine"] == "HTTP/1.1 200 Reason"
    assert record["httpHeader"] == {"Content-Type": "text/html"}


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<title>\n Harbour  Board &amp; Co </title>", "Harbour Board & Co"),
        ("<body><svg><title>Icon</title></svg>", None),
        ("<body><svg><title>Icon</title></svg><title>Late</title>", "Late"),
        ("<title></title>", None),
    ],
)
def test_title_is_the_pages_own(value, markup, title):
    assert value("title", markup) == title


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (HtmlText.of(Html("p", 1)), "two"),
        (HtmlText.of(Html("p", -1)), "three"),
        (HtmlText.of(Html("p", 3)), None),
        (HtmlText.of_each(Html.all("div.story > p")), ["one", "two"]),
        (HtmlText.of(Html.first("p").of(Html.first("footer"))), "three"),
        (HtmlText.of(Html.first("script")), "let a = 1"),
        (HtmlText.of(Html), "Top\none\ntwo\nthree"),
        (Html.all("table"), []),
        (HtmlAttribute("LANG"), "nb"),
        (HtmlAttribute("class").of(Html.first("div")), "story long"),
        (HtmlAttribute("id").of_each(Html.all("p")), [None, "b", None]),
        (HtmlAttribute("id").of(Html("p", 1).map("copy", str, str)), "b"),
        (Values("mixed", HtmlText.of(Html.first("nav")), HtmlText.map("size", len, int)), [None, "13"]),
    ],
)
def test_elements_are_picked_by_selector(value, wanted, expected):
    markup = """<html lang=nb><title>Top</title><script>let a = 1</script>
        <div class="story long"><p>one<p id=b>two</div><footer><p>three</footer>"""
    assert value(wanted, markup) == expected


def test_reading_the_text_leaves_the_tree_as_other_enrichments_expect_it(page):
    table = "<table><tbody><tr><td><b><p>a</p>b<svg><title>c</title></svg></b></td></tr></tbody></table>"
    assert page(table).select("text", Html.first("table").col).to_polars().row(0) == ("a\nb", table)


def test_elements_of_a_feed_are_read_as_xml(value):
    feed = "<?xml version='1.0'?><rss><item><link>http://a.example/</link><title><![CDATA[A & B]]></title></item></rss>"
    assert value(HtmlText.of_each(Html.all("link, title")), feed, mime="text/xml") == ["http://a.example/", "A & B"]


@pytest.mark.parametrize("selector", ["a[", "", "//a/@href", "p:no-such-class", None])
def test_a_bad_selector_fails_when_it_is_written(selector):
    with pytest.raises(ArchiveSparkError, match="Pass a tag name or a CSS selector"):
        Html.all(selector)

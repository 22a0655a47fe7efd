import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning
from archivespark_py.enrichments import AbsoluteUrl, HtmlText, XPath


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (XPath("//a/@href"), ["/a", "b"]),
        (XPath("//a[2]"), ['<a href="b">Grüße</a>']),
        (XPath("//table"), []),
        (XPath("count(//a)"), 2),
        (XPath("string(//a[2])"), "Grüße"),
        (XPath("boolean(//form)"), False),
        (HtmlText.of_each(XPath("//a")), ["A", "Grüße"]),
        (AbsoluteUrl.of_each(XPath("//a/@href")), ["http://example.org/a", "http://example.org/base/b"]),
    ],
)
def test_xpath_gives_the_type_of_its_expression(value, wanted, expected):
    markup = '<meta charset=latin1><base href=/base/><p><a href="/a">A</a><a href="b">Grüße</a> tail'
    assert value(wanted, markup.encode("latin-1")) == expected


def test_xpath_reads_xml_by_namespace(value):
    sitemap = '<?xml version="1.0"?><urlset xmlns="urn:map"><url><lastMod>2020</lastMod></url></urlset>'
    assert value(XPath("//m:lastMod/text()", namespaces={"m": "urn:map"}), sitemap, mime="text/xml") == ["2020"]


def test_an_archived_document_cannot_read_local_files(value, tmp_path):
    (tmp_path / "secret").write_text("secret")
    document = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/secret">]><a>[&e;]</a>'
    assert value(XPath("string(/a)"), document, mime="text/xml") == "[]"


def test_a_page_that_lxml_cannot_finish_is_reported(page):
    with pytest.warns(ArchiveWarning):
        row = page("<div>" * 3000 + "<p>end").select(XPath("//p").col, "error").to_polars().row(0)
    assert row[0] is None
    assert "stopped before the end" in row[1]


@pytest.mark.parametrize("expression", ["//a[", "", "//undeclared:a", "no-such-function()"])
def test_a_bad_expression_fails_when_it_is_written(expression):
    with pytest.raises(ArchiveSparkError, match="XPath cannot use"):
        XPath(expression)

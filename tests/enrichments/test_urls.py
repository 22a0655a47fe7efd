import pytest

import archivespark_py as asp
from archivespark_py.enrichments import SURT, AbsoluteUrl, Html, HtmlAttribute, HtmlText, ImageLinks, Links
from archivespark_py.enrichments.anchors import anchors_of
from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.text import one_line
from tests.archives import response, revisit

Hrefs = HtmlAttribute("href").of_each(Html.all("a"))


def test_links_are_absolute_and_a_broken_one_does_not_discard_the_others(value):
    markup = r"""<a href=" next.html#top "> Next <b>pa</b>ge </a> <a href="http://[2001:db8::1/">broken</a>
        <a href="http://[2001:db8::1]/">v6</a> <a href="http://a.example.org\page.php"><div>two</div>blocks</a>
        <a name=no-link>none</a> <template><a href="{{url}}">pattern</a></template> <a href="">self</a>
        <a href="mailto:a@example.org"><svg><title>i</title></svg></a>"""
    assert value("links", markup) == [
        {"url": "http://example.org/news/next.html#top", "text": "Next page"},
        {"url": "http://[2001:db8::1]/", "text": "v6"},
        {"url": "http://a.example.org/page.php", "text": "two blocks"},
        {"url": "http://example.org/news/story.html", "text": "self"},
        {"url": "mailto:a@example.org", "text": ""},
    ]


@pytest.mark.parametrize(
    ("base", "target"),
    [
        ('<base target=_top><base href="/other/"><base href="/third/">', "http://example.org/other/x"),
        ('<base href="https://cdn.example/">', "https://cdn.example/x"),
        ('<base href="http://[">', "http://example.org/news/x"),
        ('<base href="javascript:void(0)">', "http://example.org/news/x"),
    ],
)
def test_every_url_honours_the_base_element(page, base, target):
    row = page(f"{base}<nav><a href=x><img src=x alt=Cat></a></nav>").select(
        a=Links.of(Html.first("nav")).col, b=ImageLinks.col, c=AbsoluteUrl.of(Hrefs).col
    )
    assert row.to_polars().row(0) == ([{"url": target, "text": ""}], [{"url": target, "alt": "Cat"}], [target])


def test_absolute_links_survive_a_page_address_that_is_no_base(value):
    markup = "<a href=x>lost</a><a href='http://a.example/'>kept</a>"
    assert value("links", markup, url="urn:example:page") == [{"url": "http://a.example/", "text": "kept"}]


def test_a_revisit_under_another_url_gets_its_own_links(warc):
    body = b"<a href=x>x</a>"
    path = warc(response("http://a.example/", body=body), revisit("http://b.example/", body=body))
    links = asp.load(path).sort("url").select("links").to_polars()["links"].to_list()
    assert [found[0]["url"] for found in links] == ["http://a.example/x", "http://b.example/x"]


@pytest.mark.parametrize(
    ("markup", "links"),
    [
        ("<A title='href=no >' data-href=no HREF = 'x'href=no>one</A >rest", [("x", "one")]),
        ("<a href>self</a><a hreflang=en>none</a><a/href=x/>slash</a>", [("story.html", "self"), ("x/", "slash")]),
        (
            "<a href='?a&amp;b&copy=1&copyright&#x41;'>&copy=1&#0;</a>",
            [("story.html?a&b&copy=1&copyrightA", "©=1\ufffd")],
        ),
        (
            "<table><td><a href=x>never closed<td>next cell</table><p><a href=y>one<p>two<a name=z>no</a>",
            [("x", "never closed"), ("y", "one"), ("y", "two")],
        ),
        ("<!-- <a href=no> --><script>'<a href=no>'</script><textarea><a href=no></textarea><p alt='<a href=no>'>", []),
        ("<svg><g><a href=x><text>Map</text></a></g></svg>", [("x", "Map")]),
        ("<a href=x>a\0b\x1dc\x1ed<base href=/news/>e</a><a href='cut off", [("x", "ab c de")]),
    ],
)
def test_links_are_those_that_a_browser_finds(value, markup, links):
    assert value("links", markup) == [{"url": f"http://example.org/news/{url}", "text": text} for url, text in links]


def test_markup_in_a_text_file_is_no_link(value):
    assert value("links", "Write <a href=x>this</a>.", mime="text/plain") == []


def test_real_pages_have_the_links_of_their_parsed_tree(real_pages):
    for markup in real_pages:
        tree, anchors = parse(markup), anchors_of(markup.encode())
        patterns = set(tree.select("template a"))
        wanted = [(a.attr("href").split(), one_line(a)) for a in tree.select("a[href]") if a not in patterns]
        assert list(zip(map(str.split, anchors.targets), anchors.texts, strict=True)) == wanted


@pytest.mark.parametrize("size", [500_000, 2_000_000])
@pytest.mark.parametrize("piece", ["<a ", "<a b='", "<a href='", "<svg>", "<template>", "<base ", "<td>1", "</a>", "<"])
def test_a_long_run_of_one_token_is_no_trouble(piece, size):
    assert anchors_of(b"<a href=x>word</a>" + piece.encode() * (size // len(piece))).texts[:1] == ["word"]


def test_surt_takes_a_column(value):
    assert value(SURT.of("url"), "", url="https://www.Example.org/A?b=1&a=2") == "org,example)/a?a=2&b=1"


@pytest.mark.parametrize(
    ("encoding", "link", "url"),
    [
        ("iso-8859-1", "/é?q=é&r=&#x65e5;#é", "http://example.org/%C3%A9?q=%E9&r=%26%2326085%3B#%C3%A9"),
        ("shift_jis", "http://a.example/?日", "http://a.example/?%93%FA"),
        ("iso-8859-1", "mailto:a@example.org?subject=é", "mailto:a@example.org?subject=%C3%A9"),
        ("utf-8", "/?é", "http://example.org/?%C3%A9"),
    ],
)
def test_a_query_is_in_the_encoding_of_its_page(value, encoding, link, url):
    body = f"<a href='{link}'></a>".encode(encoding)
    assert value("links", body, mime=f"text/html; charset={encoding}") == [{"url": url, "text": ""}]


@pytest.mark.parametrize("tag", ["script src=x", "script", "iframe src=ad", "textarea", "title", "style"])
def test_a_self_closed_tag_swallows_nothing_for_any_column(page, tag):
    markup = f"""<head><script>write("<script src=y /><b>")</script><{tag} /></head>
        <body><a href=/a>A</a> <a href=/b><b>B</a></b></body>"""
    row = page(markup).select("links", "text", again=Links.of("html"), body=HtmlText.of(Html.first("body")))
    links = [{"url": "http://example.org/a", "text": "A"}, {"url": "http://example.org/b", "text": "B"}]
    assert row.to_polars().row(0) == (links, "A B", links, "A B")

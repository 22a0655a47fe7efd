import random

import polars as pl
import pytest

from archivespark_py.formats.hosts import domain_of, host_of
from archivespark_py.index.url_parts import domain, host, path


def parts_of(urls):
    url = pl.col("url")
    frame = pl.DataFrame({"url": urls}, {"url": pl.String})
    return frame.select(host=host(url), domain=domain(host(url)), path=path(url)).rows()


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a.example.org\\page.php", ("a.example.org", "example.org", "/page.php")),
        ("http://news.example.co.uk/", ("news.example.co.uk", "example.co.uk", "/")),
        ("http://[2001:DB8:0::1]:81/a?b", ("2001:db8::1", "2001:db8::1", "/a")),
        ("http://[2001:db8/a", (None, None, "/a")),
        ("http://192.0.2.7#top", ("192.0.2.7", "192.0.2.7", "/")),
        ("HTTPS://u:p@x@WWW.Example.ORG.:8080?q=/", ("www.example.org", "example.org", "/")),
        ("http://example.org/?to=a@b.org/", ("example.org", "example.org", "/")),
        ("http://www.Bücher.de/ü", ("www.xn--bcher-kva.de", "xn--bcher-kva.de", "/ü")),
        ("http://b%C3%BCcher.de/", ("xn--bcher-kva.de", "xn--bcher-kva.de", "/")),
        ("http://a.b.xn--55qx5d.cn/", ("a.b.xn--55qx5d.cn", "b.xn--55qx5d.cn", "/")),
        ("http://www123.example/", ("www123.example", "www123.example", "/")),
        ("http://www.a.b.unknown-suffix/", ("www.a.b.unknown-suffix", "a.b.unknown-suffix", "/")),
        ("http://www.com/", ("www.com", "www.com", "/")),
        ("http://a.me.blogspot.com/", ("a.me.blogspot.com", "me.blogspot.com", "/")),
        ("http://a.b.c.kobe.jp/", ("a.b.c.kobe.jp", "b.c.kobe.jp", "/")),
        ("http://a.city.kobe.jp/", ("a.city.kobe.jp", "city.kobe.jp", "/")),
        ("metadata://gnu.org/log", ("gnu.org", "gnu.org", "/log")),
        ("file:///screenshot.png", (None, None, "/screenshot.png")),
        ("dns:www.example.org", (None, None, None)),
        ("urn:pageinfo:http://example.org/", (None, None, None)),
        ("", (None, None, None)),
        (None, (None, None, None)),
    ],
)
def test_parts_of_awkward_urls(url, parts):
    assert parts_of([url]) == [parts]


def test_no_urls_give_no_parts():
    assert parts_of([]) == []


def test_columns_agree_with_one_url_at_a_time():
    rng = random.Random(1)
    pieces = [
        "a",
        "B.",
        ".org",
        "/",
        "/",
        "\\",
        ":",
        "80",
        "@",
        "?",
        "#",
        "[",
        "]",
        "::1",
        "ü",
        "\u212a",
        " ",
        "%",
        "\n",
    ]
    starts = ["http://", "https://", "HTTP://", "http:/", "ftp://", "//", ""]
    urls = [rng.choice(starts) + "".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(20_000)]
    urls += sorted(urls)
    expected = [(name := host_of(url), name and domain_of(name)) for url in urls]
    assert [parts[:2] for parts in parts_of(urls)] == expected

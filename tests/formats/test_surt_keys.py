import random
import socket
import subprocess
import sys

import pytest
import surt

from archivespark_py.formats.hosts import host_of
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.key_ranges import key_ranges
from archivespark_py.index.scan import UrlMatch

SCHEMES = ["http://", "https://"] * 6 + ["HTTP://", "ftp://", "", "dns:", "http://http://", " http://", "http:/"]
HOSTS = ["example.org", "www.example.org", "WWW2.Example.org", "www.www.example.org", "a.b-c_d.example.org"] * 3
HOSTS += ["www123.example", "www.", "www", "bücher.example", "example.org.", "u:p@example.org", "[2001:db8::1]", "7a"]
PORTS = [""] * 12 + [":80", ":443", ":8080", ":", ":080", ":0", ":65535"]
PIECES = ["a", "B", "a1", "/", "/", "/x", ".html", "?", "&", "&", "=", "a=2", "a1=1", "~", "+", ";"] * 3
PIECES += ["%", "%20", "%2F", "%2f..", "%25", "%2541", "%26", "%3D", "%C3%BC", "%ff", "%23", "%3F", "%0A", "%2e", "#"]
PIECES += [
    "ü",
    "İ",
    " ",
    "\t",
    "\\",
    "/.",
    "/..",
    "//",
    "(",
    f"/({'a' * 24})/x.aspx",
    f"sid={'A' * 32}",
    "\x7f",
    "\xa0",
]
PIECES += [f"JSESSIONID={'1' * 32}", "cfid=1&cftoken=2"]


def random_url(rng):
    rest = "".join(rng.choices(PIECES, k=rng.randrange(7)))
    return rng.choice(SCHEMES) + rng.choice(HOSTS) + rng.choice(PORTS) + rng.choice(["/", "/", "?", "#"]) + rest


@pytest.fixture(autouse=True)
def no_resolver(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname_ex", lambda host: pytest.fail(f"looked up {host}"))


def test_keys_equal_those_of_the_surt_package():
    rng = random.Random(1)
    for url in (random_url(rng) for _ in range(20_000)):
        try:
            expected = surt.surt(url)
        except ValueError:
            expected = url
        assert surt_key(url) == expected, url


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://192.0.2.7/A/", "7,2,0,192)/a"),
        ("http://192.0.2.7:81/", "7,2,0,192:81)/"),
        ("http://0300.0.2.7/", "7,2,0,192)/"),
        ("http://192.519/", "7,2,0,192)/"),
        ("http://192.0.2.999/", "999,2,0,192)/"),
        ("http://192%2E0.2.999./", "999,2,0,192)/"),
        ("http://\uff11.0.2.999/", "999,2,0,1)/"),
        ("http://example.org:port/", "http://example.org:port/"),
        ("  ", "  "),
        ("", "-"),
    ],
)
def test_numeric_and_broken_hosts_get_keys_without_the_resolver(url, key):
    assert surt_key(url) == key


def test_ordinary_urls_import_nothing_heavy():
    code = """
import sys
from archivespark_py.formats.surt_keys import surt_key
print(*map(surt_key, ["https://www.a.org:8080/%7Eü/?b&a#c", "dns:a.org"]), {"surt", "polars"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "org,a:8080)/~%c3%bc?a&b dns:a.org set()\n"


def holds(match, key):
    return any(low <= key < high for low, high in key_ranges(match))


def test_ranges_hold_the_key_of_every_matching_url():
    rng = random.Random(2)
    for url in (random_url(rng) for _ in range(3000)):
        if not (host := host_of(url)):
            continue
        labels = host.split(".")
        matches = [UrlMatch("exact", url), UrlMatch("prefix", url[: rng.randrange(len(url))])]
        if url.partition("#")[0].count("://") == 1 and "://" in url[:10]:
            matches += [UrlMatch("host", host), UrlMatch("domain", ".".join(labels[rng.randrange(len(labels)) :]))]
        for match in matches:
            assert holds(match, surt_key(url)), (match, url)


@pytest.mark.parametrize(
    ("match", "key"),
    [
        (UrlMatch("host", "www.example.org"), "org,example,www)/"),
        (UrlMatch("host", "www.www.example.org"), "org,example)/"),
        (UrlMatch("host", "192.0.2.7"), "192.0.2.7)/"),
        (UrlMatch("host", "xn--fa-hia.de"), "de,fass)/"),
        (UrlMatch("exact", "http://example.org/a//b/"), "org,example)/a//b/"),
        (UrlMatch("exact", "http://example.org/a"), "org,example)/a?__wb_method=post"),
    ],
)
def test_ranges_hold_the_keys_of_other_indexers(match, key):
    assert holds(match, key)


def test_ranges_leave_out_other_sites():
    assert not holds(UrlMatch("domain", "example.org"), "org,example-shop)/")
    assert not holds(UrlMatch("host", "example.org"), "org,example,news)/")
    assert not holds(UrlMatch("exact", "http://example.org/b"), "org,example)/a")

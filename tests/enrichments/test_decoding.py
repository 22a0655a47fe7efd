import random

import polars as pl
import pytest

from archivespark_py import col
from archivespark_py.enrichments import HtmlText, MainText, StringContent
from archivespark_py.enrichments.decoding import is_binary

HTML_COLUMNS = ("html", "title", "text", "main_text", "language", "links")
GIF = (
    b"GIF89a\x01\x00\x01\x00\x80\x00\x00\xff\xff\xff\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
)


@pytest.mark.parametrize(
    ("mime", "body", "text", "encoding"),
    [
        ("text/html", '<meta charset="iso-8859-1"><p>Grüße'.encode("latin-1"), "Grüße", "cp1252"),
        ("text/html; charset=utf-8", "<p>Grüße".encode() + b"\xff!", "Grüße\ufffd!", "utf-8"),
        ("text/html; charset=no-such-label", "<p>Grüße".encode(), "Grüße", "utf-8"),
        ("text/html; charset=koi8-r", '<meta charset="utf-8"><p>Привет'.encode("koi8-r"), "Привет", "koi8-r"),
        ("text/html", "\ufeff<p>Grüße".encode("utf-16-le"), "Grüße", "utf-16-le"),
        ("text/html; charset=utf-16be", "<p>Grüße".encode("utf-16-be"), "Grüße", "utf-16-be"),
    ],
)
def test_text_is_decoded_as_a_browser_would_and_the_encoding_is_told(page, mime, body, text, encoding):
    assert page(body, mime).select("text", "encoding").to_polars().row(0) == (text, encoding)


def test_html_is_the_markup_as_archived(value):
    assert value("html", "<P CLASS=a>unclosed\r\n") == "<P CLASS=a>unclosed\r\n"


@pytest.mark.parametrize(
    ("mime", "body"),
    [
        ("image/gif", GIF),
        ("text/html", GIF),
        ("application/pdf", b"%PDF-1.4\n1 0 obj <title>no</title>"),
        ("image/svg+xml", b"<svg><title>Logo</title></svg>"),
        ("application/javascript", b"document.write('<title>no</title>')"),
        ("text/css", b"p { color: red }"),
        ("application/json", b'{"title": "<title>no</title>"}'),
    ],
)
def test_page_columns_are_null_without_an_error_for_what_is_no_page(page, mime, body):
    assert page(body, mime).select(*HTML_COLUMNS, "error").to_polars().row(0) == (None,) * 7


@pytest.mark.parametrize("mime", ["image/gif", "text/plain", "application/octet-stream", None])
def test_a_mislabelled_page_is_still_a_page(value, mime):
    assert value("title", "<!DOCTYPE html><title>Not found</title>", mime=mime) == "Not found"


def test_stray_control_bytes_do_not_make_a_page_binary(value):
    assert value("title", b"<html>" + bytes(40) + b"<title>Hi</title>") == "Hi"


def test_a_text_file_is_its_own_text(page):
    text = "If a <b> is written & shown,\n\n  it is not <title>markup</title> but a part of the sentence."
    row = page(text, "text/plain").select(*HTML_COLUMNS).to_polars().row(0)
    assert row == (None, None, text, text, "en", [])


def test_string_content_reads_scripts_too(value):
    assert value(StringContent, "var a = 'é'", mime="text/javascript") == "var a = 'é'"


def test_any_column_of_bytes_or_text_can_be_read_as_html(page):
    rows = page("<p>x").with_columns(raw=col("url").str.replace(".*", "<p>é<br>b"))
    texts = rows.select(a=HtmlText.of("raw").col, b=HtmlText.of(col("raw").cast(bytes)).col)
    assert texts.to_polars().row(0) == ("é\nb", "é\nb")


def test_compressed_data_is_binary_whatever_its_first_byte():
    rng = random.Random(1)
    assert all(is_binary(bytes([first]) + rng.randbytes(2000)) for first in range(256))


@pytest.mark.parametrize("kind", [str, str.encode])
def test_an_http_head_in_a_column_is_no_part_of_the_page(page, kind):
    raw = kind("HTTP/1.1 200 OK\r\nLink: <a href=x>\r\n\r\n<p>Only this")
    plain = kind("HTTP/2 is a protocol")
    rows = page("").select(raw_content=pl.lit(raw), plain=pl.lit(plain))
    texts = rows.select(a=HtmlText.of(col("raw_content")), b=MainText.of("raw_content"), c=HtmlText.of("plain"))
    assert texts.to_polars().row(0) == ("Only this", "Only this", "HTTP/2 is a protocol")

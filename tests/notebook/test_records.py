"""Previews and comparisons, apart from what takes a browser."""

import json

import pytest

from archivespark_py import ArchiveWarning, WarcSpec, col, load
from tests.archives import URL, response, revisit


def versions(warc, old, new, mime="text/html"):
    return load(warc(response(URL, "2008", old, mime=mime), response(URL, "2012", new, mime=mime)))


def test_revisit_is_previewed_with_its_own_date_and_its_originals_page(warc):
    path = warc(response(URL, "2008", b"<p>Hello"), revisit(URL, "2012", b"<p>Hello"))

    preview = load(path).latest().select("status").peek().preview()

    assert str(preview) == f"{URL}\n2012-01-01 00:00:00 · 200 · text/html · 8 bytes\n\nHello"


def test_unreadable_record_is_previewed_as_its_error(warc, tmp_path):
    path = warc(response())
    load(path).save_as_cdx(tmp_path / "index.cdx")
    path.write_bytes(path.read_bytes()[:-60])
    record = load(WarcSpec.from_files(tmp_path / "index.cdx", path)).peek()

    with pytest.warns(ArchiveWarning):
        preview = record.preview()

    assert "<iframe" not in preview.html
    assert str(preview).splitlines()[-1] in preview.html.replace("&#x27;", "'")
    assert len(str(preview).splitlines()) == 4


def test_page_of_frames_says_why_it_is_blank(warc):
    page = load(warc(response(body=b"<frameset><frame src=menu.html></frameset>"))).peek()

    assert "no text of its own" in page.preview().html


def test_comparison_shows_changes_in_place_with_their_neighbours(warc):
    old, new = versions(warc, b"A. B. C. D. E. The fare is 5 crowns. F.", b"A. B. C. D. E. The fare is 7 crowns. F. G.")

    comparison = old.compare(new)

    assert str(comparison).splitlines()[2:] == [
        "1 removed, 2 added",
        "  A.",
        "… 3 unchanged",
        "  E.",
        "- The fare is 5 crowns.",
        "+ The fare is 7 crowns.",
        "  F.",
        "+ G.",
    ]
    assert "The fare is <del>5</del> crowns." in comparison.html
    assert "The fare is <ins>7</ins> crowns." in comparison.html


@pytest.mark.parametrize(
    ("old", "new", "mime", "verdict"),
    [
        (b"<p>A", b"<p>A", "text/html", "The content is identical"),
        (b"<p>A", b"<div>A", "text/html", "The content differs, but nothing came or went here"),
        (b"\0\0\1", b"\0\0\2", "image/png", "The content differs, but has no such value to compare"),
    ],
)
def test_comparison_without_changes_says_why(warc, old, new, mime, verdict):
    first, second = versions(warc, old, new, mime)

    assert str(first.compare(second)).splitlines()[2:] == [verdict]


def test_json_is_a_string_whose_escapes_keep_its_value(warc):
    title = "a\x1b\x7f\u202eb"

    shown = load(warc(response(body=f"<meta charset=utf-8><title>{title}".encode()))).select("title").peek_json()

    assert isinstance(shown, str)
    assert shown.isascii()
    assert "\x7f" not in shown
    assert json.loads(shown) == {"title": title}


def test_expressions_that_print_alike_keep_their_own_values(warc):
    record = load(warc(response())).peek()
    with_it, without = (col("status").is_in([*range(50), status, *range(50)]) for status in (200, 404))

    assert (record.value(with_it), record.value(without)) == (True, False)

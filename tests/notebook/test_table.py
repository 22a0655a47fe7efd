import pytest
from wcwidth import wcswidth

from archivespark_py import col, load
from archivespark_py.notebook.table import table
from tests.archives import URL, response


def test_table_is_aligned_with_numbers_on_the_right():
    shown = table({"name": ["a", None], "size": [5, 12345], "raw": [b"xy", b""]}, "2 rows")

    assert str(shown).splitlines() == [
        "name   size  raw",
        "----  -----  ---------",
        "a         5  <2 bytes>",
        "null  12345  <0 bytes>",
        "2 rows",
    ]


@pytest.mark.parametrize("width", [20, 40, 80, 120])
def test_no_line_is_wider_than_the_terminal(warc, monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    records = load(warc(response(URL + "a" * 300, body=f"<title>{'漢字' * 99}</title>".encode())))

    records.with_columns(col("title")).show()

    lines = capsys.readouterr().out.splitlines()
    assert max(map(wcswidth, lines)) <= width
    assert "surt_url" not in lines[0]
    assert "no room for surt_url" in " ".join(lines[3:])


def test_narrow_terminal_keeps_time_and_url(warc, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "60")

    load(warc(response())).show()

    assert capsys.readouterr().out.splitlines()[2].split() == ["20200101000000", URL, "text/html", "200"]


def test_without_truncation_values_are_whole(warc, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "40")

    load(warc(response(URL + "a" * 300))).show(20, False)

    assert f" {URL}{'a' * 300} " in capsys.readouterr().out


def test_control_characters_are_spelled_out():
    shown = table({"\x1b[2J": ["a\x1b]0;b\x07\x9b\u202e\r\nc"]}, "")

    assert str(shown).splitlines()[::2] == [r"\u001b[2J", r"a\u001b]0;b\u0007\u009b\u202e c"]


def test_empty_table_has_its_header(warc, capsys):
    load(warc(response())).filter(status=404).select("url", "title").show()

    assert capsys.readouterr().out == "url  title\n---  -----\n0 rows\n"

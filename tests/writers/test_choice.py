import pytest

from archivespark_py import ArchiveSparkError, load
from tests.archives import URL, response


@pytest.mark.parametrize(
    ("name", "format", "start"),
    [
        ("a.csv", None, b"\xef\xbb\xbfurl,status\n"),
        ("a.out", "tsv", b"\xef\xbb\xbfurl\tstatus\n"),
        ("a.NDJSON", None, b'{"url":'),
        ("a.csv", "jsonl", b'{"url":'),
        ("a.parquet", None, b"PAR1"),
        ("a.txt", None, f"{URL}\t200\n".encode()),
        ("a.cdx", None, b" CDX "),
        ("a.index", "cdxj", b"org,example)/ 20200101000000 {"),
        ("a.warc", None, b"WARC/1."),
    ],
)
def test_the_name_or_the_format_chooses_the_writer(warc, tmp_path, name, format, start):
    load(warc(response())).select("url", "status").save(tmp_path / name, format)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("name", "format", "message"), [("a.xlsx", None, "tells no format"), ("a", "xls", "no format")]
)
def test_an_unknown_format_is_refused(warc, tmp_path, name, format, message):
    with pytest.raises(ArchiveSparkError, match=message):
        load(warc(response())).save(tmp_path / name, format)


def test_cdx_strings_are_the_saved_lines(warc):
    lines = load(warc(response(f"{URL}b"), response(f"{URL}a"))).to_cdx_strings()
    assert [line.split()[:3] for line in lines] == [
        [f"org,example)/{end}", "20200101000000", URL + end] for end in "ab"
    ]

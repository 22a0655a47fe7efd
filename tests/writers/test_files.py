import pandas as pd
import pytest

from archivespark_py import ArchiveWarning, load
from archivespark_py.formats.file_names import extension_of, safe_name
from tests.archives import URL, response, revisit


def saved(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manifest(folder):
    return pd.read_csv(folder / "manifest.csv", dtype=str, keep_default_na=False)


def test_a_payload_is_named_by_host_time_and_url(warc, tmp_path):
    pdf = {"body": b"%PDF-1", "mime": "application/pdf"}
    records = load(warc(response(), response(f"{URL}a/caf%C3%A9.php?id=1", **pdf), revisit(f"{URL}b", **pdf)))
    assert records.save_as_files(tmp_path / "out").written == 3
    files = saved(tmp_path / "out")
    assert [(name, files[name]) for name in manifest(tmp_path / "out")["file"]] == [
        ("example.org/20200101000000-index.html", b"<title>Hi</title>"),
        ("example.org/20200101000000-café.pdf", b"%PDF-1"),
        ("example.org/20210101000000-b.pdf", b"%PDF-1"),
    ]


@pytest.mark.parametrize("name", [(), "url", "path", ("title", "url"), ("title", "title")])
def test_every_file_stays_in_the_folder_and_none_is_lost(warc, tmp_path, name):
    ends = [
        "../../../up",
        "..%2F..%2Fup",
        "..\\up",
        "..",
        "%00",
        "x" * 500,
        "語" * 200,
        "x?1",
        "x?2",
        "X",
        "x/y",
        "CON",
    ]
    urls = [*(URL + end for end in ends), "http://../up", "file:///up", "urn:x", "http://manifest.csv/"]
    titles = ["..", "manifest.csv", "../up", "/up"]
    bodies = [f"<title>{titles[number % 4]}</title>{number}".encode() for number in range(len(urls))]
    path = warc(*(response(url, body=body) for url, body in zip(urls, bodies, strict=True)))
    folder = tmp_path / "a" / "b" / "c" / "d"
    load(path).save_as_files(folder, name=name)
    files = saved(folder)
    assert [files[one] for one in manifest(folder)["file"]] == bodies
    assert len(saved(tmp_path)) == len(urls) + 2  # with the archive and the manifest


def test_any_column_can_be_saved(warc, tmp_path):
    load(warc(response())).save_as_files(tmp_path / "out", "title")
    assert saved(tmp_path / "out")["example.org/20200101000000-index.txt"] == b"Hi"


def test_a_capture_without_a_payload_is_listed_and_reported(warc, tmp_path):
    with pytest.warns(ArchiveWarning):
        assert load(warc(revisit())).save_as_files(tmp_path / "out").written == 0
    assert manifest(tmp_path / "out")[["file", "url"]].to_numpy().tolist() == [["", URL]]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("..", "__"),
        (".bashrc", "_bashrc"),
        ("nul.txt", "_nul.txt"),
        ("-rf", "_rf"),
        ("a\u202e:*b.", "a___b_"),
        ("", "_"),
    ],
)
def test_safe_name(text, name):
    assert safe_name(text) == name


@pytest.mark.parametrize(
    ("end", "mime", "extension"),
    [("a.JPEG", "image/jpeg", "jpeg"), ("a.php", "image/jpeg", "jpg"), ("a.xyz?b.c", "x/y", "xyz"), ("", None, None)],
)
def test_extension(end, mime, extension):
    assert extension_of(URL + end, mime) == extension


def test_a_lone_selected_value_is_what_the_files_hold(warc, tmp_path):
    pages = load(warc(response(body=b"<p>Words")))
    for column, content in (("text", "Words"), ("url", "<p>Words")):
        pages.select(column).save_as_files(tmp_path / column)
        assert [path.read_text() for path in tmp_path.glob(f"{column}/*/*")] == [content]

import pytest

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.url_lists import as_address, read_url_list

A, B = "https://example.org/a,b;c?d=1", "http://example.org/café"


def read(tmp_path, content, column=None):
    (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
    table, name = read_url_list(tmp_path / "list", column)
    return [as_address(cell) for cell in table[name]]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B} \r\n",
        f"{A}\r{B}\r",
        f"My reading list, 2024\n\n# news\n<{A}>\nexample.org/café\n",
        f'"{A}"\n"{B}"\n',
        f"{A};\n;\n{B};\n",
        f"URL\n{A}\n{B}\n",
        f'id,url,note\n1,"{A}","two\nlines"\n,,\n2,{B},\n',
        f'sep=;\nSources;;\n\nNr; Link ;\n1;"{A}";\n2;{B};\n',
        f"id\tURL\n1\t{A}\n2\t{B}\n".encode("utf-16"),
        f"id|URL\n1|{A}\nid|URL\n2|{B}\n".encode("cp1252"),
    ],
)
def test_list_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [A, B]


def test_chosen_column_wins(tmp_path):
    assert read(tmp_path, f"url,Web address\nother,{B}\n", "web address") == [B]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"id,source\n1,{B}\n", "Line 2 .* --column"),
        (f"id,URL\n1,{B}\n2,{A}\n", "line 3 .* more values"),
        (f'id,URL\n1,"{A}\n2,{B}\n', "line 2 .* never closed"),
        ("", "lists no URL"),
        (b"PK\3\4\0\0\x08\0", "not text"),
    ],
)
def test_ambiguous_list_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(ArchiveSparkError, match=message):
        read(tmp_path, content)

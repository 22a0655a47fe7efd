import csv
import json

import pytest

from archivespark_py.cli.main import main
from tests.web_server import page


@pytest.fixture
def listed(server):
    server.routes["/a"] = page("<title>=Hi</title><p>Some text.</p>")
    path = server.folder / "urls.csv"
    path.write_text(f"My sources\n\nid;Link\n007;{server.url}/a\n8;{server.url}/gone\n")
    return str(path)


def test_table_keeps_its_columns_and_a_failure_is_exit_code_3(listed, tmp_path, capsys):
    assert main(["articles", listed, "--allow-private", "-o", str(tmp_path / "out.csv")]) == 3
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["id"], row["title"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("007", "'=Hi", "found"), ("8", "", "not found")]
    assert "/gone: HTTP 404" in capsys.readouterr().err


def test_kept_pages_give_the_same_output_without_the_web(server, listed, tmp_path):
    kept, first, second = (str(tmp_path / name) for name in ("kept.warc.gz", "1.jsonl", "2.jsonl"))
    main(["articles", listed, "--allow-private", "--save-warc", kept, "-o", first])
    server.routes.clear()
    main(["articles", listed, "--from-warc", kept, "-o", second])
    lines = (tmp_path / "2.jsonl").read_text().splitlines()
    assert lines == (tmp_path / "1.jsonl").read_text().splitlines()
    assert json.loads(lines[0])["title"] == "=Hi"


def test_existing_output_is_refused_before_anything_is_fetched(server, listed):
    assert main(["articles", listed, "--allow-private", "-o", listed]) == 1
    assert not server.requests


def test_loopback_needs_its_flag(server, listed, tmp_path, capsys):
    assert main(["articles", listed, "-o", str(tmp_path / "out.csv")]) == 3
    assert "--allow-private" in capsys.readouterr().err
    assert not server.requests

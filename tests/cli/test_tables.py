import json

import polars as pl
import pytest

from archivespark_py import WebArchive
from archivespark_py.cli.main import main
from archivespark_py.derivatives.table_names import TABLES
from tests.archives import URL, response


@pytest.fixture
def crawl(warc):
    page = response(body=b'<title>=1+1</title><a href="http://b.org/">b</a>')
    return str(warc(page, response("http://b.org/a.pdf", body=b"%PDF-1.4\n", mime="application/pdf")))


def test_sql_prints_csv_to_a_pipe(crawl, capfd):
    assert main(["sql", crawl, "-q", "SELECT domain, title FROM records ORDER BY 1"]) == 0
    assert capfd.readouterr().out == "domain,title\nb.org,\nexample.org,'=1+1\n"


def test_sql_saves_and_explains(crawl, tmp_path, capfd):
    query = ["sql", crawl, "-q", "SELECT count(*) AS n FROM records"]
    assert main([*query, "-o", f"{tmp_path}/n.parquet"]) == main([*query, "--explain"]) == 0
    assert pl.read_parquet(tmp_path / "n.parquet").rows() == [(2,)]
    assert "no archive is opened" in capfd.readouterr().out


def test_a_mistake_in_the_sql_fails_with_its_cause(crawl, capfd):
    assert main(["sql", crawl, "-q", "SELECT titel FROM records"]) == 1
    assert "Did you mean 'title'?" in capfd.readouterr().err


def test_extract_saves_text(crawl, tmp_path):
    assert main(["extract", crawl, "--pages", "--raw-formulas", "-o", f"{tmp_path}/out/"]) == 0
    lines = (tmp_path / "out/part-00000.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["timestamp,url,title,text", f"20200101000000,{URL},=1+1,b"]


def test_extract_saves_files(crawl, tmp_path):
    assert main(["extract", crawl, "--mime", "application/pdf", "--format", "files", "-o", f"{tmp_path}/out"]) == 0
    assert [path.read_bytes() for path in tmp_path.glob("out/b.org/*.pdf")] == [b"%PDF-1.4\n"]


@pytest.mark.parametrize(
    ("name", "last_column"),
    [
        ("web-graph", "anchor"),
        ("DomainGraphExtractor", "count"),
        ("PDFInformationExtractor", "sha1"),
        ("PlainTextExtractor", "content"),
    ],
)
def test_derive_takes_any_spelling_of_a_table(crawl, tmp_path, name, last_column):
    assert main(["derive", name, crawl, "-o", f"{tmp_path}/out.jsonl"]) == 0
    assert list(json.loads((tmp_path / "out.jsonl").read_text()))[-1] == last_column


def test_derive_passes_min_count_on(crawl, capfd):
    assert main(["derive", "domain_graph", crawl, "--min-count", "2"]) == 0
    assert capfd.readouterr().out == "crawl_date,src_domain,dest_domain,count\n"


def test_every_table_of_the_command_is_a_dataset(crawl):
    assert all(getattr(WebArchive(crawl), name)().columns for name in TABLES)


@pytest.mark.parametrize("command", ["extract --pages --select main_text", "derive main_text"])
def test_files_hold_the_column_that_was_asked_for(crawl, tmp_path, command):
    assert main([*command.split(), crawl, "--format", "files", "-o", f"{tmp_path}/out"]) == 0
    assert [path.read_text() for path in tmp_path.glob("out/*/*")] == ["b"]


def test_files_cannot_hold_two_columns(crawl, tmp_path, capsys):
    assert main(["extract", crawl, "--select", "url,text", "--format", "files", "-o", f"{tmp_path}/out"]) == 1
    assert "one column" in capsys.readouterr().err


def test_one_per_keeps_the_first_capture_of_each_period(warc, capfd):
    path = warc(*(response(when=when) for when in ("20080301", "20080901", "20090101")))
    assert main(["extract", str(path), "--one-per", "year", "--select", "timestamp"]) == 0
    assert [line[:6] for line in capfd.readouterr().out.split()[1:]] == ["200803", "200901"]

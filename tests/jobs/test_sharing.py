import gzip

import pytest

from archivespark_py import ArchiveWarning, load
from tests.archives import response

SPY = """
from archivespark_py import enrichment
from archivespark_py.enrichments import Html, HtmlText

def note(titles):
    with open({log!r}, "a") as log:
        log.writelines(title + " " for title in titles)

@enrichment(of=HtmlText.of(Html.first("title")))
def One(title: str) -> str:
    note([title])
    return title.upper()

@enrichment(of=HtmlText.of(Html.first("title")), batch=True)
def Many(titles: list[str]) -> list[str]:
    note(titles)
    return [title.upper() for title in titles]
"""


@pytest.mark.parametrize("spy", ["One", "Many"])
def test_a_value_is_computed_once_and_only_for_the_rows_that_want_it(project, spy):
    project.archive("a", project.page("a", "2019"), "b", "c", "d")
    project.write("spy.py", SPY.format(log=str(log := project.folder / "log")))
    report = project.run(f"""
        source = "crawl"
        modules = ["spy"]
        enrich = {{ loud = "{spy}" }}
        output = [
            {{ path = "all/", select = "title" }},
            {{ path = "x/", where = "year = 2020 AND title IN ('a', 'b', 'c')", select = "loud" }},
            {{ path = "y.jsonl", where = "title = 'c'", select = ["title", "loud"] }},
        ]
    """)
    assert project.rows("all") == [("a",), ("b",), ("c",), ("d",)]
    assert (project.rows("x"), project.rows("y.jsonl")) == ([("B",), ("C",)], [("c", "C")])
    assert sorted(log.read_text().split()) == ["b", "c"]
    assert (report.fetched, report.bytes_read) == (4, (project.folder / "crawl/a.warc.gz").stat().st_size)


def test_an_output_gets_no_problem_from_rows_that_only_another_wants(project):
    project.archive("a", "page", response("http://example.org/data", body=b"42", mime="text/plain"))
    project.write(
        "mine.py", "from archivespark_py.enrichments import Payload\nNumber = Payload.map('number', int, dtype=int)"
    )
    report = project.run("""
        source = "crawl"
        modules = "mine.py"
        output = [
            { path = "pages/", valid_pages = true, select = ["title", "error"] },
            { path = "n/", filter = 'has_mime("text/plain")', enrich = { n = "Number" }, select = ["n", "error"] },
        ]
    """)
    assert (project.rows(), project.rows("n"), report.problems) == ([("page", None)], [(42, None)], [])


def test_a_condition_sees_only_the_rows_that_its_output_still_has(project):
    project.archive("a", "7", "3", "word")
    project.run("""
        source = "crawl"
        [[output]]
        path = "all/"
        select = "title"
        [[output]]
        path = "large/"
        filter = '~has_url_pattern(".*word")'
        where = "CAST(title AS int) > 5"
        select = ["title", "truncated"]
    """)
    assert (len(project.rows("all")), [row[0] for row in project.rows("large")]) == (3, ["7"])


def test_a_record_that_crashes_its_worker_has_its_error_in_every_output(project):
    project.archive("a", "fine", "fatal")
    project.write(
        "mine.py",
        """
        import os
        from archivespark_py.enrichments import Payload
        Size = Payload.map("size", lambda body: os._exit(1) if b"fatal" in body else len(body), dtype=int)
        """,
    )
    with pytest.warns(ArchiveWarning, match="crashed"):
        project.run("""
            source = "crawl"
            modules = "mine.py"
            enrich = { size = "Size" }
            select = ["size", "error"]
            output = [{ path = "all/" }, { path = "some/", where = "url LIKE '%fatal'" }]
        """)
    assert project.rows("all")[0] == (19, None)
    assert project.rows("some") == project.rows("all")[1:] == [(None, "crashed its worker process (exit code 1)")]


def test_a_line_that_an_index_has_twice_gives_two_rows_to_each_output(project):
    project.archive("a", "one", "two")
    load(project.folder / "crawl").save_as_cdx(cdx := project.folder / "a.cdx")
    cdx.write_text(cdx.read_text() + cdx.read_text().splitlines(keepends=True)[-1])
    project.run("""
        source = "a.cdx"
        warc = "crawl"
        select = "title"
        output = [{ path = "all/" }, { path = "some/", where = "url LIKE '%two'" }]
    """)
    assert (project.rows("all"), project.rows("some")) == ([("one",), ("two",), ("two",)], [("two",), ("two",)])


def test_values_of_no_declared_type_get_one_type_in_the_whole_output(project):
    project.archive("a", "null"), project.archive("b", "1")
    project.write(
        "mine.py",
        """
        import json
        from archivespark_py.enrichments import Html, HtmlText
        N = HtmlText.of(Html.first("title")).map("n", lambda title: json.loads(title))
        """,
    )
    project.run("source = 'crawl'\nmodules = 'mine'\n[[output]]\npath = 'pages'\nenrich = { n = 'N' }\nselect = 'n'")
    project.archive("c", "2.5")
    assert project.run().fetched == 1
    assert project.rows() == [(None,), (1.0,), (2.5,)]


def test_each_format_is_what_its_save_method_writes(project):
    project.archive("a", "one"), project.archive("b", "two")
    report = project.run("""
        source = "crawl"
        where = "title <> ''"
        output = [
            { path = "out.jsonl.gz", enrich = "Links" },
            { path = "out.csv", select = ["url", "title"] },
            { path = "out.txt", select = "title" },
            { path = "out.cdxj" },
            { path = "graph/", format = "gexf", select = ["url AS source", "title AS target"] },
            { path = "out.warc.gz" },
            { path = "bodies", format = "files" },
        ]
    """)
    read = lambda name: (project.folder / name).read_bytes()  # noqa: E731
    assert gzip.decompress(read("out.jsonl.gz")).count(b'{"record":{"surtUrl":"org,example)/') == 2
    assert read("out.csv").splitlines() == [
        b"\xef\xbb\xbfurl,title",
        b"http://example.org/one,one",
        b"http://example.org/two,two",
    ]
    assert read("out.txt").split() == [b"one", b"two"]
    assert read("out.cdxj").startswith(b'org,example)/one 20200101000000 {"url"')
    assert load(project.folder / "out.cdx").map_values("title") == ["one", "two"]
    assert read("graph/part-00000.gexf").count(b"<edge ") == 2
    assert report.fetched <= 4  # the WARC is copied from the archives
    bodies = {path.read_bytes() for path in (project.folder / "bodies").rglob("*") if path.is_file()}
    assert bodies >= {b"<title>one</title>", b"<title>two</title>"}
    assert not project.run().changed

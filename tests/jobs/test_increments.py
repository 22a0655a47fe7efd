import random
import shutil

import pandas
import polars as pl
import pytest

from archivespark_py import ArchiveWarning, WarcSpec, load
from archivespark_py.engines import spool
from archivespark_py.jobs import selection
from tests.archives import NOT_MODIFIED, URL, response, revisit


def test_a_second_run_reads_and_writes_nothing(project):
    project.archive("a", "one", "two")
    first = project.run(project.PAGES)
    before = project.files()
    second = project.run()
    assert (first.fetched, first.changed, second.fetched, second.changed) == (2, True, 0, False)
    assert second.rows == {"pages/": 2}
    assert project.files() == before


def test_one_archive_added_to_eight_is_the_only_one_read(project):
    for name in "abcdefgh":
        project.archive(name, f"{name}1", f"{name}2")
    project.run(project.PAGES)
    before = project.files()
    project.archive("i", "i1", "i2")
    assert project.run().fetched == 2
    assert pandas.read_parquet(project.folder / "pages")["title"].tolist() == [a + n for a in "abcdefghi" for n in "12"]
    after = project.files()
    assert [name for name in before if before[name] != after[name]] == ["job.manifest.json"]


def test_a_changed_archive_is_read_again_and_a_removed_one_loses_its_rows(project):
    project.archive("a", "one"), project.archive("b", "two"), project.archive("c", "three")
    project.run(project.PAGES)
    project.archive("b", "new", "newer")
    (project.folder / "crawl/a.warc.gz").unlink()
    assert project.run().fetched == 2
    assert project.titles() == ["new", "newer", "three"]
    assert len(list((project.folder / ".job.work/parts").iterdir())) == 2


def test_an_archive_that_changed_under_the_same_index_rows_is_read_again(project, warc):
    def write(title):
        warc(response(body=title, warc={"WARC-Payload-Digest": None}), name="crawl/a.warc")

    write(b"<title>old</title>")
    load(project.folder / "crawl").save_as_cdx(cdx := project.folder / "a.cdx")
    cdx.write_text(cdx.read_text().replace(load(cdx).peek()["digest"].removeprefix("sha1:"), "-"))
    project.run(project.PAGES.replace('source = "crawl/*.warc.gz"', 'source = "a.cdx"\nwarc = "crawl"'))
    write(b"<title>new</title>")
    project.run()
    assert project.titles() == ["new"]


@pytest.mark.parametrize("headers", [{}, {"WARC-Profile": NOT_MODIFIED, "WARC-Payload-Digest": None}])
def test_a_revisit_follows_its_original_as_that_comes_and_goes(project, headers):
    project.archive("b", revisit(warc=headers)), project.archive("c", "other")
    job = project.PAGES.replace("select", "where = \"year = 2021 OR url LIKE '%other'\"\nselect")
    with pytest.warns(ArchiveWarning, match="unresolved revisit"):
        project.run(job)
    assert project.titles() == [None, "other"]

    original = project.archive("a", response())
    report = project.run()
    assert (report.fetched, report.problems, project.titles()) == (1, [], ["Hi", "other"])

    original.unlink()
    with pytest.warns(ArchiveWarning, match="unresolved revisit"):
        assert project.run().fetched == 1
    assert project.titles() == [None, "other"]


def test_a_later_capture_displaces_the_latest_in_an_old_archive(project):
    project.archive("a", response(URL, "2019", b"<title>old</title>"), "stays"), project.archive("b", "apart")
    project.run(project.PAGES + "latest = true")
    project.archive("c", response(URL, "2022", b"<title>new</title>"))
    assert project.run().fetched == 2
    assert project.titles() == ["stays", "apart", "new"]


ACROSS = {
    "latest = true": lambda rows: rows.latest(),
    "where = \"title <> 't1'\"\nlatest = true": lambda rows: rows.filter("title <> 't1'").latest(),
    "distinct = ['title']": lambda rows: rows.distinct("title"),
    "sample = 5\nseed = 3": lambda rows: rows.sample(5, seed=3),
    "sample = 0.5": lambda rows: rows.sample(0.5),
    "sort = 'timestamp DESC'": lambda rows: rows.sort("timestamp", descending=True),
    "sort = 'timestamp DESC'\nlimit = 4": lambda rows: rows.sort("timestamp", descending=True).head(4),
    "sort = ['title desc', 'url']\nlimit = 7": lambda rows: rows.sort("title", "url", descending=[True, False]).head(7),
    "where = \"title = 't2'\"\nlimit = 2": lambda rows: rows.filter(title="t2").head(2),
    "explode = 'links'": lambda rows: rows.explode("links"),
}
QUERIES = (
    "SELECT title, count(*) AS n, max(timestamp) AS last FROM records GROUP BY 1",
    "SELECT count(*) AS n FROM records WHERE title LIKE '%1'",
    "SELECT year, count(*) AS n FROM records GROUP BY 1",
)


def test_steps_across_archives_give_what_a_fresh_query_does(project):
    chance = random.Random(1)

    def grow(name):
        bodies = (f"<title>t{chance.randrange(5)}</title>{'<a href=x>x</a>' * chance.randrange(3)}" for _ in range(6))
        pages = ((f"{URL}{chance.randrange(9)}", str(chance.randrange(2000, 2030)), body.encode()) for body in bodies)
        return project.archive(name, *(response(*page) for page in pages))

    tables = [f"select = ['url', 'timestamp', 'title']\n{keys}" for keys in ACROSS] + [f'sql = "{q}"' for q in QUERIES]
    outputs = "".join(f"[[output]]\npath = 'out{number}/'\n{table}\n" for number, table in enumerate(tables))
    project.write("job.toml", f"source = 'crawl'\n{outputs}")
    first = grow("b")
    for change in (lambda: grow("d"), lambda: (grow("a"), grow("d")), first.unlink):
        change()
        project.run()
        rows = load(project.folder / "crawl")
        wanted = [step(rows.select("url", "timestamp", "title")) for step in ACROSS.values()]
        for number, dataset in enumerate([*wanted, *map(rows.sql, QUERIES)]):
            fresh = dataset.to_polars()
            made = pl.read_parquet(project.folder / f"out{number}", columns=fresh.columns[:3])
            assert made.rows() == fresh[:, :3].rows(), tables[number]


def test_a_function_that_compares_captures_over_time_reads_only_new_ones(project):
    project.archive("a", response(URL, "2019", b"<p>Old.</p>"), response(URL, "2021", b"<p>New.</p>"))
    project.write("mine.py", "def changes(rows): return rows.changes('text').select('year', 'added')")
    project.run("source = 'crawl'\nmodules = 'mine'\n[[output]]\npath = 'pages/'\nfunction = 'changes'")
    project.archive("b", response(URL, "2020", b"<p>New.</p>"))
    assert project.run().fetched == 1
    assert project.rows()[1:] == [(2020, ["New."])]


def test_a_table_is_made_again_of_all_archives_but_reads_only_the_new_one(project):
    link = "<a href='http://example.com/'>x</a>"
    project.archive("a", project.page("one", body=link * 2))
    project.run("source = 'crawl'\n[[output]]\npath = 'graph.parquet'\ntable = 'domain_graph'")
    project.archive("b", project.page("two", body=link * 9))
    assert project.run().fetched == 1
    assert [row[1:] for row in project.rows("graph.parquet")] == [("example.org", "example.com", 11)]


def test_a_large_archive_is_cut_into_parts_and_appending_to_it_loses_no_row(project, monkeypatch):
    monkeypatch.setattr(selection, "SLICE_BYTES", 3 * 4096)
    project.archive("a", *"abcdefg")
    project.run(project.PAGES)
    assert [len(pl.read_parquet(part)) for part in sorted((project.folder / "pages").iterdir())] == [3, 3, 1]
    project.archive("a", *"abcdefgh")
    project.run()
    assert project.titles() == list("abcdefgh")


def test_rows_that_do_not_fit_in_memory_give_the_same_parts(project, monkeypatch):
    monkeypatch.setattr(selection, "SLICE_BYTES", 3 * 4096)
    project.archive("a", *"abcd", revisit(), *"efgh"), project.archive("b", response(), *"ijk")
    project.run(project.PAGES + "[[output]]\npath = 'some.jsonl'\nselect = 'title'\nwhere = 'year = 2020'")
    wanted, slices = project.manifest["outputs"], project.manifest["run"]["parts"]

    def in_pairs(self, frames, run):
        whole(self, (part for frame in frames for part in list(frame.iter_slices(2)) or [frame]), run)

    whole = spool.Spool.__init__
    monkeypatch.setattr(spool.Spool, "__init__", in_pairs)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 1), monkeypatch.setattr(spool, "_FILE_BYTES", 1)
    shutil.rmtree(project.folder / "pages")
    assert (project.run().fetched, project.manifest["run"]["parts_reused"]) == (0, slices)
    shutil.rmtree(project.folder / ".job.work"), shutil.rmtree(project.folder / "pages")
    assert project.run().fetched == 13
    assert project.titles() == [*"abcd", "Hi", *"efgh", "Hi", *"ijk"]
    assert project.manifest["outputs"][1] == wanted[1]


def test_many_small_archives_share_parts_and_stay_in_order(project):
    names = [f"{number:03}" for number in range(0, 600, 2)]
    for name in names:
        project.archive(name, name)
    project.run(project.PAGES)
    assert project.manifest["run"]["parts"] == 100
    project.archive("301", "301"), project.archive("999", "999")
    (project.folder / "crawl/010.warc.gz").unlink()
    assert project.run().fetched == 4 + 1 + 2
    assert project.titles() == sorted({*names, "301", "999"} - {"010"})


def test_the_index_is_scanned_as_often_for_many_archives_as_for_few(project, monkeypatch):
    scans, partitions = [], WarcSpec.partitions
    monkeypatch.setattr(WarcSpec, "partitions", lambda *arguments: scans.append(1) or partitions(*arguments))
    counts = []
    for names in (range(2), range(30)):
        for name in names:
            project.archive(name, response(), revisit())
        project.run(project.PAGES)
        counts.append(len(scans))
        scans.clear()
    assert counts == [2, 2]


def test_a_changed_job_replaces_every_row(project):
    project.archive("a", "one"), project.archive("b", "two")
    project.run(project.PAGES)
    project.run(project.PAGES.replace('"url", "title"', '"title"') + "where = \"url LIKE '%two'\"")
    assert project.rows() == [("two",)]


def test_a_comment_or_another_source_or_folder_costs_no_finished_work(project, tmp_path_factory):
    project.archive("a", "one"), project.archive("b", "two")
    project.run(project.PAGES.replace("*", "a"))
    assert project.run(project.PAGES + "# for the paper").fetched == 1
    assert "# for the paper" in project.manifest["job"]["text"]
    project.folder = shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "a [copy]")
    project.job = project.folder / "job.toml"
    assert not project.run().changed


def test_problems_of_skipped_parts_stay_until_a_retry_mends_them(project):
    project.archive("a", "flaky", "fine"), project.archive("b", "good")
    project.write(
        "mine.py",
        f"""
        import os
        from archivespark_py import enrichment

        @enrichment(of="title")
        def Checked(title: str) -> str:
            assert title != "flaky" or os.path.exists({str(project.folder / "mended")!r}), "not now"
            return title
        """,
    )
    job = "modules = 'mine.py'\nenrich = { title = 'Checked' }" + project.PAGES
    for name in "cd":
        project.archive(name, name)
        with pytest.warns(ArchiveWarning, match="not now"):
            project.run(job)
        assert [(one["filename"], one["offset"]) for one in project.manifest["problems"]] == [("a.warc.gz", 0)]
    (project.folder / "mended").touch()
    with pytest.warns(ArchiveWarning, match="not now"):
        assert len(project.run().problems) == 1
    report = project.run(retry=True)
    assert (report.fetched, report.problems, project.titles()) == (2, [], ["flaky", "fine", "good", "c", "d"])


def test_a_job_that_selects_nothing_still_gives_its_columns(project):
    project.archive("a", "one")
    project.run(
        project.PAGES
        + "where = 'status = 404'\n[[output]]\npath = 'x.parquet'\nselect = 'text'\nfilter = 'has_date(1999)'"
    )
    assert list(pandas.read_parquet(project.folder / "pages").columns) == ["url", "title"]
    assert project.rows() == project.rows("x.parquet") == []

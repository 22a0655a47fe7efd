"""Whatever a job's rows come from, a change to it reaches them."""

import os
from pathlib import Path

import pytest

from archivespark_py import ArchiveSparkError

OUTPUT = "[[output]]\npath = 'pages/'\n"


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("source = 'crawl'", "crawl/part.warc.gz"),
        ("source = 'crawl/*.warc.gz'", "crawl/part.warc.gz"),
        ("source = '**/*.warc.gz'", "deep/copies.warc.gz/"),
        ("source = '.'", "subset.cdx"),
        ("spec = 'FileSpec(\"crawl\")'", "crawl/list.csv"),
    ],
)
def test_an_output_that_the_next_run_would_read_is_refused(project, source, output):
    project.archive("a", "one")
    with pytest.raises(ArchiveSparkError, match=r"output\[1\]\.path`: the next run would read"):
        project.run(f"{source}\n[[output]]\npath = '{output}'")


def test_an_index_may_lie_beside_archives_that_a_pattern_names(project):
    project.archive("a", "one")
    assert project.run("source = 'crawl/*.warc.gz'\n[[output]]\npath = 'crawl/all.cdx'").written == 1


def test_a_joined_collection_is_an_input(project, warc):
    project.archive("a", "one", "two")
    warc(project.page("one"), name="seen/a.warc.gz")
    project.write(
        "mine.py",
        """
        import archivespark_py as asp
        def new(rows): return rows.join(asp.load("seen"), on="url", how="anti").select("url", "title")
        """,
    )
    project.run(f"source = 'crawl'\nmodules = 'mine.py'\n{OUTPUT}function = 'new'")
    assert project.titles() == ["two"]
    warc(project.page("two"), name="seen/a.warc.gz")
    project.run()
    assert project.titles() == ["one"]
    assert [file["path"] for file in project.manifest["inputs"]] == ["crawl/a.warc.gz", "seen/a.warc.gz"]


def test_a_file_edited_within_a_second_is_the_only_one_read_again(project):
    def save(name, title, nanoseconds):
        project.write(f"saved/{name}.html", f"<title>{title}</title>")
        os.utime(project.folder / f"saved/{name}.html", ns=(0, 10**18 + nanoseconds))

    (project.folder / "saved").mkdir()
    save("a", "one", 0), save("b", "two", 0)
    project.run(f"spec = 'FileSpec(\"saved\")'\n{OUTPUT}select = ['url', 'title']")
    assert not project.run().changed
    save("a", "new", 10**6)
    assert project.run().fetched == 1
    assert project.titles() == ["new", "two"]
    assert [file["path"] for file in project.manifest["inputs"]] == ["saved/a.html", "saved/b.html"]


def test_a_spec_of_ones_own_is_read_again_when_its_file_changes(project):
    project.write(
        "mine.py",
        """
        from pathlib import Path
        import archivespark_py as asp

        class Note(asp.DataSpec):
            resolves_revisits, locations = True, ("note.html",)

            def scan(self, partition, scan):
                import polars as pl
                yield pl.DataFrame({"url": ["http://example.org/"]})

            def read(self, captures, limits):
                yield asp.Record(Path("note.html").read_bytes(), "text/html")
        """,
    )
    for title in ("one", "another"):
        project.write("note.html", f"<title>{title}</title>")
        project.run(f"spec = 'Note()'\nmodules = 'mine.py'\n{OUTPUT}select = ['url', 'title']")
        assert project.titles() == [title]


def test_what_only_a_worker_imports_or_opens_comes_from_the_jobs_folder_and_counts(project):
    project.archive("a", "one")
    project.write("mark.txt", "!")
    project.write("wording.py", "from casing import change")
    project.write(
        "mine.py",
        """
        from pathlib import Path
        from archivespark_py import enrichment

        @enrichment()
        def Loud(record) -> str:
            import wording
            return wording.change("Ab") + Path("mark.txt").read_text()
        """,
    )
    job = f"source = 'crawl'\nmodules = 'mine.py'\nenrich = {{ loud = 'Loud' }}\n{OUTPUT}select = 'loud'"
    folder = Path.cwd()
    for method, wanted in (("upper", "AB!"), ("lower", "ab!")):
        project.write("casing.py", f"change = str.{method}")
        project.run(job)
        assert project.rows() == [(wanted,)]
    assert Path.cwd() == folder


def test_a_cache_left_from_a_notebook_costs_neither_increments_nor_counts(project):
    project.archive("a", "one", "two")
    project.write("mine.py", "def pages(rows): return rows.filter(title='one').cache().select('url', 'title')")
    project.run(f"source = 'crawl'\nmodules = 'mine.py'\n{OUTPUT}function = 'pages'")
    project.archive("b", "one")
    assert project.run().fetched == 1
    assert [step["kept"] for step in project.manifest["outputs"][0]["steps"]] == [3, 2]

import shutil
from pathlib import Path

import pytest

from archivespark_py import ArchiveSparkError


def test_a_changed_job_leaves_other_files_and_former_outputs(project):
    project.archive("a", "one"), project.archive("b", "two")
    project.run(project.PAGES + "[[output]]\npath = 'former.jsonl'")
    project.write("pages/mine.parquet", "mine")
    project.run(project.PAGES + "format = 'json'\nwhere = \"title = 'two'\"")
    assert sorted(path.name for path in (project.folder / "pages").iterdir()) == ["mine.parquet", "part-00000.jsonl"]
    assert len(project.rows("former.jsonl")) == 2


@pytest.mark.parametrize(
    ("path", "theirs"),
    [
        ("out.jsonl", "out.jsonl"),
        ("out/", "out/part-00007.parquet"),
        ("out/", "out"),
        ("out.jsonl", "job.manifest.json"),
    ],
)
def test_a_file_that_the_job_did_not_write_stops_it_before_any_work(project, path, theirs):
    project.archive("a", "one")
    (project.folder / theirs).parent.mkdir(exist_ok=True)
    project.write(theirs, "mine")
    with pytest.raises(ArchiveSparkError, match=f"{theirs}'.*Move it"):
        project.run(project.PAGES.replace("pages/", path))
    assert (project.folder / theirs).read_text() == "mine"
    assert not (project.folder / ".job.work/parts").exists()


def test_an_edited_output_is_kept_and_a_deleted_one_comes_back(project):
    project.archive("a", "one"), project.archive("b", "two")
    project.run(project.PAGES)
    project.write("pages/part-00001.parquet", "edited")
    with pytest.raises(ArchiveSparkError, match=r"part-00001\.parquet' has changed"):
        project.run()
    (project.folder / "pages/part-00001.parquet").unlink()
    assert project.run().fetched == 1
    shutil.rmtree(project.folder / "pages")
    assert project.run().fetched == 0
    assert project.titles() == ["one", "two"]


def test_the_manifest_alone_tells_the_job_its_files(project):
    project.archive("a", "one")
    project.run(project.PAGES)
    shutil.rmtree(project.folder / ".job.work")
    assert not project.run().changed
    project.archive("a", "new")
    project.run()
    assert project.titles() == ["new"]


def test_a_disk_without_links_gets_copies(project, monkeypatch):
    def refuse(*_):
        raise OSError("no links here")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    project.archive("a", "one")
    project.run(project.PAGES)
    assert (project.titles(), project.run().changed) == (["one"], False)


def test_outputs_beside_the_archives_are_not_taken_for_input(project):
    project.archive("a", "one")
    project.run(project.PAGES.replace("crawl/*.warc.gz", ".") + "[[output]]\npath = 'all.jsonl'")
    report = project.run()
    assert (report.changed, report.problems) == (False, [])
    assert [file["path"] for file in project.manifest["inputs"]] == ["crawl/a.warc.gz"]
    project.archive("b", "two")
    assert project.run().rows == {"pages/": 2, "all.jsonl": 2}

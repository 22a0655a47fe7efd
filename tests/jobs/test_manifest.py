import hashlib
import json
import shutil
from importlib import metadata
from pathlib import Path

import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, __version__
from archivespark_py.jobs import provenance, run_job
from archivespark_py.jobs.manifest import Manifest
from tests.archives import URL, response
from tests.needs import need

STORED = Path(__file__).with_name("version-1")


def test_the_manifest_tells_what_each_step_kept_also_in_parts_that_were_skipped(project):
    def archive(name):
        versions = (response(URL + name, year, f"<title>{name}</title>".encode()) for year in ("2018", "2019"))
        return project.archive(name, *versions, f"{name}-other", response(status=404))

    archive("a")
    project.run(
        project.PAGES.replace("[[", "where = 'status = 200'\nlatest = true\n[[")
        + "where = \"title NOT LIKE '%other'\"\nsort = 'title'\nlimit = 1"
    )
    added = archive("b")
    project.run()
    [output] = project.manifest["outputs"]
    assert [step["kept"] for step in output["steps"]] == [8, 6, 4, 2, 1]
    assert [step["step"] for step in output["steps"]][1:3] == ["filter status == 200", "latest per url"]
    data = (project.folder / "pages/part-00000.parquet").read_bytes()
    checksum = hashlib.sha256(data).hexdigest()
    assert output["files"] == [{"path": "pages/part-00000.parquet", "size": len(data), "sha256": checksum}]
    status = added.stat()
    assert project.manifest["inputs"][1] == {
        "path": "crawl/b.warc.gz",
        "size": status.st_size,
        "version": str(status.st_mtime_ns),
    }


def test_another_version_of_a_library_redoes_the_work(project, monkeypatch):
    project.archive("a", "one")
    project.run(project.PAGES)
    assert project.manifest["libraries"].items() >= {("archivespark-py", __version__), ("polars", pl.__version__)}
    monkeypatch.setattr(provenance, "__version__", "99")
    assert project.run().fetched == 1


def test_the_manifest_names_the_models_in_use(project):
    need(any(metadata.distributions(name="en_core_web_sm")), "spaCy's English model")
    project.archive("a", "one")
    project.run(
        "source = 'crawl'\n[[output]]\npath = 'x/'\nwhere = \"status = 0 AND main_text <> ''\"\nenrich = 'Entities'"
    )
    models = project.manifest["models"]
    assert models["en_core_web_sm"] == metadata.version("en_core_web_sm")
    assert models["main_text"].startswith("sha256:")


def test_the_manifest_holds_no_credentials(project):
    project.archive("a", "one")
    address = "https://me:hunter2@example.org/a.warc?token=hunter2"
    project.run(f"parameters = {{ other = '{address}' }}\nwhere = 'url <> ${{other}}'" + project.PAGES)
    assert "hunter2" not in json.dumps(project.manifest)


def test_problems_name_files_from_the_jobs_folder(project):
    project.archive("a", "one")
    project.write("crawl/b.warc.gz", "Not found")
    with pytest.warns(ArchiveWarning):
        project.run(project.PAGES)
    assert [problem["filename"] for problem in project.manifest["problems"]] == ["crawl/b.warc.gz"]
    assert str(project.folder) not in json.dumps(project.manifest)


def test_a_job_and_manifest_of_version_1_still_open(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    report = Manifest.read(path := folder / "job.manifest.json").report(path)
    assert report.rows == {"pages.jsonl": 2}
    assert [(problem.filename, problem.offset) for problem in report.problems] == [("2021.warc", 0)]
    (folder / "crawl/2021.warc").unlink()
    run_job(folder / "job.toml")
    assert pl.read_ndjson(folder / "pages.jsonl").rows() == [("http://example.org/", "Hi", "Welcome")]


def test_a_manifest_of_a_later_version_is_left_alone(project):
    project.archive("a", "one")
    project.write("job.manifest.json", '{"format": "archivespark-manifest", "version": 2}')
    with pytest.raises(ArchiveSparkError, match="newer release"):
        project.run(project.PAGES)

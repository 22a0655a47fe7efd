import json
from textwrap import dedent

import polars as pl
import pytest

from archivespark_py.jobs import run_job
from tests.archives import response


class Project:
    """A folder with `job.toml` and `crawl/`."""

    PAGES = """
        source = "crawl/*.warc.gz"

        [[output]]
        path = "pages/"
        select = ["url", "title"]
    """

    def __init__(self, folder, warc):
        self.folder, self.job, self._warc = folder, folder / "job.toml", warc

    def archive(self, name, *records):
        """A record given as text is a page with that title, at a URL that ends in it."""
        pages = (self.page(one) if isinstance(one, str) else one for one in records)
        return self._warc(*pages, name=f"crawl/{name}.warc.gz")

    @staticmethod
    def page(title, when="2020", body=""):
        return response(f"http://example.org/{title}", when, f"<title>{title}</title>{body}".encode())

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), encoding="utf-8")

    def run(self, text=None, parameters=None, **options):
        if text:
            self.write("job.toml", text)
        return run_job(self.job, parameters, **options)

    def rows(self, name="pages"):
        path = self.folder / name
        return (pl.read_ndjson if ".jsonl" in name else pl.read_parquet)(path).rows()

    def titles(self):
        return [title for _, title in self.rows()]

    @property
    def manifest(self):
        return json.loads((self.folder / "job.manifest.json").read_text(encoding="utf-8"))

    def files(self):
        """The time and bytes of each visible file."""
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        visible = {str(path): self.folder / path for path in paths if not str(path).startswith(".")}
        return {name: (path.stat().st_mtime_ns, path.read_bytes()) for name, path in visible.items()}


@pytest.fixture
def project(tmp_path, warc):
    return Project(tmp_path, warc)

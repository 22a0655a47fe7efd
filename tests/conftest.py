from pathlib import Path

import pytest

from tests.archives import gzipped
from tests.needs import need

pytest_plugins = ["tests.web_server", "tests.s3_server"]


@pytest.fixture(autouse=True, scope="session")
def isolated_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARCHIVESPARK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    need(folder.is_dir(), "../shared")
    return folder


@pytest.fixture
def warc(tmp_path):
    """Write records to a file, one gzip member each if its name ends in .gz, and return its path."""

    def write(*records, name="crawl.warc.gz"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzipped(*records) if name.endswith(".gz") else b"".join(records))
        return path

    return write

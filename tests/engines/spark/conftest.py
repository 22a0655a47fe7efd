import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

import archivespark_py as asp
from tests.archives import NOT_MODIFIED, gzipped, response, revisit
from tests.needs import need
from tests.spark_cluster import HOST, free_port, standalone_session

SHIM = Path(__file__).parents[3] / "pyspark_webarchive.py"
TASK_BYTES = "spark.archivespark.taskBytes"


@pytest.fixture(scope="session")
def connect_port():
    return free_port()


@pytest.fixture(scope="session")
def spark(tmp_path_factory, connect_port, s3_endpoint):
    """The S3 server starts first, so that the executors' environment names it too."""
    need(importlib.util.find_spec("pyspark") and shutil.which("java"), "PySpark and Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", HOST)
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # As after an install that is not editable, Spark can find the data source.
        (site := tmp_path_factory.mktemp("site")).joinpath(SHIM.name).symlink_to(SHIM)
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        with standalone_session(tmp_path_factory.mktemp("spark"), connect_port) as session:
            yield session


@pytest.fixture
def small_tasks(spark):
    """Makes a few kilobytes of rows take the paths that gigabytes do."""
    spark.conf.set(TASK_BYTES, 6000)
    yield
    spark.conf.unset(TASK_BYTES)


def page(number, year):
    links = "".join(f'<a href="/{(number + step) % 30}">to {step}</a>' for step in range(number % 3))
    return f"<title>Page {number % 7}</title><p>Word{number} of {year}.</p>{links}".encode()


def address(number):
    return f"http://{'abcde'[number % 5]}.example/{number}"


@pytest.fixture(scope="session")
def crawl(tmp_path_factory):
    """Three yearly files, each with its CDX: 30 URLs a year, with revisits of every kind across files."""
    folder = tmp_path_factory.mktemp("crawl")
    for year in (2019, 2020, 2021):
        records = []
        for number in reversed(range(30)):
            url, when = address(number), f"{year}{number % 12 + 1:02}"
            if year > 2019 and number % 4 == 0:
                records.append(revisit(url, when, page(number, 2019)))
            elif year == 2021 and number == 1:
                records.append(revisit(url, when, warc={"WARC-Profile": NOT_MODIFIED, "WARC-Payload-Digest": None}))
            elif year == 2021 and number == 2:
                records.append(revisit(url, when, b"an orphan"))
            else:
                records.append(response(url, when, page(number, year), status=404 if number % 10 == 9 else 200))
        (folder / f"{year}.warc.gz").write_bytes(gzipped(*records))
        asp.load(folder / f"{year}.warc.gz").save_as_cdx(folder / f"{year}.cdx")
    return folder


@pytest.fixture(scope="session")
def spec(crawl):
    return asp.WarcSpec.from_files(crawl / "*.cdx", crawl)

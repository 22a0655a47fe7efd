import gzip
import io
import json
import random
from urllib.request import ProxyHandler, build_opener

import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, WarcSpec, load
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.writers import sorted_lines
from archivespark_py.writers.cdx import CdxWriter
from tests.archives import URL, record, response, revisit
from tests.indexes import DIGEST, index_of
from tests.pywb_server import pywb

RECORDS = [
    response("http://www.Zebra.org/a b?z=1&a=2", body=b"zebra", mime="text/plain; charset=utf-8"),
    response(URL, "2020", b"page"),
    revisit(URL, "2021", b"page"),
    response("http://example.org/ü", body=b"", status=404, mime=None),
    record("resource", "urn:example:log", "2020", b"log", {"Content-Type": "text/plain"}),
]


def fields(cdxj):
    return [(key, when, json.loads(rest)) for key, when, rest in (line.split(" ", 2) for line in cdxj.splitlines())]


@pytest.mark.parametrize("name", ["crawl.warc.gz", "crawl.warc"])
def test_output_agrees_with_cdxj_indexer(warc, tmp_path, name):
    archive = warc(*RECORDS, name=name)
    load(archive).save_as_cdx(tmp_path / "out.cdx")
    load(archive).save_as_cdx(tmp_path / "out.cdxj")
    assert (tmp_path / "out.cdx").read_text() == index_of(archive, cdx11=True)
    assert fields((tmp_path / "out.cdxj").read_text()) == fields(index_of(archive))


def test_post_requests_are_filed_as_cdxj_indexer_files_them(shared, tmp_path):
    archive = shared / "corpus/webrecorder-warcio/post-test.warc.gz"
    load(archive).save_as_cdx(tmp_path / "out.cdxj")
    load(tmp_path / "out.cdxj").save_as_cdx(tmp_path / "again.cdxj")
    assert fields((tmp_path / "again.cdxj").read_text()) == fields(index_of(archive, post_append=True))


@pytest.mark.parametrize("name", ["out.cdx", "out.cdxj.gz", "out.cdx.zst", "parts/"])
def test_output_loads_back_to_equal_rows(warc, tmp_path, name):
    records = load(warc(*RECORDS, name="warcs/my crawl.warc.gz"))
    records.save_as_cdx(f"{tmp_path}/{name}")
    again = load(WarcSpec.from_files(tmp_path / name, tmp_path / "warcs"))
    columns = [*INDEX_SCHEMA, "payload"]
    assert again.sort("offset").select(*columns).to_polars().equals(records.select(*columns).to_polars())


@pytest.mark.parametrize("cdxj", [False, True])
def test_awkward_text_stays_one_field_of_one_line(tmp_path, cdxj):
    url = 'http://a.org/ "x"\\\n\ty'
    row = {
        "surt_url": "!a)/",
        "timestamp": "20200101000000",
        "url": url,
        "digest": f"sha1:{DIGEST}",
        "offset": 0,
        "filename": "7 a.warc",
    }
    with (tmp_path / "out").open("wb") as sink:
        CdxWriter(cdxj).write([pl.DataFrame([row, row], INDEX_SCHEMA)], sink)
    expected = row | {"url": url if cdxj else 'http://a.org/%20"x"\\%0A%09y'}
    assert load(tmp_path / "out").select(*row).to_polars().to_dicts() == [expected] * 2


def test_pywb_serves_the_output(warc, tmp_path):
    records = load(warc(*RECORDS, name="warcs/crawl.warc.gz"))
    for kind in ("cdx", "cdxj"):
        records.save_as_cdx(tmp_path / f"out.{kind}")
    with pywb({kind: (tmp_path / f"out.{kind}", tmp_path / "warcs") for kind in ("cdx", "cdxj")}) as address:
        get = build_opener(ProxyHandler({})).open
        for kind in ("cdx", "cdxj"):
            assert get(f"{address}/{kind}/2021id_/{URL}").read() == b"page"
            assert get(f"{address}/{kind}/2020id_/http://zebra.org/a%20b?a=2&z=1").read() == b"zebra"
            assert len(get(f"{address}/{kind}/cdx?url=example.org/*").readlines()) == 3


def test_records_that_cannot_be_reached_one_by_one_are_refused(tmp_path):
    (tmp_path / "whole.warc.gz").write_bytes(gzip.compress(b"".join(RECORDS)))
    with pytest.raises(ArchiveSparkError, match=r"whole.warc.gz.*Recompress"):
        load(tmp_path / "whole.warc.gz").save_as_cdx(tmp_path / "out.cdx")
    assert not (tmp_path / "out.cdx").exists()


@pytest.mark.parametrize("memory", [2000, 40_000, 1 << 30])
@pytest.mark.parametrize("order", [list, sorted])
def test_lines_are_sorted_bytewise_however_little_memory_there_is(monkeypatch, memory, order):
    monkeypatch.setattr(sorted_lines, "MEMORY_BYTES", memory)
    rng = random.Random(1)
    lines = order("".join(rng.choices('aB ,"é\uffee😀', k=rng.randint(1, 6))) for _ in range(5000))
    sink = io.BytesIO()
    sorted_lines.write_sorted((pl.Series(lines[at : at + 100]) for at in range(0, 5000, 100)), sink)
    assert sink.getvalue().splitlines() == sorted(line.encode() for line in lines)

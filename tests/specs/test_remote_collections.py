import random

import pytest

from archivespark_py import ArchiveSparkError, WarcSpec, has_domain, load
from archivespark_py.specs.cdx_server import CdxServerSpec
from tests.archives import response
from tests.indexes import index_of, write_zip, zipnum
from tests.web_server import Reply


@pytest.fixture
def archive(warc):
    """Twenty sites with 50 kB each."""
    noise = random.Random(1).randbytes(50_000)
    pages = (response(f"http://site{n:02}.org/", body=b"<title>%d</title>" % n + noise) for n in range(20))
    return warc(*pages, name="warcs/my crawl.warc.gz")


def title_of_site_7(source):
    return load(source).filter(has_domain("site07.org")).select("title").to_polars().item()


def test_archives_are_not_asked_for_until_a_payload_is(server, archive, tmp_path):
    (tmp_path / "index.cdxj").write_text(index_of(archive))
    server.routes["/warcs/"] = Reply(status=403)
    spec = WarcSpec.from_files(f"{server.url}/index.cdxj", f"{server.url}/warcs/")
    assert load(spec).count() == 20
    assert {request.path for request in server.requests} == {"/index.cdxj"}
    assert title_of_site_7(spec) == "7"
    assert sum(server.sent) < 100_000


def test_a_remote_archive_can_be_named_or_lie_beside_a_zipnum_index(server, archive, tmp_path):
    summary, shard = zipnum(index_of(archive).splitlines(keepends=True), "cdx-00000.gz", 2)
    (tmp_path / "warcs/cluster.idx").write_text(summary)
    (tmp_path / "warcs/cdx-00000.gz").write_bytes(shard)
    assert title_of_site_7(f"{server.url}/warcs/cluster.idx") == "7"
    named = WarcSpec.from_files(tmp_path / "warcs/cluster.idx", f"{server.url}/warcs/my%20crawl.warc.gz")
    assert title_of_site_7(named) == "7"


def test_a_remote_package_is_not_downloaded_whole(server, archive, tmp_path):
    write_zip(
        tmp_path / "a.wacz", {f"archive/{archive.name}": archive.read_bytes(), "indexes/i.cdx": index_of(archive)}
    )
    assert title_of_site_7(f"{server.url}/a.wacz") == "7"
    assert sum(server.sent) < archive.stat().st_size / 2


@pytest.mark.parametrize("name", ["../warcs/x.warc.gz", "%2e%2e/warcs/x.warc.gz", "{other}/warcs/x.warc.gz"])
def test_an_index_cannot_steer_requests_out_of_the_folder(server, other_server, archive, tmp_path, name):
    (tmp_path / "index.cdxj").write_text(index_of(archive).replace(archive.name, name.format(other=other_server.url)))
    archive.rename(archive.with_name("x.warc.gz"))
    with pytest.raises(ArchiveSparkError, match="which is not in"):
        title_of_site_7(WarcSpec.from_files(tmp_path / "index.cdxj", f"{server.url}/public/"))
    assert all(request.path.startswith("/public/") and "/../" not in request.path for request in server.requests)
    assert other_server.requests == []


def test_wayback_constructors_make_server_specs():
    by_prefix = WarcSpec.fromWayback("example.org/a", match_prefix=True, start=2008)
    by_query = WarcSpec.fromWaybackByCdxQuery("https://web.archive.org/cdx/search/cdx?url=example.org/a*&from=2008")
    assert repr(by_prefix) == repr(by_query) == repr(CdxServerSpec("example.org/a", match="prefix", start=2008))

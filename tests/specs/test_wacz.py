import zipfile

import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, WaczSpec, WarcSpec, has_domain, load, verify
from tests.archives import URL, response, revisit
from tests.indexes import LEGEND, index_of, write_zip, zipnum


def payloads(dataset):
    return sorted(dataset.select("payload").to_polars()["payload"])


@pytest.fixture
def members(warc):
    """The archive and index of a package of these records."""

    def make(*records):
        archive = warc(*records, name="scratch/data.warc.gz")
        return {"archive/data.warc.gz": archive.read_bytes(), "indexes/index.cdx": index_of(archive)}

    return make


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_package_is_read_through_its_own_index(members, tmp_path, compression):
    content = members(response("http://a.org/", body=b"a"), response("http://b.org/", body=b"not listed"))
    content["indexes/index.cdx"] = content["indexes/index.cdx"].splitlines()[0]
    assert payloads(load(WaczSpec.from_files(write_zip(tmp_path / "a.wacz", content, compression)))) == [b"a"]


def test_a_package_without_an_index_gets_one(members, tmp_path):
    content = members(response(body=b"a"))
    del content["indexes/index.cdx"]
    assert payloads(load(write_zip(tmp_path / "a.zip", content))) == [b"a"]


def test_a_zipnum_index_in_a_package_is_counted_once_and_can_be_searched(members, tmp_path):
    content = members(*(response(f"http://site{n}.org/", body=b"%d" % n) for n in range(10)))
    lines = content.pop("indexes/index.cdx").splitlines(keepends=True)
    content["indexes/index.idx"], content["indexes/index.cdx.gz"] = zipnum(lines, "index.cdx.gz", 2, as_json=True)
    records = load(write_zip(tmp_path / "a.wacz", content))
    assert records.count() == 10
    assert payloads(records.filter(has_domain("site6.org"))) == [b"6"]


def test_packages_with_namesake_archives_are_one_collection(members, tmp_path):
    (folder := tmp_path / "packages").mkdir()
    paths = [
        write_zip(folder / "a.wacz", members(response(body=b"a"))),
        write_zip(folder / "b.wacz", members(response(body=b"b"), revisit(body=b"a"))),
    ]
    bundle = write_zip(tmp_path / "all.wacz", {path.name: path.read_bytes() for path in paths})
    assert payloads(load(folder)) == payloads(load(bundle)) == [b"a", b"a", b"b"]
    load(folder).save_as_cdx(tmp_path / "all.cdx")
    assert payloads(load(WarcSpec.from_files(tmp_path / "all.cdx", folder))) == [b"a", b"a", b"b"]


def test_a_package_cannot_steer_reads_out_of_itself(members, warc, tmp_path):
    content = members(response())
    outside = warc(response(), name="outside.warc.gz")
    content["indexes/index.cdx"] = content["indexes/index.cdx"].replace("data.warc.gz", str(outside))
    with pytest.raises(ArchiveSparkError, match=r"outside.warc.gz', which is not in"):
        payloads(load(write_zip(tmp_path / "a.wacz", content)))


def test_what_is_no_package_is_named(members, warc, tmp_path):
    whole = write_zip(tmp_path / "a.wacz", members(response()))
    (tmp_path / "cut.wacz").write_bytes(whole.read_bytes()[:-40])
    with pytest.raises(ArchiveSparkError, match=r"cut.wacz' is a damaged or cut-off ZIP"):
        load(tmp_path / "cut.wacz")
    with pytest.raises(ArchiveSparkError, match="no WARC in archive/"):
        load(write_zip(tmp_path / "b.wacz", {"datapackage.json": "{}"}))
    with pytest.raises(ArchiveSparkError, match="is not a WACZ"):
        WaczSpec.from_files(warc(response()))


@pytest.fixture
def two_archives(warc):
    """Their members, and the index of each."""
    paths = [warc(response(URL + name, body=name.encode()), name=f"scratch/{name}.warc.gz") for name in "ab"]
    return {f"archive/{path.name}": path.read_bytes() for path in paths}, [index_of(path) for path in paths]


@pytest.mark.parametrize("listed", [0, 1])
def test_archives_that_the_index_leaves_out_are_read_and_fail_verification(two_archives, tmp_path, listed):
    archives, indexes = two_archives
    path = write_zip(tmp_path / "a.wacz", archives | {"indexes/index.cdx": LEGEND + "".join(indexes[:listed])})
    assert payloads(load(path)) == [b"a", b"b"]
    with pytest.warns(ArchiveWarning):
        assert [problem.filename for problem in verify(path).problems].count("b.warc.gz") == 1


@pytest.mark.parametrize("extra", ["index.cdxj", "index.idx"], ids=["second form", "summary of a missing shard"])
def test_a_package_has_each_capture_once_whatever_else_is_among_its_indexes(two_archives, tmp_path, extra):
    archives, indexes = two_archives
    content = zipnum(indexes, "gone.cdx.gz", 1, as_json=True)[0] if extra == "index.idx" else "".join(indexes)
    members = archives | {"indexes/index.cdx": "".join(indexes), f"indexes/{extra}": content}
    assert payloads(load(write_zip(tmp_path / "a.wacz", members))) == [b"a", b"b"]


def test_namesakes_in_one_package_are_told_apart_by_their_folders(two_archives, tmp_path):
    archives, indexes = two_archives
    members = {name.replace(".warc", "/data.warc"): content for name, content in archives.items()}
    members["indexes/index.cdx"] = "".join(indexes).replace(".warc", "/data.warc")
    assert payloads(load(write_zip(tmp_path / "a.wacz", members))) == [b"a", b"b"]

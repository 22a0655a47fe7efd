import gzip
import pickle
import subprocess

import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, CdxSpec, WarcSpec, has_url, load
from tests.archives import gzipped, response
from tests.indexes import LEGEND, cdx_line, index_of, write_zip
from tests.pywb_server import pywb_command


def page(name):
    return response(f"http://example.org/{name}", body=name.encode())


def payloads(source):
    return sorted(load(source).select("payload").to_polars()["payload"])


@pytest.fixture
def indexed(warc, tmp_path):
    """Writes an archive of pages, and its index beside it or at `cdx`."""

    def write(name, *pages, cdx=None):
        archive = warc(*map(page, pages), name=name)
        index = tmp_path / cdx if cdx else archive.with_name("index.cdxj")
        index.parent.mkdir(exist_ok=True)
        index.write_text(index_of(archive))
        return index

    return write


def test_a_lone_cdx_finds_its_archives_beside_it(indexed):
    assert payloads(indexed("deep/down/a.warc.gz", "a", "b", cdx="index.cdxj")) == [b"a", b"b"]


def test_a_missing_archive_spoils_only_queries_that_need_payloads(tmp_path):
    (tmp_path / "index.cdx").write_text(cdx_line() * 3)
    (tmp_path / "warcs").mkdir()
    records = load(WarcSpec.from_files(tmp_path / "index.cdx", tmp_path / "warcs"))
    assert records.count() == 3
    with pytest.raises(ArchiveSparkError, match=f"'a.warc.gz', which is not in '{tmp_path}/warcs'.*second argument"):
        records.select("title").to_polars()


def test_an_index_without_lengths_fetches_by_offset_alone(warc, tmp_path):
    warc(page("a"), page("b"))
    second = f"http://example.org/b 20200101000000 http://example.org/b text/html 200 - - - {len(gzipped(page('a')))}"
    (tmp_path / "wget.cdx").write_text(f" CDX a b a m s k r M V g u\n{second} crawl.warc.gz <urn:uuid:1>\n")
    rows = load(tmp_path / "wget.cdx").select("surt_url", "payload").to_polars().rows()
    assert rows == [("org,example)/b", b"b")]


@pytest.mark.parametrize("options", [[], ["-9"], ["-j"]])
def test_indexes_written_by_pywb_lead_to_their_payloads(warc, tmp_path, options):
    archive = warc(page("a"), page("b"), name="crawl.warc")
    subprocess.run([pywb_command("cdx-indexer"), *options, "-o", tmp_path / "i.cdx", archive], check=True)
    assert payloads(tmp_path / "i.cdx") == [b"a", b"b"]


def test_a_folder_saved_by_archivespark_is_one_index(warc, tmp_path):
    lines = index_of(warc(page("a"), page("b")), cdx11=True).splitlines(keepends=True)[1:]
    folder = tmp_path / "x.cdx.gz"
    folder.mkdir()
    for number, text in enumerate([*lines, ""]):
        (folder / f"part-0000{number}.gz").write_bytes(gzip.compress(text.encode()))
    (folder / "_complete").touch()
    assert payloads(folder) == payloads(WarcSpec.fromFiles(folder, tmp_path / "*.warc.gz")) == [b"a", b"b"]


def test_a_folder_with_indexes_and_archives_has_each_capture_once(indexed, warc, tmp_path):
    text = indexed("a.warc.gz", "a", "b").read_text()
    (tmp_path / "selection.cdxj").write_text(text.splitlines()[0])
    warc(page("c"), name="not-indexed.warc.gz")
    assert payloads(tmp_path) == payloads([tmp_path, tmp_path / "a.warc.gz"]) == [b"a", b"b", b"c"]


def test_a_stray_index_among_archives_costs_only_its_own_rows(warc, tmp_path):
    warc(page("a"))
    (tmp_path / "elsewhere.cdx").write_text(cdx_line())
    with pytest.warns(ArchiveWarning, match="a.warc.gz"):
        assert set(load(tmp_path).select("payload").to_polars()["payload"]) == {b"a", None}


def test_rows_that_may_repeat_the_archives_beside_them_are_reported(warc, tmp_path):
    archive = warc(page("a"))
    (tmp_path / "nine.cdx").write_text(index_of(archive, cdx11=True).splitlines()[1].rsplit(" ", 2)[0])
    with pytest.warns(ArchiveWarning, match="nine.cdx.*name no file"):
        assert load(tmp_path).count() == 1


def test_with_cdx_trusts_the_indexes_and_indexes_the_rest(indexed, warc, tmp_path):
    index = indexed("a.warc.gz", "a", "left out")
    index.write_text(index.read_text().splitlines()[0])
    indexed("b.warc.gz", "b", cdx="b.cdxj")
    (tmp_path / "b.cdx").write_text(index_of(tmp_path / "b.warc.gz", cdx11=True))
    warc(page("c"), name="c.warc.gz")
    assert payloads(WarcSpec.from_files_with_cdx(tmp_path)) == [b"a", b"b", b"c"]


def test_namesakes_in_different_folders_are_not_confused(indexed, tmp_path):
    crawls = tmp_path / "crawls"
    indexes = [indexed(f"crawls/{folder}/data.warc.gz", name) for folder, name in [(".", "a"), ("x", "b"), ("y", "c")]]
    for source in (crawls, indexes, WarcSpec.from_files(indexes, crawls), WarcSpec.from_files_with_cdx(crawls)):
        rows = load(source).select("filename", "payload").to_polars().rows()
        assert sorted(rows) == [("data.warc.gz", b"a"), ("x/data.warc.gz", b"b"), ("y/data.warc.gz", b"c")]
    load(crawls).save_as_cdx(tmp_path / "all.cdx")
    assert payloads(WarcSpec.from_files(tmp_path / "all.cdx", crawls / "**/*.gz")) == [b"a", b"b", b"c"]


def test_a_name_that_could_mean_two_archives_is_refused(indexed, warc, tmp_path):
    index = indexed("x/data.warc.gz", "a", cdx="index.cdxj")
    warc(page("b"), name="y/data.warc.gz")
    with pytest.raises(ArchiveSparkError, match=r"could be .*x/data.* or .*y/data"):
        payloads(index)


@pytest.mark.parametrize(
    "name", ["../private/a.warc.gz", "{root}/private/a.warc.gz", "file://{root}/private/a.warc.gz", ".."]
)
def test_an_index_cannot_steer_reads_out_of_the_folder(indexed, tmp_path, name):
    index = indexed("private/a.warc.gz", "a", cdx="public/index.cdxj")
    index.write_text(index.read_text().replace("a.warc.gz", name.format(root=tmp_path)))
    for source in (index, WarcSpec.from_files(index, tmp_path / "public")):
        with pytest.raises(ArchiveSparkError, match="which is not in"):
            payloads(source)


def test_an_archive_is_found_though_the_index_has_its_old_path(indexed):
    index = indexed("a.warc.gz", "a")
    index.write_text(index.read_text().replace("a.warc.gz", "D:\\\\crawls\\\\a.warc.gz"))
    assert payloads(index) == [b"a"]


def test_each_run_sees_the_files_as_they_are_now(warc, tmp_path, monkeypatch):
    warc(page("a"), name="crawl/a.warc.gz")
    monkeypatch.chdir(tmp_path)
    spec = WarcSpec.from_files("crawl")
    monkeypatch.chdir("/")
    assert payloads(spec) == [b"a"]
    warc(page("b"), page("c"), name="crawl/a.warc.gz")
    warc(page("d"), name="crawl/new.warc.gz")
    assert payloads(pickle.loads(pickle.dumps(spec))) == payloads(spec) == [b"b", b"c", b"d"]
    assert [file.name for file in spec.files] == ["a.warc.gz", "new.warc.gz"]


def test_other_files_in_a_folder_are_passed_over_only_if_plainly_no_archives(warc, tmp_path):
    archive = warc(page("a"), name="misnamed.txt.gz")
    others = {
        "README.md": ("Lines look like this:\n\n" + cdx_line() + "and so on.\n").encode(),
        "crawl.log.gz": gzip.compress(b'INFO 2020-01-01 {"level": 1}\n'),
        "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
        "_SUCCESS": b"",
        "blob.bin": bytes(range(256)),
        "failed.warc.gz": b"<h1>403 Forbidden</h1>",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    write_zip(tmp_path / "zipped.zip", {"a.warc.gz": archive.read_bytes()})
    records = load(tmp_path)
    with pytest.warns(ArchiveWarning):
        assert records.count() == 1
    reported = {problem.filename for problem in records.report.problems}
    assert reported == {str(tmp_path / name) for name in ("blob.bin", "failed.warc.gz", "zipped.zip")}


def test_an_index_of_nothing_has_no_rows(tmp_path):
    (tmp_path / "a.cdx").write_text(LEGEND)
    assert load(tmp_path / "a.cdx").count() == 0
    for name, content in {"b.cdxj": b"", "c.cdxj.gz": gzip.compress(b"")}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.warns(ArchiveWarning, match="is empty"):
            assert load(tmp_path / name).count() == 0


def test_pages_that_share_a_key_are_told_apart_by_their_urls(warc):
    urls = ["http://www.example.org/", "http://www2.example.org/", "http://www123.example/"]
    records = load(warc(*(response(url, body=url.encode()) for url in urls)))
    assert records.select("surt_url", "domain").to_polars().rows() == [
        ("org,example)/", "example.org"),
        ("org,example)/", "example.org"),
        ("example)/", "www123.example"),
    ]
    assert records.filter(has_url(urls[1])).select("payload").to_polars().item() == urls[1].encode()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: load("notes.txt"), r"notes.txt' is not a web archive.*Pass a WARC"),
        (lambda: load("wide.cdx"), "UTF-16"),
        (lambda: load("*.txt"), "holds no WARC"),
        (lambda: load([]), "is empty"),
        (lambda: load(7), "7.* is not a source"),
        (lambda: WarcSpec.from_files("index.cdxj", "gone"), "gone' does not exist"),
        (lambda: WarcSpec.from_files("a.warc.gz", "index.cdxj"), "the index comes first"),
        (lambda: WarcSpec.from_files_with_cdx("*.gz"), "holds no CDX"),
        (lambda: payloads(CdxSpec.from_files("index.cdxj")), "index without payloads"),
        (lambda: payloads("wayback.cdx"), "does not say which file"),
    ],
)
def test_bad_input_is_named(indexed, tmp_path, monkeypatch, make, message):
    indexed("a.warc.gz", "a")
    (tmp_path / "notes.txt").write_text("Remember the milk.")
    (tmp_path / "wide.cdx").write_text(cdx_line(), "utf-16")
    (tmp_path / "wayback.cdx").write_text("org,example)/ 20200102030405 http://example.org/ text/html 200 - 10\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ArchiveSparkError, match=message):
        make()


def test_specs_and_paths_in_a_list_are_one_collection(indexed, warc, tmp_path):
    spec = WarcSpec.from_files(cdx=indexed("x/data.warc.gz", "a"), warc=tmp_path / "x")
    assert payloads([spec, warc(page("b"), name="y/data.warc.gz")]) == [b"a", b"b"]


@pytest.mark.parametrize(
    "source",
    [
        lambda cdx, data: WarcSpec.from_files(cdx, data / "warcs"),
        lambda cdx, data: WarcSpec.from_files(cdx, data),
        lambda cdx, data: WarcSpec.from_files(cdx, data / "*/*.gz"),
        lambda cdx, data: data,
        lambda cdx, data: data / "*/*.gz",
        lambda cdx, data: [WarcSpec.from_files(data), WarcSpec.from_files(cdx, data)],
    ],
    ids=range(6),
)
def test_the_folder_of_the_archives_is_never_replaced(indexed, tmp_path, source):
    records = load(source(indexed("data/warcs/a.warc.gz", "a", cdx="all.cdxj"), tmp_path / "data"))
    with pytest.raises(ArchiveSparkError, match="never replaced"):
        records.save_as_json(f"{tmp_path}/data/warcs/", overwrite=True)
    assert (tmp_path / "data/warcs/a.warc.gz").exists()
    for _ in range(2):
        records.save_as_json(f"{tmp_path}/data/results/", overwrite=True)


def test_netarchivesuite_index_needs_no_legend(warc, tmp_path):
    warc(page("a"), name="a.warc")
    line = f"http://example.org/a 192.0.2.1 20200101000000 text/html 99 a.warc 0 {'0' * 32}\n"
    (tmp_path / "a.cdx").write_text("@meta {}\n" + line)
    assert payloads(tmp_path / "a.cdx") == [b"a"]

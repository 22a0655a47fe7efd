import json
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from pyarrow.parquet import read_metadata

from archivespark_py import (
    ArchiveSparkError,
    ArchiveWarning,
    CommonCrawlSpec,
    between_dates,
    col,
    has_date,
    has_domain,
    has_url,
    load,
)
from archivespark_py.specs import common_crawl
from tests.archives import digest
from tests.common_crawl import NEW, OLD, SEED_QUERY, TABLE, title, write_crawl
from tests.web_server import Reply

PAGES = [
    ("http://a.example.com/", "eng"),
    ("http://www.example.com/b", "nld,eng"),
    ("http://example.de/", "deu"),
    ("http://example.de:8080/", None),
    ("http://krant.nl/1", "nld"),
    ("http://krant.nl/2", "nld"),
]
DUTCH = ["http://krant.nl/1", "http://krant.nl/2"]


@pytest.fixture
def rows(tmp_path):
    write_crawl(tmp_path, OLD, [("http://old.nl/", None)])
    return write_crawl(tmp_path, NEW, PAGES)


@pytest.fixture(params=["local", "http", "s3"])
def crawl(request, rows, server):
    if request.param == "local":
        return load(CommonCrawlSpec.from_parquet(server.folder / TABLE, warc=server.folder))
    if request.param == "http":
        return load(CommonCrawlSpec.from_parquet(f"{server.url}/{TABLE}/", crawls=[NEW, OLD]))
    bucket = request.getfixturevalue("bucket")
    for path in filter(lambda path: path.is_file(), server.folder.rglob("*")):
        bucket.put(path.relative_to(server.folder).as_posix(), path.read_bytes())
    return load(CommonCrawlSpec.from_parquet(f"{bucket.url}/{TABLE}"))


def urls(dataset):
    return sorted(dataset.select("url").to_polars()["url"])


def assert_right_titles(dataset, count):
    found = dataset.select("url", "title").to_polars()
    assert found["title"].to_list() == list(map(title, found["url"]))
    assert found.height == count


def test_crawls_with_different_schemas_are_one_table_with_payloads(crawl):
    [old] = crawl.filter(col("crawl") == OLD).to_polars().to_dicts()
    assert old["surt_url"] == old["url_surtkey"] == "nl,old)/"
    assert (old["timestamp"], old["fetch_time"]) == ("20170410105831", datetime(2017, 4, 10, 10, 58, 31, tzinfo=UTC))
    assert (old["status"], old["mime"], old["subset"], old["content_languages"]) == (200, "text/html", "warc", None)
    assert old["digest"] == digest(b"<title>Title of http://old.nl/</title>")
    assert crawl.count() == 7
    assert sorted(crawl.group_by("crawl").len().to_polars().rows()) == [(OLD, 1), (NEW, 6)]
    assert crawl.filter(col("subset") == "warc", col("url_host_tld") == "nl").select("subset").count() == 3
    assert_right_titles(crawl, 7)


def test_pruning_loses_no_row(crawl):
    everything = crawl.to_polars().with_columns(host=col("url").str.extract("//([^/:]+)"))
    for condition in [
        col("content_languages") == "nld",
        col("content_languages").is_null(),
        col("content_languages") != "nld",
        col("url_host_tld").is_in(["nl", "com"]),
        (col("url_host_tld") < "de") | (col("crawl") == OLD),
        ~(col("url_host_tld") >= "de"),
        pl.lit("de") < col("url_host_tld"),
        col("url_surtkey").str.starts_with("de,ex"),
        col("warc_record_offset") > 300.5,
        col("status") == 200,
        col("host") == "example.de",
    ]:
        assert urls(crawl.filter(condition)) == sorted(everything.filter(condition)["url"]), condition
    assert urls(crawl.filter(has_domain("example.com"))) == ["http://a.example.com/", "http://www.example.com/b"]
    assert urls(crawl.filter(has_url("krant.nl/2"))) == ["http://krant.nl/2"]
    assert urls(crawl.filter(has_date("2017-04"))) == ["http://old.nl/"]
    assert urls(crawl.filter(between_dates(2016, "2017-04-10 10:58:31"))) == ["http://old.nl/"]


@pytest.mark.parametrize(
    "condition",
    [has_domain("krant.nl"), col("url_host_tld").is_in(["nl"]), col("url_surtkey").str.starts_with("nl,")],
    ids=["domain", "is_in", "starts_with"],
)
def test_filters_skip_other_crawls_and_row_groups(rows, server, condition):
    crawl = load(CommonCrawlSpec.from_parquet(f"{server.url}/{TABLE}/", crawls=[NEW, OLD]))
    assert urls(crawl.filter(col("crawl") == NEW, condition)) == DUTCH
    last_group = read_metadata(next((server.folder / TABLE).glob(f"*{NEW}/*/*.parquet"))).row_group(2)
    starts = {int(request.headers.get("Range", "bytes=0-")[6:].partition("-")[0]) for request in server.requests}
    assert min(starts - {0}) >= last_group.column(0).dictionary_page_offset
    assert not [request for request in server.requests if OLD in request.path]


def test_sql_as_spark_users_type_it_saves_a_subset_that_reloads_and_fetches(rows, tmp_path):
    crawl = load(CommonCrawlSpec.from_parquet(tmp_path / TABLE))
    crawl.sql(SEED_QUERY).save_as_parquet(f"{tmp_path}/dutch/")
    subset = load(CommonCrawlSpec.from_parquet(tmp_path / "dutch", warc=tmp_path))
    assert urls(subset.filter(has_domain("krant.nl"))) == DUTCH
    assert_right_titles(subset, 2)


def test_saved_index_with_our_own_columns_reloads(rows, tmp_path):
    load(tmp_path / "crawl-data" / NEW / "segments").save_as_parquet(tmp_path / "ours.parquet")
    assert load(tmp_path / "ours.parquet").filter(has_date(2021), has_domain("krant.nl")).count() == 2
    assert_right_titles(load(CommonCrawlSpec.from_parquet(tmp_path / "ours.parquet", warc=tmp_path)), 6)
    with pytest.raises(ArchiveSparkError, match="warc=folder"):
        load(tmp_path / "ours.parquet").select("title").to_polars()


def test_frames_and_athena_csv_give_the_same_captures(rows, server):
    athena = server.folder / "result.csv"
    rows.write_csv(athena, quote_style="non_numeric", datetime_format="%Y-%m-%d %H:%M:%S%.3f")
    for frame in (
        rows,
        rows.lazy(),
        rows.to_pandas(),
        pd.read_csv(athena).astype({"warc_record_offset": float}),
        athena,
    ):
        crawl = load(CommonCrawlSpec.from_frame(frame, warc=server.url))
        assert_right_titles(crawl.filter(has_date("2021-04-10"), col("content_languages") == "nld"), 2)


def test_archives_copied_into_one_folder_are_found_by_name(rows, server):
    (server.folder / "flat").mkdir()
    (server.folder / rows["warc_filename"][0]).move_into(server.folder / "flat")
    for place in (server.folder / "flat", f"{server.url}/flat"):
        assert_right_titles(load(CommonCrawlSpec.from_frame(rows, warc=place)), 6)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"name": ["a"]}, "no index of captures"),
        ({"url": ["a"], "warc_record_offset": ["1.23E+08"]}, "'1.23E\\+08' under warc_record_offset"),
        ({"url": ["a"], "warc_record_offset": ["200.000"]}, "'200.000' under warc_record_offset"),
        ({"url": ["a"], "fetch_time": ["01/02/2021 10:58:31"]}, "under fetch_time"),
    ],
)
def test_unreadable_frame_is_refused_with_the_cause(frame, message):
    with pytest.raises(ArchiveSparkError, match=message):
        CommonCrawlSpec.from_frame(pl.DataFrame(frame))


def test_csv_from_a_spreadsheet_is_read_but_its_total_is_refused(tmp_path):
    text = "Results\nURL;WARC Filename;warc_record_offset\nhttp://a.nl/;a.warc;1.234.567\n"
    (tmp_path / "a.csv").write_text(text)
    rows = load(CommonCrawlSpec.from_frame(tmp_path / "a.csv")).select("filename", "offset")
    assert rows.to_polars().rows() == [("a.warc", 1234567)]
    (tmp_path / "a.csv").write_text(f"{text}Total;;1.234.567")
    with pytest.raises(ArchiveSparkError, match="'Total' under url"):
        CommonCrawlSpec.from_frame(tmp_path / "a.csv")


def test_revisit_in_the_remote_table_is_reported_without_searching_other_crawls(rows, server):
    mime = pl.when(col("url") == DUTCH[0]).then(pl.lit("warc/revisit")).otherwise("content_mime_type")
    rows.with_columns(content_mime_type=mime).write_parquet(next((server.folder / TABLE).glob(f"*{NEW}/*/*.parquet")))
    crawl = load(CommonCrawlSpec.from_parquet(f"{server.url}/{TABLE}/", crawls=[NEW, OLD]))
    with pytest.warns(ArchiveWarning, match="unresolved revisit"):
        titles = crawl.filter(col("crawl") == NEW, has_domain("krant.nl")).select("title").to_polars()
    assert titles.rows() == [(None,), (title(DUTCH[1]),)]
    assert not [request for request in server.requests if OLD in request.path]


def test_damaged_part_is_named(rows, tmp_path):
    (tmp_path / TABLE / "part-9.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(ArchiveSparkError, match=r"part-9\.parquet' as Parquet"):
        CommonCrawlSpec.from_parquet(tmp_path / TABLE)


def test_bucket_is_read_over_the_web_without_aws_credentials(rows, server, monkeypatch):
    monkeypatch.setattr(common_crawl, "DATA", server.url)
    monkeypatch.setattr(common_crawl, "INDEX_SERVER", server.url)
    monkeypatch.setattr("archivespark_py.storage.object_stores.has_aws_credentials", lambda: False)
    server.routes["/collinfo.json"] = Reply(json.dumps([{"id": NEW}, {"id": OLD}]).encode())
    assert_right_titles(load(CommonCrawlSpec.from_parquet(f"s3://commoncrawl/{TABLE}/")), 7)
    assert load(CommonCrawlSpec.from_parquet(f"s3://commoncrawl/{TABLE}/crawl={OLD}/subset=warc")).count() == 1


def test_query_reads_every_page_of_the_latest_crawls(rows, server):
    lines = [
        {"urlkey": row["url_surtkey"], "timestamp": "20210410105831", "url": row["url"], "status": "200"}
        | {"filename": row["warc_filename"], "languages": row["content_languages"]}
        | {"offset": str(row["warc_record_offset"]), "length": str(row["warc_record_length"])}
        for row in rows.filter(col("url_host_tld") == "nl").to_dicts()
    ]
    nothing = Reply(b'{"message": "No Captures found for: krant.nl"}', 404)

    def index(request):
        if request.argument("showNumPages"):
            return Reply(b'{"pages": 3, "pageSize": 5, "blocks": 11}')
        line = [lines[0], None, lines[1]][int(request.argument("page", 0))]
        return Reply(json.dumps(line).encode() + b"\n") if line else nothing

    server.routes["/collinfo.json"] = Reply(json.dumps([{"id": NEW}, {"id": OLD}, {"id": "CC-MAIN-2012"}]).encode())
    server.routes |= {f"/{NEW}-index": index, f"/{OLD}-index": nothing}
    found = load(CommonCrawlSpec.from_query("*.krant.nl", crawls=2, warc=server.url, server=server.url))
    assert found.select("crawl", "content_languages").to_polars().rows() == [(NEW, "nld")] * 2
    assert_right_titles(found, 2)
    with pytest.raises(ArchiveSparkError, match="HTTP 404"):
        load(CommonCrawlSpec.from_query("krant.nl", crawls="CC-MAIN-1999-01", server=server.url)).count()


@pytest.mark.parametrize("remote", [False, True])
def test_values_in_folder_names_are_read_as_they_were_written(rows, server, remote):
    columns = ["content_mime_type", "content_languages", "fetch_status"]
    rows.to_pandas().to_parquet(server.folder / "parted", partition_cols=columns)
    crawl = load(CommonCrawlSpec.from_parquet(f"{server.url if remote else server.folder}/parted/"))
    pages = crawl.filter(content_mime_type="text/html", status=200).select("url", "content_languages")
    assert sorted(pages.to_polars().rows()) == sorted(PAGES)
    assert pages.filter(content_languages="nld,eng").count() == 1


def test_files_that_lack_a_column_of_the_others_are_still_searched(rows, tmp_path):
    whole, selection, ours = (tmp_path / f"{name}.parquet" for name in ("whole", "selection", "ours"))
    rows.write_parquet(whole)
    rows.select("url", "warc_filename").write_parquet(selection)
    rows.select("url", timestamp=pl.lit("20210101000000")).write_parquet(ours)
    dutch = load(CommonCrawlSpec.from_parquet([whole, selection, ours])).filter(has_domain("krant.nl"))
    assert (dutch.count(), dutch.filter(has_date(2021)).count()) == (6, 4)


def test_unfinished_parts_that_spark_left_are_not_read(rows, tmp_path):
    for name in ("part-0.parquet", "_temporary/0/part-0.parquet"):
        rows.write_parquet(tmp_path / "saved" / name, mkdir=True)
    assert load(CommonCrawlSpec.from_parquet(tmp_path / "saved")).count() == len(PAGES)

"""A small crawl laid out like Common Crawl's: WARC files, the columnar index and its lists of paths."""

import gzip
from datetime import UTC, datetime
from itertools import accumulate

import polars as pl
import pyarrow.parquet
from surt import surt

from tests.archives import digest, gzipped, response

TABLE = "cc-index/table/cc-main/warc"
OLD, NEW = "CC-MAIN-2017-13", "CC-MAIN-2021-17"
SEED_QUERY = (
    "SELECT url, warc_filename, warc_record_offset, warc_record_length FROM ccindex "
    'WHERE content_languages="nld" '
    'AND (content_mime_detected="text/html" OR content_mime_detected="application/xhtml+xml")'
)


def title(url):
    return f"Title of {url}"


def write_crawl(root, crawl, pages):
    """`pages` are pairs of a URL and its languages. A crawl from 2017 has the older schema and INT96 times."""
    when, filename = f"{crawl[8:12]}0410105831", f"crawl-data/{crawl}/segments/1.3/warc/{crawl}-00000.warc.gz"
    bodies = [f"<title>{title(url)}</title>".encode() for url, _ in pages]
    members = [gzipped(response(url, when, body)) for (url, _), body in zip(pages, bodies, strict=True)]
    (root / filename).parent.mkdir(parents=True)
    (root / filename).write_bytes(b"".join(members))
    rows = pl.DataFrame(
        {
            "url_surtkey": [surt(url) for url, _ in pages],
            "url": [url for url, _ in pages],
            "url_host_tld": [url.split("/")[2].split(".")[-1] for url, _ in pages],
            "fetch_time": datetime.strptime(when, "%Y%m%d%H%M%S").replace(tzinfo=UTC),
            "fetch_status": pl.Series([200] * len(pages), dtype=pl.Int16),
            "content_digest": [digest(body).removeprefix("sha1:") for body in bodies],
            "content_mime_type": "text/html",
            "content_mime_detected": "text/html",
            "content_languages": [languages for _, languages in pages],
            "warc_filename": filename,
            "warc_record_offset": pl.Series([0, *accumulate(map(len, members))][:-1], dtype=pl.Int32),
            "warc_record_length": pl.Series(list(map(len, members)), dtype=pl.Int32),
        }
    ).sort("url_surtkey")
    part = f"{TABLE}/crawl={crawl}/subset=warc/part-00000.gz.parquet"
    (root / part).parent.mkdir(parents=True)
    (root / part).with_name("_SUCCESS").touch()
    table = rows.drop("content_languages") if crawl == OLD else rows.cast({"fetch_time": pl.Datetime("ms", "UTC")})
    pyarrow.parquet.write_table(table.to_arrow(), root / part, 2, use_deprecated_int96_timestamps=crawl == OLD)
    (root / f"crawl-data/{crawl}/cc-index-table.paths.gz").write_bytes(gzip.compress(f"{part}\n".encode()))
    return rows

"""The columns of Common Crawl's columnar index, and how ours follow from them."""

import operator
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import reduce

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index import cdx_values
from archivespark_py.index.key_ranges import key_ranges
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA

SOURCES = {
    "surt_url": "url_surtkey",
    "timestamp": "fetch_time",
    "mime": "content_mime_type",
    "status": "fetch_status",
    "digest": "content_digest",
    "redirect_url": "fetch_redirect",
    "length": "warc_record_length",
    "offset": "warc_record_offset",
    "filename": "warc_filename",
}
ADDED_OVER_THE_YEARS = dict.fromkeys(
    ("content_charset", "content_languages", "fetch_redirect", "content_truncated", "url_host_name_reversed"),
    pl.String(),
)
FETCH_TIME = pl.Datetime("us", "UTC")
INTEGERS = ("url_port", "fetch_status", "warc_record_length", "warc_record_offset", "status", "length", "offset")
_MOST_KEY_RANGES = 400


def check_is_index(schema: Collection[str], name: str) -> None:
    if not {"url", "warc_filename", "filename"} & set(schema):
        raise ArchiveSparkError(
            f"{name} is no index of captures: its columns are {', '.join(schema) or 'none'}. "
            "Select url, warc_filename, warc_record_offset and warc_record_length when you make it."
        )


def with_proper_types(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """A CSV file has only text, and pandas makes floats of integers that have gaps."""
    for column in frame:
        if column.name == "fetch_time":
            proper = _times(column) if column.dtype == pl.String else column.cast(FETCH_TIME)
        elif column.name in INTEGERS and not column.dtype.is_integer():
            text = column.cast(pl.String).str.strip_chars().str.replace(r"\.00?$", "")
            # Thousands may be set apart, but 200.000 could also be 200.
            grouped = text.str.contains(r"^\d{1,3}([.,'\s]\d{3})+$") & ~text.str.contains(r"^\d+[.,]000$")
            text = text.str.replace_all(r"\D", "").zip_with(grouped.fill_null(False), text)
            proper = text.str.to_integer(strict=False)
        elif column.name in (*SOURCES.values(), "url"):
            proper = column if column.dtype.is_integer() else column.cast(pl.String)
        else:
            continue
        if not (unread := column.filter(proper.is_null() & column.is_not_null())).is_empty():
            example = "2021-04-10 10:58:31" if column.name == "fetch_time" else "1234"
            raise ArchiveSparkError(f"{name} has {unread[0]!r} under {column.name}. Write it like {example}.")
        frame = frame.with_columns(proper)
    return frame


def _times(texts: pl.Series) -> pl.Series:
    """Year first only: 01/02/2021 could be either of two days."""
    plain = texts.str.replace("T", " ", n=1).str.replace(r" ?(Z|U[T ]C|\+00:?00)$", "").str.replace_all("/", "-")
    with_full_year = plain.set(~plain.str.contains(r"^\d{4}").fill_null(False), None)
    return with_full_year.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", time_zone="UTC", strict=False)


def stored_columns(wanted: Collection[str], schema: Mapping[str, pl.DataType]) -> list[str]:
    """What must be read for the wanted columns. Just to count rows, a column of numbers costs least."""
    needed = {*wanted, *(SOURCES[name] for name in wanted if name in SOURCES)}
    if "surt_url" in wanted:
        needed.add("url")
    return [name for name in schema if name in needed] or [min(schema, key=lambda name: not schema[name].is_integer())]


def conditions(scan: Scan, schema: Mapping[str, pl.DataType], everywhere: Collection[str]) -> list[pl.Expr]:
    """What the wanted rows satisfy, in terms of stored columns so that their statistics apply.

    Only the columns that are `everywhere` can stand for ours: another file may have the same facts under our names.
    """
    derived = {name for name, source in SOURCES.items() if source in schema}
    stored = {name for name in schema if name not in derived and INDEX_SCHEMA.get(name, schema[name]) == schema[name]}
    found = [condition for condition in scan.filters if stored.issuperset(condition.meta.root_names() or [""])]
    bounds = scan.bounds
    if bounds.urls and "url_surtkey" in everywhere:
        key, ranges = pl.col("url_surtkey"), sorted(one for match in bounds.urls for one in key_ranges(match))
        if len(ranges) > _MOST_KEY_RANGES:
            ranges = [(ranges[0][0], max(high for _, high in ranges))]
        found.append(reduce(operator.or_, ((key >= low) & (key < high) for low, high in ranges)))
    if bounds.statuses and "fetch_status" in everywhere:
        found.append(pl.col("fetch_status").is_in(sorted(bounds.statuses)))
    if "fetch_time" in everywhere and schema["fetch_time"] == FETCH_TIME:
        if start := _moment(bounds.start, 0):
            found.append(pl.col("fetch_time") >= start)
        if end := _moment(bounds.end, 999_999):
            found.append(pl.col("fetch_time") <= end)
    return found


def _moment(timestamp: str | None, microsecond: int) -> datetime | None:
    """A bound may name the 31st of any month, which is no day: the next month's first stands in for it."""
    if not timestamp:
        return None
    try:
        return datetime.strptime(timestamp, "%Y%m%d%H%M%S").replace(microsecond=microsecond, tzinfo=UTC)
    except ValueError:
        month = timestamp[4:6]
        return (
            _moment(f"{timestamp[:4]}{int(month) + 1:02}01000000", 0) if microsecond and "00" < month < "12" else None
        )


def with_our_columns(frame: pl.DataFrame, wanted: Collection[str]) -> pl.DataFrame:
    """Our own columns, as `save_as_parquet` writes them, stand where Common Crawl's are absent."""
    ours = {name: frame[source] for name, source in SOURCES.items() if name in wanted and source in frame}
    if "timestamp" in ours:
        ours["timestamp"] = ours["timestamp"].dt.strftime("%Y%m%d%H%M%S")
    if "mime" in ours:
        ours["mime"] = cdx_values.mimes(ours["mime"], None)
    if "digest" in ours:
        ours["digest"] = cdx_values.normal_digests(ours["digest"])
    for name in ours.keys() & frame.columns:
        ours[name] = ours[name].fill_null(frame[name]) if ours[name].has_nulls() else ours[name]
    if "surt_url" in wanted and "url" in frame:
        absent = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        ours["surt_url"] = cdx_values.surt_keys(
            ours.get("surt_url", frame.get_column("surt_url", default=absent)), frame["url"]
        )
    return frame.with_columns(**ours)

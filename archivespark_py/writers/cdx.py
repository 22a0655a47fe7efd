"""CDX and CDXJ files, sorted bytewise, as pywb and OpenWayback need them."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.cdx import JSON_KEYS
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.writers.base import Writer
from archivespark_py.writers.sorted_lines import write_sorted

LEGEND = b" CDX N b a m s k r M S V g\n"
_JSON_COLUMNS = ("url", "mime", "status", "digest", "length", "offset", "filename", "redirect_url", "meta")
_REQUEST_COLUMNS = ("_request_body", "_method")
_BREAKS = {"\t": "%09", "\n": "%0A", "\r": "%0D"}


class CdxWriter(Writer):
    """Takes the index columns, and those of the indexer where the spec has them."""

    extension = ".cdx"

    def __init__(self, cdxj: bool = False) -> None:
        self.cdxj = cdxj
        if cdxj:
            self.extension = ".cdxj"  # type: ignore[misc]

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        if not self.cdxj:
            sink.write(LEGEND)
        write_sorted((self._lines(frame) for frame in frames), sink)

    def _lines(self, frame: pl.DataFrame) -> pl.Series:
        _refuse_unreachable(frame)
        return _cdxj_lines(frame) if self.cdxj else _cdx_lines(frame)


def _refuse_unreachable(frame: pl.DataFrame) -> None:
    if "_position" not in frame or not frame["offset"].has_nulls():
        return
    names = frame.filter(pl.col("offset").is_null(), pl.col("_position").is_not_null())["filename"]
    if len(names):
        raise ArchiveSparkError(
            f"A CDX cannot point into '{names[0]}', whose records are compressed together and not one by one. "
            "Recompress it, with save_as_warc or `warcio recompress`, and index the result; "
            "or query it without a CDX."
        )


def _field(frame: pl.DataFrame, name: str) -> pl.Expr:
    """Text that stays one field of one line. A file name keeps its spaces, which readers need in order to open it."""
    field = pl.col(name)
    if frame.schema[name] != pl.String:
        return field.cast(pl.String).fill_null("-")
    if name == "digest":  # A digest goes without its label where its length tells the algorithm.
        for label, length in (("sha256:", 64), ("sha1:", 32)):
            is_usual = pl.col(name).str.len_bytes() == len(label) + length
            field = pl.when(is_usual).then(pl.col(name).str.strip_prefix(label)).otherwise(field)
    escapes = _BREAKS if name == "filename" else _BREAKS | {" ": "%20"}
    return field.str.replace_many(escapes).replace("", None).fill_null("-")


def _cdx_lines(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.concat_str([_field(frame, name) for name in INDEX_SCHEMA], separator=" ")).to_series()


def _cdxj_lines(frame: pl.DataFrame) -> pl.Series:
    """As `json.dumps` spaces them. Every value is text, and an absent one is left out."""
    columns = [name for name in (*_JSON_COLUMNS, *_REQUEST_COLUMNS) if name in frame]
    members = [f'"{JSON_KEYS[name][0]}": ' + _json_text(name) for name in columns if frame[name].count()]
    body = pl.concat_str(members or [pl.lit("")], separator=", ", ignore_nulls=True)
    return frame.select(
        pl.format("{} {} {{{}}}", _field(frame, "surt_url"), _field(frame, "timestamp"), body)
    ).to_series()


def _json_text(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    encoded = pl.struct(v=text).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return pl.when(text.is_not_null()).then(encoded)

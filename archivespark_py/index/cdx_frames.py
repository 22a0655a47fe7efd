"""CDX and CDXJ text to index rows.

Polars reads a block in bulk and marks the lines that are not plainly right. Only those go through `formats.cdx`.
"""

import io
from collections.abc import Callable, Collection
from itertools import islice, pairwise

import polars as pl

from archivespark_py.formats.cdx import (
    FILENAMES,
    JSON_KEYS,
    NUMBERS,
    Layout,
    Line,
    clean_text,
    is_remark,
    read_legend,
    read_line,
)
from archivespark_py.index import cdx_values
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.report import Problem

CDX_COLUMNS: dict[str, pl.DataType] = {
    name: pl.Int64() if name in NUMBERS else pl.String() for name in JSON_KEYS if name.startswith("_")
}
MOST_PROBLEMS_LISTED = 10_000
_SCHEMA = INDEX_SCHEMA | CDX_COLUMNS
_LINE, _PLAIN, _SURPLUS = "line", "plain", "surplus"


class CdxParser:
    """Reads one index, block after block. The rows never depend on which columns are wanted."""

    def __init__(self, name: str, columns: Collection[str], report: Callable[[Problem], None]) -> None:
        self._name, self._report = name, report
        self._wanted = [column for column in _SCHEMA if column in columns] or ["status"]
        needed = {*self._wanted, "status"}
        if "surt_url" in needed:
            needed.add("url")
        if "mime" in needed:
            needed.add("_original_offset")
        self._needed = [column for column in _SCHEMA if column in needed]
        self._legend: Layout | None = None
        self._lines_read = self._problems = 0

    def parse(self, block: bytes) -> pl.DataFrame:
        """The rows of some whole lines."""
        block = self._after_legend(block)
        bulk = self._in_bulk(block)
        if bulk is not None and bulk[_PLAIN].all():
            rows = self._values(bulk)
            self._lines_read += bulk.height
            return rows
        return pl.concat(self._parse_untidy(lines) for lines in _runs_under_one_legend(clean_text(block)))

    def lost(self, reason: str) -> None:
        """Report that lines are missing at this point."""
        self._problem(0, f"{reason}, so index lines are missing here")

    def finish(self) -> None:
        if (unlisted := self._problems - MOST_PROBLEMS_LISTED) > 0:
            self._report(Problem(self._name, None, f"{unlisted:,} more faulty lines are not listed"))

    def _after_legend(self, block: bytes) -> bytes:
        """Takes the usual legend on the first line out of the way of the bulk reader."""
        end = block.find(b"\n", 0, 200) + 1
        if end and (legend := read_legend(clean_text(block[:end]).removesuffix("\n"))):
            self._legend = legend
            self._lines_read += 1
            return block[end:]
        return block

    def _parse_untidy(self, lines: list[str]) -> pl.DataFrame:
        """`lines` ends with what follows the last line end."""
        self._legend = read_legend(lines[0]) or self._legend
        bulk = self._in_bulk("\n".join(lines).encode())
        odd = range(len(lines)) if bulk is None else bulk.filter(~pl.col(_PLAIN))[_LINE]
        found = [(at, line) for at in odd if (line := self._one_line(lines, at))]
        schema = {_LINE: pl.UInt32} | dict.fromkeys(self._needed, pl.String)
        rows = pl.DataFrame([(at, *map(line.fields.get, self._needed)) for at, line in found], schema, orient="row")
        if bulk is not None:
            rows = pl.concat([rows, bulk.filter(_PLAIN).drop(_PLAIN)], how="diagonal_relaxed").sort(_LINE)
        rows = self._values(rows)
        self._lines_read += len(lines) - 1
        return rows

    def _one_line(self, lines: list[str], at: int) -> Line | None:
        text = lines[at]
        if is_remark(text) or read_legend(text):
            return None
        if not (line := self._capture(text, has_line_end=at < len(lines) - 1)):
            self._problem(at, f"not a CDX or CDXJ line: {text[:100]!r}")
        return line

    def _capture(self, text: str, has_line_end: bool) -> Line | None:
        """A line that fits a shorter layout than the file's counts only if it does not look cut short."""
        line = read_line(text, self._legend)
        if line and self._legend and 0 < len(line.layout) < len(self._legend):
            return line if has_line_end and line.fields[line.layout[-1]] else None
        return line

    def _in_bulk(self, block: bytes) -> pl.DataFrame | None:
        """One row per line, read like the first capture in the block."""
        head = (clean_text(line).partition("\n") for line in islice(io.BytesIO(block), 50))
        first = next(filter(None, (self._capture(text, bool(end)) for text, end, _ in head)), None)
        if not first:
            return None
        self._legend = self._legend or first.layout or None
        try:
            return _cdx_lines(block, first.layout, self._needed) if first.layout else _cdxj_lines(block, self._needed)
        except pl.exceptions.PolarsError:
            return None

    def _values(self, fields: pl.DataFrame) -> pl.DataFrame:
        columns = {name: fields[name] for name in self._needed if name in fields}
        for name in columns.keys() & NUMBERS:
            columns[name] = self._numbers(columns[name], fields[_LINE])
        if "surt_url" in self._wanted:
            absent = pl.Series("surt_url", [None], pl.String).new_from_index(0, fields.height)
            columns["surt_url"] = cdx_values.surt_keys(columns.get("surt_url", absent), columns.get("url", absent))
        if "mime" in columns:
            columns["mime"] = cdx_values.mimes(columns["mime"], columns.get("_original_offset"))
        if "digest" in columns:
            columns["digest"] = cdx_values.normal_digests(columns["digest"])
        for name in self._wanted:
            if name not in columns:
                columns[name] = pl.Series(name, [None], _SCHEMA[name]).new_from_index(0, fields.height)
        return pl.DataFrame([columns[name] for name in self._wanted])

    def _numbers(self, texts: pl.Series, lines: pl.Series) -> pl.Series:
        numbers = texts.cast(pl.Int64, strict=False)
        if numbers.null_count() > texts.null_count():
            for at in (numbers.is_null() & texts.is_not_null()).arg_true():
                self._problem(lines[at], f"the {texts.name} {texts[at][:40]!r} is not a number, and is read as null")
        lowest = 0 if texts.name.endswith("offset") else 1  # Writers put 0 or -1 for an unknown status or length.
        too_low = numbers < lowest
        return numbers.set(too_low.fill_null(False), None) if too_low.any() else numbers

    def _problem(self, at: int, reason: str) -> None:
        self._problems += 1
        if self._problems <= MOST_PROBLEMS_LISTED:
            self._report(Problem(self._name, None, reason, self._lines_read + at + 1))


def _runs_under_one_legend(text: str) -> list[list[str]]:
    """The lines, divided wherever a legend differs from the one before. All runs but the last end with ''."""
    lines = text.split("\n")
    starts, current = [0], None
    if "CDX " in text:
        for at, line in enumerate(lines):
            if "CDX " in line and (legend := read_legend(line)) and legend != current:
                starts.append(at)
                current = legend
    return [[*lines[start:end], ""] for start, end in pairwise(starts)] + [lines[starts[-1] :]]


def _cdx_lines(block: bytes, layout: Layout, needed: list[str]) -> pl.DataFrame:
    last = layout[-1]
    lines = pl.scan_csv(
        block,
        has_header=False,
        separator=" ",
        quote_char=None,
        schema=dict.fromkeys((*layout, _SURPLUS), pl.String),
        infer_schema_length=0,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        row_index_name=_LINE,
    )
    checks = [pl.col(_SURPLUS).is_null(), _is_timestamp(pl.col("timestamp")), _fits(last)]
    if last == "_original_filename":
        checks += [_fits("offset"), _fits("filename")]
    if "status" in layout:
        checks.append((pl.col("status").str.len_bytes() == 3) | (pl.col("status") == "-"))
    fields = [_or_null(pl.col(name)) for name in needed if name in layout]
    is_plain = pl.all_horizontal(checks).fill_null(False).alias(_PLAIN)
    return lines.select(_LINE, *fields, is_plain).collect(engine="in-memory").rechunk()


def _fits(name: str) -> pl.Expr:
    """Whether a field has its proper form, which tells apart layouts that have as many fields as each other."""
    field = pl.col(name)
    if name in FILENAMES:
        starts_like_number = pl.when(field < "<").then(field)  # Spares most names the cast.
        return starts_like_number.cast(pl.Int64, strict=False).is_null() & ~field.str.starts_with("<")
    if name in NUMBERS:
        return field.cast(pl.Int64, strict=False).is_not_null()
    return field.str.starts_with("<") if name == "u" else field.is_not_null()


def _cdxj_lines(block: bytes, needed: list[str]) -> pl.DataFrame:
    keys = {name: JSON_KEYS[name][0] for name in ("url", *needed) if name in JSON_KEYS}
    parts = pl.col("text").str.splitn(" ", 3).struct.rename_fields(["surt_url", "timestamp", "json"])
    json = pl.when(pl.col("json").str.starts_with("{") & pl.col("json").str.ends_with("}")).then("json")
    values = pl.col("json").struct
    fields = [
        _or_null(values.field(keys[name]) if name in keys else pl.col(name)).replace("", None).alias(name)
        for name in needed
    ]
    is_plain = _is_timestamp(pl.col("timestamp")) & values.field("url").is_not_null()
    return (
        pl.scan_lines(block, name="text", row_index_name=_LINE)
        .select(_LINE, parts.struct.unnest())
        .with_columns(json.str.json_decode(pl.Struct(dict.fromkeys(keys.values(), pl.String))))
        .select(_LINE, *fields, is_plain.fill_null(False).alias(_PLAIN))
        .collect()
    )


def _is_timestamp(text: pl.Expr) -> pl.Expr:
    return (text.str.len_bytes() == 14) & (text.cast(pl.Int64, strict=False) >= 10**13)


def _or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "-").then(text)

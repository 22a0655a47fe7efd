"""CSV that opens rightly in a spreadsheet and in pandas."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

import polars as pl

from archivespark_py.writers.base import Writer
from archivespark_py.writers.plain_values import as_text, flattened

# Spreadsheets in East Asian locales also take the full-width signs.
_STARTS_A_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
_IS_HARMLESS = r"^(?:-|[+-][0-9]+(?:\.[0-9]+)?)$"


@dataclass(frozen=True)
class CsvWriter(Writer):
    """`bom` is the mark without which Excel reads UTF-8 in a legacy encoding."""

    separator: str = ","
    escape_formulas: bool = True
    bom: bool = True

    @property
    def extension(self) -> str:  # type: ignore[override]
        return ".tsv" if self.separator == "\t" else ".csv"

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        for number, frame in enumerate(frames):
            if not number:
                sink.write(BOM_UTF8 * self.bom)
                self._write_rows(pl.DataFrame([frame.columns], orient="row"), sink)
            self._write_rows(pl.DataFrame([flattened(column) for column in frame]), sink)

    def _write_rows(self, frame: pl.DataFrame, sink: BinaryIO) -> None:
        # pandas ends a value at a NUL.
        text = pl.col(pl.String).str.replace_all("\0", "\ufffd", literal=True)
        frame = frame.with_columns(text)
        if self.escape_formulas:
            text = pl.col(pl.String)
            is_formula = text.str.contains(_STARTS_A_FORMULA) & ~text.str.contains(_IS_HARMLESS)
            frame = frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
        frame = as_text(frame)
        if frame.width == 1:  # readers skip a blank line, and with it the row
            frame = frame.fill_null("")
        # LibreOffice splits at semicolons and tabs as well, so what follows one outside quotes could be a formula.
        value = pl.all()
        needs_quotes = value.str.contains(rf'^\s*$|["\r\n\t,;\x{ord(self.separator):02x}]')
        quoted = '"' + value.str.replace_all('"', '""', literal=True) + '"'
        frame = frame.select(pl.when(needs_quotes).then(quoted).otherwise(value).name.keep())
        frame.write_csv(sink, include_header=False, separator=self.separator, quote_style="never")

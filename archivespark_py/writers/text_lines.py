"""Plain text, one line for each row."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from archivespark_py.writers.base import Writer
from archivespark_py.writers.plain_values import as_text

# A tab, and whatever Python's `splitlines` takes for the end of a line.
_BREAKS = r"[\t\n\v\f\r\x1c-\x1e\x{85}\x{2028}\x{2029}]+"


class TextWriter(Writer):
    """Tabs separate the columns, so tabs and line breaks within a value become a space."""

    extension = ".txt"

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        for frame in frames:
            lines = as_text(frame).select(pl.all().str.replace_all(_BREAKS, " "))
            lines.write_csv(sink, include_header=False, separator="\t", quote_style="never")

"""Methods that show a dataset."""

from typing import Any

import orjson
import polars as pl

from archivespark_py.dataset.explanation import explanation
from archivespark_py.dataset.handing_over import HandingOver
from archivespark_py.dataset.rows import Row
from archivespark_py.dataset.saving import Saving
from archivespark_py.writers.json_lines import encoded


class Text(str):
    """Text that a notebook or prompt shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


class Looking(HandingOver, Saving):
    @property
    def columns(self) -> list[str]:
        """The names of the output's columns."""
        return list(self._scope.visible)

    @property
    def schema(self) -> dict[str, Any]:
        """The output's columns and their Polars types; `Unknown` where only the values can tell."""
        return {name: slot.dtype or pl.Unknown() for name, slot in self._scope.visible.items()}

    def count(self) -> int:
        """The number of rows. Opens no archive unless a filter needs to."""
        with self._running() as run:
            return self._engine.count(self._query, run)

    def peek(self) -> Row | None:
        """The first record, or None if there is none."""
        rows = list(self._rows(self.head(1)._query))
        return rows[0] if rows else None

    def peek_json(self) -> str:
        """The first record as `save_as_json` would write it, indented; `null` if there is none."""
        writer, outputs = self._as_json()
        first = next(writer.objects(self._collect(self.head(1)._asking(outputs))), None)
        return Text(encoded(first, orjson.OPT_INDENT_2).decode())

    def to_json_strings(self) -> list[str]:
        """Each record as a line of `save_as_json`."""
        writer, outputs = self._as_json()
        return [encoded(row).decode() for frame in self._frames(self._asking(outputs)) for row in writer.objects(frame)]

    def show(self, n: int = 20) -> None:
        """Print the first rows as a table."""
        frame = self._collect(self.head(n)._query)
        with pl.Config(tbl_rows=n, tbl_cols=-1, fmt_str_lengths=80, tbl_hide_dataframe_shape=True):
            print(frame)

    def explain(self) -> str:
        """The plan, and the captures, bytes and requests that it will cost. Runs the index phase to count them."""
        return Text(explanation(self._query, self._scope, self._collect))

    def __repr__(self) -> str:
        return f"<Dataset of {self._query.spec!r}: {', '.join(self.columns)}>"

    peekJson, toJsonStrings = peek_json, to_json_strings

"""Methods that show a dataset. The displays are imported on use, so that a script does not wait for them."""

import os
from typing import TYPE_CHECKING, Any

import orjson
import polars as pl

from archivespark_py.dataset.explanation import explanation
from archivespark_py.dataset.handing_over import HandingOver
from archivespark_py.dataset.rows import Row
from archivespark_py.dataset.saving import Saving
from archivespark_py.dataset.scope import Scope
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import CAPTURE
from archivespark_py.writers.json_lines import encoded

if TYPE_CHECKING:
    from archivespark_py.notebook.summary import Summary

_LEAST_TELLING_FIRST = ("surt_url", "meta", "redirect_url", "digest", "offset", "filename", "length", "mime", "status")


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
        """The first record as `save_as_json` would write it, indented; `null` if there is none.

        A notebook shows it as a tree that folds.
        """
        from archivespark_py.notebook.plain import printable
        from archivespark_py.notebook.tree import JsonText

        writer, outputs = self._as_json()
        first = next(writer.objects(self._collect(self.head(1)._asking(outputs))), None)
        return JsonText(printable(encoded(first, orjson.OPT_INDENT_2).decode()))

    def to_json_strings(self) -> list[str]:
        """Each record as a line of `save_as_json`."""
        writer, outputs = self._as_json()
        return [encoded(row).decode() for frame in self._frames(self._asking(outputs)) for row in writer.objects(frame)]

    def show(self, n: int = 20, truncate: bool = True) -> None:
        """Show the first rows as a table that fits the screen; with `truncate=False`, every value whole."""
        from archivespark_py.notebook.plain import counted
        from archivespark_py.notebook.table import table

        frame = self._collect(self.head(n)._query)
        caption = ("first " if frame.height == n else "") + counted(frame.height, "row")
        spare = _LEAST_TELLING_FIRST if self._scope.nested is not None else ()
        table(frame.to_dict(as_series=False), caption, truncate, spare).show()

    def summary(self) -> Summary:
        """Captures over time, and by domain, media type and status, from one pass over the index."""
        from archivespark_py.dataset.tallies import TALLIED, summarised

        if not self._scope.captures:
            raise ArchiveSparkError("summary counts captures, and after group_by or sql a row is none. Call it before.")
        reference = [slot.id for slot in Scope.of(self._query.spec).identity]
        repeats_captures = len(self._scope.identity) > len(reference)  # as after explode or join
        captures = self.distinct(reference) if repeats_captures else self
        outputs = {name: self._scope.slot(CAPTURE + name) for name in TALLIED}
        source = "a selection from " * bool(self._query.steps or self._query.stored) + self._source_name()
        return summarised(self._frames(captures._asking(outputs)), source, self._query.spec.locations)

    def explain(self) -> str:
        """The plan, and the captures, bytes and requests that it will cost. Runs the index phase to count them."""
        return Text(explanation(self._query, self._scope, self._collect))

    def help(self) -> None:
        """Show every column that can be named here, with its type and meaning. Reads nothing."""
        from archivespark_py.dataset.column_notes import column_notes
        from archivespark_py.notebook.overview import column_help

        column_help(*column_notes(self._scope)).show()

    def __getitem__(self, name: str) -> pl.Expr:
        """`col(name)`, checked at once. A notebook completes the name with Tab."""
        if not isinstance(name, str):
            raise ArchiveSparkError("dataset[...] takes a column's name. For rows, use filter, head or peek.")
        self._scope.slot(name)
        return pl.col(name)

    def _ipython_key_completions_(self) -> list[str]:
        return self._scope.names

    def __repr__(self) -> str:
        return f"<Dataset of {self._query.spec!r}: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        from archivespark_py.dataset.column_notes import column_notes
        from archivespark_py.notebook.overview import overview

        steps = ["cached rows"] * bool(self._query.stored) + [str(step) for step in self._query.steps]
        return overview(self._source_name(), steps, *column_notes(self._scope))

    def _source_name(self) -> str:
        """Without the working folder, which a shared notebook or page need not give away."""
        return repr(self._query.spec).replace(f"'{os.getcwd()}{os.sep}", "'")

    peekJson, toJsonStrings = peek_json, to_json_strings

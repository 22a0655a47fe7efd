"""Methods that run the query and write its rows.

A path with an extension is one file, compressed if it ends in `.gz` or `.zst`; one that ends in `/` is a folder of
parts. An output appears whole or not at all, and an existing one is refused unless `overwrite=True`.
"""

import os
from collections.abc import Mapping
from contextlib import closing
from io import BytesIO
from typing import Any

import polars as pl

from archivespark_py.columns import ORIGINAL, of_capture
from archivespark_py.dataset.arguments import Value, Values, as_expressions
from archivespark_py.dataset.selecting import Selecting
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.plan.slots import Cost, Slot
from archivespark_py.report import Report
from archivespark_py.storage.files import Location
from archivespark_py.storage.output import staged
from archivespark_py.writers.base import Writer
from archivespark_py.writers.choice import extension_of, format_of
from archivespark_py.writers.json_lines import JsonWriter
from archivespark_py.writers.lineage import ERROR, Lineage
from archivespark_py.writers.output import Destination
from archivespark_py.writers.parquet import ParquetWriter


class Saving(Selecting):
    def save(self, path: Location, format: str | None = None, **options: Any) -> Report:
        """Write in the format that the name's extension, or else `format`, names. The options are that format's."""
        match name := format_of(path, format):
            case "tsv":
                return self.save_as_csv(path, separator=options.pop("separator", "\t"), **options)
            case "cdxj":
                return self.save_as_cdx(path, cdxj=True, **options)
        report: Report = getattr(self, f"save_as_{name}")(path, **options)
        return report

    def save_as_csv(
        self,
        path: Location,
        *,
        separator: str | None = None,
        escape_formulas: bool = True,
        bom: bool = True,
        overwrite: bool = False,
        parts: int | None = None,
    ) -> Report:
        """Write CSV with a header. Lists and structs become JSON, and bytes Base64.

        Args:
            separator: By default a comma, or a tab if the name ends in `.tsv`.
            escape_formulas: Whether to put `'` before text that a spreadsheet would run as a formula.
            bom: Whether to start with the byte order mark that Excel needs in order to read UTF-8.
        """
        from archivespark_py.writers.csv_table import CsvWriter

        separator = separator or ("\t" if extension_of(path) == ".tsv" else ",")
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ArchiveSparkError(f"separator={separator!r} cannot separate values. Pass one such as ';'.")
        return self._save(CsvWriter(separator, escape_formulas, bom), self._scope.visible, path, overwrite, parts)

    def save_as_text(self, path: Location, *, overwrite: bool = False, parts: int | None = None) -> Report:
        """Write a line for each row, with tabs between its values. A tab or line break in a value becomes a space."""
        from archivespark_py.writers.text_lines import TextWriter

        return self._save(TextWriter(), self._scope.visible, path, overwrite, parts)

    def save_as_json(self, path: Location, *, overwrite: bool = False, parts: int | None = None) -> Report:
        """Write JSON Lines: values nested by lineage beside `record` or, after `select`, a flat object."""
        return self._save(*self._as_json(), path, overwrite, parts)

    def save_as_parquet(self, path: Location, *, overwrite: bool = False, parts: int | None = None) -> Report:
        """Write Parquet."""
        return self._save(ParquetWriter(), self._scope.visible, path, overwrite, parts)

    def save_as_cdx(
        self, path: Location, *, cdxj: bool | None = None, overwrite: bool = False, parts: int | None = None
    ) -> Report:
        """Write a sorted index that pywb can serve: CDXJ if the name has `.cdxj` or `cdxj=True`, else 11-field CDX."""
        from archivespark_py.writers.cdx import CdxWriter

        if cdxj is None:
            cdxj = ".cdxj" in os.path.basename(os.fspath(path).rstrip("/")).lower()
        return self._save(CdxWriter(cdxj), self._as_cdx(), path, overwrite, parts)

    def to_cdx_strings(self) -> list[str]:
        """Each capture as a line of `save_as_cdx`, sorted, without the legend."""
        from archivespark_py.writers.cdx import CdxWriter

        CdxWriter().write(self._frames(self._asking(self._as_cdx())), lines := BytesIO())
        return lines.getvalue().decode().split("\n")[1:-1]

    def save_as_warc(
        self, path: Location, *, companions: bool = False, overwrite: bool = False, parts: int | None = None
    ) -> Report:
        """Copy the records byte for byte, with the originals that revisits need. `x.warc.gz` gets the index `x.cdx`.

        With `companions`, their request and metadata records are copied too.
        """
        from archivespark_py.warc_export import save_warc

        self._scope.need_captures("What save_as_warc writes")
        destination = Destination(os.fspath(path), overwrite, parts, self._query.spec.locations)
        with self._running() as run, closing(self._engine.frames(self._asking(self._scope.captures), run)) as captures:
            run.report.written = save_warc(captures, self._query.spec, run, destination, companions)
        return run.report

    def save_as_files(
        self,
        path: Location,
        column: Value | None = None,
        *,
        name: Values = (),
        overwrite: bool = False,
    ) -> Report:
        """Write a folder with a file for each row, and `manifest.csv`, which tells where each came from.

        Names are made safe, and one that is taken gets `~2`, `~3` and so on.

        Args:
            column: What the files hold. By default the payload; without `name`, a lone selected value of it.
            name: The column that names them, or several for folders and then the name. By default the host is the
                folder, and the name has the time and the end of the URL.
        """
        from archivespark_py.writers import files

        scope, names = self._scope, as_expressions([name])
        selected = [key for key, slot in scope.visible.items() if slot.cost is Cost.PAYLOAD and key != "payload"]
        if column is None and not names and len(selected) == len(scope.visible) == 1:
            column = selected[0]
        values = {files.CONTENT: of_capture("payload") if column is None else column}
        values |= {f"{files.NAME}{number}": part for number, part in enumerate(names)}
        if not names:
            served = of_capture(ORIGINAL).struct.field("mime").fill_null(of_capture("mime"))
            values |= {"host": of_capture("host"), files.TYPE: served if column is None else pl.lit(None, pl.String)}
        values |= {source: of_capture(source) for source in files.SOURCE_COLUMNS if scope.captures}
        query = self._asking({key: scope.row_wise(value) for key, value in values.items()})
        with (
            self._running() as run,
            staged(path, overwrite, query.spec.locations) as folder,
            closing(self._engine.frames(query, run)) as frames,
        ):
            run.report.written = files.write_files(frames, folder)
        return run.report

    def save_as_gexf(self, path: Location, *, overwrite: bool = False) -> Report:
        """Write a graph for Gephi, with an edge for each row.

        Its ends are `source` and `target`, or those of a `WebArchive` graph. `count` is its weight, and the other
        columns are its attributes.
        """
        from archivespark_py.writers.graphs import GexfWriter

        return self._save_graph(GexfWriter(), path, overwrite)

    def save_as_graphml(self, path: Location, *, overwrite: bool = False) -> Report:
        """Write the graph that `save_as_gexf` writes, as GraphML."""
        from archivespark_py.writers.graphs import GraphMlWriter

        return self._save_graph(GraphMlWriter(), path, overwrite)

    def _save_graph(self, writer: Writer, path: Location, overwrite: bool) -> Report:
        from archivespark_py.writers.graphs import graph_columns

        columns = graph_columns(list(self._scope.visible))
        edges = self.filter([pl.col(end).is_not_null() for end in list(columns.values())[:2]])
        outputs = {name: edges._scope.visible[column] for name, column in columns.items()}
        # A graph's parts would each lack the others' edges.
        return edges._save(writer, outputs, path, overwrite, 1 if Destination(os.fspath(path)).is_folder else None)

    def _as_cdx(self) -> Mapping[str, Slot]:
        hidden = {name: slot for name, slot in self._scope.captures.items() if name.startswith("_")}
        return {name: self._scope.slot(name) for name in INDEX_SCHEMA} | hidden

    def _as_json(self) -> tuple[JsonWriter, Mapping[str, Slot]]:
        scope = self._scope
        if scope.nested is None:
            return JsonWriter(), scope.visible
        error = scope.error()
        outputs = {**scope.visible, **({ERROR: error} if error and "error" not in scope.visible else {})}
        return JsonWriter(Lineage(list(outputs), scope.nested)), outputs

    def _save(
        self, writer: Writer, outputs: Mapping[str, Slot], path: Location, overwrite: bool, parts: int | None
    ) -> Report:
        destination = Destination(os.fspath(path), overwrite, parts, self._query.spec.locations)
        with self._running() as run:
            run.report.written = self._engine.save(self._asking(outputs), run, writer, destination)
        return run.report

    saveAsJson, saveAsCdx, saveAsWarc = save_as_json, save_as_cdx, save_as_warc
    saveAsTextFile, toCdxStrings = save_as_text, to_cdx_strings

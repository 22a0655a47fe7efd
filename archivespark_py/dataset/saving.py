"""Methods that run the query and write its rows.

A path with an extension is one file, compressed if it ends in `.gz` or `.zst`; one that ends in `/` is a folder of
parts. An output appears whole or not at all, and an existing one is refused unless `overwrite=True`.
"""

import os
from collections.abc import Mapping

from archivespark_py.dataset.core import Core
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.plan.slots import Slot
from archivespark_py.report import Report
from archivespark_py.storage.files import Location
from archivespark_py.writers.base import Writer
from archivespark_py.writers.json_lines import JsonWriter
from archivespark_py.writers.lineage import ERROR, Lineage
from archivespark_py.writers.output import Destination
from archivespark_py.writers.parquet import ParquetWriter


class Saving(Core):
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
        hidden = {name: slot for name, slot in self._scope.captures.items() if name.startswith("_")}
        outputs = {name: self._scope.slot(name) for name in INDEX_SCHEMA} | hidden
        return self._save(CdxWriter(cdxj), outputs, path, overwrite, parts)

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

    saveAsJson, saveAsCdx = save_as_json, save_as_cdx

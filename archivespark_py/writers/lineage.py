"""ArchiveSpark's shape for a row: its index fields under `record`, and each value nested under its input."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.schema import INDEX_SCHEMA

ERROR = "⟨error⟩"
RECORD_KEYS = {
    "surt_url": "surtUrl",
    "timestamp": "timestamp",
    "url": "originalUrl",
    "mime": "mime",
    "status": "status",
    "digest": "digest",
    "redirect_url": "redirectUrl",
    "meta": "meta",
    "length": "compressedSize",
}


@dataclass
class _Branch:
    """A key of the output: its own column if one was asked for, what derives from it, and from each element."""

    column: str | None = None
    children: dict[str, _Branch] = field(default_factory=dict)
    each: _Branch | None = None

    def add(self, enrichment: Enrichment) -> _Branch:
        source = enrichment.inputs[0] if enrichment.inputs else None
        branch = self.add(source) if isinstance(source, Enrichment) else self
        if enrichment.each:
            branch.each = branch.each or _Branch()
            branch = branch.each
        for key in enrichment.path if isinstance(source, Enrichment | None) else source.lineage:
            branch = branch.children.setdefault(key, _Branch())
        return branch

    def columns(self) -> list[str]:
        below = [*self.children.values(), *filter(None, [self.each])]
        return [*filter(None, [self.column]), *(column for branch in below for column in branch.columns())]

    def value(self, row: Mapping[str, Any], own: Any = None) -> Any:
        """None if there is nothing to show."""
        own = row[self.column] if self.column else own
        if self.each:
            lists = {column: row[column] for column in self.each.columns()}
            if lengths := [len(items) for items in (own, *lists.values()) if items is not None]:
                own = [self._element(own, lists, position) for position in range(max(lengths))]
        derived = {key: value for key, child in self.children.items() if (value := child.value(row)) is not None}
        if not derived:
            return own
        return derived if own is None else {"_": own} | derived

    def _element(self, own: list[Any] | None, lists: Mapping[str, list[Any] | None], position: int) -> Any:
        """One with nothing to show is `{}`, so that the others keep their positions."""
        assert self.each
        value = self.each.value({column: items and items[position] for column, items in lists.items()})
        if own is None:
            return {} if value is None else value
        return {"_": own[position]} | (value or {})


class Lineage:
    """`nested` names the columns that hold enrichments; all others but the index columns go to the top level."""

    def __init__(self, columns: list[str], nested: Mapping[str, Enrichment]) -> None:
        if "record" in columns:
            raise ArchiveSparkError("JSON keeps 'record' for the index fields. Rename that column, or use select.")
        self._root = _Branch()
        for column in columns:
            if column in nested:
                self._root.add(nested[column]).column = column
            elif column not in INDEX_SCHEMA:
                self._root.children.setdefault("error" if column == ERROR else column, _Branch()).column = column

    def flat(self, frame: pl.DataFrame) -> pl.DataFrame | None:
        """The objects as a frame, if they hold nothing but `record`."""
        return None if self._root.children else _records(frame).to_struct("record").to_frame()

    def objects(self, frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
        values = frame.select(self._root.columns() or ["url"])
        rows = zip(_records(frame).iter_rows(named=True), values.iter_rows(named=True), strict=True)
        return ({"record": fields} | (self._root.value(row) or {}) for fields, row in rows)


def _records(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(
        pl.col(column).fill_null(-1 if frame.schema[column].is_numeric() else "-").alias(key)
        for column, key in RECORD_KEYS.items()
    )

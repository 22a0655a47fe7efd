"""The records that iterating over a dataset gives."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from archivespark_py.columns import ERROR, of_capture
from archivespark_py.dataset.arguments import Value
from archivespark_py.dataset.scope import Scope
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import Slot

if TYPE_CHECKING:
    from archivespark_py.notebook.markup import Display
    from archivespark_py.notebook.preview import Version

_MOST_AHEAD = 256

type Compute = Callable[[pl.DataFrame, Slot], pl.Series]


class Chunk:
    """Some rows of a run, with slot ids as columns. What was not asked for beforehand is computed on demand."""

    def __init__(self, frame: pl.DataFrame, scope: Scope, compute: Compute) -> None:
        self.scope = scope
        self._frame, self._compute = frame, compute
        self._slots: dict[str, Slot] = dict(scope.visible)
        self._expressions: dict[str, pl.Expr] = {}
        self._values: dict[str, tuple[int, list[Any]]] = {}

    def __iter__(self) -> Iterator[Row]:
        return (Row(self, position) for position in range(self._frame.height))

    def value(self, position: int, wanted: Value) -> Any:
        slot = self._slot(wanted)
        start, values = self._values.get(slot.id, (0, []))
        if not start <= position < start + len(values):
            if slot.id in self._frame:
                start, values = 0, self._frame[slot.id].to_list()
            else:  # a loop that asks of every row is served in ever larger batches
                count = min(2 * len(values), _MOST_AHEAD) if values and position == start + len(values) else 1
                start, values = position, self._compute(self._frame.slice(position, count), slot).to_list()
            self._values[slot.id] = start, values
        return values[position - start]

    def _slot(self, wanted: Value) -> Slot:
        key = wanted if isinstance(wanted, str) else wanted.key if isinstance(wanted, Enrichment) else str(wanted)
        # Expressions that differ can print alike, as those with long lists or Python functions do.
        if isinstance(wanted, pl.Expr) and not self._expressions.setdefault(key, wanted).meta.eq(wanted):
            self._expressions[key] = wanted
            if stale := self._slots.pop(key, None):
                self._values.pop(stale.id, None)
        if not (slot := self._slots.get(key)):
            slot = self._slots[key] = self.scope.row_wise(wanted)
        return slot


class Row(Mapping[str, Any]):
    """One record: a mapping of the dataset's columns that also computes on-use columns and enrichments on demand."""

    __slots__ = ("_chunk", "_position")

    def __init__(self, chunk: Chunk, position: int) -> None:
        self._chunk, self._position = chunk, position

    def value(self, value: Value) -> Any:
        """The value of an enrichment, column or expression. It is fastest if the dataset has it already."""
        return self._chunk.value(self._position, value)

    def value_or_else(self, value: Value, default: Any) -> Any:
        """The value, or `default` if it is null."""
        return default if (found := self.value(value)) is None else found

    def preview(self) -> Display:
        """The archived page, image or text. None of its scripts runs, and nothing is requested from the network."""
        from archivespark_py.notebook.preview import preview

        return preview(self._version())

    def compare(self, other: Row, value: Value = "text") -> Display:
        """The sentences, or list elements, of a column or enrichment that came and went from this record to `other`."""
        from archivespark_py.notebook.comparison import comparison

        if not isinstance(other, Row):
            raise ArchiveSparkError(f"compare needs another record, not a {type(other).__name__}. Get one with peek().")
        return comparison(self._version(), other._version(), self.value(value), other.value(value))

    def _version(self) -> Version:
        from archivespark_py.enrichments import ContentType, StringContent
        from archivespark_py.notebook.preview import Version

        if not self._chunk.scope.captures:
            raise ArchiveSparkError(
                "After group_by or sql a row is no capture, so it has no content. Look before that."
            )
        mime = pl.coalesce(ContentType.col, of_capture("mime")).str.extract(r"^\s*([^;\s]+)").str.to_lowercase()
        columns = [of_capture(name).alias(name) for name in ("url", "timestamp", "status", "payload", "html", "text")]
        return Version(**self.value(pl.struct(ERROR, *columns, mime=mime, string=StringContent.col)))

    def __getitem__(self, name: Value) -> Any:
        if isinstance(name, str) and name not in self._chunk.scope.visible:
            try:
                self._chunk.scope.slot(name)
            except ArchiveSparkError as error:
                raise _UnknownColumn(str(error)) from None
        return self.value(name)

    def __contains__(self, name: object) -> bool:
        return name in self._chunk.scope.visible

    def __iter__(self) -> Iterator[str]:
        return iter(self._chunk.scope.visible)

    def __len__(self) -> int:
        return len(self._chunk.scope.visible)

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r:.200}' for name, value in self.items())})"

    def _repr_html_(self) -> str:
        from archivespark_py.notebook.tree import tree

        return tree(self)

    def _ipython_key_completions_(self) -> list[str]:
        return self._chunk.scope.names

    getValue, valueOrElse = value, value_or_else


class _UnknownColumn(ArchiveSparkError, KeyError):
    """Also a `KeyError`, so that `get` works."""

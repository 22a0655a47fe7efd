"""Runs in a worker: reads each record of a batch once, and joins revisits to their originals."""

import pickle
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from typing import Any

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Headers, Record
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, Reader

ORIGINAL = "⟨original⟩"
ORPHAN = "unresolved revisit: its original is not in this collection"


class Fetch:
    """The records of some captures, in order. A revisit has its original's index row, or None, under `ORIGINAL`."""

    def __init__(self, reader: Reader, captures: Sequence[Capture], limits: Limits) -> None:
        self.bytes_read = 0
        self._captures = captures
        rows: dict[Hashable, Capture] = {}
        self._keys = [
            [_entered(row, rows) for row in (capture, capture.get(ORIGINAL)) if row is not None] for capture in captures
        ]
        self._uses = Counter(key for keys in self._keys for key in keys)
        self._records = _read_each(reader, list(rows.values()), limits)
        self._held: dict[Hashable, Record | RecordError] = {}

    def __iter__(self) -> Iterator[Record | RecordError]:
        for capture, keys in zip(self._captures, self._keys, strict=True):
            record, *originals = map(self._take, keys)
            if isinstance(record, Record):
                if ORIGINAL in capture:
                    record = _revisit(record, originals[0] if originals else None)
                record.capture = capture
            yield record

    def _take(self, key: Hashable) -> Record | RecordError:
        if key not in self._held:
            record = self._held[key] = next(self._records)
            self.bytes_read += record.stored_size if isinstance(record, Record) else 0
        self._uses[key] -= 1
        return self._held[key] if self._uses[key] else self._held.pop(key)


def _entered(row: Capture, rows: dict[Hashable, Capture]) -> Hashable:
    """Rows that are equal in every column name the same record."""
    if ORIGINAL in row:
        row = {name: value for name, value in row.items() if name != ORIGINAL}
    key: Hashable = tuple(row.values())
    try:
        rows.setdefault(key, row)
    except TypeError:  # a spec's own column holds lists
        rows.setdefault(key := repr(key), row)
    return key


def _read_each(reader: Reader, rows: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
    """A reader that raises loses one record, and is started again after it."""
    done = 0
    while done < len(rows):
        try:
            for record in reader(rows[done:], limits):
                if not isinstance(record, Record | RecordError):
                    raise ArchiveSparkError(f"A spec's read gave a {type(record).__name__}. Give Record(payload).")
                done += 1
                yield record
        except ArchiveSparkError:
            raise
        except Exception as error:
            done += 1
            yield error if isinstance(error, RecordError) else RecordError(f"{type(error).__name__}: {error}")
        else:
            if done < len(rows):
                raise ArchiveSparkError("A spec's read gave too few records. Give one Record or RecordError per row.")


def _revisit(record: Record, original: Record | RecordError | None) -> Record:
    if isinstance(original, Record):
        try:
            return copy(record).with_payload_of(original)
        except RecordError as error:
            original = error
    return _WithoutPayload(record, f"the revisit's original cannot be read: {original}" if original else ORPHAN)


class _WithoutPayload(Record):
    """A revisit that still has its own headers."""

    def __init__(self, record: Record, reason: str) -> None:
        self._record, self._reason = record, reason

    def __getattr__(self, name: str) -> Any:
        if name in ("payload", "stored_payload", "truncated"):
            raise RecordError(self._reason)
        return getattr(self._record, name)


def warc_headers(request: tuple[bytes, Sequence[Capture], Limits]) -> list[Headers | None]:
    """The archive record's own headers, for each of some captures that a pickled reader can read."""
    reader, captures, limits = request
    records = _read_each(pickle.loads(reader), captures, limits)
    return [record.warc_headers if isinstance(record, Record) else None for record in records]

"""JSON Lines: a flat object for each row, or ArchiveSpark's nested one."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, BinaryIO

import orjson
import polars as pl

from archivespark_py.writers.base import Writer
from archivespark_py.writers.lineage import Lineage

_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class JsonWriter(Writer):
    """Bytes are written as Base64, and dates and times in ISO 8601."""

    extension = ".jsonl"
    lineage: Lineage | None = None

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        for frame in frames:
            for part in frame.iter_slices(_ROWS_AT_ONCE):
                flat = self.lineage.flat(part) if self.lineage else part
                if flat is not None and not any(map(_holds_bytes, flat.dtypes)):
                    flat.write_ndjson(sink)
                else:
                    sink.write(b"".join(encoded(row, orjson.OPT_APPEND_NEWLINE) for row in self.objects(part)))

    def objects(self, frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
        return self.lineage.objects(frame) if self.lineage else frame.iter_rows(named=True)


def encoded(row: dict[str, Any] | None, options: int = 0) -> bytes:
    return orjson.dumps(row, _as_text, options | orjson.OPT_NON_STR_KEYS)


def _as_text(value: Any) -> str:
    if isinstance(value, timedelta):  # as Polars writes it
        return str(orjson.loads(pl.DataFrame({"value": [value]}).write_ndjson())["value"])
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _holds_bytes(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_holds_bytes(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.Map):
        return _holds_bytes(dtype.value)
    return _holds_bytes(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else bool(dtype == pl.Binary)

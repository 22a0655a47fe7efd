"""Revisits in an index that is too large to search for their originals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from archivespark_py.errors import RecordError
from archivespark_py.formats.record import Record
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, Reader


@dataclass(frozen=True)
class WithoutRevisits:
    """A `Reader` that reports each revisit, and leaves the other captures to `reader`."""

    reader: Reader

    def __call__(self, captures: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
        revisits = [capture["mime"] == "warc/revisit" for capture in captures]
        others = [capture for capture, is_revisit in zip(captures, revisits, strict=True) if not is_revisit]
        records = iter(self.reader(others, limits))
        for is_revisit in revisits:
            if is_revisit:
                yield RecordError("unresolved revisit: its payload is that of this URL in an earlier crawl")
            else:
                yield next(records)

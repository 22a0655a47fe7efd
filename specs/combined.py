"""Several specs as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Record
from archivespark_py.index.scan import Scan
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec, Reader

if TYPE_CHECKING:
    import polars as pl

_SPEC = "_spec"


class CombinedSpec(DataSpec):
    """The rows of each spec in turn. Revisits find their originals in any of them."""

    def __init__(self, specs: Sequence[DataSpec]) -> None:
        if len({spec.resolves_revisits for spec in specs}) > 1 or any(_SPEC in spec.columns() for spec in specs):
            raise ArchiveSparkError(f"{list(specs)} cannot be read as one collection. Load each on its own.")
        self.specs = specs
        self.resolves_revisits = specs[0].resolves_revisits
        self.remote = any(spec.remote for spec in specs)

    @property
    def locations(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(location for spec in self.specs for location in spec.locations)

    def columns(self) -> Mapping[str, pl.DataType]:
        import polars as pl

        return {name: dtype for spec in self.specs for name, dtype in spec.columns().items()} | {_SPEC: pl.Int64()}

    def partitions(self, scan: Scan) -> Sequence[tuple[int, Any]]:
        scan = replace(scan, filters=())
        return [(number, part) for number, spec in enumerate(self.specs) for part in spec.partitions(scan)]

    def scan(self, partition: tuple[int, Any], scan: Scan) -> Iterator[pl.DataFrame]:
        import polars as pl

        from archivespark_py.index.schema import INDEX_SCHEMA

        number, part = partition
        spec = self.specs[number]
        columns = scan.columns & {*INDEX_SCHEMA, *spec.columns()} | {"timestamp"}
        for frame in spec.scan(part, replace(scan, columns=columns, filters=())):
            yield frame.with_columns(pl.lit(number).alias(_SPEC))

    def reader(self, captures: pl.DataFrame) -> Reader:
        groups = captures.partition_by(_SPEC, as_dict=True)
        return _Readers({number: self.specs[number].reader(rows) for (number,), rows in groups.items()})

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return _Readers({number: spec.read for number, spec in enumerate(self.specs)})(captures, limits)

    def __repr__(self) -> str:
        return " and ".join(map(repr, self.specs))


@dataclass(frozen=True)
class _Readers:
    readers: Mapping[int, Reader]

    def __call__(self, captures: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
        for number, run in groupby(captures, itemgetter(_SPEC)):
            yield from self.readers[number](list(run), limits)

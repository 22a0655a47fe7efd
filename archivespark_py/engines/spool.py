"""Holds a stream of frames so that it can be read again: in memory while it is small, else on disk."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from archivespark_py.engines.run import Run
from archivespark_py.engines.series import common_type
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import label_of

_MEMORY_BYTES = 32 << 20
_FILE_BYTES = 16 << 20
_VIEW_BYTES = 16  # which Polars keeps for each text, and leaves out of its estimate


class Spool:
    """Frames whose types were inferred one by one come out with the type that holds them all."""

    def __init__(self, frames: Iterable[pl.DataFrame], run: Run) -> None:
        self.height = 0
        self._parts: list[pl.DataFrame | Path] = []
        empties: dict[str, pl.DataFrame] = {}
        held: list[pl.DataFrame] = []
        size, budget = 0, _MEMORY_BYTES
        for frame in frames:
            empties.setdefault(str(frame.schema), frame.clear())
            self.height += frame.height
            held.append(frame)
            size += int(frame.estimated_size()) + _VIEW_BYTES * frame.height * frame.dtypes.count(pl.String())
            if size > budget:
                self._parts.append(_written(joined(held), run))
                held, size, budget = [], 0, _FILE_BYTES
        if held:
            self._parts.append(joined(held))
        self.schema = _common_schema(empties.values())

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self._parts[0], Path)

    def lazy(self) -> pl.LazyFrame:
        return pl.concat([self._opened(part) for part in self._parts], parallel=False)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self._opened(part).collect() for part in self._parts)

    def discard(self) -> None:
        """Free its disk space before the run ends."""
        for part in self._parts:
            if isinstance(part, Path):
                part.unlink()

    def _opened(self, part: pl.DataFrame | Path) -> pl.LazyFrame:
        frame = pl.scan_ipc(part, glob=False) if isinstance(part, Path) else part.lazy()
        if frame.collect_schema() == self.schema:
            return frame
        return _as(self.schema, frame)


def _common_schema(frames: Iterable[pl.DataFrame]) -> pl.Schema:
    schemas = [frame.schema for frame in frames]
    return pl.Schema({name: common_type((one[name] for one in schemas), label_of(name)) for name in schemas[0]})


def _as(schema: pl.Schema, frame: pl.LazyFrame) -> pl.LazyFrame:
    return pl.concat([pl.LazyFrame(schema=schema), frame], how="vertical_relaxed").cast(schema)


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame, whose types hold the values of all."""
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames)
    schema = _common_schema(frames)
    return pl.concat([_as(schema, frame.lazy()) for frame in frames]).collect()


def _written(frame: pl.DataFrame, run: Run) -> Path:
    try:
        path = run.scratch / f"{os.urandom(8).hex()}.arrow"
        frame.write_ipc(path, compression="lz4")
    except OSError as error:
        raise ArchiveSparkError(
            f"Could not keep intermediate rows on disk: {error}. Point ARCHIVESPARK_CACHE at a folder with room."
        ) from error
    return path

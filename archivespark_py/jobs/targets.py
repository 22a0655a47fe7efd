"""An output whose work is kept in parts: what a part holds, and the query that makes the output of them all."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import polars as pl

from archivespark_py.jobs.outputs import Output
from archivespark_py.jobs.phases import Phases, phases_of
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.slots import Slot
from archivespark_py.writers.base import Writer

_LENGTH_BYTES = 8


@dataclass(frozen=True)
class Target:
    output: Output
    phases: Phases

    @property
    def is_made_of_parts(self) -> bool:
        """Whether the parts are the output's own files. If not, they hold the rows that it is made from."""
        is_typed = all(slot.dtype is not None for slot in self.phases.query.outputs.values())
        is_divisible = self.output.writer is not None and self.output.is_folder and not self.output.destination.parts
        return is_divisible and is_typed and not self.phases.across

    @property
    def part_columns(self) -> Mapping[str, Slot]:
        """Kept rows go by position, as a slot has another id in each process."""
        if self.is_made_of_parts:
            return self.phases.query.outputs
        return {str(position): slot for position, slot in enumerate(self.phases.kept)}

    @property
    def part_writer(self) -> Writer:
        return self.output.writer if self.output.writer and self.is_made_of_parts else _FrameWriter()

    @property
    def part_compression(self) -> str:
        return self.output.destination.compression if self.is_made_of_parts else ""

    def across(self, parts: Sequence[Path]) -> Query:
        """The rest of the query, on the kept rows."""
        query, names = self.phases.query, {name: slot.id for name, slot in self.part_columns.items()}

        def batches() -> Iterator[pl.DataFrame]:
            # Types that only the values tell may differ from part to part.
            empty = pl.concat((next(_frames(part)) for part in parts), how="vertical_relaxed")
            yield empty.rename(names)
            for frame in (frame for part in parts for frame in _frames(part) if frame.height):
                yield pl.concat([empty, frame], how="vertical_relaxed").rename(names)

        kept = replace(query, outputs={slot.id: slot for slot in self.phases.kept})
        return replace(query, steps=self.phases.across, stored=Stored(kept, batches=batches))


def targets_of(outputs: Iterable[Output]) -> list[Target]:
    return [Target(output, phases) for output in outputs if (phases := phases_of(output.query))]


class _FrameWriter(Writer):
    """Each frame as its length and an Arrow file, so that it can be read alone. The first has no rows."""

    extension = ""

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        for number, frame in enumerate(frames):
            for piece in (frame,) if number else (frame.clear(), frame):
                piece.write_ipc(buffer := io.BytesIO(), compression="lz4")
                sink.writelines((buffer.tell().to_bytes(_LENGTH_BYTES), buffer.getbuffer()))


def _frames(path: Path) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file:
        while length := int.from_bytes(file.read(_LENGTH_BYTES)):
            yield pl.read_ipc(file.read(length))

"""Groups slices into parts, and finds those that an earlier run has finished."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from archivespark_py.jobs.ledger import Part
from archivespark_py.jobs.selection import Slice

_ENOUGH_PARTS = 100
_PART_BYTES = 256 << 20


@dataclass(eq=False)
class Share:
    """The slices of one part, from row `start` of the selection on. `part` is there once the work is done."""

    start: int
    slices: list[Slice] = field(default_factory=list)
    part: Part | None = None

    @property
    def rows(self) -> int:
        return sum(one.rows for one in self.slices)

    @property
    def size(self) -> int:
        return sum(one.size for one in self.slices)


def shares_of(slices: Sequence[Slice], finished: Iterable[Part], folder: Path) -> list[Share]:
    """All slices, in order. Where they are many, several share a part, as each file has its cost."""
    keys = [one.key for one in slices]
    by_first = {part.slices[0]: part for part in finished}
    most = max(len(slices) // _ENOUGH_PARTS, 1)
    shares: list[Share] = []
    position = start = 0
    while position < len(slices):
        part = by_first.get(keys[position])
        if part and part.slices == keys[position : position + len(part.slices)] and _is_intact(part, folder):
            shares.append(Share(start, part=part))
        elif not shares or shares[-1].part or len(shares[-1].slices) >= most or shares[-1].size >= _PART_BYTES:
            shares.append(Share(start))
        taken = slices[position : position + (len(shares[-1].part.slices) if shares[-1].part else 1)]
        shares[-1].slices += taken
        position, start = position + len(taken), start + sum(one.rows for one in taken)
    return shares


def _is_intact(part: Part, folder: Path) -> bool:
    return all(file.written.is_at(folder / file.name) for file in part.files)

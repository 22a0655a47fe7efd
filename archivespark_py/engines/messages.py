"""What the parent and a worker send each other about a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture


@dataclass(frozen=True)
class Batch:
    """The captures of a batch. `reader` is pickled, as it may be a user's."""

    captures: Sequence[Capture]
    reader: bytes | None
    limits: Limits


@dataclass(frozen=True)
class Request:
    """One round for some rows of a batch.

    Attributes:
        rows: Positions in the batch. With `columns`, one may come several times.
        columns: The value of each column node, for each of the rows.
        lost: Why a node is not to be tried again, by the row's position and the node.
        as_utf8: For each of the round's nodes, whether its values are texts, to be sent encoded.
        singly: Whether batch functions get one record at a time, so that a crash can be put down to it.
    """

    round: int
    rows: Sequence[int]
    columns: Mapping[str, Sequence[Any]]
    lost: Mapping[tuple[int, int], str]
    as_utf8: Sequence[bool]
    singly: bool


@dataclass(frozen=True)
class Reply:
    """`values` has a list for each of the round's `nodes`; `failures` pairs a position in the batch with a reason."""

    nodes: Sequence[int]
    values: list[list[Any]]
    failures: list[tuple[int, str]]
    fetched: int
    bytes_read: int

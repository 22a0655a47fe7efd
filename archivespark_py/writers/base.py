"""The contract of an output format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO, ClassVar

if TYPE_CHECKING:
    import polars as pl


class Writer(ABC):
    """Turns frames into the bytes of one file. A folder of parts is several calls. A writer must pickle."""

    extension: ClassVar[str]

    @abstractmethod
    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        """There is at least one frame, perhaps empty, and all have the same schema."""

"""What a run did, and what it could not do."""

from dataclasses import dataclass, field

from archivespark_py.credentials import redact


@dataclass(frozen=True, slots=True)
class Problem:
    """One loss or doubt. `offset` is a byte position in an archive; `line` a line number in an index."""

    filename: str | None
    offset: int | None
    reason: str
    line: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "filename", self.filename and redact(self.filename))
        object.__setattr__(self, "reason", redact(self.reason))

    def __str__(self) -> str:
        place = [self.filename] if self.filename else []
        if self.line is not None:
            place.append(f"line {self.line}")
        elif self.offset is not None:
            place.append(f"offset {self.offset}")
        return f"{', '.join(place)}: {self.reason}" if place else self.reason


@dataclass(slots=True)
class Report:
    """The account of one run.

    Attributes:
        selected: Rows that the index phase passed on.
        fetched: Captures whose record was read.
        bytes_read: Stored bytes of the records that were read.
        written: Rows saved.
        problems: Every loss or doubt, each once.
    """

    selected: int = 0
    fetched: int = 0
    bytes_read: int = 0
    written: int = 0
    problems: list[Problem] = field(default_factory=list)

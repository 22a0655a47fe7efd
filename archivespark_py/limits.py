"""What one record may cost."""

from dataclasses import dataclass, fields

from archivespark_py.errors import ArchiveSparkError

MIB = 1 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    """A record past a size limit, or a value that takes too long, is null and has an `error`; the run goes on.

    Args:
        payload_bytes: Size of a record's block, as the crawler received it.
        decompressed_bytes: Size of a body after its content encoding is removed.
        header_bytes: Size of a record's WARC headers, and of its HTTP headers.
        seconds: Time for the enrichments of one record.
    """

    payload_bytes: int = 512 * MIB
    decompressed_bytes: int = 512 * MIB
    header_bytes: int = MIB
    seconds: float = 60

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not value > 0:
                raise ArchiveSparkError(f"Limits({field.name}={value!r}) is not a positive number. Pass one.")

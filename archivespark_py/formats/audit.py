"""The checks of `verify` that need a record's bytes. They run in worker processes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive_reader import ArchiveReader
from archivespark_py.formats.capture_check import Capture
from archivespark_py.formats.framing import digest_checks
from archivespark_py.formats.heads import ArcHead
from archivespark_py.formats.walk import Entry, Volume
from archivespark_py.limits import Limits
from archivespark_py.report import Problem


def faults_of(volume: Volume, entry: Entry) -> Iterator[str]:
    """What is wrong with a record that can be read all the same."""
    head, source = entry.head, volume.source_of(entry)
    if isinstance(head, ArcHead):
        return
    for name in ("WARC-Record-ID", "WARC-Date"):
        if not head.get(name):
            yield f"this {head.kind} record has no {name}"
    with suppress(RecordError):  # Oversized HTTP headers are reported with the row.
        for name, fits in digest_checks(source, entry.position, head, entry.size):
            if not fits:
                yield f"this {head.kind} record does not match its {name}"
    if source.read(entry.position + head.end + entry.size, len(head.closing)) != head.closing:
        yield f"this {head.kind} record is not followed by two CRLF line ends"


def check_rows(job: tuple[ArchiveReader, Sequence[Capture], Limits]) -> list[Problem]:
    """The rows of an index that do not lead to their capture."""
    reader, captures, limits = job
    problems = []
    for capture, record in zip(captures, reader(captures, limits), strict=True):
        try:
            if isinstance(record, RecordError):
                raise record
            record.confirmed_size()
        except RecordError as error:
            problems.append(Problem(capture["filename"], capture["offset"], f"the row of {capture['url']}: {error}"))
    return problems

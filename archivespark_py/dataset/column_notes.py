"""What each of a dataset's columns means."""

from archivespark_py.dataset.scope import Scope
from archivespark_py.notebook.overview import ColumnNote
from archivespark_py.plan.slots import CAPTURE, Enriched, Slot

_MEANINGS = {
    "surt_url": "The URL as a key that sorts by host: org,example)/page",
    "timestamp": "When it was captured, in UTC: 14 digits, as text",
    "url": "The URL as it was requested",
    "mime": "The media type in the index; warc/revisit for a revisit",
    "status": "The HTTP status",
    "digest": "The hash of the payload",
    "redirect_url": "Where a redirect leads, if the index says",
    "meta": "The index's flags for robots",
    "length": "The record's stored size in bytes",
    "offset": "Where the record starts in its archive",
    "filename": "The archive that holds the record",
    "datetime": "The timestamp as a date and time in UTC",
    "year": "The year of the capture",
    "host": "The URL's host, in lower case",
    "domain": "The host's registered domain: example.co.uk",
    "path": "The URL's path, without its query",
    "is_revisit": "Whether the record points to an earlier one for its payload",
    "error": "Why the record could not be read, or an enrichment failed",
}


def column_notes(scope: Scope) -> tuple[list[ColumnNote], list[ColumnNote]]:
    """For the columns of the output, and for those that exist on use."""
    notes = [_note(name, scope.slot(name)) for name in scope.names]
    return notes[: len(scope.visible)], notes[len(scope.visible) :]


def _note(name: str, slot: Slot) -> ColumnNote:
    if isinstance(slot, Enriched):
        meaning = (slot.enrichment.doc or _MEANINGS.get(slot.label, "")).partition("\n")[0].partition(". ")[0]
    else:
        meaning = _MEANINGS.get(slot.label, "") if slot.id.startswith(CAPTURE) else ""
    return ColumnNote(name, slot.dtype.base_type().__name__ if slot.dtype else "Unknown", meaning.removesuffix("."))

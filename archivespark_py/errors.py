"""The three ways in which something goes wrong."""

from archivespark_py.credentials import redact


class _Redacted(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class ArchiveSparkError(_Redacted):
    """Spoils a whole run. The message names the thing, the cause and the cure."""


class RecordError(_Redacted):
    """Spoils one record, which gets null values and this message as its `error`. The run goes on."""


class ArchiveWarning(UserWarning):
    """Raised once by a run that met problems. `dataset.report.problems` lists them."""

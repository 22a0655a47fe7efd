"""The three ways in which something goes wrong."""


class ArchiveSparkError(Exception):
    """Spoils a whole run. The message names the thing, the cause and the cure."""


class RecordError(Exception):
    """Spoils one record, which gets null values and this message as its `error`. The run goes on."""


class ArchiveWarning(UserWarning):
    """Raised once by a run that met problems. `dataset.report.problems` lists them."""

"""Trying again after a passing failure, and giving up on a server that keeps failing."""

import logging
import random
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage import settings
from archivespark_py.storage.pace import is_loopback

FIRST_WAIT = 0.5
LONGEST_WAIT = 600
FAILURES_IN_A_ROW = 32

log = logging.getLogger("archivespark")


class TransientError(OSError):
    """A failure that may pass. `wait` is how many seconds the server asked for."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class NobodyThereError(TransientError):
    """A host name that is unknown, or a port of this machine that is closed. That is mostly a typing mistake."""


def retrying[T](address: str, attempt: Callable[[], T], retries: int = 6, patience: float = LONGEST_WAIT) -> T:
    """The result of `attempt`, after doubling waits. A server that asks for more than `patience` is not waited for."""
    retries = int(settings.number("ARCHIVESPARK_RETRIES", retries))
    # The user's own server needs no long rest, and they are waiting to see what is wrong with it.
    first_wait = FIRST_WAIT / 10 if is_loopback(urlsplit(address).hostname or "") else FIRST_WAIT
    tried = 0
    while True:
        try:
            return attempt()
        except TransientError as error:
            tried += 1
            if error.wait > patience:
                raise TransientError(f"{error}, and the server asks to wait {error.wait:.0f} s") from None
            if isinstance(error, NobodyThereError):
                retries = min(retries, 2)
            if tried > retries:
                raise TransientError(f"{error} (tried {tried} times)" if retries else str(error)) from None
            wait = max(error.wait, min(first_wait * 2 ** (tried - 1), 60) * random.uniform(0.75, 1.25))
            log.warning(redact(f"{address} failed: {error}. Retry {tried} of {retries} in {wait:.1f} s."))
            time.sleep(wait)


class Breaker:
    """Ends a run whose server is down or has shut us out, rather than asking it for every record that is left."""

    def __init__(self) -> None:
        self._failures = 0

    def note(self, address: str, outcome: object) -> None:
        self._failures = self._failures + 1 if isinstance(outcome, TransientError | PermissionError) else 0
        if self._failures >= FAILURES_IN_A_ROW:
            raise ArchiveSparkError(
                redact(f"{self._failures} requests in a row failed, the last for '{address}': {outcome}. ")
                + "Check your access, or run again later: what was fetched is in the cache."
            )

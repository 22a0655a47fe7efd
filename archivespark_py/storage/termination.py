"""Cleaning up when the process is told to end, as by `kill`, `timeout`, a scheduler or `docker stop`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM first runs the `finally` clauses inside this block, and then ends the process as it would have.

    A program's own handler, or an enclosing block's, is left alone. Only the main thread can have one.
    """
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    was_told = False

    def unwind(number: int, _frame: object) -> None:
        nonlocal was_told
        if not was_told:  # `timeout` sends it twice, and the second must not cut the cleaning short
            was_told = True
            raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if was_told:  # Polars wraps what a callback raises, so the exception cannot tell
            signal.raise_signal(signal.SIGTERM)

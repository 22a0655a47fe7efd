"""A progress bar on stderr, for runs that last long enough to need one."""

import sys
import threading
import time
from typing import Any

_QUIET_SECONDS = 1.5


class Progress:
    """Shows one phase at a time, in a terminal or a notebook."""

    def __init__(self) -> None:
        self._visible_from = time.monotonic() + _QUIET_SECONDS if _has_audience() else float("inf")
        self._lock = threading.Lock()
        self._bar: Any = None
        self.begin("")

    def begin(self, phase: str, total: int | None = None, unit: str = "B") -> None:
        with self._lock:
            self._close_bar()
            self._look = {"desc": phase, "total": total, "unit": unit, "unit_scale": True, "leave": False}
            self._done = 0

    def advance(self, phase: str, amount: int) -> None:
        with self._lock:
            if phase != self._look["desc"]:
                return
            self._done += amount
            if self._bar is not None:
                self._bar.update(amount)
            elif time.monotonic() >= self._visible_from:
                from tqdm import tqdm

                class Bar(tqdm):  # type: ignore[misc]
                    _lock = threading.RLock()  # tqdm's own lock would start a process to look after it

                self._bar = Bar(initial=self._done, **self._look)

    def close(self) -> None:
        self.begin("")

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _has_audience() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel") or (sys.stderr is not None and sys.stderr.isatty())

"""One run of a query: its settings, its workers and its report."""

import contextlib
import os
import signal
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Self

import polars as pl

from archivespark_py.engines import workers
from archivespark_py.engines.crew import Crew
from archivespark_py.engines.progress import Progress
from archivespark_py.errors import ArchiveSparkError, ArchiveWarning
from archivespark_py.limits import Limits
from archivespark_py.plan.expressions import polars_reason
from archivespark_py.report import Problem, Report
from archivespark_py.storage.scratch import Scratch

_NOT_THE_CALLER = (os.path.dirname(os.path.dirname(__file__)), contextlib.__file__[:-1])


@dataclass(frozen=True)
class Settings:
    workers: int = field(default_factory=workers.default_count)
    strict: bool = False
    limits: Limits = field(default_factory=Limits)


class Run:
    """Leaving its `with` block stops whatever is still running, completes the report and warns of problems.

    A run `within` another, which may have ended, adds to that one's report instead.
    """

    def __init__(self, settings: Settings, within: Run | None = None) -> None:
        self.settings, self._within = settings, within
        self._has_ended = self._has_warned = False
        self.report = Report()
        self.crew = Crew(settings.workers)
        self.progress = Progress()
        self.whole_indexes: dict[int, pl.DataFrame] = {}  # small ones, by their spec's id, for revisits' originals
        self._problems: dict[Problem, None] = {}
        self._scratch: Scratch | None = None
        self._lock = threading.Lock()

    @property
    def scratch(self) -> Path:
        """A folder that lasts as long as the run."""
        with self._lock:
            self._scratch = self._scratch or Scratch()
            return self._scratch.path

    @property
    def problems(self) -> list[Problem]:
        """In an order that does not depend on which thread came first."""
        with self._lock:
            return sorted(self._problems, key=lambda p: (p.filename or "", p.line or 0, p.offset or 0, p.reason))

    def note(self, problem: Problem) -> None:
        with self._lock:
            self._problems[problem] = None
        if self.settings.strict:
            raise ArchiveSparkError(f"{problem}. Without strict=True the run reports this and goes on.")

    def note_all(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.note(problem)

    def count(self, *, selected: int = 0, fetched: int = 0, bytes_read: int = 0) -> None:
        with self._lock:
            self.report.selected += selected
            self.report.fetched += fetched
            self.report.bytes_read += bytes_read

    def __enter__(self) -> Self:
        if hasattr(signal, "siginterrupt"):  # Polars' handler for Ctrl-C would have waits resumed instead
            signal.siginterrupt(signal.SIGINT, True)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.crew.stop()
        self.progress.close()
        if self._scratch:
            self._scratch.remove()
        self._has_ended = True
        if outer := self._within:
            outer.count(fetched=self.report.fetched, bytes_read=self.report.bytes_read)
            outer._problems |= self._problems
        if (owner := outer or self)._has_ended:
            owner._conclude(warn=error is None or isinstance(error, GeneratorExit))
        if isinstance(error, pl.exceptions.PolarsError):
            raise ArchiveSparkError(
                f"An expression failed; correct it or filter first. {polars_reason(error)}"
            ) from error

    def _conclude(self, warn: bool) -> None:
        problems = self.report.problems = self.problems
        if problems and warn and not self._has_warned:
            self._has_warned = True
            count = "1 problem" if len(problems) == 1 else f"{len(problems):,} problems, the first"
            message = f"{count}: {problems[0]}. See dataset.report.problems."
            warnings.warn(message, ArchiveWarning, skip_file_prefixes=_NOT_THE_CALLER)

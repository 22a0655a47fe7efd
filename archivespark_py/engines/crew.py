"""The workers of one run, each driven by a thread of the parent."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from archivespark_py.engines import workers
from archivespark_py.engines.workers import Worker, WorkerLost
from archivespark_py.errors import ArchiveSparkError

_WATCH_SECONDS = 0.05


class Crew:
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="archivespark")
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._watchdog: threading.Thread | None = None

    @cached_property
    def _surroundings(self) -> object:
        return workers.surroundings()

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        with self._lock:
            if self._stopped.is_set():
                raise CancelledError
            worker = workers.take(self._surroundings)
            self._busy.add(worker)
            if not self._watchdog:
                self._watchdog = threading.Thread(target=self._watch, daemon=True)
                self._watchdog.start()
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.discard(worker)
                if self._stopped.is_set():
                    worker.close()
                else:
                    workers.give_back(worker)

    def _watch(self) -> None:
        while not self._stopped.wait(_WATCH_SECONDS):
            with self._lock:
                for worker in self._busy:
                    worker.kill_if_overdue()

    def in_order[T, R](self, function: Callable[[T], R], items: Iterable[T], eager: bool = True) -> Generator[R]:
        """Like `map`, in the crew's threads, with at most two calls per worker in flight.

        Unless `eager`, the first result is given before a second item is asked for, as it may be all that is wanted.
        """
        in_flight = 2 * self.size if eager else 1
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self._threads.submit(function, item))
                while pending and (len(pending) >= in_flight or pending[0].done()):
                    yield pending.popleft().result()
                    in_flight = min(in_flight + 1, 2 * self.size)
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Like `map`, in worker processes."""
        return self.in_order(partial(self._call, function), items)

    def _call(self, function: Callable[[Any], Any], item: Any, tries: int = 2) -> Any:
        try:
            with self.worker() as worker:
                return worker.call(function, item)
        except WorkerLost as lost:
            if tries > 1:
                return self._call(function, item, tries - 1)
            raise unexplained(lost) from None

    def stop(self) -> None:
        """End the calls that are still running. Idle workers stay for the next run."""
        with self._lock:
            self._stopped.set()
            for worker in self._busy:
                worker.kill()
        self._threads.shutdown(cancel_futures=True)


def unexplained(lost: WorkerLost) -> ArchiveSparkError:
    return ArchiveSparkError(
        f"A worker process ended twice ({lost}), and no record was to blame. "
        "If memory ran out, pass fewer workers=; otherwise see its messages above."
    )

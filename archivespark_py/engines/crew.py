"""The workers of one run, each driven by a thread of the parent."""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import cached_property, partial
from queue import SimpleQueue
from typing import Any

from archivespark_py.engines import workers
from archivespark_py.engines.workers import Worker, WorkerLost
from archivespark_py.errors import ArchiveSparkError

_WATCH_SECONDS = 0.05


class Crew:
    def __init__(self, size: int) -> None:
        self.size = size
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads = 0
        self._busy: set[Worker] = set()
        self._lock = threading.RLock()  # a forgotten run may be finalised in any thread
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
                atexit.register(self.stop)  # for a run that is never finished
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

    def submit[R](self, call: Callable[[], R]) -> Future[R]:
        """Python would wait for a `ThreadPoolExecutor`'s calls at exit, also those of an abandoned iterator."""
        with self._lock:
            if self._stopped.is_set():
                raise CancelledError
            if self._threads < self.size:
                self._threads += 1
                threading.Thread(target=self._serve, daemon=True).start()
            future: Future[R] = Future()
            self._calls.put((future, call))
        return future

    def _serve(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)

    def in_order[T, R](self, function: Callable[[T], R], items: Iterable[T], eager: bool = True) -> Generator[R]:
        """Like `map`, in the crew's threads, with at most two calls per worker in flight.

        Unless `eager`, the first result is given before a second item is asked for, as it may be all that is wanted.
        """
        in_flight = 2 * self.size if eager else 1
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self.submit(partial(function, item)))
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
        if self._stopped.is_set():
            return
        atexit.unregister(self.stop)
        with self._lock:
            self._stopped.set()
            for worker in self._busy:
                worker.kill()
            for _ in range(self._threads):
                self._calls.put(None)


def unexplained(lost: WorkerLost) -> ArchiveSparkError:
    return ArchiveSparkError(
        f"A worker process ended twice ({lost}), and no record was to blame. "
        "If memory ran out, pass fewer workers=; otherwise see its messages above."
    )

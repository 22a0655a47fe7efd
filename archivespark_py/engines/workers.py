"""Worker processes. They outlive a query, need no `__main__` guard, and start fast because they never load Polars.

Each has its own pipe, so that one that crashes or hangs costs nothing but its current call.
"""

import atexit
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from archivespark_py.engines.worker_process import DEADLINE, NO_RECORD, NODE, POSITION, STATUS_BYTES
from archivespark_py.enrichments.shipping import user_modules
from archivespark_py.errors import ArchiveSparkError

_START = (
    "import sys; sys.path[:] = sys.argv[3:]; import archivespark_py.engines.worker_process as w; w.main(*sys.argv[1:3])"
)
_READER = "archivespark_py.formats.archive_reader"
_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerLost(Exception):
    """The process ended during a call. `position` and `node` are what it last said that it was working on."""

    def __init__(self, position: int, node: int, cause: str, timed_out: bool) -> None:
        super().__init__(cause)
        self.position, self.node, self.timed_out = position, node, timed_out


class Worker:
    def __init__(self, surroundings: object, first_import: str = _READER) -> None:
        self.surroundings = surroundings
        self.program: bytes | None = None
        self._timed_out = False
        descriptor, self._status_path = tempfile.mkstemp(prefix="archivespark-worker-")
        with open(descriptor, "r+b", buffering=0) as file:
            file.write(bytes(STATUS_BYTES))
            self._status = memoryview(mmap.mmap(descriptor, STATUS_BYTES)).cast("d")
        self._status[POSITION] = NO_RECORD
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, self._status_path, first_import, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | os.environ,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        calls, results = self._process.stdin, self._process.stdout
        assert calls
        assert results
        message = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
        try:
            calls.writelines((len(message).to_bytes(8), message))
            calls.flush()
            answer = results.read(size := int.from_bytes(results.read(8)))
        except OSError, ValueError:
            size, answer = 0, b""
        if not size or len(answer) < size:
            raise self._lost()
        self._remove_status_file()
        succeeded, value = pickle.loads(answer)
        if succeeded:
            return value
        error, trace = value
        if not isinstance(error, ArchiveSparkError):
            error.add_note(f"In a worker process:\n{trace}")
        raise error

    def _lost(self) -> WorkerLost:
        with suppress(subprocess.TimeoutExpired):  # it closes its pipe just before it has an exit code
            self._process.wait(1)
        self.close()
        code = self._process.returncode
        cause = f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
        return WorkerLost(int(self._status[POSITION]), int(self._status[NODE]), cause, self._timed_out)

    def kill_if_overdue(self) -> None:
        """An alarm inside the process could not interrupt a call into C."""
        if 0 < self._status[DEADLINE] < time.monotonic():
            self._timed_out = True
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def abandon(self) -> None:
        """End it without waiting for the system to free its memory."""
        self._process.kill()
        self._process.returncode = -1  # or Popen warns that it is still running
        self._remove_status_file()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass
        self._remove_status_file()

    def _remove_status_file(self) -> None:
        with suppress(OSError):
            if self._status_path:
                os.unlink(self._status_path)
                self._status_path = ""


_idle: list[Worker] = []
_lock = threading.RLock()
_user_modules: dict[str, int] = {}


def surroundings() -> object:
    """What a process inherits or has imported. A worker that was started in other surroundings is not used again."""
    with _lock:
        for module in user_modules().values():
            with suppress(OSError):
                changed = os.stat(path := str(module.__file__)).st_mtime_ns
                if _user_modules.setdefault(path, changed) != changed:
                    _user_modules[path] = changed
                    _close(_idle)
    # pytest rewrites this variable for every test, and Polars sets its own when it is imported.
    ignored = ("PYTEST_CURRENT_TEST", "_RJEM_", "POLARS_", "_POLARS_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    return os.getcwd(), tuple(sys.path), environment


def take(current: object, first_import: str = _READER) -> Worker:
    with _lock:
        while _idle:
            worker = _idle.pop(0)
            if worker.surroundings == current and worker.is_alive:
                return worker
            worker.close()
    return Worker(current, first_import)


def give_back(worker: Worker) -> None:
    with _lock:
        _idle.append(worker)


def warm_up(count: int) -> None:
    """Start workers now, so that they are ready to index by the time that there is work."""
    current = surroundings()
    for worker in [take(current, "archivespark_py.index.pieces") for _ in range(count)]:
        give_back(worker)


def default_count() -> int:
    return os.process_cpu_count() or 1


def _close(workers: list[Worker]) -> None:
    while workers:
        workers.pop().close()


@atexit.register
def _end_idle() -> None:
    for worker in _idle:
        worker.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)

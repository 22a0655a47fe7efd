"""The main loop of a worker process: calls come in on stdin, and results go out on stdout."""

import _thread
import gc
import mmap
import os
import pickle
import signal
import sys
import time

NO_RECORD = -1
IN_BATCH = -2
POSITION, NODE, DEADLINE = range(3)
STATUS_BYTES = 24

_status: memoryview[float] = memoryview(bytearray(STATUS_BYTES)).cast("d")


def working_on(position: int, seconds: float = 0) -> None:
    """Tell the parent, through shared memory, whom to blame for a crash, and when to stop waiting (0: never)."""
    _status[DEADLINE] = seconds and time.monotonic() + seconds
    _status[POSITION], _status[NODE] = position, 0


def calling(node: int) -> None:
    _status[NODE] = node


def main(status_path: str, first_import: str) -> None:
    global _status
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    with open(status_path, "r+b") as file:
        _status = memoryview(mmap.mmap(file.fileno(), STATUS_BYTES)).cast("d")
    # A user's function may print or read, so the conversation moves to other descriptors.
    calls, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(50_000)
    _thread.start_new_thread(_end_with_parent, (os.getppid(),))
    __import__(first_import)
    try:
        while size := int.from_bytes(calls.read(8)):
            result = _answer(calls.read(size))
            sys.stdout.flush()
            results.writelines((len(result).to_bytes(8), result))
            results.flush()
            del result
    except BrokenPipeError:
        os._exit(0)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((True, function(*arguments)), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        import traceback

        trace = traceback.format_exc()
        try:
            return pickle.dumps((False, (pickle.loads(pickle.dumps(error)), trace)))
        except Exception:
            return pickle.dumps((False, (RuntimeError(repr(error)), trace)))
    finally:
        working_on(NO_RECORD)

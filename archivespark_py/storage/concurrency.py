"""Waiting for many replies at once, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from archivespark_py.limits import MIB

THREADS = 32
BYTES_AHEAD = 128 * MIB


def concurrently[T, R](
    function: Callable[[T], R], items: Iterable[T], size: Callable[[T], int] = lambda _: MIB, threads: int = THREADS
) -> Iterator[R]:
    """Like `map`, in threads. It runs ahead of the consumer by `BYTES_AHEAD`, going by each item's expected size."""
    pending: deque[tuple[Future[R], int]] = deque()
    ahead = 0
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            weight = max(size(item), BYTES_AHEAD // (8 * threads))
            while pending and ahead + weight > BYTES_AHEAD:
                oldest, freed = pending.popleft()
                ahead -= freed
                yield oldest.result()
            pending.append((pool.submit(function, item), weight))
            ahead += weight
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

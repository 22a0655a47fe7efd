"""Writing lines in bytewise order, however many there are."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, BinaryIO

import polars as pl

from archivespark_py.storage.cache import cache_folder

MEMORY_BYTES = 64 << 20
_PIECES_PER_RUN = 256


def write_sorted(lines: Iterable[pl.Series], sink: BinaryIO) -> None:
    """What does not fit in memory is sorted in runs, which wait in a nameless file in the cache folder."""
    batches = _sorted_batches(lines)
    first, is_last = next(batches)
    if is_last:
        sink.write(_as_text(first))
        return
    import tempfile

    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as scratch:
        runs = [_spilled(first, scratch)]
        del first
        runs += [_spilled(batch, scratch) for batch, _ in batches]
        for some in _merged(runs, scratch):
            sink.write(_as_text(some))


def _sorted_batches(lines: Iterable[pl.Series]) -> Iterator[tuple[pl.Series, bool]]:
    held, size = [pl.Series(dtype=pl.String)], 0
    for some in lines:
        held.append(some)
        size += int(some.estimated_size())
        if size > MEMORY_BYTES:
            yield pl.concat(held).sort(), False
            held, size = held[:1], 0
    yield pl.concat(held).sort(), True


def _as_text(lines: pl.Series) -> bytes:
    text = io.BytesIO()
    lines.to_frame().write_csv(text, include_header=False, quote_style="never")
    return text.getvalue()


def _spilled(lines: pl.Series, scratch: IO[bytes]) -> list[tuple[str, int, int]]:
    """The first line, offset and size of each piece."""
    pieces = []
    for piece in lines.to_frame().iter_slices(len(lines) // _PIECES_PER_RUN + 1):
        pieces.append((piece.item(0, 0), scratch.tell(), scratch.write(_as_text(piece.to_series()))))
    return pieces


def _merged(runs: list[list[tuple[str, int, int]]], scratch: IO[bytes]) -> Iterator[pl.Series]:
    """Pieces are read in the order of their first lines, so all that precedes the next piece can be written.

    What stays behind is at most one piece of each run.
    """
    waiting = deque(sorted(piece for run in runs for piece in run))
    held = pl.Series(dtype=pl.String)
    while waiting:
        texts = []
        for _ in range(min(max(_PIECES_PER_RUN // 4, len(runs)), len(waiting))):
            _, offset, size = waiting.popleft()
            scratch.seek(offset)
            texts.append(scratch.read(size))
        lines = pl.concat([held, pl.read_lines(b"".join(texts)).to_series()]).sort()
        ready = lines.search_sorted(waiting[0][0], side="right") if waiting else len(lines)
        yield lines[:ready]
        # A slice would keep the text of all these lines alive.
        held = pl.Series(lines[ready:].to_list(), dtype=pl.String)

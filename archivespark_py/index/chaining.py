"""Taking an archive's index from the cache, or else joining it from pieces that are indexed on all cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise, tee

from archivespark_py.formats.archive import Archive
from archivespark_py.index.cache import CacheEntry, index_folder
from archivespark_py.index.pieces import Indexed, Part, Piece, index_from, index_pieces
from archivespark_py.index.scan import Scan

PIECE_BYTES = 16 << 20
FIRST_PIECE_BYTES = 1 << 20
_FILE_COST = 64 << 10  # Opening a file takes about as long as skimming this much.


def parts_of(archives: Sequence[Archive], scan: Scan, audit: bool) -> Iterator[tuple[Archive, Part]]:
    """The index of each archive in turn."""
    folder, limit = index_folder(), scan.limits.header_bytes
    entries = [CacheEntry(folder, archive, limit) for archive in archives]
    cached = [None if audit else entry.load() for entry in entries]
    pieces = [[] if parts else _pieces(archive, limit, audit) for archive, parts in zip(archives, cached, strict=True)]
    chainer = _Chainer(chain.from_iterable(pieces), scan)
    for archive, entry, parts, own in zip(archives, entries, cached, pieces, strict=True):
        if parts:
            scan.progress(archive.length)
        else:
            parts = chainer.parts(own) if audit else entry.saving(chainer.parts(own))
        for part in parts:
            yield archive, part


def grouped[T](items: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[tuple[T, ...]]:
    """Neighbours that make about `most` bytes of work together."""
    group: list[T] = []
    size = 0
    for item in items:
        cost = size_of(item) + _FILE_COST
        if group and size + cost > most:
            yield tuple(group)
            group, size = [], 0
        group.append(item)
        size += cost
    if group:
        yield tuple(group)


def _pieces(archive: Archive, header_limit: int, audit: bool) -> list[Piece]:
    """They depend on nothing but the size, so that a damaged archive gives the same rows in every run."""
    starts = [0, *range(FIRST_PIECE_BYTES, archive.length - FIRST_PIECE_BYTES, PIECE_BYTES), archive.length]
    return [Piece(archive, start, stop, header_limit, audit) for start, stop in pairwise(starts)]


class _Chainer:
    """A worker's result is used if it began where the last ended. Otherwise its piece is indexed again, from there."""

    def __init__(self, pieces: Iterator[Piece], scan: Scan) -> None:
        self._scan = scan
        self._archive: Archive | None = None
        self._reached = 0
        self._guesses = self._guess(pieces)

    def parts(self, pieces: Sequence[Piece]) -> Iterator[Part]:
        self._archive, self._reached = pieces[0].archive, 0
        for piece in pieces:
            if self._is_needed(piece):
                guess = next(indexed for guessed, indexed in self._guesses if guessed is piece)
                usable = guess.start == self._reached and guess.end is not None
                yield from self._joined([guess] if usable else index_from(piece, self._reached))
                if self._reached < piece.stop:  # It stopped before a huge record.
                    yield from self._joined(index_from(piece, self._reached))
            self._scan.progress(piece.stop - piece.start)

    def _joined(self, results: Iterable[Indexed]) -> Iterator[Part]:
        for indexed in results:
            yield indexed.part
            self._reached = indexed.end or self._reached

    def _is_needed(self, piece: Piece) -> bool:
        """A piece that lies inside a large record or a long stream is not."""
        return piece.archive is not self._archive or piece.start == 0 or piece.stop > self._reached

    def _guess(self, pieces: Iterator[Piece]) -> Iterator[tuple[Piece, Indexed]]:
        if self._scan.stops_early:  # The first is not worth waiting for a worker.
            first = next(pieces)
            yield first, index_pieces([first])[0]
        most = PIECE_BYTES + FIRST_PIECE_BYTES * 2
        tasks, same_tasks = tee(grouped(filter(self._is_needed, pieces), lambda piece: piece.stop - piece.start, most))
        for results, task in zip(self._scan.map(index_pieces, tasks), same_tasks, strict=True):
            yield from zip(task, results, strict=True)

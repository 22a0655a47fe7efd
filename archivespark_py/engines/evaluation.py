"""Runs in a worker: computes a program's values for a batch of records, each value once."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from archivespark_py.engines.fetching import ORIGINAL, Fetch
from archivespark_py.engines.messages import Batch, Reply, Request
from archivespark_py.engines.program import RECORD, Node, Program
from archivespark_py.engines.worker_process import IN_BATCH, NO_RECORD, calling, working_on
from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.specs.base import Capture

_MISSING = object()
_AHEAD_BYTES, _AHEAD_ROWS = 2 << 20, 32
_SIZED = (bytes, str)
_PLAIN = (bytes, str, bool, int, float)


@dataclass(slots=True, eq=False)
class _Row:
    """`twin` is an earlier row that probably has the same payload."""

    position: int
    capture: Capture
    twin: _Row | None = None
    values: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


class Session:
    """What a worker remembers of a batch between rounds."""

    def __init__(self, program: Program, batch: Batch) -> None:
        self.program, self.nodes, self.batch = program, program.nodes, batch
        self.rows = [_Row(position, capture) for position, capture in enumerate(batch.captures)]
        self.known: set[int] = set()
        self.has_read = False
        self.doubts: list[tuple[int, str]] = []
        self.fetched = self.bytes_read = 0

    def run(self, request: Request) -> Reply:
        targets = self.program.rounds[request.round]
        later = [node for nodes in self.program.rounds[request.round + 1 :] for node in nodes]
        for (position, node), reason in request.lost.items():
            self.rows[position].values[node], self.rows[position].failures[node] = None, reason
        rows = [self.rows[position] for position in request.rows]
        if request.columns:
            rows = [self._with_columns(row, request.columns, number) for number, row in enumerate(rows)]
        ordered = _twins_together(rows)
        self.fetched = self.bytes_read = 0
        known = set(self.known)
        waiting = sorted(node for node in self.program.needed_for(targets, known) - known if self._is_batch(node))
        while True:
            now = [node for node in targets if not self.program.needed_for([node], known).intersection(waiting)]
            now += self.nodes[waiting[0]].inputs if waiting else ()
            needs_record = RECORD in self.program.needed_for(now, known)
            known.update(now)
            keep = self.program.needed_for([*targets, *later], known)
            self._sweep(ordered, now, keep, fetch=needs_record and not self.has_read)
            if not waiting:
                break
            known.add(waiting[0])
            batch = waiting.pop(0)
            self._call_batch(batch, self._wanting(batch, targets, ordered), request.singly)
        working_on(NO_RECORD)
        if not request.columns:  # rows with columns are copies, and take their values with them
            self.known = known
        return self._reply(rows, targets, request.as_utf8)

    def _is_batch(self, node: int) -> bool:
        return self.nodes[node].kind == "batch"

    def _wanting(self, node: int, targets: Sequence[int], rows: Sequence[_Row]) -> Sequence[_Row]:
        """The rows on which no closed gate stands between the node and one of the targets."""
        users = [self.nodes[target] for target in targets if node in self.program.needed_for([target])]
        return [row for row in rows if any(user.kind != "gate" or row.values[user.inputs[1]] for user in users)]

    def _with_columns(self, row: _Row, columns: Mapping[str, Sequence[Any]], number: int) -> _Row:
        given = {at: columns[node.name][number] for at, node in enumerate(self.nodes) if node.name in columns}
        return _Row(row.position, row.capture, None, row.values | given, dict(row.failures))

    def _sweep(self, rows: Sequence[_Row], targets: Sequence[int], keep: set[int], fetch: bool) -> None:
        """Compute row by row, and let go of payloads and trees as soon as no twin and no later round needs them."""
        seconds = self.batch.limits.seconds
        first: _Row | None = None
        for row in self._read_ahead(self._with_records(rows, keep), targets) if fetch else rows:
            if first and row.twin is not first:
                _trim(first, keep)
            first = row.twin or row
            working_on(row.position, seconds)
            for node in targets:
                self._value(row, node)
            for doubt in getattr(row.values.get(RECORD), "doubts", ()):
                self.doubts.append((row.position, doubt))
            if row.twin:
                _trim(row, keep)
        if first:
            _trim(first, keep)

    def _read_ahead(self, rows: Iterator[_Row], targets: Sequence[int]) -> Iterator[_Row]:
        """Parsing a page empties the processor's caches, so records are read and unpacked several at a time."""
        ungated = self.program.needed_for(targets, (at for at, node in enumerate(self.nodes) if node.kind == "gate"))
        unpacking = [at for at in sorted(ungated) if self.nodes[at].inputs == (RECORD,) and not self._is_batch(at)]
        some: list[_Row] = []
        size = 0
        for row in rows:
            some.append(row)
            working_on(row.position, self.batch.limits.seconds)
            for at in unpacking:
                if isinstance(value := self._value(row, at), _SIZED):
                    size += len(value)
            if size > _AHEAD_BYTES or len(some) >= _AHEAD_ROWS:
                yield from some
                some, size = [], 0
        yield from some

    def _with_records(self, rows: Sequence[_Row], keep: set[int]) -> Iterator[_Row]:
        assert self.batch.reader
        self.has_read = True
        fetch = Fetch(
            pickle.loads(self.batch.reader),
            [row.capture for row in rows if RECORD not in row.failures],
            self.batch.limits,
        )
        records = iter(fetch)
        for row, is_lost in [(row, RECORD in row.failures) for row in rows]:
            working_on(row.position)
            record = RecordError(row.failures[RECORD]) if is_lost else next(records)
            holders = (row, self.rows[row.position]) if RECORD in keep else (row,)
            for holder in holders:
                if isinstance(record, RecordError):
                    holder.failures[RECORD] = str(record)
                holder.values[RECORD] = None if isinstance(record, RecordError) else record
            yield row
        self.fetched = len({row.position for row in rows if RECORD not in row.failures})
        self.bytes_read = fetch.bytes_read

    def _value(self, row: _Row, at: int) -> Any:
        if (value := row.values.get(at, _MISSING)) is not _MISSING:
            return value
        node = self.nodes[at]
        if node.kind == "error":
            for source in node.inputs:
                self._value(row, source)
            causes = sorted(self.program.needed_for(node.inputs).intersection(row.failures)) if row.failures else []
            value = row.failures[causes[0]] if causes else None
        elif node.kind == "gate":
            value = self._value(row, node.inputs[0]) if row.values[node.inputs[1]] else None
        elif row.twin and at in row.twin.values and not row.twin.failures and self._is_alike(row, at):
            value = row.twin.values[at]
        elif row.twin and at in row.twin.failures and not node.depth and self._is_alike(row, at):
            value, row.failures[at] = None, row.twin.failures[at]
        else:
            values = row.values
            inputs = [values[source] if source in values else self._value(row, source) for source in node.inputs]
            if node.depth:
                value = self._call_on_each(row, at, *inputs)
            else:
                value = None if inputs[0] is None else self._call(row, at, inputs)
        row.values[at] = value
        return value

    def _call_on_each(self, row: _Row, at: int, items: Any, *others: Any) -> Any:
        return _mapped(lambda item: self._call(row, at, (item, *others)), items, self.nodes[at].depth)

    def _is_alike(self, row: _Row, at: int) -> bool:
        """Whether the node has the same inputs as on the twin. Digests only suggest that; the bytes decide."""
        node = self.nodes[at]
        return not node.takes_capture and RECORD not in node.inputs and all(self._is_same(row, n) for n in node.inputs)

    def _is_same(self, row: _Row, at: int) -> bool:
        assert row.twin
        if at not in row.values and self._is_alike(row, at):
            return True
        value, other = self._value(row, at), row.twin.values.get(at, _MISSING)
        return value is other or (isinstance(value, (*_PLAIN, tuple)) and value == other)

    def _call(self, row: _Row, at: int, inputs: Sequence[Any]) -> Any:
        node = self.nodes[at]
        assert node.function
        calling(at)
        try:
            if node.takes_capture:
                return node.function(*inputs, capture=row.capture)
            return node.function(*inputs)
        except ArchiveSparkError:
            raise
        except (Exception, SystemExit) as error:
            row.failures.setdefault(at, _reason(node, error))
            return None

    def _call_batch(self, at: int, rows: Sequence[_Row], singly: bool) -> None:
        rows = [row for row in rows if at not in row.failures]
        if singly or not self._try_batch(at, rows, IN_BATCH):
            for row in rows:
                self._try_batch(at, [row], row.position)
        for row in rows:
            row.values.setdefault(at, None)

    def _try_batch(self, at: int, rows: Sequence[_Row], position: int) -> bool:
        node = self.nodes[at]
        assert node.function
        items: dict[Any, Any] = {}
        for row in rows:
            _mapped(lambda item: items.setdefault(_key(item), item), row.values[node.inputs[0]], node.depth)
        working_on(position, self.batch.limits.seconds * len(rows))
        calling(at)
        try:
            results = dict(zip(items, node.function(list(items.values())) if items else (), strict=True))
        except ArchiveSparkError:
            raise
        except Exception as error:
            if position != IN_BATCH:
                rows[0].failures[at] = _reason(node, error)
            return False
        for row in rows:
            row.values[at] = _mapped(lambda item: results[_key(item)], row.values[node.inputs[0]], node.depth)
        return True

    def _reply(self, rows: Sequence[_Row], targets: Sequence[int], as_utf8: Sequence[bool]) -> Reply:
        values = [[row.values[at] for row in rows] for at in targets]
        values = [_encoded(cells) if is_text else cells for cells, is_text in zip(values, as_utf8, strict=True)]
        failures = [(row.position, reason) for row in rows for reason in row.failures.values()]
        return Reply(targets, values, [*failures, *self.doubts], self.fetched, self.bytes_read)


def _encoded(texts: list[str | None]) -> list[bytes | None]:
    """Twins share their text, and so its bytes. Half a surrogate pair is no character."""
    distinct = {id(text): text for text in texts}
    encoded = {key: None if text is None else text.encode(errors="replace") for key, text in distinct.items()}
    return [encoded[id(text)] for text in texts]


def _twins_together(rows: Sequence[_Row]) -> list[_Row]:
    """In file order, but with the rows that claim the same payload one after another."""
    groups: dict[Any, list[_Row]] = {}
    for row in sorted(rows, key=_place):
        groups.setdefault((row.capture.get(ORIGINAL) or row.capture).get("digest") or row.position, []).append(row)
    for first, *others in groups.values():
        first.twin = None
        for row in others:
            row.twin = first
    return [row for group in groups.values() for row in group]


def _place(row: _Row) -> tuple[str, int, int]:
    source = row.capture.get(ORIGINAL) or row.capture
    return source.get("filename") or "", source.get("offset") or 0, source.get("_position") or 0


def _trim(row: _Row, keep: set[int]) -> None:
    row.values = {at: value for at, value in row.values.items() if at in keep or value is None}


def _mapped(function: Callable[[Any], Any], value: Any, depth: int) -> Any:
    if value is None:
        return None
    return [_mapped(function, item, depth - 1) for item in value] if depth else function(value)


def _key(item: Any) -> Any:
    return item if isinstance(item, str | bytes) else (id(item),)


def _reason(node: Node, error: BaseException) -> str:
    return str(error) if isinstance(error, RecordError) else f"{node.name}: {type(error).__name__}: {error}"

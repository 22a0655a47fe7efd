"""The decompressed bytes of a run of members, in bounded memory."""

from bisect import bisect_right
from typing import NamedTuple

from archivespark_py.formats.compression import GZIP, Codec, Decompressor, Gunzip, ZlibError, skippable_size
from archivespark_py.formats.heads import LINE_ENDS, starts_record
from archivespark_py.formats.sources import CHUNK, Source

PEEK = 1 << 12
_KEPT = 4 << 20
_MAX_CHECKPOINTS = 256
_SMALL_STEP = 32


class Damage(NamedTuple):
    """A member that cannot be decompressed: where it begins, where that showed, and how much it gave until then."""

    member: int
    noticed: int
    produced: int
    reason: str


class _Checkpoint(NamedTuple):
    position: int
    offset: int
    member: tuple[int, int]
    decompressor: Gunzip | None


class Inflated(Source):
    """The member at `start`, and those after it up to one that plainly begins a new record.

    Reading goes forward cheaply. Far backward, it resumes from the nearest checkpoint.

    Attributes:
        boundaries: For each recent position at which a member ends, the stored offset after that member.
        damage: Why the bytes end early, if they do.
    """

    def __init__(self, stored: Source, codec: Codec, start: int, single: bool = False) -> None:
        self.size: int | None = None
        self.boundaries: dict[int, int] = {}
        self.damage: Damage | None = None
        self._stored, self._codec, self._single = stored, codec, single
        self._checkpoints = [_Checkpoint(0, start, (start, 0), None)]
        self._spacing = _KEPT
        self._small_steps_from: int | None = None
        self._restore(0)

    def read(self, position: int, count: int, least: int | None = None) -> bytes:
        if self.size is not None and position > self.size:
            return b""
        if position < self._base or (position > self._reached + _KEPT and self._checkpoints[-1][0] > self._reached):
            self._restore(position)
        needed = position + (count if least is None else least)
        while not self._over and self._reached < position + count:
            if self._decompressor is None and self._reached >= needed and self._has_begun:
                break
            self._advance(position + count - self._reached)
            self._forget_before(min(position, self._reached) - _KEPT)
        index = position - self._base
        return bytes(memoryview(self._buffer)[index : index + count])

    def ends_at(self, position: int) -> bool:
        return position in self.boundaries

    def is_checked(self, end: int) -> bool:
        """Whether a checksum has vouched for the bytes before a position. Only gzip always has one."""
        return self._codec is GZIP and end in self.boundaries

    def damage_at(self, position: int) -> Damage | None:
        """That of the member which holds a position. A failed checksum shows only at the member's end."""
        while self.size is None and max(self.boundaries, default=0) <= position:
            self.read(self._reached, CHUNK, least=1)
        return self.damage if self.damage and position >= (self.size or 0) - self.damage.produced else None

    def _restore(self, position: int) -> None:
        checkpoint = self._checkpoints[bisect_right(self._checkpoints, position, key=lambda one: one.position) - 1]
        self._base = self._reached = checkpoint.position
        self._offset, self._member = checkpoint.offset, checkpoint.member
        self._decompressor: Decompressor | None = checkpoint.decompressor and checkpoint.decompressor.copy()
        self._buffer, self._over = bytearray(), False

    def _advance(self, wanted: int) -> None:
        if self._decompressor is None and not self._begin_member():
            self.size, self._over = self._reached, True
            return None
        assert self._decompressor
        data = b""
        if self._decompressor.needs_input:
            data = self._stored.read(self._offset, self._step(wanted), least=1)
            if not data:
                return self._fail(f"the file ends inside this {self._codec.name} member, so it was cut off")
            self._offset += len(data)
        try:
            output = self._decompressor.decompress(data, CHUNK)
        except self._error as error:
            return self._retry_or_fail(error)
        self._buffer += output
        self._reached += len(output)
        if self._decompressor.eof:
            self._offset -= len(self._decompressor.unused_data or b"")
            self._decompressor = None
            self.boundaries.setdefault(self._reached, self._offset)
        if self._reached >= self._checkpoints[-1].position + self._spacing:
            self._add_checkpoint()
        return None

    def _step(self, wanted: int) -> int:
        step = min(max(wanted, PEEK), CHUNK // 4)
        if self._small_steps_from is None:
            return step
        return max(min(step, self._small_steps_from - self._offset), _SMALL_STEP)

    def _begin_member(self) -> bool:
        if self._has_begun:
            self._offset = skip_padding(self._stored, self._offset)
            if self._single or self._stored.read(self._offset, len(self._codec.magic)) != self._codec.magic:
                return False
            if self._meets_record():
                return False
        self._member = self._offset, self._reached
        self._decompressor, self._error = self._codec.start()
        return True

    @property
    def _has_begun(self) -> bool:
        return self._offset != self._checkpoints[0].offset

    def _meets_record(self) -> bool:
        """Gzip members that have parted one record are cut by size, and may begin with anything."""
        if self._codec is GZIP and self._member[0] != self._checkpoints[0].offset:
            return False
        start = _peek(self._stored, self._codec, self._offset)
        # The second half of an ARC line looks like a whole one.
        return starts_record(start) and (start.startswith(b"WARC/") or self._buffer.endswith(b"\n"))

    def _retry_or_fail(self, error: Exception) -> None:
        """A call that fails drops its output, intact records included. So approach the spot again, in small steps."""
        if self._small_steps_from is not None:
            cause = str(error).rpartition(": ")[2]
            return self._fail(f"this {self._codec.name} member is corrupt ({cause})")
        self._small_steps_from = self._offset - CHUNK // 4
        return self._restore(self._base)

    def _fail(self, reason: str) -> None:
        self.damage = Damage(self._member[0], self._offset, self._reached - self._member[1], reason)
        self.size, self._over = self._reached, True

    def _add_checkpoint(self) -> None:
        state = self._decompressor
        if state is None or isinstance(state, Gunzip):
            self._checkpoints.append(_Checkpoint(self._reached, self._offset, self._member, state and state.copy()))
        if len(self._checkpoints) > _MAX_CHECKPOINTS:
            self._checkpoints, self._spacing = self._checkpoints[::2], self._spacing * 2

    def _forget_before(self, position: int) -> None:
        if position > self._base + _KEPT:
            del self._buffer[: position - self._base]
            self._base = position
            self.boundaries = {end: offset for end, offset in self.boundaries.items() if end >= position}


def begins_record(stored: Source, codec: Codec, offset: int) -> bool:
    """Whether a member begins here, and a record at its start."""
    return starts_record(_peek(stored, codec, offset).lstrip(LINE_ENDS))


def _peek(stored: Source, codec: Codec, offset: int) -> bytes:
    if codec is not GZIP:
        return Inflated(stored, codec, offset, single=True).read(0, PEEK)
    try:  # False starts can be many, so each gets one small step.
        return Gunzip().decompress(stored.read(offset, PEEK), PEEK)
    except ZlibError:
        return b""


def skip_padding(stored: Source, offset: int) -> int:
    while (size := skippable_size(stored.read(offset, 8))) and offset + size <= (stored.size or 0):
        offset += size
    return offset

"""ZipNum: sorted index lines in gzip blocks, with a summary that holds each block's first key."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from archivespark_py.errors import ArchiveSparkError

_TABBED = re.compile(r"([^\t ]+)[^\t]*\t([^\t]+)\t(\d{1,18})\t(\d{1,18})(?:\t\d+)?\s*")
_JSON = re.compile(r"([^ ]+) (?:[^{]* )?(\{.*\})\s*")
_FEWEST_BLOCKS_TO_TRUST_ORDER = 4
_LONGEST_RUN = 8 << 20


class Block(NamedTuple):
    first_key: str
    shard: str
    offset: int
    length: int


def is_summary(lines: Sequence[str]) -> bool:
    """Whether a file that begins with these lines is a summary."""
    first = next((line for line in lines if line.strip() and not line.startswith("!")), "")
    if block := _read_block(first, None):
        return "\t" in first or lines[0].startswith("!meta") or block.shard.endswith((".cdx.gz", ".cdxj.gz"))
    return lines[0].startswith("!meta") and "cdxj-gzip" in lines[0]


def read_summary(lines: Iterable[str], name: str) -> list[Block]:
    """The blocks, in the order listed."""
    blocks, shard = [], None
    for number, line in enumerate(lines, 1):
        if line.startswith("!"):
            shard = _json_values(line.partition("{")[1] + line.partition("{")[2]).get("filename", shard)
        elif block := _read_block(line, shard):
            blocks.append(block)
        elif line.strip():
            raise ArchiveSparkError(
                f"'{name}', line {number}, is not a line of a ZipNum summary: {line[:100]!r}. "
                "Restore the summary, or load the index shards without it."
            )
    return blocks


def _read_block(line: str, shard: object) -> Block | None:
    if found := _TABBED.fullmatch(line):
        return Block(found[1], found[2], int(found[3]), int(found[4]))
    if found := _JSON.fullmatch(line):
        values = _json_values(found[2])
        offset, length = values.get("offset"), values.get("length")
        if isinstance(offset, int) and isinstance(length, int) and min(offset, length) >= 0 and "url" not in values:
            return Block(found[1], str(values.get("filename", shard)), offset, length)
    return None


def _json_values(text: str) -> dict[str, object]:
    import orjson

    try:
        return dict(orjson.loads(text))
    except orjson.JSONDecodeError:
        return {}


def read_locations(lines: Iterable[str]) -> dict[str, list[str]]:
    """The places of each shard, from a `.loc` file."""
    return {shard: places for shard, *places in (line.strip().split("\t") for line in lines)}


def runs_holding(blocks: Sequence[Block], ranges: Iterable[tuple[str, str]]) -> list[Block] | None:
    """The blocks that can hold keys in these ranges, neighbours joined; None if the keys are not sorted SURT keys."""
    keys = [block.first_key for block in blocks]
    if len(keys) < _FEWEST_BLOCKS_TO_TRUST_ORDER or keys != sorted(keys) or not any(")/" in key for key in keys):
        return None
    wanted = {at for low, high in ranges for at in range(max(bisect_left(keys, low) - 1, 0), bisect_left(keys, high))}
    runs: list[Block] = []
    for block in (blocks[at] for at in sorted(wanted)):
        last = runs[-1] if runs else None
        if (
            last
            and (last.shard, last.offset + last.length) == (block.shard, block.offset)
            and last.length < _LONGEST_RUN
        ):
            runs[-1] = last._replace(length=last.length + block.length)
        else:
            runs.append(block)
    return runs

"""Functions that dataset methods run on values in workers."""

import re
from collections import Counter
from collections.abc import Sized
from typing import Any, TypedDict

_PASSAGE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")  # noqa: RUF001


class Difference(TypedDict):
    added: list[str]
    removed: list[str]


def is_true(value: Any) -> bool:
    return bool(value)


def is_not_empty(value: Any) -> bool:
    return not isinstance(value, Sized) or len(value) > 0


def difference(versions: dict[str, Any]) -> Difference:
    """The sentences of a text, or elements of a list, that only one of two versions has. Moving one is no change."""
    now, before = Counter(passages(versions["now"])), Counter(passages(versions["before"]))
    return {"added": list((now - before).elements()), "removed": list((before - now).elements())}


def passages(value: Any) -> list[str]:
    if isinstance(value, str):
        return [passage for part in _PASSAGE_END.split(value) if (passage := part.strip())]
    if isinstance(value, dict):
        return [f"{key}: {item}" for key, item in value.items()]
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [", ".join(passages(item)) if isinstance(item, dict) else str(item) for item in items]

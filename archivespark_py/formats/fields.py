"""Lines of `Name: value`, as WARC and HTTP both write them."""

import re
from collections.abc import Callable
from functools import cache

VALUE = rb"[ \t]*+:(.*+(?:\n[ \t].*+)*+)"
_ANY_FIELD = re.compile(rb"\n([^\s:][^:\n]*+)" + VALUE)


class Fields:
    """A first line and the headers after it, in `data[start:end]`. A header is parsed only when asked for."""

    __slots__ = ("data", "end", "start")

    data: bytes
    start: int
    end: int

    def get(self, name: str) -> str | None:
        """The first value of a header, whatever its letter case; None if it is absent or empty."""
        found = _finder(name)(self.data, self.start, self.end)
        return (text(found[1]) or None) if found else None

    def items(self) -> list[tuple[str, str]]:
        """Names and values, in order, repeats included."""
        return [(text(name), text(value)) for name, value in _ANY_FIELD.findall(self.data, self.start, self.end)]


@cache
def _finder(name: str) -> Callable[[bytes, int, int], re.Match[bytes] | None]:
    """Searches a range of bytes for a header. The match's group is its value, not yet trimmed."""
    return re.compile(rb"\n" + name.encode() + VALUE, re.IGNORECASE).search


def text(value: bytes) -> str:
    """A value, trimmed and unfolded. WARC prescribes UTF-8, HTTP Latin-1, and crawlers write either in both."""
    value = value.strip()
    if 10 in value:
        value = b" ".join(map(bytes.strip, value.splitlines()))
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")

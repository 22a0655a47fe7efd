"""Values as text that is safe to print."""

import os
import re
import sys
from contextlib import suppress
from datetime import datetime

# C0 and C1 controls drive a terminal; the others reorder or break the text around them.
_CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters, but for tabs and line feeds, become escapes. JSON stays valid and equal."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def one_line(value: object, limit: int | None = None) -> str:
    """A table cell, of at most `limit` characters before any escapes."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case bytes():
            return f"<{byte_size(len(value))}>"
        case datetime():
            text = f"{value:%Y-%m-%d %H:%M:%S}"
        case _:
            text = str(value)
    return printable(re.sub(r"[\t\n\r]+", " ", shortened(text, limit)))


def shortened(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def byte_size(size: float) -> str:
    if size < 1000:
        return counted(int(size), "byte")
    for unit in ("kB", "MB", "GB"):
        if (size := size / 1000) < 999.95:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:,.1f} TB"


def width_of(text: str) -> int:
    """How many cells of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from wcwidth import width

    return int(width(text))


def fitted(text: str, width: int, right: bool = False) -> str:
    """The text cut or padded to exactly that many cells."""
    if width_of(text) > width:
        text = text[: 2 * width]
        while width_of(text) >= width:
            text = text[:-1]
        text += "…"
    padding = " " * (width - width_of(text))
    return padding + text if right else text + padding


def terminal_width() -> int | None:
    """None if nobody is watching. After `| head`, stderr still leads to the terminal."""
    if (chosen := os.environ.get("COLUMNS", "")).isdecimal() and int(chosen):
        return int(chosen)
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            return os.get_terminal_size(stream.fileno()).columns or None
    return None

"""The environment variables that govern remote reads. They are read on each use, in whichever process."""

import os

from archivespark_py.errors import ArchiveSparkError


def number(name: str, default: float) -> float:
    text = os.environ.get(name, "").strip()
    return parse_number(name, text) if text else default


def parse_number(name: str, text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise ArchiveSparkError(f"{name} holds '{text}', which is not a number like 0, 2 or 0.5. Correct or unset it.")
    return float(text)

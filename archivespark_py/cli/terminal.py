"""What the command prints. Data in a pipe or file is exact; no archived control character reaches a terminal."""

import io
import sys
from collections.abc import Buffer
from encodings.utf_8 import IncrementalDecoder
from typing import BinaryIO, cast

from archivespark_py.notebook.plain import printable

_AS_FLAGS = {"overwrite=True": "--overwrite", "strict=True": "--strict", "allow_private=True": "--allow-private"}


def standard_output() -> BinaryIO:
    """Where a command writes its data when it is given no OUT."""
    return cast(BinaryIO, _Escaping()) if sys.stdout.isatty() else sys.stdout.buffer


def tell(message: str) -> None:
    """Print one of the library's messages on stderr, in the command's terms."""
    for argument, flag in _AS_FLAGS.items():
        message = message.replace(argument, flag)
    print(printable(message), file=sys.stderr)


class _Escaping(io.RawIOBase):
    def __init__(self) -> None:
        self._decoder = IncrementalDecoder("backslashreplace")

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        sys.stdout.write(printable(self._decoder.decode(data).replace("\r\n", "\n")))
        return memoryview(data).nbytes

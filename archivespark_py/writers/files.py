"""A file for each row, and a list of where each came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from archivespark_py.formats.file_names import file_name, safe_name, split_extension
from archivespark_py.writers.csv_table import CsvWriter
from archivespark_py.writers.plain_values import as_text, flattened

MANIFEST = "manifest.csv"
CONTENT, NAME, TYPE = "⟨content⟩", "⟨name⟩", "⟨type⟩"
SOURCE_COLUMNS = ("url", "timestamp", "mime")


def write_files(frames: Iterable[pl.DataFrame], folder: Path) -> int:
    """Return the number of files. A row without content gets none, and an empty `file` in the manifest.

    Frames have `CONTENT`, and `SOURCE_COLUMNS` where rows are captures. Columns that start with `NAME` are the
    folders and then the name of each file; without any, `host` and the media `TYPE` help to make them.
    """
    folder.mkdir()
    files = _Files(folder)
    with (folder / MANIFEST).open("xb") as manifest:
        CsvWriter().write(map(files.written, frames), manifest)
    return files.count


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._clashes: Counter[str] = Counter()
        self.count = 0

    def written(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Write the frame's files, and return its part of the manifest."""
        contents = frame[CONTENT]
        if contents.dtype != pl.Binary:
            contents = flattened(contents).cast(pl.String).cast(pl.Binary)
        paths = [
            None if content is None else self._write(parts, content)
            for parts, content in zip(_names(frame), contents, strict=True)
        ]
        return frame.select(pl.Series("file", paths, pl.String), *(name for name in SOURCE_COLUMNS if name in frame))

    def _write(self, parts: Sequence[str | None], content: bytes) -> str:
        """The file system decides what clashes, as only it knows whether it ignores letter case."""
        *folders, name = (safe_name(part or "") for part in parts)
        if folders and folders[0].lower() == MANIFEST:
            folders[0] += "_"
        self._folder.joinpath(*folders).mkdir(parents=True, exist_ok=True)
        path = wanted = "/".join([*folders, name])
        while True:
            try:
                with (self._folder / path).open("xb") as file:
                    file.write(content)
            except FileExistsError:
                self._clashes[wanted] += 1
                stem, extension = split_extension(name)
                path = "/".join([*folders, f"{stem}~{self._clashes[wanted] + 1}{extension}"])
            else:
                self.count += 1
                return path


def _names(frame: pl.DataFrame) -> Iterator[Sequence[str | None]]:
    given = as_text(frame.select(name for name in frame.columns if name.startswith(NAME)))
    if given.width:
        yield from given.iter_rows()
    else:
        dtype = frame[CONTENT].dtype
        ending = "" if dtype == pl.Binary else ".json" if dtype.is_nested() else ".txt"
        for host, url, timestamp, mime in frame.select("host", "url", "timestamp", TYPE).iter_rows():
            yield host, file_name(url or "", timestamp, mime) + ending

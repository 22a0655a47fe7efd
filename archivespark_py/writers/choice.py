"""Which format an output's name asks for."""

import os

from archivespark_py.errors import ArchiveSparkError

# Each format, and the extensions that name it.
FORMATS = {
    "csv": (".csv",),
    "tsv": (".tsv",),
    "json": (".jsonl", ".json", ".ndjson"),
    "parquet": (".parquet",),
    "text": (".txt",),
    "cdx": (".cdx",),
    "cdxj": (".cdxj",),
    "warc": (".warc",),
    "gexf": (".gexf",),
    "graphml": (".graphml",),
    "files": (),
}


def extension_of(path: str | os.PathLike[str]) -> str:
    """In lower case, and before any `.gz` or `.zst`."""
    name = os.fspath(path).rstrip("/" + os.sep).lower()
    return os.path.splitext(name.removesuffix(".gz").removesuffix(".zst"))[1]


def format_of(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The key in `FORMATS` for `format`, which may also be an extension; without it, for the path's extension."""
    word = format.strip().lower().removeprefix(".") if format else extension_of(path)[1:]
    for name, extensions in FORMATS.items():
        if f".{word}" in extensions or (format and word == name):
            return name
    if format:
        raise ArchiveSparkError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    known = ", ".join(extensions[0] for extensions in FORMATS.values() if extensions)
    raise ArchiveSparkError(
        f"The name '{os.fspath(path)}' tells no format. End it in one of {known}, or give a format."
    )

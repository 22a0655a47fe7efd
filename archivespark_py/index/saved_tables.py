"""Tables and lists as people and spreadsheets save them."""

import csv
from collections.abc import Collection
from itertools import islice

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import Location, list_files, open_file

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 50
# A last line that only an unclosed quotation mark would swallow.
_END = "\uffff"


def read_text(location: Location) -> str:
    """One file's text, with `\\n` for every line end."""
    from w3lib.encoding import html_to_unicode

    first, *others = list_files(location)
    if others:
        raise ArchiveSparkError(f"'{location}' stands for {len(others) + 1} files. Name one.")
    try:
        with open_file(first.path) as file:
            content = file.read()
    except OSError as error:
        raise ArchiveSparkError(f"Cannot read '{location}': {error}. Check your access to it.") from error
    text = html_to_unicode("text/plain", content)[1]
    if "\0" in text:
        raise ArchiveSparkError(f"'{location}' is not text. Save it as CSV, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def table_with(text: str, names: Collection[str], location: Location) -> pl.DataFrame | None:
    """The table whose header has one of these names in any letter case, if there is one. All its values are text."""
    wanted = {name.strip().casefold() for name in names}
    lines = text.split("\n", _MOST_LINES_ABOVE_HEADER)
    for at, line in enumerate(islice(lines, _MOST_LINES_ABOVE_HEADER)):
        headers = {one: [cell.strip() for cell in cells(line, one)] for one in _SEPARATORS}
        fitting = [one for one, header in headers.items() if wanted & {cell.casefold() for cell in header}]
        if fitting:
            separator = max(fitting, key=lambda one: len(headers[one]))
            return _table(headers[separator], "\n".join(lines[at + 1 :]), separator, at + 1, location)
    return None


def cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _table(header: list[str], body: str, separator: str, header_line: int, location: Location) -> pl.DataFrame:
    # With one column, a comma in a value is no separator whether or not it is quoted.
    reader = csv.reader(
        (f"{line}\n" for line in f"{body}\n{_END}".split("\n")),
        delimiter=separator if len(header) > 1 else "\0",
        skipinitialspace=True,
    )
    columns: list[list[str | None]] = [[] for _ in header]
    begins = header_line + 1
    try:
        for row in reader:
            values = [cell.strip() for cell in row]
            if any(values[len(header) :]):
                raise csv.Error(f"it has more values than the header's {len(header)}")
            if values == [_END]:
                break
            if values and values[-1].endswith(_END):
                raise csv.Error("its quotation mark is never closed")
            if any(values) and values[: len(header)] != header and values != ["```"]:
                for at, column in enumerate(columns):
                    column.append(values[at] or None if at < len(values) else None)
            begins = header_line + reader.line_num + 1
    except csv.Error as error:
        raise ArchiveSparkError(
            f"Cannot read line {begins} of '{location}': {error}. Put each value that holds {separator!r} in quotes."
        ) from None
    names = [
        name if name and name not in header[:at] else f"{name or 'column'}_{at + 1}" for at, name in enumerate(header)
    ]
    kept = [(name, column) for name, given, column in zip(names, header, columns, strict=True) if given or any(column)]
    return pl.DataFrame(pl.Series(name, column, pl.String) for name, column in kept)

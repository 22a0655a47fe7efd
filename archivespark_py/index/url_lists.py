"""Lists of URLs, as people type them and spreadsheets save them."""

import re

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.saved_tables import cells, read_text, table_with
from archivespark_py.storage.files import Location

USUAL_HEADERS = ("url", "urls", "uri", "link", "links", "address")
_WITHOUT_SCHEME = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?(?:[/?#]|$)")
_AROUND = " \t\r\n\xa0\u200b\ufeff"
_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
# A separator and a space, or a tab or quotation mark, are in no URL. Nor is a second URL straight after a separator.
_SEVERAL_VALUES = re.compile(r'\t|[,;|](?: |"|https?://)|"[,;|]', re.IGNORECASE)


def as_address(value: object) -> str | None:
    """A cell as a browser's address bar would take it; None for an empty one."""
    if not isinstance(value, str) or not (text := value.strip(_AROUND)):
        return None
    if text[0] + text[-1] in ("<>", '""', "''"):
        text = text[1:-1]
    return f"http://{text}" if _WITHOUT_SCHEME.match(text) else text or None


def read_url_list(location: Location, column: str | None = None) -> tuple[pl.DataFrame, str]:
    """A table, or one URL on each line, and the name of the column that has the URLs."""
    text = read_text(location)
    for name in [column] if column else USUAL_HEADERS:
        if (table := table_with(text, [name], location)) is not None:
            return table, next(one for one in table.columns if one.casefold() == name.strip().casefold())
    if column:
        raise ArchiveSparkError(f"'{location}' has no column called '{column}'. Check its header.")
    return pl.Series("URL", _lines(text, location), pl.String).to_frame(), "URL"


def _lines(text: str, location: Location) -> list[str]:
    """Comments, and a title above the first URL, are left out."""
    urls: list[str] = []
    lines = [line.strip(_AROUND) for line in text.split("\n")]
    # A spreadsheet with an empty second column ends every line with its separator.
    padding = ",;" if all(line.endswith((",", ";")) for line in lines if line) else ""
    for number, line in enumerate(lines, 1):
        quoted = line.startswith('"') and not any((values := cells(line, ","))[1:])
        value = values[0].strip(_AROUND) if quoted else line.rstrip(padding)
        if not value.strip(",;") or value.startswith("#"):
            continue
        if _SEVERAL_VALUES.search(value) and not quoted and (urls or _WEB_ADDRESS.search(value)):
            raise ArchiveSparkError(
                f"Line {number} of '{location}' has several values, and no header calls a column URL. "
                "Add such a header, or name the column with --column."
            )
        if urls or _WEB_ADDRESS.match(as_address(value) or ""):
            urls.append(value)
    if not urls:
        raise ArchiveSparkError(f"'{location}' lists no URL. Put one on each line, or under a header called URL.")
    return urls

"""The columns of Archives Unleashed's tables, and the rules that choose the files of each kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from archivespark_py.columns import ORIGINAL, defined, of_capture
from archivespark_py.derivatives.fields import Content, Extension, LastModified, RawContent
from archivespark_py.enrichments import DetectedMime, Hash, ImageSize, StringContent

_OFFICE, _OPEN_DOCUMENT = "vnd.openxmlformats-officedocument", "vnd.oasis.opendocument"


def _as_served(name: str) -> pl.Expr:
    """The index gives a revisit no type, and often no status, so they come from its original."""
    own = pl.when(~of_capture("is_revisit") | (name != "mime")).then(of_capture(name))
    return pl.coalesce(own, of_capture(ORIGINAL).struct.field(name))


SERVED = defined("mime_type_web_server", _as_served("mime").fill_null("unknown"))
DETECTED = DetectedMime.col.fill_null("N/A")
STATUS = defined("http_status_code", _as_served("status").cast(pl.String).fill_null("000"))
IS_FROM_THE_WEB = defined(
    "not dns: or filedesc:", ~of_capture("url").str.contains("^(?:dns|filedesc):").fill_null(False)
)

COLUMNS = {
    "crawl_date": of_capture("timestamp"),
    "last_modified_date": LastModified.col,
    "domain": of_capture("domain"),
    "url": of_capture("url"),
    "src": of_capture("url"),
    "filename": of_capture("path").str.extract("([^/]*)$").fill_null(""),
    "extension": Extension.col,
    "mime_type_web_server": SERVED,
    "mime_type_tika": DETECTED,
    "language": of_capture("language").fill_null(""),
    "content": Content.col,
    "raw_content": RawContent.col,
    "bytes": of_capture("payload"),
    "http_status_code": STATUS,
    "archive_filename": of_capture("filename"),
    "width": ImageSize.col.struct.field("width").fill_null(0),
    "height": ImageSize.col.struct.field("height").fill_null(0),
    "md5": Hash("md5").col,
    "sha1": Hash("sha1").col,
}


def columns(names: str) -> list[pl.Expr]:
    return [COLUMNS[name].alias(name) for name in names.split()]


_FILE = "crawl_date last_modified_date url filename extension mime_type_web_server mime_type_tika"
_BYTES = of_capture("payload").bin.encode("base64").alias("bytes")
_BINARY_FILE = (*columns(f"{_FILE} md5 sha1"), _BYTES)
_TEXT_FILE = (*columns(f"{_FILE} md5 sha1"), StringContent.col.alias("content"))


@dataclass(frozen=True)
class FileTable:
    description: str
    condition: pl.Expr
    columns: Sequence[pl.Expr] = _BINARY_FILE


def _is_application(subtypes: str) -> pl.Expr:
    return DETECTED.is_in([f"application/{subtype}" for subtype in subtypes.split()])


def _with_macros(program: str, kinds: str) -> str:
    return " ".join(f"vnd.ms-{program}.{kind}.macroenabled.12" for kind in kinds.split())


_SEPARATED_VALUES = ["text/csv", "text/tab-separated-values"]
_IS_SPREADSHEET = (
    _is_application(
        "vnd.ms-excel vnd.ms-excel.workspace.3 vnd.ms-excel.workspace.4 vnd.ms-excel.sheet.2 vnd.ms-excel.sheet.3 "
        f"{_with_macros('excel', 'addin sheet sheet.binary template')} vnd.ms-spreadsheetml vnd.lotus-1-2-3 "
        f"{_OFFICE}.spreadsheetml.sheet {_OFFICE}.spreadsheetml.template x-tika-msworks-spreadsheet "
        f"{_OPEN_DOCUMENT}.spreadsheet {_OPEN_DOCUMENT}.spreadsheet-template "
        f"x-{_OPEN_DOCUMENT}.spreadsheet x-{_OPEN_DOCUMENT}.spreadsheet-template"
    )
    | DETECTED.is_in(_SEPARATED_VALUES)
    | SERVED.is_in(_SEPARATED_VALUES)
    | ((DETECTED == "text/plain") & of_capture("url").str.contains(r"(?i)\.[ct]sv$"))
)
_IS_PRESENTATION = _is_application(
    f"vnd.ms-powerpoint {_with_macros('powerpoint', 'addin presentation slide slideshow template')} "
    f"vnd.apple.keynote {_OFFICE}.presentationml.presentation {_OFFICE}.presentationml.slideshow "
    f"{_OPEN_DOCUMENT}.presentation {_OPEN_DOCUMENT}.presentation-template "
    "vnd.sun.xml.impress vnd.sun.xml.impress.template vnd.stardivision.impress x-starimpress"
)
_IS_WORD_PROCESSOR = _is_application(
    f"msword rtf {_with_macros('word', 'document template')} {_OPEN_DOCUMENT}.text "
    f"{_OFFICE}.wordprocessingml.document {_OFFICE}.wordprocessingml.comments+xml "
    f"{_OFFICE}.wordprocessingml.document.glossary+xml {_OFFICE}.wordprocessingml.document.main+xml "
    "vnd.wordperfect wordperfect5.1 vnd.apple.pages macwriteii vnd.ms-works vnd.lotus-wordpro vnd.kde.kword"
)
IS_IMAGE = of_capture("timestamp").is_not_null() & DETECTED.str.starts_with("image/")

FILE_TABLES = {
    "images": FileTable("Images", IS_IMAGE, (*columns(f"{_FILE} width height md5 sha1"), _BYTES)),
    "pdfs": FileTable("PDF files", DETECTED == "application/pdf"),
    "audio": FileTable("Sound files", DETECTED.str.starts_with("audio/")),
    "videos": FileTable("Videos", DETECTED.str.starts_with("video/")),
    "spreadsheets": FileTable("Spreadsheets, CSV and TSV files", _IS_SPREADSHEET),
    "presentation_program": FileTable("Slides", _IS_PRESENTATION),
    "word_processor": FileTable("Word-processor files", _IS_WORD_PROCESSOR),
    "css": FileTable("Style sheets", SERVED == "text/css", _TEXT_FILE),
    "html": FileTable("HTML files of any status", SERVED == "text/html", _TEXT_FILE),
    "js": FileTable("Scripts", SERVED.str.contains("javascript"), _TEXT_FILE),
    "json": FileTable("JSON files", SERVED.str.contains("json"), _TEXT_FILE),
    "plain_text": FileTable("Text files", (SERVED == "text/plain") & (DETECTED == "text/plain"), _TEXT_FILE),
    "xml": FileTable("XML files", SERVED.str.contains(r"[/+-]xml(?:$|-)"), _TEXT_FILE),
}

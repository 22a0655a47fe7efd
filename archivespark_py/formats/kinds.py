"""Telling archives, indexes and packages from each other and from other files."""

import io
import re
from enum import Enum, auto

from archivespark_py.formats.archive import is_archive
from archivespark_py.formats.cdx import clean_text, is_remark, read_legend, read_line
from archivespark_py.formats.line_blocks import text_pieces
from archivespark_py.formats.wacz import ZIP_MAGIC
from archivespark_py.formats.zipnum import is_summary

HEAD_SIZE = 1 << 16
_SMALL_FILE = 1 << 10
ARCHIVE_EXTENSION = re.compile(r"\.(w?arc|wat|wet)(\.(gz|zst|lz4|bz2|xz))?(\.open)?$", re.IGNORECASE)
INDEX_EXTENSION = re.compile(r"\.cdxj?(\.(gz|zst))?$", re.IGNORECASE)
_OTHER_DOCUMENT = re.compile(r"image/|audio/|video/|font/|application/(pdf|msword|epub|vnd\.(?!rar))")
_OTHER_MAGIC = (b"SQLite format 3", b"ARROW1")


class Kind(Enum):
    ARCHIVE = auto()
    INDEX = auto()
    SUMMARY = auto()
    PACKAGE = auto()
    PARQUET = auto()
    EMPTY = auto()
    OTHER = auto()  # Plainly no archive.
    UNKNOWN = auto()


def has_archive_name(name: str) -> bool:
    return bool(ARCHIVE_EXTENSION.search(name))


def has_index_name(name: str) -> bool:
    return bool(INDEX_EXTENSION.search(name))


def kind_of(head: bytes, name: str, may_be_mostly_junk: bool) -> Kind:
    """The kind of a file that begins with `head`. Its name counts only where the content does not tell."""
    if len(head) < _SMALL_FILE and _is_blank(head):
        return Kind.EMPTY
    if head.startswith(b"PAR1"):
        return Kind.PARQUET
    if head.startswith(ZIP_MAGIC):
        return Kind.OTHER if _is_other_document(name) else Kind.PACKAGE
    if is_archive(head):
        return Kind.ARCHIVE
    text, _ = _text_of(head)
    if is_summary(text.decode("utf-8-sig", "replace").splitlines() or [""]):
        return Kind.SUMMARY
    if _is_index(clean_text(text).split("\n"), may_be_mostly_junk or has_index_name(name)):
        return Kind.INDEX
    is_text = text and b"\0" not in text and text.decode(errors="replace").count("\ufffd") < len(text) / 10
    if has_index_name(name) or has_archive_name(name):
        return Kind.UNKNOWN
    return Kind.OTHER if is_text or head.startswith(_OTHER_MAGIC) or _is_other_document(name) else Kind.UNKNOWN


def _is_blank(head: bytes) -> bool:
    text, is_whole = _text_of(head)
    return is_whole and not clean_text(text).strip()


def _text_of(head: bytes) -> tuple[bytes, bool]:
    """The start of the text, and whether decompressing met no fault before its end."""
    text = b""
    for piece in text_pieces(io.BytesIO(head), lambda _: None):
        if isinstance(piece, str):
            return text, False
        text += piece
        if len(text) >= len(head) * 4:
            return text[: len(head) * 4], False
    return text, True


def _is_index(lines: list[str], may_be_mostly_junk: bool) -> bool:
    captures = junk = 0
    for line in lines:
        if is_remark(line):
            continue
        if read_legend(line) or read_line(line):
            captures += 1
        else:
            junk += 1
        if captures > junk or (captures and may_be_mostly_junk):
            return True
        if junk > (1000 if may_be_mostly_junk else 10):
            return False
    return may_be_mostly_junk and not junk and any(lines)


def _is_other_document(name: str) -> bool:
    import mimetypes

    office = name.lower().endswith((".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp"))
    return office or bool(_OTHER_DOCUMENT.match(mimetypes.guess_file_type(name)[0] or ""))

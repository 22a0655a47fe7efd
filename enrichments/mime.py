"""A payload's media type, told from its bytes and named as Apache Tika names it."""

import re
from functools import cache
from io import BytesIO
from typing import Any

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.decoding import HEAD, is_binary
from archivespark_py.enrichments.payload import Payload

_PROLOG = rb"\s*+(?:<\?[^>]*+>\s*+|<!--(?>.*?-->)\s*+|<!doctype[^>]*+>\s*+)*+"
# The first that matches the start of a text wins. libmagic would guess at programming languages, and is slow at it.
TEXT_TYPES = {
    "application/xhtml+xml": _PROLOG + rb"<html\s[^>]*?xmlns\s*=",
    "image/svg+xml": _PROLOG + rb"<svg[\s>]",
    "application/rss+xml": _PROLOG + rb"<rss[\s>]",
    "application/atom+xml": _PROLOG + rb"<feed[\s>]",
    "application/rdf+xml": _PROLOG + rb"<rdf:RDF[\s>]",
    "application/vnd.ms-spreadsheetml": _PROLOG + rb"<Workbook[\s>]",
    "text/html": _PROLOG + rb"<(?:body|div|h1|head|html|iframe|link|meta|p|script|style|table|title)[\s>]",
    "application/xml": rb"\s*+<\?xml",
    "application/rtf": rb"\{\\rtf",
    "application/postscript": rb"%!PS",
    "image/x-xbitmap": rb"#define \S+_width \d",
}
LATE_HTML = rb".{0,64}?<(?:!doctype html|html|head|body|title)[\s>]"

# The stream that holds the document, in Microsoft's older container.
COMPOUND_FILE_TYPES = {
    "WordDocument": "application/msword",
    "Workbook": "application/vnd.ms-excel",
    "Book": "application/vnd.ms-excel",
    "PowerPoint Document": "application/vnd.ms-powerpoint",
    "VisioDocument": "application/vnd.visio",
    "WksSSWorkBook": "application/x-tika-msworks-spreadsheet",
    "MatOST": "application/vnd.ms-works",
    "PerfectOffice_MAIN": "application/vnd.wordperfect",
}
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
ZIP_FILE = b"PK\x03\x04"
ASF_VIDEO_STREAM = bytes.fromhex("c0ef19bc4d5bcf11a8fd00805f5c442b")

# OpenDocument and EPUB files start with an uncompressed entry that names their type.
OWN_TYPE = rb"(?s).{30}mimetype(application/[\w.+-]{1,100}?)PK[\x01\x03\x07]"
OFFICE_MAIN_PART = rb"ContentType=.(application/vnd\.[\w.-]{1,100})\.main(?:\+xml)?[\"']"
CONTENT_TYPES_BYTES = 1 << 20

TIKA_NAMES = {
    "application/font-sfnt": "application/x-font-ttf",
    "application/ogg": "audio/ogg",
    "application/vnd.ms-opentype": "application/x-font-otf",
    "application/x-gzip": "application/gzip",
    "application/x-rar": "application/x-rar-compressed",
    "audio/flac": "audio/x-flac",
    "audio/x-hx-aac-adts": "audio/x-aac",
    "audio/x-m4a": "audio/mp4",
    "audio/x-wav": "audio/vnd.wave",
    "font/sfnt": "application/x-font-ttf",
    "image/x-icon": "image/vnd.microsoft.icon",
    "image/x-ms-bmp": "image/bmp",
}


@enrichment("detectedMime", of=Payload)
def DetectedMime(payload: bytes) -> str | None:
    """The media type that the bytes show, whatever the server said. Null for an empty body."""
    if not payload:
        return None
    if not is_binary(payload):
        return _text_type(payload[: 8 * HEAD])
    if payload.startswith(ZIP_FILE) and (packaged := _zip_type(payload)):
        return packaged
    if payload.startswith(COMPOUND_FILE):
        return _compound_file_type(payload)
    found = _magic().first_magic_buffer(payload).mime_type.strip().lower()
    if found == "video/x-ms-asf":
        return "video/x-ms-wmv" if ASF_VIDEO_STREAM in payload else "audio/x-ms-wma"
    return TIKA_NAMES.get(found, found) or "application/octet-stream"


def _text_type(head: bytes) -> str:
    # Without its byte order mark and zeros, the markup of a UTF-16 text is ASCII too.
    head = head.lstrip(b"\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")
    for mime, pattern in (*TEXT_TYPES.items(), ("text/html", LATE_HTML)):
        if re.match(pattern, head, re.IGNORECASE | re.DOTALL):
            return mime
    return "text/plain"


def _zip_type(payload: bytes) -> str | None:
    """The type that an OpenDocument or Office file declares."""
    from zipfile import ZipFile

    if declared := re.match(OWN_TYPE, payload):
        return declared[1].decode()
    try:
        with ZipFile(BytesIO(payload)).open("[Content_Types].xml") as entry:
            main_part = re.search(OFFICE_MAIN_PART, entry.read(CONTENT_TYPES_BYTES))
    except Exception:  # Another kind of ZIP file, or one damaged in any of many ways: its first bytes may still tell.
        return None
    return main_part[1].decode().lower().replace("macroenabled", "macroenabled.12") if main_part else None


def _compound_file_type(payload: bytes) -> str:
    from olefile import OleFileIO

    try:
        streams = {path[0].lower() for path in OleFileIO(BytesIO(payload)).listdir()}
    except OSError, ValueError:
        streams = set()
    found = (mime for stream, mime in COMPOUND_FILE_TYPES.items() if stream.lower() in streams)
    return next(found, "application/x-tika-msoffice")


@cache
def _magic() -> Any:
    from pure_magic_rs import MagicDb

    return MagicDb()

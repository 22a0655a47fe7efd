"""File names for archived URLs."""

import re
import unicodedata
from functools import cache
from mimetypes import MimeTypes
from urllib.parse import unquote

from archivespark_py.formats.hosts import BEFORE_AUTHORITY

_PATH = re.compile(BEFORE_AUTHORITY + r"[^/\\?#]*([^?#]*)")
_EXTENSION = re.compile(r"(?<=.)\.([A-Za-z0-9]{1,8})$")
# These say too little to overrule a URL.
VAGUE_TYPES = ("text/plain", "application/octet-stream", "application/zip", "application/xml")
_MORE_EXTENSIONS = {
    "application/javascript": "js",
    "application/vnd.ms-spreadsheetml": "xml",
    "application/vnd.wordperfect": "wpd",
    "application/x-javascript": "js",
    "application/x-shockwave-flash": "swf",
    "application/xhtml+xml": "html htm xhtml",
    "application/xml": "xml",
    "application/rss+xml": "rss xml",
    "application/atom+xml": "atom xml",
    "audio/x-flac": "flac",
    "audio/x-ms-wma": "wma",
    "video/x-flv": "flv",
}
_MOST_BYTES = 120
_WINDOWS_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\w|lpt\w)(?:\.|$)")


def last_segment(url: str) -> str:
    """What follows the last slash of the path, as it is written."""
    path = _PATH.match(url)
    return re.split(r"[/\\]", path[1])[-1] if path else ""


def extension_of(url: str, mime: str | None) -> str | None:
    """The URL's extension if it suits the media type, else the type's usual one, else the URL's."""
    found = _EXTENSION.search(last_segment(url).partition(";")[0])
    own = found[1].lower() if found else None
    suitable = _extensions(mime or "")
    is_known = f".{own}" in _table().types_map[True]
    return own if own in suitable or not suitable or (is_known and mime in VAGUE_TYPES) else suitable[0]


def file_name(url: str, timestamp: str | None, mime: str | None) -> str:
    """Such as `20080430204825-logo.png`."""
    stem, extension = _EXTENSION.sub("", unquote(last_segment(url))) or "index", extension_of(url, mime)
    return "-".join(filter(None, (timestamp, stem))) + f".{extension}" * bool(extension)


def safe_name(text: str) -> str:
    """One name that is not hidden, leads nowhere else, and that Windows, macOS and Linux all accept."""
    kept = (one if unicodedata.category(one)[0] in "LMN" or one in "-." else "_" for one in text)
    name = unicodedata.normalize("NFC", "".join(kept))
    stem, extension = split_extension(re.sub(r"^[-.]|\.$", "_", name) or "_")
    stem = stem.encode()[:_MOST_BYTES].decode(errors="ignore")
    return "_" * bool(_WINDOWS_DEVICE.match(name)) + (stem + extension if extension else stem.rstrip(".") or "_")


def split_extension(name: str) -> tuple[str, str]:
    found = _EXTENSION.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


@cache
def _table() -> MimeTypes:
    """Python's own table, without the machine's, so that names are the same everywhere."""
    return MimeTypes()


def _extensions(mime: str) -> list[str]:
    known = [extension[1:] for extension in _table().guess_all_extensions(mime, strict=False)]
    return [*_MORE_EXTENSIONS.get(mime, "").split(), *known]

"""One line of a CDX or CDXJ index, in any dialect. `index.cdx_frames` reads ordinary lines in bulk."""

import re
from dataclasses import dataclass
from functools import cache

type Fields = dict[str, str | None]
type Layout = tuple[str, ...]

RESOLVED_ORIGINAL = ("_original_length", "_original_offset", "_original_filename")
NUMBERS = ("status", "length", "offset", "_original_length", "_original_offset")
FILENAMES = ("filename", "_original_filename")
# pywb's key first, then those of OpenWayback, InterPlanetary Wayback and the Wayback Machine.
JSON_KEYS = {
    "url": ("url", "uri", "original_uri", "original"),
    "mime": ("mime", "mct", "mime_type", "mimetype"),
    "status": ("status", "hsc", "status_code", "statuscode"),
    "digest": ("digest", "sha"),
    "redirect_url": ("redirect",),
    "meta": ("robotflags",),
    "length": ("length", "rle"),
    "offset": ("offset",),
    "filename": ("filename",),
    "_original_length": ("orig.length",),
    "_original_offset": ("orig.offset",),
    "_original_filename": ("orig.filename",),
    "_method": ("method",),
    "_request_body": ("requestBody",),
}

_LETTERS = {
    "N": "surt_url",
    "b": "timestamp",
    "a": "url",
    "m": "mime",
    "s": "status",
    "k": "digest",
    "r": "redirect_url",
    "M": "meta",
    "S": "length",
    "V": "offset",
    "g": "filename",
}
_LEGEND = re.compile(r" *CDX((?: +[A-Za-z#])+) *")
_REMARK = re.compile(r" *+(?:$|[!@][\w-]*(?: |$))")
_TIMESTAMP = r"\d{4}(?:\d\d){0,5}|\d{15,20}|\d{4}-\d\d-\d\d(?:T[\d:.,]+(?:Z|\+00:?00)?)?|-"
_JSON_LINE = re.compile(rf"([^ ]+) +({_TIMESTAMP})((?: +[^ {{]+){{0,2}}) +(\{{.*)", re.ASCII)
_WARC_REFERENCE = re.compile(r"warcfile:(.+)#(\d+)")
_NUMBER = r"-?\d{0,18}"
_PATTERNS = (
    {"timestamp": _TIMESTAMP}
    | dict.fromkeys(NUMBERS, _NUMBER)
    | dict.fromkeys(FILENAMES, r"(?!\d+(?: |$)|<urn:)[^ ]+")
    | {"e": r"[\da-fA-F.:]*|-", "digest": r"(?!\d{3} )[^ ]*", "u": r"<[^ ]*>|-"}
)
_PATTERNS_WITH_SPACES = _PATTERNS | {
    **dict.fromkeys(("surt_url", "unused0"), r"(?:(?! \d{14} ).)++"),
    "timestamp": r"\d{14}",
    "url": r".+?",
    "mime": r"[^ ]++(?:(?>(?<=;)|(?= ;)) [^ ]++)*?",
    "status": r"\d{3}|-1?",
    "digest": r"[^ /]{22,}+|-",
    "redirect_url": r"-|(?=[\d-]*+[^ \d-]).+?",
    "meta": r"-|[A-Z]+",
    "filename": r"(?!\d+$|- |<urn:).+?",
}
_MOST_SPACES = 100
_DATE_START = "00000101000000"


def read_legend(line: str) -> Layout | None:
    """The columns that a ` CDX N b a …` line announces. A field that no column takes keeps its letter."""
    found = _LEGEND.fullmatch(line)
    if not found:
        return None
    letters = found[1].split()
    names = _LETTERS | {old: _LETTERS[new] for old, new in ("vV", "Aa") if new not in letters}
    columns = [names.get(letter, letter) for letter in letters]
    return tuple(f"unused{at}" if name in columns[at + 1 :] else name for at, name in enumerate(columns))


def _known_layouts() -> list[Layout]:
    def layout(letters: str) -> Layout:
        return read_legend(f"CDX {' '.join(letters)}") or ()

    located = [layout(letters) for letters in ("NbamskrMSVg", "NbamskrMVg", "NbamskrVg")]
    others = [layout(letters) for letters in ("abamskrMVgu", "NbamskrMS", "NbamskS", "AebmngVc")]
    return [*located, *others, *(columns + RESOLVED_ORIGINAL for columns in located)]


KNOWN_LAYOUTS = _known_layouts()


@dataclass(frozen=True, slots=True)
class Line:
    """The fields of a capture as text, and the layout that they were read by (none for CDXJ)."""

    fields: Fields
    layout: Layout = ()


def read_line(line: str, expected: Layout | None = None) -> Line | None:
    """A line without tabs or its line end; None if it is no capture. `expected` is the file's legend."""
    line = line.strip(" ")
    if found := _JSON_LINE.fullmatch(line):
        return _json_line(*found.groups())
    layouts = [expected, *KNOWN_LAYOUTS] if expected else KNOWN_LAYOUTS
    for spelling in dict.fromkeys((line, " ".join(filter(None, line.split(" "))))):
        values = spelling.split(" ")
        for layout in layouts:
            if len(layout) == len(values) and _pattern(layout).fullmatch(spelling):
                return _line(layout, values)
    if expected and _is_roughly(expected, values):
        return _line(expected, values)
    if len(values) <= _MOST_SPACES:
        for layout in layouts:
            if len(layout) < len(values) and (found := _pattern(layout, spaces=True).fullmatch(spelling)):
                return _line(layout, list(found.groups()))
    return next((_line(layout, values) for layout in layouts if not expected and _is_roughly(layout, values)), None)


@cache
def _pattern(layout: Layout, spaces: bool = False) -> re.Pattern[str]:
    """Some writers leave spaces in URLs, types and file names; the numeric fields then show where each ends."""
    patterns = _PATTERNS_WITH_SPACES if spaces else _PATTERNS
    fields = [f"({patterns.get(name, '[^ ]*')})" for name in layout]
    if layout[-1] == "length":  # Else a longer line that was cut short would pass.
        fields[-1] = r"(\d{1,18}|-1?)"
    if layout[-1] == "_original_filename":  # Else a shorter line with spaces in its URL would pass.
        fields[layout.index("offset")] = r"(\d{1,18})"
    return re.compile(" ".join(fields), re.ASCII)


def _is_roughly(layout: Layout, values: list[str]) -> bool:
    """Whether this is a capture in which some number is spoilt."""
    if len(layout) != len(values) or "timestamp" not in layout:
        return False
    timestamp = values[layout.index("timestamp")]
    return len(timestamp) == 14 and timestamp.isascii() and timestamp.isdigit()


def _line(layout: Layout, values: list[str]) -> Line:
    fields: Fields = {name: None if value in ("", "-") else value for name, value in zip(layout, values, strict=True)}
    fields["timestamp"] = full_timestamp(fields.get("timestamp"))
    return Line(fields, layout)


def full_timestamp(text: str | None) -> str | None:
    """14 digits from a timestamp or an ISO date; a shorter one stands for the start of its period."""
    digits = "".join(filter(str.isdigit, (text or "").partition("+")[0]))[:14]
    return digits + _DATE_START[len(digits) :] if digits else None


def _json_line(key: str, timestamp: str, between: str, text: str) -> Line | None:
    import orjson

    try:
        values = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    if ")" not in key and values.keys().isdisjoint(JSON_KEYS["url"]):
        return None
    fields: Fields = {"surt_url": None if key == "-" else key, "timestamp": full_timestamp(timestamp)}
    for column, keys in JSON_KEYS.items():
        value = next((values[key] for key in (keys[:1] if "url" in values else keys) if key in values), None)
        fields[column] = None if value in (None, "", "-") else str(value)
    if between:
        fields |= _openwayback_fields(between.split(), str(values.get("ref")))
    return Line(fields)


def _openwayback_fields(between: list[str], reference: str) -> Fields:
    """OpenWayback has keys of its own form, then perhaps the digest, then the record's type."""
    *digest, kind = between
    fields: Fields = {"surt_url": None}
    if digest and digest[0] != "-":
        fields["digest"] = digest[0]
    if kind in ("revisit", "request", "metadata"):
        fields["mime"] = f"warc/{kind}"
    if found := _WARC_REFERENCE.fullmatch(reference):
        fields["filename"], fields["offset"] = found.groups()
    return fields


def clean_text(data: bytes) -> str:
    """Lines with one kind of line end and of separator. Bytes that are not UTF-8 are percent-encoded."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="surrogateescape")
        text = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
    return text.replace("\ufeff", "").replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n")


def is_remark(line: str) -> bool:
    """Whether a line is blank or metadata."""
    return bool(_REMARK.match(line))

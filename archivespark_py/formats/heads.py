"""The head of a WARC or ARC record: what the record is, and how long it claims to be."""

import re
from datetime import UTC, datetime

from archivespark_py.formats.fields import Fields, finder, text

CAPTURE_KINDS = frozenset({"response", "revisit", "resource"})
LINE_ENDS = b"\r\n"
WARC_CLOSING = b"\r\n\r\n"

_VERSION = re.compile(rb"WARC/\d\.\d+[ \t]*\r*\n")
_BLANK_LINE = re.compile(rb"\n\r*\n")
_WARC_START = re.compile(_VERSION.pattern + rb"(?:[\w-]++[ \t]*:.*+\n){0,30}?(?i:WARC-Type)")
# The fields after the URL, which may itself hold spaces. Version 2 has five more before the length.
_ARC_FIELDS = re.compile(rb" ([\w.:-]{0,45}) (\d{12,18}|null)(?: (.{0,2000}))? (-?\d{1,18})[ \r]*\n")
_ARC_LANDMARK = re.compile(rb" \d{12,18} ")
_ARC_VERSION_2 = re.compile(rb" (?:\d+|-) \S+ \S+ (?:\d+|-) \S+$")
_SCHEME = re.compile(rb"[A-Za-z][\w+.-]*:")
_DATE = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)[.,]?\d*)?)?)?)?)? ?(\D.*)?")
_find_kind, _find_length = finder("WARC-Type"), finder("Content-Length")


class Head(Fields):
    """The headers of a WARC record. They are `data[:end]`; any further bytes of `data` begin the block.

    Attributes:
        kind: `WARC-Type`, in lower case.
        length: The size that the block claims, if that is a number.
        closing: What the standard puts after the block.
    """

    __slots__ = ("kind", "length")

    closing = WARC_CLOSING

    def __init__(self, data: bytes, end: int) -> None:
        self.data, self.start, self.end = data, 0, end
        kind, length = _find_kind(data, 0, end), _find_length(data, 0, end)
        self.kind = kind[1].strip().decode("latin-1").lower() if kind else ""
        self.length = _size(length[1]) if length else None

    @property
    def url(self) -> str | None:
        url = self.get("WARC-Target-URI")
        if url and url[0] == "<" and url[-1] == ">":
            url = url[1:-1]
        return url.replace(" ", "%20") if url else None

    @property
    def timestamp(self) -> str | None:
        """14 digits, in UTC; None if the date is missing or impossible."""
        date = self.get("WARC-Date") or ""
        try:
            if len(date) == 20 and date[19] == "Z" and date[13] == ":" and datetime.fromisoformat(date):
                return date[:10].replace("-", "") + date[11:19].replace(":", "")
            return _unusual_timestamp(date)
        except ValueError, OverflowError:
            return None


class ArcHead(Head):
    """The header line of an ARC record, answering to the WARC names of its fields."""

    __slots__ = ("_fields",)

    closing = b"\n"

    def __init__(self, data: bytes, end: int, line: re.Match[bytes] | None) -> None:
        self.data, self.start, self.end = data, 0, end
        self.kind = "response" if line else "warcinfo"
        self.length = _size(data[:end].rpartition(b" ")[2])
        self._fields = {"WARC-Type": self.kind}
        if line:
            self._fields |= {
                "WARC-Target-URI": text(data[: line.start()]),
                "WARC-IP-Address": text(line[1]),
                "WARC-Date": re.sub(r"(....)(..)(..)(..)(..)(..).*", r"\1-\2-\3T\4:\5:\6Z", text(line[2])),
                "Content-Type": text(_ARC_VERSION_2.sub(b"", line[3] or b"")),
                "Content-Length": text(line[4]),
            }

    def get(self, name: str) -> str | None:
        return self._fields.get(name) or None

    def items(self) -> list[tuple[str, str]]:
        return list(self._fields.items())


def parse_head(data: bytes) -> Head | None:
    """The head with which `data` begins, if it holds a whole one."""
    if _VERSION.match(data):
        blank = _BLANK_LINE.search(data)
        return Head(data, blank.end()) if blank else None
    end = data.find(b"\n") + 1
    if end and data.startswith(b"filedesc:"):
        return ArcHead(data, end, None)
    line = _ARC_FIELDS.search(data, 0, end) if _SCHEME.match(data) else None
    return ArcHead(data, end, line) if line else None


def starts_record(data: bytes) -> bool:
    """Whether a record begins here, though its head may go on beyond `data`."""
    return bool(_VERSION.match(data) or parse_head(data))


def search_record(data: bytes, start: int, arc: bool) -> int | None:
    """Where the next thing that looks like a record begins."""
    if not arc:
        found = _WARC_START.search(data, start)
        return found.start() if found else None
    position = start
    while landmark := _ARC_LANDMARK.search(data, position):
        line = data.rfind(b"\n", 0, landmark.start()) + 1
        position = data.find(b"\n", landmark.end()) + 1 or len(data)
        # A record that lost its end is followed by the next one's URL in the middle of a line.
        url = re.search(rb"https?://|dns:|ftp://|filedesc:", data[max(line, start) : landmark.start()])
        begin = max(line, start) + (url.start() if url else 0)
        if (url or line >= start) and parse_head(data[begin:position]):
            return begin
    return None


def _size(value: bytes) -> int | None:
    value = value.strip()
    return int(value) if value.isdigit() and len(value) < 30 else None


def _unusual_timestamp(date: str) -> str | None:
    """WARC 1.1 allows coarser and finer dates, and some crawlers write local time with its zone."""
    parts = _DATE.fullmatch(date)
    if not parts:
        return None
    year, month, day, *time, zone = parts.groups()
    if zone and zone[0] == "-" and not time[0]:
        return None
    clock = ":".join(part or "00" for part in time)
    zone = "Z" if zone in (None, "z", "UTC", "GMT") else zone
    moment = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}T{clock}{zone}").astimezone(UTC)
    return f"{moment.year:04}{moment:%m%d%H%M%S}"

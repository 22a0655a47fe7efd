"""The head of a WARC or ARC record: what the record is, and how long it claims to be."""

import re
from datetime import UTC, datetime

from archivespark_py.formats.digests import SHORTEST_DIGEST
from archivespark_py.formats.fields import VALUE, Fields, text

CAPTURE_KINDS = frozenset({"response", "revisit", "resource"})
BLOCK_START = 128  # Whoever finds a head gets this much of its block with it, to tell what the block holds.
LINE_ENDS = b"\r\n"
WARC_CLOSING = b"\r\n\r\n"

_VERSION = re.compile(rb"WARC/\d\.\d+[ \t]*\r*\n")
# One pass finds the end of the head and what every index row needs, which is three times faster than a search for each.
_WARC_HEAD = re.compile(
    rb"%b(?:(?i:WARC-(?:Type%b|Target-URI%b|Date%b|Payload-Digest%b)|Content-Length%b)\n|\r*+[^\r\n].*+\n)*+\r*\n"
    % (_VERSION.pattern, *(b"(?(%d)(?!))%b" % (group, VALUE) for group in range(1, 6)))
)
_TIDY_HEAD = re.compile(rb".*\n(?:(?:[!-9;-~]++[ \t]*:|[ \t])[^\0-\x08\n\x0e-\x1a]*+\n)*+\r*\n")
_IDENTITY = re.compile(rb"\nwarc-(type|record-id|date|target-uri):[ \t<]*+([^\s>]*+)")
_WARC_START = re.compile(_VERSION.pattern + rb"(?:[\w-]++[ \t]*:.*+\n){0,30}?(?i:WARC-Type)")
# The fields after the URL, which may itself hold spaces. Version 2 has five more before the length.
_ARC_FIELDS = re.compile(rb" ([\w.:-]{0,45}) (\d{12,18}|null)(?: (.{0,2000}))? (-?\d{1,18})[ \r]*\n")
# Any date will do after an unmistakable address.
_ARC_FIELDS_UNDATED = re.compile(rb" (\d{1,3}(?:\.\d{1,3}){3}) (\S{0,30}) (\S{1,200}) (\d{1,18})[ \r]*\n")
_ARC_LANDMARK = re.compile(rb" \d{12,18} ")
_ARC_VERSION_2 = re.compile(rb" (?:\d+|-) \S+ \S+ (?:\d+|-) \S+$")
_SCHEME = re.compile(rb"[A-Za-z][\w+.-]*:")
_DATE = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)[.,]?\d*)?)?)?)?)? ?(\D.*)?")


class Head(Fields):
    """The headers of a WARC record. They are `data[:end]`; any further bytes of `data` begin the block.

    Attributes:
        kind: `WARC-Type`, in lower case.
        length: The size that the block claims, if that is a number.
        closing: What the standard puts after the block.
    """

    __slots__ = ("_date", "_digest", "_url", "kind", "length")

    closing = WARC_CLOSING

    def __init__(
        self, data: bytes, end: int, kind: bytes, url: bytes, date: bytes, digest: bytes, length: bytes
    ) -> None:
        self.data, self.start, self.end = data, 0, end
        self.kind = kind.strip().decode("latin-1").lower()
        self._url, self._date, self._digest = url, date, digest
        length = length.strip()
        self.length = int(length) if length.isdigit() and len(length) < 30 else None

    @property
    def payload_digest(self) -> str | None:
        digest = text(self._digest)
        return digest if len(digest) >= SHORTEST_DIGEST else None

    @property
    def url(self) -> str | None:
        url = text(self._url)
        if url and url[0] == "<" and url[-1] == ">":
            url = url[1:-1]
        return url.replace(" ", "%20") if url else None

    @property
    def timestamp(self) -> str | None:
        """14 digits, in UTC; None if the date is missing or impossible."""
        date = text(self._date)
        try:
            if len(date) == 20 and date[7::3] == "-T::Z" and datetime.fromisoformat(date):
                return self._date.translate(None, b"-:TZ \t\r\n").decode()
            return _unusual_timestamp(date)
        except ValueError, OverflowError:
            return None

    @property
    def is_garbled(self) -> bool:
        return self.closing is WARC_CLOSING and not _TIDY_HEAD.fullmatch(self.data, 0, self.end)

    @property
    def is_spliced(self) -> bool:
        """Whether it names two records, as when the bytes from within one head to within a later one are lost."""
        stated = set(_IDENTITY.findall(self.data[: self.end].lower()))
        return len(stated) > len(dict(stated))

    def identifiers(self, name: str) -> list[str]:
        """The record IDs in all headers of this name."""
        return [value.strip("<>") for key, value in self.items() if key.lower() == name.lower()]


class ArcHead(Head):
    """The header line of an ARC record, answering to the WARC names of its fields."""

    __slots__ = ("_fields",)

    closing = b"\n"

    def __init__(self, data: bytes, end: int, line: re.Match[bytes] | None) -> None:
        kind, url, date = (
            (b"response", data[: line.start()], iso_date(text(line[2]))) if line else (b"warcinfo", b"", "")
        )
        super().__init__(data, end, kind, url, date.encode(), b"", data[:end].rstrip().rpartition(b" ")[2])
        self._fields = {"WARC-Type": self.kind}
        if line:
            self._fields |= {
                "WARC-Target-URI": text(url),
                "WARC-IP-Address": text(line[1]),
                "WARC-Date": date,
                "Content-Type": text(_ARC_VERSION_2.sub(b"", line[3] or b"")),
                "Content-Length": text(line[4]),
            }

    def get(self, name: str) -> str | None:
        return self._fields.get(name) or None

    def items(self) -> list[tuple[str, str]]:
        return list(self._fields.items())


def parse_head(data: bytes) -> Head | None:
    """The head with which `data` begins, if it holds a whole one."""
    if data.startswith(b"WARC/"):
        return parse_warc_head(data)
    end = data.find(b"\n") + 1
    if end and data.startswith(b"filedesc:"):
        return ArcHead(data, end, None)
    if not _SCHEME.match(data):
        return None
    line = _ARC_FIELDS.search(data, 0, end) or _ARC_FIELDS_UNDATED.search(data, 0, end)
    return ArcHead(data, end, line) if line else None


def parse_warc_head(data: bytes) -> Head | None:
    found = _WARC_HEAD.match(data)
    return Head(data, found.end(), *found.groups(b"")) if found else None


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


def iso_date(timestamp: str) -> str:
    """14 digits as `WARC-Date` writes them."""
    t = timestamp + "00000101000000"[len(timestamp) :]
    return f"{t[:4]}-{t[4:6]}-{t[6:8]}T{t[8:10]}:{t[10:12]}:{t[12:14]}Z" if timestamp.isdigit() else timestamp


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

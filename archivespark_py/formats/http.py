"""The head of an archived HTTP message."""

import re

from archivespark_py.errors import RecordError
from archivespark_py.formats.fields import Fields, text
from archivespark_py.formats.heads import Head

_STATUS_LINE = re.compile(
    rb"[\s\xef\xbb\xbf]{0,8}((?i:HTTP|ICY)(?: ?/(?: \d\.)?\S*|(?=[ \t]+\d))[ \t]*(\d{3}(?!\d))?.*)"
)
# Browser-based crawlers have written the protocol's own name, such as `h2`, or none.
_ODD_STATUS_LINE = re.compile(rb"((?:[A-Za-z][\w/.+-]{0,20} )?(\d{3})(?: .*)?\r?)(?=\n[\w-]+[ \t]*:)")
_REQUEST_LINE = re.compile(rb"([\w/.-]+ .*)()")  # Some crawlers wrote a status line in its place.
# Some early servers went straight on to the page, without the blank line.
_HEAD_END = re.compile(rb"\n(?:\r*\n|(?=<)(?!.{0,500}\n(?:[\w-]++:.*+\n)++\r*\n))")
_FIELD_LINES = re.compile(
    rb"[^\r\n]*+(?:(?:\r*+\n|\r)(?:[\w-]++[ \t]*:|[ \t])[^\r\n]*+)*+(?:[\s\w-]{0,40}\Z|\r*\n|\r+)"
)
_INTERIM_STATUSES = (100, 102, 103)


class HttpHead(Fields):
    """A status or request line and its headers. The body begins at `data[end]`, if the head is `complete`."""

    __slots__ = ("_line", "complete", "status")

    def __init__(self, data: bytes, line: re.Match[bytes]) -> None:
        blank = _HEAD_END.search(data, line.end())
        self.data, self.start, self.end = data, line.start(1), blank.end() if blank else len(data)
        self.complete = blank is not None
        self.status = int(line[2]) if line[2] else None
        self._line = line

    @property
    def first_line(self) -> str:
        return text(self._line[1])

    def end_after_fields(self) -> None:
        """For a whole block without a blank line, or with CR alone for line ends: what is no header is the body."""
        if fields := _FIELD_LINES.match(self.data, self.start):
            self.end = fields.end()

    def codings(self, name: str) -> list[str]:
        """The comma-separated values of all headers with this lower-case name."""
        if self.get(name) is None:
            return []
        values = ",".join(value for key, value in self.items() if key.lower() == name)
        return values.lower().replace(",", " ").split()


def parse_http(head: Head, data: bytes) -> HttpHead | None:
    """The HTTP head of the record whose first bytes are `data`; None if its block is no HTTP message."""
    if head.kind == "request":
        line = _REQUEST_LINE.match(data, head.end)
        return HttpHead(data, line) if line else None
    if head.kind != "response" and head.kind != "revisit" and not _is_typed_http(head):
        return None
    line = _STATUS_LINE.match(data, head.end)
    if not line and _is_typed_http(head):
        line = _ODD_STATUS_LINE.match(data, head.end)
    if not line:
        return None
    http = HttpHead(data, line)
    while http.status in _INTERIM_STATUSES and (line := _STATUS_LINE.match(data, http.end)):
        http = HttpHead(data, line)
    return http


def check_http_size(head: Head, http: HttpHead | None, limit: int) -> None:
    if http and http.end - head.end > limit:
        raise RecordError(f"its HTTP headers are larger than Limits.header_bytes ({limit:,}); raise that to read it")


def _is_typed_http(head: Head) -> bool:
    return (head.get("Content-Type") or "").lower().startswith(("application/http", "message/http"))

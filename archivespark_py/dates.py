"""Dates as people type them."""

import re
from datetime import UTC, date, datetime

from archivespark_py.errors import ArchiveSparkError

type DateLike = int | str | date

_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?)(?:[-/. ](\d\d?)(?:[T ](\d\d?)(?::(\d\d))?)?)?")
_YEAR_LAST = re.compile(r"(?:(\d\d?)[-/.])?(\d\d?)[-/.](\d{4})")
_WITH_MONTH_NAMES = {"%B %Y": 6, "%b %Y": 6, "%d %B %Y": 8, "%d %b %Y": 8, "%B %d %Y": 8, "%b %d %Y": 8}


def period_of(when: DateLike) -> str:
    """The first digits of every timestamp in that year, month, day, hour, minute or second."""
    if isinstance(when, datetime):
        return f"{when.astimezone(UTC) if when.tzinfo else when:%Y%m%d%H%M%S}"
    if isinstance(when, date):
        return f"{when:%Y%m%d}"
    try:
        digits = _digits(str(when).strip())
        start_of(digits)
    except ValueError:
        raise ArchiveSparkError(
            f"{when!r} is no date, or an ambiguous one. Put the year first: 2008, '2008-04' or '2008-04-30'."
        ) from None
    return digits


def start_of(period: str) -> datetime:
    digits = period + "00000101000000"[len(period) :]
    return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}Z")


def _digits(text: str) -> str:
    if re.fullmatch(r"[0-9]{4}(?:[0-9]{2}){0,5}", text):
        return text
    if parts := _YEAR_FIRST.fullmatch(text):
        return "".join(part.zfill(2) for part in parts.groups() if part)
    if parts := _YEAR_LAST.fullmatch(text):
        month, *day = sorted(int(part) for part in parts.groups()[:2] if part)
        if day and month < day[0] <= 12:
            raise ValueError("either number could be the month")
        return parts[3] + "".join(f"{number:02}" for number in (month, *day))
    words = re.sub(r"(?i)(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|[,.]", " ", text)
    for spelling, length in _WITH_MONTH_NAMES.items():
        try:
            return f"{datetime.strptime(words, spelling):%Y%m%d}"[:length]
        except ValueError:
            continue
    if not re.search(r"[T ]\d\d:?\d\d", text):
        raise ValueError("a week, or another period that timestamps do not show")
    has_seconds = re.search(r"[T ]\d\d:?\d\d:?\d\d", text)
    return period_of(datetime.fromisoformat(text))[: 14 if has_seconds else 12]

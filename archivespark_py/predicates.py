"""Conditions on a capture, for `filter` and `discard`. Each is never null, and takes several values or a list."""

import re
import reprlib
from collections.abc import Iterable
from typing import Any

import polars as pl

from archivespark_py.columns import ORIGINAL, defined, of_capture
from archivespark_py.dates import DateLike, period_of
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.hosts import host_of
from archivespark_py.index.scan import Bounds, UrlMatch
from archivespark_py.index.schema import REVISIT_MIME
from archivespark_py.plan.bounds import period

type Several[T] = T | Iterable[T]

_SCHEME = r"^[A-Za-z][A-Za-z0-9+.-]*:(?://|[^0-9])"


def has_domain(*domains: Several[str]) -> pl.Expr:
    """The host is one of these, or below one: `"archive.org"` includes `www.archive.org`. Case does not matter."""
    names = []
    for domain in listed(domains):
        text = str(domain).strip().removeprefix("*.")
        name = host_of(text if "//" in text else f"//{text}")
        if not name or not isinstance(domain, str) or text.split("//")[-1].partition("/")[2].strip("*"):
            raise ArchiveSparkError(
                f"has_domain needs domains such as 'example.org', not {domain!r:.80}. For a path, use has_url_prefix."
            )
        names.append(name)
    condition = ("." + of_capture("host") + "/").str.contains_any(_texts(f".{name}/" for name in names))
    return _predicate("has_domain", names, condition, Bounds(urls=tuple(UrlMatch("domain", n) for n in names) or None))


def has_url(*urls: Several[str]) -> pl.Expr:
    """The URL is exactly one of these. One without a scheme stands for both `http://` and `https://`."""
    values = listed(urls)
    spelled = _with_schemes(values)
    bounds = Bounds(urls=tuple(UrlMatch("exact", url) for url in spelled) or None)
    return _predicate("has_url", values, of_capture("url").is_in(spelled), bounds)


def has_url_prefix(*prefixes: Several[str]) -> pl.Expr:
    """The URL starts with one of these. One without a scheme stands for both `http://` and `https://`."""
    values = listed(prefixes)
    spelled = [prefix.removesuffix("*") for prefix in _with_schemes(values)]
    condition = ("\0" + of_capture("url")).str.contains_any(_texts(f"\0{prefix}" for prefix in spelled))
    return _predicate(
        "has_url_prefix", values, condition, Bounds(urls=tuple(UrlMatch("prefix", p) for p in spelled) or None)
    )


def has_url_pattern(*patterns: Several[str | re.Pattern[str]]) -> pl.Expr:
    """The whole URL matches one of these regular expressions. One with its own `^` or `$` is used as written."""
    values = regular_expressions(patterns)
    whole = [p if re.search(r"^(?:\(\?\w+[):])?\^|(?<!\\)\$\)?$", p) else f"^(?:{p})$" for p in values]
    return _predicate("has_url_pattern", values, _matches(of_capture("url"), whole))


def has_date(*dates: Several[DateLike]) -> pl.Expr:
    """The capture is from one of these years, months or days: `2008`, `"2008-04"`, `"20080430"`, a `date`."""
    periods = [period_of(date) for date in listed(dates)]
    conditions = (
        of_capture("timestamp").str.head(length).is_in([digits for digits in periods if len(digits) == length])
        for length in sorted(set(map(len, periods)))
    )
    bounds = period(min(periods), max(periods, key=lambda digits: digits.ljust(14, "9"))) if periods else None
    return _predicate("has_date", periods, pl.any_horizontal(*conditions, False), bounds)


def between_dates(start: DateLike | None = None, end: DateLike | None = None) -> pl.Expr:
    """The capture is from `start` to `end`, both included whole: `between_dates(2008, 2010)` is three years."""
    first, last = ("" if date is None else period_of(date) for date in (start, end))
    if first > last.ljust(14, "9"):
        raise ArchiveSparkError(f"between_dates({start!r}, {end!r}) ends before it starts. Swap the two dates.")
    condition = of_capture("timestamp").is_between(pl.lit(first), pl.lit(last.ljust(14, "9")))
    whole = period(first, last)
    bounds = Bounds(start=whole.start if first else None, end=whole.end if last else None)
    return _predicate("between_dates", [first, last], condition, bounds)


def has_mime(*types: Several[str]) -> pl.Expr:
    """The index gives one of these media types, in any case. `"image/*"` stands for all images."""
    values = [str(mime).partition(";")[0].strip().lower() for mime in listed(types)]
    if partial := [value for value in values if "/" not in value and value not in ("unk", "unknown")]:
        raise ArchiveSparkError(
            f"has_mime({partial[0]!r}) is no media type. Pass one such as 'text/html' or 'image/*'."
        )
    mime = of_capture("mime").str.to_lowercase()
    families = (
        mime.str.starts_with(value.removesuffix("*").removeprefix("*/"))
        for value in values
        if value.endswith(("/*", "/"))
    )
    return _predicate("has_mime", values, pl.any_horizontal(mime.is_in(values), *families))


def has_status(*statuses: Several[int | str]) -> pl.Expr:
    """The HTTP status is one of these. `"3xx"` stands for all redirects."""
    values = listed(statuses)
    codes: set[int] = set()
    for status in values:
        if not re.fullmatch(r"[0-9]{3}|[1-5]xx", text := str(status).strip().lower()):
            raise ArchiveSparkError(f"has_status({status!r}) names no HTTP status. Pass one such as 200 or '3xx'.")
        codes.update(range(int(text.replace("x", "0")), int(text.replace("x", "9")) + 1))
    condition = of_capture("status").is_in(sorted(codes))
    return _predicate("has_status", values, condition, Bounds(statuses=frozenset(codes) or None))


def has_language(*languages: Several[str]) -> pl.Expr:
    """The page's text is in one of these languages, given as ISO 639-1 codes. Reads payloads."""
    codes = [re.split("[-_]", str(language).strip().lower())[0] for language in listed(languages)]
    if unknown := [code for code in codes if not re.fullmatch("[a-z]{2}", code)]:
        raise ArchiveSparkError(f"has_language({unknown[0]!r}) needs a two-letter ISO 639-1 code, such as 'fr'.")
    return _predicate("has_language", codes, of_capture("language").is_in(codes))


def has_content(*patterns: Several[str | re.Pattern[str]], column: str | None = None) -> pl.Expr:
    """One of these regular expressions is found in the page's text, or in `column`. `(?i)` ignores case."""
    values = regular_expressions(patterns)
    return _predicate("has_content", values, _matches(pl.col(column) if column else of_capture("text"), values))


def valid_page() -> tuple[pl.Expr, pl.Expr]:
    """Two conditions: what a row alone tells of being a page, and what a revisit's original then tells."""
    url, mime, status = of_capture("url").str.to_lowercase(), of_capture("mime"), of_capture("status")
    is_revisit = mime.eq_missing(REVISIT_MIME)

    def is_page(mime: pl.Expr, status: pl.Expr) -> pl.Expr:
        is_html = mime.str.contains(r"^(?i)(?:text/html|application/xhtml\+xml)(?:;|$)")
        named_html = url.str.ends_with("htm") | url.str.ends_with("html")
        return (is_html & (status.fill_null(200) == 200)) | (named_html & (status == 200))

    possible = is_page(mime, status) | (is_revisit & (status.fill_null(200) == 200))
    possible &= of_capture("timestamp").is_not_null() & ~url.str.ends_with("robots.txt")
    original = of_capture(ORIGINAL).struct
    confirmed = ~is_revisit | is_page(original.field("mime"), pl.coalesce(status, original.field("status")))
    return defined("valid page", possible.fill_null(False)), defined(
        "valid page, by a revisit's original", confirmed.fill_null(False)
    )


def _predicate(name: str, values: list[Any], condition: pl.Expr, bounds: Bounds | None = None) -> pl.Expr:
    shown = reprlib.Repr(maxlist=4, maxstring=60).repr(values)[1:-1]
    return defined(f"{name}({shown})", condition.fill_null(False), bounds)


def _texts(values: Iterable[str]) -> pl.Expr:
    return pl.lit(list(values), pl.List(pl.String))


def listed(arguments: Iterable[Any]) -> list[Any]:
    if any(isinstance(argument, pl.Expr) for argument in arguments):
        raise ArchiveSparkError("A predicate takes only values, as in has_date(2008). It finds its column itself.")
    several = (value if isinstance(value, Iterable) and not isinstance(value, str) else [value] for value in arguments)
    if any(hasattr(argument, "columns") for argument in arguments):
        raise ArchiveSparkError("A predicate takes values, not a table. Pass one of its columns, as in frame['url'].")
    return [value for values in several for value in values]


def _with_schemes(urls: Iterable[str]) -> list[str]:
    stripped = (str(url).strip() for url in urls)
    return [s for url in stripped for s in ([url] if re.match(_SCHEME, url) else [f"http://{url}", f"https://{url}"])]


def regular_expressions(patterns: Iterable[Any]) -> list[str]:
    texts = []
    for pattern in listed(patterns):
        if isinstance(pattern, re.Pattern):
            flags = "".join(letter for letter in "imsx" if pattern.flags & getattr(re, letter.upper()))
            pattern = f"(?{flags}){pattern.pattern}{'\n' * ('x' in flags)}" if flags else pattern.pattern
        try:
            pl.Series([""]).str.contains(str(pattern))
        except pl.exceptions.PolarsError as error:
            raise ArchiveSparkError(
                f"{pattern!r} is not a regular expression that Polars can run. For plain text, use re.escape. {error}"
            ) from None
        texts.append(str(pattern))
    return texts


def _matches(text: pl.Expr, patterns: list[str]) -> pl.Expr:
    return text.str.contains("|".join(f"(?:{pattern})" for pattern in patterns) or r"[^\s\S]")

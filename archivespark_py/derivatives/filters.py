"""Archives Unleashed's predicates: a column, and values of which any may match. None is ever null."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from archivespark_py import predicates
from archivespark_py.columns import defined
from archivespark_py.dates import period_of
from archivespark_py.derivatives.functions import Column, as_column
from archivespark_py.formats.hosts import ascii_host, domain_of

type Values = Any | Iterable[Any]


def listed(*values: Values) -> list[Any]:
    return predicates.listed(values)


def _is_one_of(text: pl.Expr, values: Iterable[str]) -> pl.Expr:
    return text.is_in(list(values)).fill_null(False)


def has_urls(column: Column, urls: Values) -> pl.Expr:
    """The URL is exactly one of these."""
    return _is_one_of(as_column(column), listed(urls))


def has_http_status(column: Column, statuses: Values) -> pl.Expr:
    """The status is one of these, as numbers or as text."""
    return _is_one_of(as_column(column).cast(pl.String, strict=False), map(str, listed(statuses)))


def has_languages(column: Column, languages: Values) -> pl.Expr:
    """The language's code is one of these, in any case."""
    return _is_one_of(as_column(column), (code.strip().lower() for code in listed(languages)))


def has_mime_types(column: Column, types: Values) -> pl.Expr:
    """The media type, as served or as detected, is one of these, in any case."""
    return _is_one_of(as_column(column).str.to_lowercase(), (mime.strip().lower() for mime in listed(types)))


has_mime_types_tika = has_mime_types


def has_content(column: Column, patterns: Values) -> pl.Expr:
    """One of these regular expressions is found in the text."""
    either = "|".join(f"(?:{pattern})" for pattern in predicates.regular_expressions([patterns]))
    return as_column(column).str.contains(either or r"[^\s\S]").fill_null(False)


def has_url_patterns(column: Column, patterns: Values) -> pl.Expr:
    """The whole URL matches one of these regular expressions."""
    return has_content(column, [f"^(?:{pattern})$" for pattern in predicates.regular_expressions([patterns])])


def has_date(column: Column, dates: Values) -> pl.Expr:
    """The date is in one of these years, months or days, or matches a regular expression such as `2008.*`."""
    patterns = [date if re.search(r"[*+?|\[\\^$]|\.\.", str(date)) else period_of(date) for date in listed(dates)]
    return has_content(column, [f"^(?:{pattern})" for pattern in patterns])


def has_domains(column: Column, domains: Values) -> pl.Expr:
    """The domain is one of these, or below one. For a subdomain, the column `domain` stands for the capture's host."""
    names, value = [ascii_host(str(domain)) for domain in listed(domains)], as_column(column)
    if value.meta.eq(pl.col("domain")) and any("." in name and domain_of(name) != name for name in names):
        return predicates.has_domain(names)
    endings = pl.lit([f".{name}/" for name in names], pl.List(pl.String))
    return ("." + value + "/").str.contains_any(endings, ascii_case_insensitive=True).fill_null(False)


def has_images(crawl_date: Column, mime_type_tika: Column) -> pl.Expr:
    """The capture has a date, and its bytes are an image."""
    is_image = as_column(crawl_date).is_not_null() & as_column(mime_type_tika).str.starts_with("image/")
    return defined("has_images", is_image.fill_null(False))

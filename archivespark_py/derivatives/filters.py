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


def listed(values: Values) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _is_one_of(column: Column, values: Values) -> pl.Expr:
    return as_column(column).cast(pl.String, strict=False).is_in(list(map(str, listed(values)))).fill_null(False)


def _has_name(column: Column, names: Values) -> pl.Expr:
    return _is_one_of(as_column(column).str.to_lowercase(), [str(name).strip().lower() for name in listed(names)])


has_urls = has_http_status = _is_one_of
has_languages = has_mime_types = has_mime_types_tika = _has_name


def has_content(column: Column, patterns: Values) -> pl.Expr:
    """One of these regular expressions is found in the text."""
    either = "|".join(f"(?:{pattern})" for pattern in predicates._regular_expressions([patterns]))
    return as_column(column).str.contains(either or r"[^\s\S]").fill_null(False)


def has_url_patterns(column: Column, patterns: Values) -> pl.Expr:
    """The whole URL matches one of these regular expressions."""
    return has_content(column, [f"^(?:{pattern})$" for pattern in predicates._regular_expressions([patterns])])


def has_date(column: Column, dates: Values) -> pl.Expr:
    """The date is in one of these years, months or days, or matches a regular expression such as `2008.*`."""
    patterns = [date if re.search(r"[*+?|\[\\^$]", str(date)) else period_of(date) for date in listed(dates)]
    return has_content(column, [f"^(?:{pattern})" for pattern in patterns])


def has_domains(column: Column, domains: Values) -> pl.Expr:
    """The domain is one of these, or below one. For a subdomain, the column `domain` stands for the capture's host."""
    names, value = [ascii_host(str(domain)) for domain in listed(domains)], as_column(column)
    if value.meta.eq(pl.col("domain")) and any("." in name and domain_of(name) != name for name in names):
        return predicates.has_domain(names)
    return ("." + value + "/").str.contains_any([f".{name}/" for name in names]).fill_null(False)


def has_images(crawl_date: Column, mime_type_tika: Column) -> pl.Expr:
    """The capture has a date, and its bytes are an image."""
    is_image = as_column(crawl_date).is_not_null() & as_column(mime_type_tika).str.starts_with("image/")
    return defined("has_images", is_image.fill_null(False))

"""Archives Unleashed's record filters: each `keep_…` with its `discard_…` twin."""

from collections.abc import Callable
from typing import Any, Self

import polars as pl

from archivespark_py import predicates
from archivespark_py.columns import of_capture
from archivespark_py.dataset import Dataset
from archivespark_py.derivatives import filters
from archivespark_py.derivatives.fields import RawContent
from archivespark_py.derivatives.filters import Values, listed
from archivespark_py.derivatives.functions import extract_date
from archivespark_py.derivatives.tables import DETECTED, IS_IMAGE, SERVED, STATUS
from archivespark_py.loading import load
from archivespark_py.specs.detect import Source


def _has_date(dates: Values, component: str = "YYYYMMDD") -> pl.Expr:
    part = extract_date(of_capture("timestamp"), component)
    if component.upper() in ("MM", "DD"):
        return part.is_in([str(date).zfill(2) for date in listed(dates)])
    return predicates.has_date(dates)


def _twins(condition: Callable[..., pl.Expr], meaning: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def keep(self: Selection, *values: Any, **options: Any) -> Selection:
        return type(self)(self.records.filter(condition(*values, **options)))

    def discard(self: Selection, *values: Any, **options: Any) -> Selection:
        return type(self)(self.records.discard(condition(*values, **options)))

    keep.__doc__, discard.__doc__ = f"Keep the captures {meaning}.", f"Drop the captures {meaning}."
    return keep, discard


class Selection:
    """`records` is the dataset of the captures selected so far."""

    def __init__(self, source: Source | Dataset, **options: Any) -> None:
        """Take a dataset, or anything that `load` takes, with its options."""
        self.records = source if isinstance(source, Dataset) and not options else load(source, **options)  # type: ignore[arg-type]

    def keep_valid_pages(self) -> Self:
        """Keep HTML pages with status 200, and revisits of them."""
        return type(self)(self.records.keep_valid_pages())

    def keep_images(self) -> Self:
        """Keep the captures whose bytes are an image."""
        return type(self)(self.records.filter(IS_IMAGE))

    keep_date, discard_date = _twins(_has_date, "from these dates; with `MM` or `DD`, from these months or days")
    keep_domains, discard_domains = _twins(predicates.has_domain, "from these domains and their subdomains")
    keep_languages, discard_languages = _twins(predicates.has_language, "in these languages")
    keep_urls, discard_urls = _twins(predicates.has_url, "of these URLs")
    keep_url_patterns, discard_url_patterns = _twins(predicates.has_url_pattern, "whose whole URL matches a pattern")
    keep_content, discard_content = _twins(
        lambda *patterns: filters.has_content(RawContent.col, predicates.regular_expressions(patterns)),
        "in whose headers or markup one of these regular expressions is found",
    )
    keep_http_status, discard_http_status = _twins(
        lambda *codes: filters.has_http_status(STATUS, listed(*codes)), "that have one of these statuses"
    )
    keep_mime_types, discard_mime_types = _twins(
        lambda *types: filters.has_mime_types(SERVED, listed(*types)),
        "that the server gave one of these types",
    )
    keep_mime_types_tika, discard_mime_types_tika = _twins(
        lambda *types: filters.has_mime_types(DETECTED, listed(*types)),
        "whose bytes show one of these types",
    )

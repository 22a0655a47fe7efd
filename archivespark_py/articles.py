"""The articles at a column of URLs."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl
from polars import col

from archivespark_py.credentials import without_login
from archivespark_py.dataset import Dataset
from archivespark_py.dataset.scope import free_name
from archivespark_py.enrichments import Article, RecordHeader
from archivespark_py.errors import ArchiveSparkError, ArchiveWarning
from archivespark_py.index import url_parts
from archivespark_py.index.url_lists import as_address
from archivespark_py.loading import load
from archivespark_py.predicates import has_status
from archivespark_py.report import Problem, Report
from archivespark_py.specs import UrlSpec
from archivespark_py.storage.files import Location, absolute


def get_content[Frame](
    frame: Frame,
    column: str = "URL",
    *,
    allow_private: bool = False,
    timeout: float = 30,
    save_warc: Location | None = None,
    from_warc: Location | None = None,
    overwrite: bool = False,
    report: Report | None = None,
) -> Frame:
    """The frame with `title`, `body`, `domain`, `description`, `keywords` and `status` added, row for row.

    Where a page could not be had, `status` is `not found` and the rest is null. A name that the frame has already
    gets `_right`.

    Args:
        frame: A pandas, Polars or Spark frame. A Spark frame's pages are fetched by its executors.
        column: The one that has the URLs.
        allow_private: Whether to fetch from private and loopback addresses too.
        timeout: Seconds for which a server may be silent, and that a page may take.
        save_warc: Where to keep the pages that were fetched.
        from_warc: Pages that were kept earlier, to read instead of the live web.
        overwrite: Whether `save_warc` may replace a file.
        report: Is given the counts, and the cause of each failure.
    """
    if save_warc and from_warc:
        raise ArchiveSparkError("With from_warc nothing is fetched, so there is nothing for save_warc. Pass one.")
    report = Report() if report is None else report
    if type(frame).__module__.startswith("pyspark.sql"):
        if save_warc:
            raise ArchiveSparkError("save_warc is not for Spark frames. Use load(UrlSpec(urls)).save_as_warc(path).")
        kept = from_warc and absolute(from_warc)
        fetch = partial(get_content, allow_private=allow_private, timeout=timeout, from_warc=kept)
        frame = _on_spark(frame, column, fetch, report)
        _warn_of_problems(report)
        return frame
    addresses = [as_address(cell) for cell in _cells(frame, column)]
    distinct = list(dict.fromkeys(filter(None, addresses)))
    problems = [Problem(None, None, f"row {at + 1} has no URL") for at, address in enumerate(addresses) if not address]
    with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
        if from_warc:
            kept_pages = _kept(from_warc)
            present = kept_pages.select("address").to_polars()["address"]
            found, run = _articles(kept_pages.filter(col("address").is_in(list(map(without_login, distinct)))))
            missing = {without_login(address) for address in distinct}.difference(present)
            problems += [Problem(address, None, f"not among the pages in '{from_warc}'") for address in sorted(missing)]
        else:
            pages = load(UrlSpec(distinct, allow_private=allow_private, timeout=timeout)).filter(has_status("2xx"))
            if save_warc:
                problems += pages.save_as_warc(save_warc, overwrite=overwrite).problems
                pages = _kept(save_warc)
            else:
                pages = pages.select(address="url", final=pl.coalesce("redirect_url", "url"))
            found, run = _articles(pages)

    asked = pl.Series("address", [address and without_login(address) for address in addresses], pl.String)
    found = found.unique("address", keep="last")
    added = asked.to_frame().join(found, on="address", how="left", maintain_order="left").drop("address")
    report.selected, report.fetched, report.bytes_read = len(addresses), run.fetched, run.bytes_read
    report.problems = [*run.problems, *problems]
    _warn_of_problems(report)
    return _extended(frame, added.with_columns(col("status").fill_null("not found")))  # type: ignore[no-any-return]


getContent = get_content


def _warn_of_problems(report: Report) -> None:
    if report.problems:
        message = f"{len(report.problems)} of the URLs had a problem, the first: {report.problems[0]}."
        warnings.warn(f"{message} To see all, pass report=Report().", ArchiveWarning, stacklevel=3)


def _on_spark(frame: Any, column: str, fetch: Callable[..., pl.DataFrame], report: Report) -> Any:
    from archivespark_py.engines.spark.articles import with_articles

    added = get_content(pl.DataFrame(schema={"URL": pl.String})).columns[1:]
    return with_articles(frame, _url_column(frame, column), added, fetch, report)


def _kept(warc: Location) -> Dataset:
    """A kept page stands under the URL that gave it, and names the one that was asked for."""
    return load(warc).filter(has_status("2xx")).select(address=RecordHeader.map("source", _source), final="url")


def _source(headers: dict[str, str]) -> str:
    return headers.get("WARC-Source-URI") or headers["WARC-Target-URI"].strip("<>")


def _articles(pages: Dataset) -> tuple[pl.DataFrame, Report]:
    pages = pages.enrich(article=Article).select("address", "final", "article", "error", "truncated")
    rows, article = pages.to_polars(), col("article").struct
    report = pages.report or Report()
    cut = rows.filter(col("error").is_null(), "truncated")["address"]
    report.problems += [Problem(address, None, "the page is cut short") for address in cut]
    found = rows.filter(col("error").is_null(), ~col("truncated")).select(
        "address",
        article.field("title"),
        article.field("body"),
        url_parts.domain(url_parts.host(col("final"))).alias("domain"),
        article.field("description"),
        article.field("keywords").list.join(", "),
        status=pl.lit("found"),
    )
    return found, report


def _cells(frame: Any, column: str) -> list[object]:
    is_polars = isinstance(frame, pl.DataFrame)
    if not is_polars and not hasattr(frame, "assign"):
        raise ArchiveSparkError(f"get_content takes a pandas or Polars DataFrame, not a {type(frame).__name__}.")
    return list(frame[_url_column(frame, column)])


def _url_column(frame: Any, column: str) -> Any:
    names = [name for name in frame.columns if name == column]
    names = names or [name for name in frame.columns if str(name).strip().casefold() == str(column).casefold()]
    if len(names) != 1:
        raise ArchiveSparkError(
            f"The frame has {len(names) or 'no'} columns called {column!r} among {list(frame.columns)}. "
            "Name the one with the URLs, as in column='link'."
        )
    return names[0]


def _extended(frame: Any, added: pl.DataFrame) -> Any:
    columns = {free_name(column.name, frame.columns): column for column in added}
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(**columns)
    import pandas

    return frame.assign(**{name: pandas.array(column.to_list(), dtype="str") for name, column in columns.items()})

"""Arguments that several commands share."""

import re
from argparse import ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, NamedTuple

from archivespark_py.engines import workers
from archivespark_py.errors import ArchiveSparkError

if TYPE_CHECKING:
    import polars as pl

    from archivespark_py.dataset import Dataset
    from archivespark_py.specs.detect import Source


class _Filter(NamedTuple):
    """A flag that stands for a predicate. Where `separator` is found, one argument holds several values."""

    predicate: str
    metavar: str
    help: str
    separator: str | None = None


_FILTERS = {
    "--domain": _Filter("has_domain", "DOMAIN", "this host, or any below it", ","),
    "--url": _Filter("has_url", "URL", "exactly this URL"),
    "--url-prefix": _Filter("has_url_prefix", "PREFIX", "URLs that start so"),
    "--url-pattern": _Filter("has_url_pattern", "REGEX", "URLs that match as a whole"),
    # The comma of "April 30, 2008" is part of the date.
    "--date": _Filter("has_date", "DATE", "this year, month or day, as in 2008 or 2008-04", r"(?<!\s\d\d)(?<!\s\d),"),
    "--mime": _Filter("has_mime", "TYPE", "this media type, as in text/html or image/*", ","),
    "--status": _Filter("has_status", "CODE", "this HTTP status, as in 200 or 3xx", ","),
    "--language": _Filter("has_language", "CODE", "text in this language, as in fr; reads payloads", ","),
    "--content": _Filter("has_content", "REGEX", "text that holds this; reads payloads"),
}


def add_files(parser: ArgumentParser) -> None:
    """The source, for a command that takes all of it."""
    parser.add_argument("source", nargs="+", metavar="SOURCE", help="archives or indexes: paths, globs, folders, URLs")
    parser.add_argument(
        "--warc", action="append", help="where the archives are, if SOURCE is a CDX that lies elsewhere"
    )
    add_workers(parser)
    parser.add_argument("--strict", action="store_true", help="stop at the first problem")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive, metavar="N", help="processes to use (default: one for each core)")


def add_source(parser: ArgumentParser) -> None:
    """The source and the filters that `dataset_of` applies."""
    add_files(parser)
    group = parser.add_argument_group("filters", "A capture must pass each flag. Repeat a flag to allow more values.")
    group.add_argument("--pages", action="store_true", help="HTML pages with status 200, and revisits of them")
    for flag, one in _FILTERS.items():
        group.add_argument(flag, dest=one.predicate, action="append", metavar=one.metavar, help=one.help)
    group.add_argument("--from", dest="start", metavar="DATE", help="from the start of this year, month or day")
    group.add_argument("--to", dest="end", metavar="DATE", help="to the end of this year, month or day")
    group.add_argument(
        "--where", action="append", default=[], metavar="SQL", help='a condition, as in "length > 5000"; all must hold'
    )
    group.add_argument("--one-per", metavar="PERIOD", help="then only each URL's first capture of a year, month or day")
    group.add_argument("--latest", action="store_true", help="then only the last capture of each URL")
    group.add_argument("--distinct", type=column_names, metavar="COLUMNS", help="then one capture for each value")
    group.add_argument("--limit", type=positive, metavar="N", help="then only the first N captures")


def add_output(parser: ArgumentParser) -> None:
    where = "a file, or a folder ending in / (default: standard output)"
    parser.add_argument("-o", "--output", type=_file, metavar="OUT", help=where)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def _file(text: str) -> str | None:
    return None if text == "-" else text


def column_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise ArgumentTypeError(f"needs a whole number of 1 or more, not {text!r}")
    return int(text)


def start_workers(arguments: Namespace) -> None:
    """For a command that will surely need them: they start while this process imports Polars."""
    workers.warm_up(arguments.workers or workers.default_count())


def source_of(arguments: Namespace) -> Source:
    from archivespark_py import WarcSpec

    source: Source = arguments.source
    return WarcSpec.from_files(arguments.source, arguments.warc) if arguments.warc else source


def dataset_of(arguments: Namespace) -> Dataset:
    from archivespark_py import load

    conditions = _conditions(arguments)
    dataset = load(source_of(arguments), workers=arguments.workers, strict=arguments.strict)
    dataset = dataset.keep_valid_pages() if arguments.pages else dataset
    for condition in (*conditions, *arguments.where):
        dataset = dataset.filter(condition)
    dataset = dataset.one_per(arguments.one_per) if arguments.one_per else dataset
    dataset = dataset.latest() if arguments.latest else dataset
    dataset = dataset.distinct(arguments.distinct) if arguments.distinct else dataset
    return dataset.head(arguments.limit) if arguments.limit else dataset


def _conditions(arguments: Namespace) -> list[pl.Expr]:
    conditions = []
    if arguments.start is not None or arguments.end is not None:
        conditions.append(_condition("--from/--to", "between_dates", [arguments.start, arguments.end]))
    for flag, one in _FILTERS.items():
        if values := getattr(arguments, one.predicate):
            if one.separator:
                values = [part for value in values for part in re.split(one.separator, value.strip(", "))]
            conditions.append(_condition(flag, one.predicate, values))
    return conditions


def _condition(flag: str, predicate: str, values: list[str]) -> pl.Expr:
    from archivespark_py import predicates

    try:
        condition: pl.Expr = getattr(predicates, predicate)(*values)
    except ArchiveSparkError as error:
        reason = re.sub(rf"^{predicate}\((.*?)\) ", r"\1 ", str(error))
        raise ArgumentError(None, f"argument {flag}: {reason}") from None
    return condition

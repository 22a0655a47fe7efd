"""Fetch the pages in a list of URLs, and add each one's title, body, domain, description, keywords and status.

LIST is a text file with one URL on each line, or a CSV file, whose other columns are kept.

Examples:
  archivespark articles urls.txt -o articles.csv --save-warc pages.warc.gz
  archivespark articles tweets.csv --column link --from-warc pages.warc.gz -o again.jsonl
"""

from argparse import ArgumentError, ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from archivespark_py.cli import output
from archivespark_py.index.scan import Scan
from archivespark_py.report import Report
from archivespark_py.specs.base import DataSpec

if TYPE_CHECKING:
    import polars as pl

_TABLE_FORMATS = ("csv", "tsv", "json", "parquet")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("list", metavar="LIST", help="a text or CSV file")
    parser.add_argument("--column", help="the CSV column that has the URLs (default: the one called URL or link)")
    parser.add_argument("--allow-private", action="store_true", help="fetch from private and loopback addresses too")
    parser.add_argument("--timeout", type=float, default=30, metavar="SECONDS", help="for each page (default: 30)")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--save-warc", metavar="WARC", help="keep the pages that were fetched")
    kept.add_argument("--from-warc", metavar="WARC", help="read pages that were kept, instead of the live web")
    output.configure(parser)


class _Rows(DataSpec):
    """A table that is made once its output is known to be free. Its columns go by number, as names may clash."""

    def __init__(self, make: Callable[[], pl.DataFrame], schema: pl.Schema) -> None:
        self._make = make
        self._columns = {str(number): dtype for number, dtype in enumerate(schema.values())}

    def columns(self) -> Mapping[str, pl.DataType]:
        return self._columns

    def scan(self, partition: None, scan: Scan) -> Iterator[pl.DataFrame]:
        rows = self._make()
        rows.columns = list(self._columns)
        yield rows


def run(arguments: Namespace) -> Report:
    from archivespark_py import get_content, load
    from archivespark_py.index.url_lists import read_url_list

    if output.chosen_format(arguments) not in _TABLE_FORMATS:
        raise ArgumentError(None, "articles are written as csv, tsv, json or parquet; for the pages, use --save-warc")
    table, column = read_url_list(arguments.list, arguments.column)
    options = {name: getattr(arguments, name) for name in ("allow_private", "timeout", "save_warc", "from_warc")}
    report, schema = Report(), get_content(table.clear(), column).schema
    rows = _Rows(partial(get_content, table, column, overwrite=arguments.overwrite, report=report, **options), schema)
    output.deliver(load(rows).select(**dict(zip(schema, rows.columns(), strict=True))), arguments)
    return report

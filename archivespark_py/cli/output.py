"""Where the commands that make a table put it."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from archivespark_py.cli import options
from archivespark_py.cli.terminal import standard_output
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.report import Report
from archivespark_py.writers.choice import FORMATS, extension_of, format_of

if TYPE_CHECKING:
    from archivespark_py.dataset import Dataset


def configure(parser: ArgumentParser) -> None:
    options.add_output(parser)
    parser.add_argument("--format", choices=FORMATS, help="by default as OUT's extension says, else csv")
    parser.add_argument("--raw-formulas", action="store_true", help="in CSV, put no ' before text that starts with =")


def chosen_format(arguments: Namespace) -> str:
    out = arguments.output
    return format_of(out, arguments.format) if out and extension_of(out) else arguments.format or "csv"


def deliver(table: Dataset, arguments: Namespace, content: str | None = None) -> Report | None:
    """Without OUT, a terminal gets the first rows and a pipe gets them all. `content` is what a file for each holds."""
    out, format = arguments.output, chosen_format(arguments)
    if out and format == "files":
        return table.save_as_files(out, content, overwrite=arguments.overwrite)
    if out:
        settings = {"escape_formulas": False} if arguments.raw_formulas and format in ("csv", "tsv") else {}
        return table.save(out, format, overwrite=arguments.overwrite, **settings)
    if sys.stdout.isatty() and not arguments.format:
        table.show()
    else:
        _stream(table, format, not arguments.raw_formulas)
    return table.report


def _stream(table: Dataset, format: str, escape_formulas: bool) -> None:
    from archivespark_py.writers.csv_table import CsvWriter
    from archivespark_py.writers.json_lines import JsonWriter
    from archivespark_py.writers.text_lines import TextWriter

    writers = {
        "csv": CsvWriter(",", escape_formulas, bom=False),
        "tsv": CsvWriter("\t", escape_formulas, bom=False),
        "json": JsonWriter(),
        "text": TextWriter(),
    }
    if format not in writers:
        raise ArchiveSparkError(f"The format {format} cannot be printed. Name an output with -o.")
    writers[format].write(table._frames(table._query), standard_output())

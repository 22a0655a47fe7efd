"""Save columns of the chosen captures or, with --format files, a file for each.

Examples:
  archivespark extract crawl/ --pages -o text.csv
  archivespark extract crawl/ --pages --domain example.org --select url,title,main_text -o pages.jsonl.gz
  archivespark extract crawl/ --mime application/pdf --format files -o pdfs/
  archivespark extract crawl/ --pages --select main_text --format files -o texts/
  archivespark extract crawl/ --domain example.org -o example.warc.gz
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options, output
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.report import Report

_COLUMNS = "timestamp,url,title,text"


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    columns = f"columns, with commas between (default: {_COLUMNS}; for files, payload)"
    parser.add_argument("--select", type=options.column_names, metavar="COLUMNS", help=columns)
    output.configure(parser)


def run(arguments: Namespace) -> Report | None:
    options.start_workers(arguments)
    dataset = options.dataset_of(arguments)
    if output.chosen_format(arguments) != "files":
        return output.deliver(dataset.select(arguments.select or options.column_names(_COLUMNS)), arguments)
    column, *others = arguments.select or [None]
    if others:
        raise ArchiveSparkError("A file holds one column. With --format files, --select just one, such as main_text.")
    return output.deliver(dataset, arguments, None if column == "payload" else column)

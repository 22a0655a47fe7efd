"""Save columns of the chosen captures or, with --format files, their payloads.

Examples:
  archivespark extract crawl/ --pages -o text.csv
  archivespark extract crawl/ --pages --domain example.org --select url,title,main_text -o pages.jsonl.gz
  archivespark extract crawl/ --mime application/pdf --format files -o pdfs/
  archivespark extract crawl/ --domain example.org -o example.warc.gz
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options, output
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "--select",
        type=options.column_names,
        default="timestamp,url,title,text",
        metavar="COLUMNS",
        help="columns, with commas between (default: %(default)s)",
    )
    output.configure(parser)


def run(arguments: Namespace) -> Report | None:
    options.start_workers(arguments)
    return output.deliver(options.dataset_of(arguments).select(arguments.select), arguments)

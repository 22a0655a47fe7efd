"""Show the first capture as JSON.

Example:
  archivespark peek crawl/ --select url,title
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("--select", metavar="COLUMNS", help="columns to show, with commas between")


def run(arguments: Namespace) -> Report | None:
    dataset = options.dataset_of(arguments)
    if arguments.select:
        dataset = dataset.select([name.strip() for name in arguments.select.split(",")])
    print(dataset.peek_json())
    return dataset.report

"""Show the first capture as JSON or, with -n, the first few as a table.

Examples:
  archivespark peek crawl/
  archivespark peek crawl/ --url example.org/ --latest --select main_text
  archivespark peek crawl/ --pages -n 20 --select url,language,title
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("--select", type=options.column_names, metavar="COLUMNS", help="columns, with commas between")
    parser.add_argument("-n", "--rows", type=options.positive, metavar="N", help="show a table of N rows")


def run(arguments: Namespace) -> Report | None:
    dataset = options.dataset_of(arguments)
    if arguments.select is not None:
        dataset = dataset.select(arguments.select)
    if arguments.rows:
        dataset.show(arguments.rows)
    else:
        print(dataset.peek_json())
    return dataset.report

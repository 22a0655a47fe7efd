"""Make one of the tables of Archives Unleashed or ARCH. Archives Unleashed's extractor names work too.

Examples:
  archivespark derive webpages crawl/ -o pages.csv
  archivespark derive domain_graph crawl/ -o domains.gexf
  archivespark derive ImageInformationExtractor crawl/ -o images.parquet
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options, output
from archivespark_py.derivatives.table_names import TABLES, table_name
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=table_name, choices=TABLES, metavar="TABLE", help="one of %(choices)s")
    options.add_source(parser)
    output.configure(parser)
    parser.add_argument("--min-count", type=int, metavar="N", help="for domain_graph: leave out pairs with fewer links")
    parser.add_argument("--bytes", action="store_true", help="keep the column `bytes`, which holds each file itself")


def run(arguments: Namespace) -> Report | None:
    if arguments.table != "domain_frequency":
        options.start_workers(arguments)
    from archivespark_py import WebArchive

    if arguments.min_count is not None and arguments.table != "domain_graph":
        raise ArchiveSparkError(f"--min-count is for domain_graph, not {arguments.table}. Leave it out.")
    settings = {} if arguments.min_count is None else {"min_count": arguments.min_count}
    table = getattr(WebArchive(options.dataset_of(arguments)), arguments.table)(**settings)
    columns = [name for name in table.columns if name != "bytes" or arguments.bytes]
    content = "content" if arguments.table in ("webpages", "main_text") else None
    return output.deliver(table.select(columns), arguments, content)

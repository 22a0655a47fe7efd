"""Chart captures over time, and the top domains, media types and statuses, from the index alone.

Examples:
  archivespark summary crawl/
  archivespark summary crawl.cdx.gz --domain example.org -o summary.html
  archivespark summary crawl/ --json
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("-o", "--output", metavar="PAGE", help="save as one HTML page")
    form.add_argument("--json", action="store_true", help="print all counts as JSON")
    parser.add_argument("--overwrite", action="store_true", help="replace PAGE if it exists")


def run(arguments: Namespace) -> Report | None:
    dataset = options.dataset_of(arguments)
    summary = dataset.summary()
    if arguments.output is not None:
        summary.save_as_html(arguments.output, overwrite=arguments.overwrite)
    else:
        print(summary.to_json() if arguments.json else summary)
    return dataset.report

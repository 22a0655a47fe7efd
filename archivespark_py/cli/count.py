"""Count captures.

Examples:
  archivespark count "crawl/*.warc.gz"
  archivespark count crawl/ --pages --domain example.org --from 2008 --to 2012
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)


def run(arguments: Namespace) -> Report | None:
    dataset = options.dataset_of(arguments)
    print(dataset.count())
    return dataset.report

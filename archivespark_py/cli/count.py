"""Count captures.

Example:
  archivespark count "crawl/*.warc.gz"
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

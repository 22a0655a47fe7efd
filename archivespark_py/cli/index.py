"""Build a sorted index that pywb can serve: CDXJ if OUT has .cdxj in its name, else CDX.

Example:
  archivespark index crawl/ -o crawl.cdx.gz
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    options.add_output(parser)


def run(arguments: Namespace) -> Report:
    options.start_workers(arguments)
    return options.dataset_of(arguments).save_as_cdx(arguments.output, overwrite=arguments.overwrite)

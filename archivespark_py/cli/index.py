"""Build a sorted index that pywb can serve: CDXJ with --cdxj or if OUT has .cdxj in its name, else CDX.

Examples:
  archivespark index crawl/ -o crawl.cdx.gz
  archivespark index crawl/ --cdxj | head
  archivespark index crawl.cdx.gz --domain example.org --date 2012 -o subset.cdx
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.cli.terminal import standard_output
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    options.add_output(parser)
    parser.add_argument("--cdxj", action="store_true", default=None, help="write CDXJ")


def run(arguments: Namespace) -> Report | None:
    options.start_workers(arguments)
    dataset = options.dataset_of(arguments)
    if arguments.output is not None:
        return dataset.save_as_cdx(arguments.output, cdxj=arguments.cdxj, overwrite=arguments.overwrite)
    from archivespark_py.writers.cdx import CdxWriter

    CdxWriter(bool(arguments.cdxj)).write(dataset._frames(dataset._asking(dataset._as_cdx())), standard_output())
    return dataset.report

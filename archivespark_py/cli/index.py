"""Build a sorted index that pywb can serve: CDXJ with --cdxj or if OUT has .cdxj in its name, else CDX.

Examples:
  archivespark index crawl/ -o crawl.cdx.gz
  archivespark index crawl/ --cdxj | head
  archivespark index crawl.cdx.gz --domain example.org --date 2012 -o subset.cdx
"""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from archivespark_py.cli import options
from archivespark_py.cli.terminal import standard_output
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    options.add_output(parser, required=False)
    parser.add_argument("--cdxj", action="store_true", default=None, help="write CDXJ")


def run(arguments: Namespace) -> Report:
    options.start_workers(arguments)
    dataset = options.dataset_of(arguments)
    if arguments.output not in (None, "-"):
        return dataset.save_as_cdx(arguments.output, cdxj=arguments.cdxj, overwrite=arguments.overwrite)
    with TemporaryDirectory(prefix="archivespark-") as folder:  # no line is known to be first until all are sorted
        report = dataset.save_as_cdx(path := Path(folder, "index.cdx"), cdxj=arguments.cdxj)
        with path.open("rb") as lines:
            shutil.copyfileobj(lines, standard_output())
    return report

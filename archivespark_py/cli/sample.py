"""Write a small crawl of four made-up sites, from 2008 to 2015.

Example:
  archivespark sample && archivespark count sample-crawl
"""

import shlex
from argparse import ArgumentParser, Namespace

from archivespark_py.cli.terminal import tell
from archivespark_py.sample import write_sample_crawl


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default="sample-crawl", help="where to (default: sample-crawl)")


def run(arguments: Namespace) -> None:
    folder = write_sample_crawl(arguments.folder)
    tell(f"The sample crawl is in '{folder}'. Try: archivespark summary {shlex.quote(str(folder))}")

"""Arguments that several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from archivespark_py.engines import workers

if TYPE_CHECKING:
    from archivespark_py.dataset import Dataset


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", metavar="SOURCE", help="archives or indexes: paths, globs, folders, URLs")
    parser.add_argument(
        "--warc", action="append", help="where the archives are, if SOURCE is a CDX that lies elsewhere"
    )
    parser.add_argument("--workers", type=int, help="processes to use (default: one for each core)")
    parser.add_argument("--strict", action="store_true", help="stop at the first problem")


def add_output(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-o", "--output", required=required, metavar="OUT", help="a file, or a folder ending in /")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def start_workers(arguments: Namespace) -> None:
    """For a command that will surely need them: they start while this process imports Polars."""
    workers.warm_up(arguments.workers or workers.default_count())


def dataset_of(arguments: Namespace) -> Dataset:
    from archivespark_py import WarcSpec, load

    source = WarcSpec.from_files(arguments.source, arguments.warc) if arguments.warc else arguments.source
    return load(source, workers=arguments.workers, strict=arguments.strict)

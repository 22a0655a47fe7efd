"""Chooses the command, and turns its outcome into an exit code. Only the chosen command's module is imported."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from archivespark_py import __version__
from archivespark_py.errors import ArchiveSparkError, ArchiveWarning
from archivespark_py.report import Report

COMMANDS = {
    "sample": "write a small sample crawl to try things on",
    "index": "build a sorted CDX or CDXJ index",
    "count": "count captures",
    "peek": "show the first capture as JSON",
    "run": "run a saved job, or go on with it",
    "verify": "check archives, their digests and their indexes",
    "articles": "fetch a list of live URLs and extract their articles",
}
CLEAN, FAILED, PROBLEMS, INTERRUPTED = 0, 1, 3, 130
_PROBLEMS_SHOWN = 20


def main(words: Sequence[str] | None = None) -> int:
    """Each command's module has a docstring for its help, `configure(parser)` and `run(arguments) -> Report | None`."""
    words = sys.argv[1:] if words is None else words
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
            report = arguments.run(arguments)
        sys.stdout.flush()
    except ArchiveSparkError as error:
        print(f"archivespark: {str(error).replace('overwrite=True', '--overwrite')}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLEAN
    except KeyboardInterrupt:
        print("archivespark: interrupted", file=sys.stderr)
        return INTERRUPTED
    return _told(report)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="archivespark",
        description="Query web archives, index first.",
        epilog="Exit codes: 0 clean, 1 failed, 2 usage, 3 finished with problems.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name == chosen:
            module = import_module(f"archivespark_py.cli.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.configure(command)
    return parser


def _told(report: Report | None) -> int:
    if not report or not report.problems:
        return CLEAN
    for problem in report.problems[:_PROBLEMS_SHOWN]:
        print(f"problem: {problem}", file=sys.stderr)
    if (more := len(report.problems) - _PROBLEMS_SHOWN) > 0:
        print(f"... and {more:,} more problems", file=sys.stderr)
    return PROBLEMS

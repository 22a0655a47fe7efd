"""Chooses the command, and turns its outcome into an exit code. Only the chosen command's module is imported."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from archivespark_py import __version__
from archivespark_py.cli.terminal import tell
from archivespark_py.errors import ArchiveSparkError, ArchiveWarning
from archivespark_py.report import Report
from archivespark_py.storage.termination import unwinding_on_sigterm

COMMANDS = {
    "sample": "write a small sample crawl to try things on",
    "index": "build a sorted CDX or CDXJ index",
    "count": "count captures",
    "peek": "show the first capture as JSON, or the first few as a table",
    "summary": "chart captures over time, domains, types and statuses",
    "sql": "run a SQL query",
    "extract": "save the text, other columns or files of chosen captures",
    "derive": "make a table of Archives Unleashed or ARCH",
    "run": "run a saved job, or go on with it",
    "verify": "check archives, their digests and their indexes",
    "articles": "fetch a list of live URLs and extract their articles",
    "cache": "list or clear built indexes and remote reads",
}
CLEAN, FAILED, USAGE, PROBLEMS, INTERRUPTED = 0, 1, 2, 3, 130
_EPILOG = """examples:
  archivespark sample
  archivespark summary sample-crawl
  archivespark peek sample-crawl --pages --date 2012 -n 5 --select url,title
  archivespark index sample-crawl -o crawl.cdx.gz
  archivespark COMMAND --help

exit codes: 0 clean, 1 failed, 2 usage, 3 finished with problems"""
_PROBLEMS_SHOWN = 20


def command() -> int:
    """The entry point. Frozen objects are not searched for cycles at exit, which would take a twentieth of a second."""
    with unwinding_on_sigterm():
        code = main()
    gc.freeze()
    return code


def main(words: Sequence[str] | None = None) -> int:
    """Each command's module has a docstring for its help, `configure(parser)` and `run(arguments) -> Report | None`."""
    words = sys.argv[1:] if words is None else words
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed, as a scheduler may leave it
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # archived text may hold any character, and a console not
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
            report = arguments.run(arguments)
        sys.stdout.flush()
    except (ArchiveSparkError, argparse.ArgumentError) as error:
        tell(f"archivespark: {error}")
        return FAILED if isinstance(error, ArchiveSparkError) else USAGE
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if isinstance(error, BrokenPipeError) or "Broken pipe" in str(error):  # as after `| head`; Polars has no errno
            return CLEAN
        tell(f"archivespark: {error}")
        return FAILED
    except KeyboardInterrupt:
        tell("archivespark: interrupted")
        return INTERRUPTED
    return _told(report)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="archivespark",
        description="Query web archives, index first.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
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
            command.suggest_on_error = True
            module.configure(command)
    return parser


def _told(report: Report | None) -> int:
    if not report or not report.problems:
        return CLEAN
    for problem in report.problems[:_PROBLEMS_SHOWN]:
        tell(f"problem: {problem}")
    if (more := len(report.problems) - _PROBLEMS_SHOWN) > 0:
        tell(f"... and {more:,} more problems")
    return PROBLEMS

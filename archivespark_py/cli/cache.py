"""List or clear the cache: $ARCHIVESPARK_CACHE, else your cache folder.

All of it can be made again. Clearing deletes only what the library wrote, and spares the scratch of a run in progress.

Examples:
  archivespark cache
  archivespark cache clear
  archivespark cache clear remote scratch
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.notebook.plain import byte_size, counted, printable
from archivespark_py.storage import cache_contents
from archivespark_py.storage.cache import cache_folder


def configure(parser: ArgumentParser) -> None:
    kinds = list(cache_contents.KINDS)
    parser.add_argument("action", nargs="?", default="list", choices=("list", "clear"), help="(default: list)")
    parser.add_argument("kinds", nargs="*", choices=kinds, metavar="KIND", help=f"{', '.join(kinds)} (default: all)")


def run(arguments: Namespace) -> None:
    clearing = arguments.action == "clear"
    print(printable(f"Cleared from {cache_folder()}" if clearing else str(cache_folder())))
    for kind in dict.fromkeys(arguments.kinds or cache_contents.KINDS):
        files, size = (cache_contents.clear if clearing else cache_contents.measure)(kind)
        print(f"  {kind:<8} {counted(files, 'file'):>13} {byte_size(size):>10}  {cache_contents.KINDS[kind].meaning}")

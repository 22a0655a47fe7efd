"""Finding the archive that an index row names, only ever inside the places that the user gave."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product, takewhile

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.wacz import Entry, by_name, read_packages
from archivespark_py.storage.files import describe, is_http, is_remote, join, list_files

_SEPARATOR = re.compile(r"[/\\]")


def base_name(filename: str) -> str:
    return _SEPARATOR.split(filename)[-1]


def folder_of(path: str) -> str:
    return (path.partition("?")[0] if is_http(path) else path).rpartition("/")[0] or "/"


def unique_names(entries: Iterable[Entry]) -> dict[Entry, str]:
    """Each archive's base name, with as many folders before it as tell it from its namesakes."""
    names = {}
    for name, namesakes in by_name(entries).items():
        shared = _shared_steps(*(folder_of(entry.path).split("/") for entry in namesakes))
        for entry in namesakes:
            names[entry] = "/".join([*folder_of(entry.path).split("/")[shared:], name])
    return names


class ArchiveFinder:
    """Looks in `places`: files, globs and folders at any depth. It lists them once, and only if it must."""

    def __init__(self, places: Sequence[str]) -> None:
        self.places = places

    def find(self, filename: str, home: str | None) -> Entry | None:
        """`home` is the folder of the index, whose neighbours win over namesakes elsewhere."""
        best = []
        try:
            if direct := self._at_own_path(filename, home):
                return direct
        except OSError as error:
            if not (best := self._closest(filename, home)):
                raise ArchiveSparkError(
                    f"Could not reach '{filename}': {error}. Check the address and your access."
                ) from None
        best = best or self._closest(filename, home)
        if len(best) > 1:
            raise ArchiveSparkError(
                f"The index names '{filename}', which could be '{best[0].path}' or '{best[1].path}'. "
                "Pass only the folder that it describes as the second argument of WarcSpec.from_files."
            )
        return best[0] if best else None

    def unique_name(self, filename: str, home: str) -> str:
        """A name for this archive that means the same in the indexes of other folders."""
        namesakes = self.listing.get(base_name(filename), [])
        best = self._closest(filename, home) if len(namesakes) > 1 else []
        return unique_names(namesakes)[best[0]] if len(best) == 1 else filename

    @cached_property
    def listing(self) -> dict[str, list[Entry]]:
        entries: dict[str, Entry] = {}
        for place in self.places:
            with suppress(ArchiveSparkError, OSError):  # A web server need not list its folders.
                entries |= {file.path: Entry(file) for file in list_files(place)}
        members: list[Entry] = []
        for entry in entries.values():
            if entry.name.endswith(".wacz"):
                with suppress(ArchiveSparkError):
                    members += [archive for package in read_packages(entry) for archive in package.archives]
        return by_name([*entries.values(), *members])

    def _at_own_path(self, filename: str, home: str | None) -> Entry | None:
        """Spares the listing of a large folder, and serves where there can be none."""
        if len(self.places) > 1 and not any(map(is_remote, self.places)):
            return None
        steps = [step for step in _SEPARATOR.split(filename) if step not in ("", ".")]
        relatives = [steps[-1:]] if ".." in steps or ":" in filename else [steps, steps[-1:]]
        for place, relative in product(self.places, dict.fromkeys(map("/".join, relatives))):
            if is_remote(place) and base_name(place.partition("?")[0]) == relative:
                return Entry(describe(place))
            folders = [home, place] if home and home.startswith(join(place, "")) else [place]
            for path in (join(folder, relative) for folder in folders if relative not in ("", "..")):
                if is_remote(path) or os.path.isfile(path):
                    with suppress(FileNotFoundError):
                        return Entry(describe(path))
        return None

    def _closest(self, filename: str, home: str | None) -> list[Entry]:
        """The namesakes whose paths end most like `filename`; of those, the nearest to `home`; then the shallowest."""
        ending = _SEPARATOR.split(filename)[::-1]

        def rank(entry: Entry) -> tuple[int, int, int]:
            steps = entry.path.split("/")
            return _shared_steps(steps[::-1], ending), _shared_steps(steps, (home or "").split("/")), -len(steps)

        namesakes = self.listing.get(ending[0], [])
        best = max(map(rank, namesakes), default=None)
        return [entry for entry in namesakes if rank(entry) == best]


def _shared_steps(*paths: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False)))

"""WACZ packages."""

from typing import Self

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.specs.collection import Contents, FileCollection
from archivespark_py.specs.survey import Holdings, Locations


class WaczSpec(FileCollection):
    """Packages read in place, each through its own index. One that has no index gets one built."""

    @classmethod
    def from_files(cls, wacz: Locations) -> Self:
        """`wacz` is a path, glob, folder or URL, or a list of them."""
        return cls(wacz)

    fromFiles = from_files

    def _contents(self, holdings: Holdings) -> Contents:
        packaged = {entry.file for package in holdings.packages for entry in package.archives}
        if other := next((file for file in holdings.files if file.named and file not in packaged), None):
            raise ArchiveSparkError(f"'{other.path}' is not a WACZ file. Pass it to load() directly.")
        if not packaged:
            raise ArchiveSparkError(f"'{self.given[0]}' holds no WACZ file. Check the path.")
        return Contents(Holdings(holdings.files, packages=holdings.packages, problems=holdings.problems), places=())

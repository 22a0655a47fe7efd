"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import Location, absolute


@contextmanager
def staged(location: Location, overwrite: bool) -> Iterator[Path]:
    """A local path at which to make a file or folder. It becomes `location` when the block ends without error."""
    target = Path(absolute(location))
    if os.path.lexists(target) and not overwrite:
        raise ArchiveSparkError(f"'{location}' already exists. Choose another name, or pass overwrite=True.")
    stage = target.with_name(f".archivespark-{os.urandom(6).hex()}")
    try:
        stage.mkdir(parents=True)
        yield stage / target.name
        if target.is_dir():
            target.rename(stage / f"{target.name}.replaced")
        (stage / target.name).replace(target)
    except OSError as error:
        raise ArchiveSparkError(f"Could not write '{location}': {error}. Check the disk and the folder.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)

"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import Location, absolute, is_http, is_remote
from archivespark_py.storage.termination import unwinding_on_sigterm


@contextmanager
def staged(location: Location, overwrite: bool, inputs: Iterable[str] = ()) -> Iterator[Path]:
    """A local path at which to make a file or folder. It becomes `location` when the block ends without error.

    A folder that holds one of the run's `inputs`, the working folder or the home folder is never replaced.
    """
    target, name = _resolved(location), redact(os.fspath(location))
    if is_http(target):
        raise ArchiveSparkError(f"'{name}' is on a web server, which cannot be written to. Save to a path or to s3://.")
    try:
        if _exists(target):
            _check_replaceable(target, name, overwrite, inputs)
        with unwinding_on_sigterm(), (_remote if is_remote(target) else _local)(target, overwrite) as made:
            yield made
    except OSError as error:
        cure = "Check the address and your access" if is_remote(target) else "Check the disk and the folder"
        raise ArchiveSparkError(f"Could not write '{name}': {error}. {cure}.") from error


def _resolved(location: Location) -> str:
    path = absolute(location)
    return path.rstrip("/") if is_remote(path) else os.path.realpath(path)


def _exists(target: str) -> bool:
    if not is_remote(target):
        return os.path.lexists(target)
    from archivespark_py.storage import object_stores

    return object_stores.exists(target)


def _check_replaceable(target: str, name: str, overwrite: bool, inputs: Iterable[str]) -> None:
    if is_remote(target):
        protected = "a whole store" if target.count("/") < 3 else None
        if any(f"{path.rstrip('/')}/".startswith(f"{target}/") for path in inputs):
            protected = "an input of this run, or holds one"
    elif os.path.isdir(target):
        held = {os.getcwd(): "the working folder", os.path.expanduser("~"): "the home folder"}
        held |= {path: "an input of this run" for path in map(absolute, inputs) if not is_remote(path)}
        protected = next((f"{what}, or holds it" for path, what in held.items() if _holds(target, path)), None)
    else:
        protected = None if os.path.isfile(target) else "no ordinary file"
        if not protected and any(os.path.isfile(path) and os.path.samefile(path, target) for path in inputs):
            protected = "an input of this run"
    if protected:
        raise ArchiveSparkError(f"'{name}' is {protected}, so it is never replaced. Choose another name.")
    if not overwrite:
        raise ArchiveSparkError(f"'{name}' already exists. Choose another name, or pass overwrite=True.")


def _holds(folder: str, path: str) -> bool:
    """By identity rather than by name, which links and file systems without letter case would defeat."""
    places = (place for form in (Path(path), Path(path).resolve()) for place in (form, *form.parents))
    return any(place.exists() and place.samefile(folder) for place in places)


@contextmanager
def _remote(url: str, overwrite: bool) -> Iterator[Path]:
    from tempfile import TemporaryDirectory

    from archivespark_py.storage import object_stores

    with TemporaryDirectory(prefix="archivespark-") as stage:
        made = Path(stage, url.rpartition("/")[2])
        yield made
        object_stores.publish(made, url, overwrite)


@contextmanager
def _local(path: str, overwrite: bool) -> Iterator[Path]:
    """Missing parent folders are made last, so that a failed run leaves none."""
    target = Path(path)
    stage = next(filter(Path.exists, target.parents)) / f".archivespark-{os.urandom(6).hex()}"
    stage.mkdir()
    try:
        yield stage / target.name
        target.parent.mkdir(parents=True, exist_ok=True)
        (_replace if overwrite else _add)(stage / target.name, target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _add(made: Path, target: Path) -> None:
    """A link fails where a rename would clobber. Folders and some file systems have no links."""
    with suppress(OSError):
        return target.hardlink_to(made)
    if os.path.lexists(target):
        raise FileExistsError("it appeared while this run was writing")
    made.rename(target)
    return None


def _replace(made: Path, target: Path) -> None:
    if not (target.is_dir() or (made.is_dir() and target.exists())):
        made.replace(target)
        return
    # Beside the stage rather than in it, so that the old output outlives even a failure to move it back.
    old = target.rename(f"{made.parent}.replaced")
    try:
        made.rename(target)
    except BaseException:
        old.rename(target)
        raise
    old.rename(made)

"""Puts finished files at the outputs' paths, each output all at once, and touches no file but the job's own."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, output_key
from archivespark_py.jobs.ledger import Ledger, Written, checksum
from archivespark_py.jobs.outputs import Output


@dataclass(frozen=True)
class Finished:
    """A file in the work folder."""

    source: Path
    written: Written


type Files = Mapping[Path, Finished]  # by where each is to be


class Publisher:
    """A file is the job's own if the ledger or the manifest has its path and its content."""

    def __init__(self, job: Job, ledger: Ledger, in_manifest: Iterable[tuple[str, Written]]) -> None:
        self._job, self._ledger = job, ledger
        self._known = [*ledger.written(), *in_manifest]
        self._by_path: dict[str, list[Written]] = defaultdict(list)
        for path, written in self._known:
            self._by_path[path].append(written)

    def own_files(self, output: Output, wanted: Iterable[Path] = ()) -> dict[Path, Written]:
        """The job's files at an output's path. Raises for any other that is in the way."""
        own, in_the_way = {}, set(wanted)
        with self._job.at(output_key(output.number, "path")):
            for path, actual in _files_of(output):
                candidates = self._by_path.get(self._job.relative(path), [])
                if written := _which(candidates, actual):
                    own[path] = written
                elif candidates:
                    raise ArchiveSparkError(
                        f"'{actual}' has changed since the job wrote it, so the job will not replace it. "
                        "Move or delete it, and it will be written again."
                    )
                elif not output.is_folder or path in in_the_way or path.name.startswith("part-"):
                    raise ArchiveSparkError(
                        f"'{actual}' exists, and this job did not write it. Move it, or the output."
                    )
        return own

    def is_in_place(self, output: Output, checksums: Mapping[str, str]) -> bool:
        own = {self._job.relative(path): written.sha256 for path, written in self.own_files(output).items()}
        return own == checksums and output.path.exists()

    def publish(self, outputs: Mapping[Output, Files], manifest: Path) -> None:
        """The old manifest goes before any file changes, so that none ever describes other files than are there."""
        owned = {output: self.own_files(output, files) for output, files in outputs.items()}
        new = [(self._job.relative(path), one.written) for files in outputs.values() for path, one in files.items()]
        self._ledger.set_written([*self._known, *new])
        manifest.unlink(missing_ok=True)
        replaced: set[str] = set()
        for output, files in outputs.items():
            own = owned[output]
            replaced.update(map(self._job.relative, (*own, *files)))
            output.path.parent.mkdir(parents=True, exist_ok=True)
            if output.is_folder:
                _replace_folder(output.path, own, files)
            else:
                _replace_files(own, files)
        self._ledger.set_written([*(pair for pair in self._known if pair[0] not in replaced), *new])


def _which(candidates: Sequence[Written], path: Path) -> Written | None:
    """Two files can agree in size and time, so only the content tells between them."""
    if len({one.sha256 for one in candidates}) > 1:
        found = checksum(path)
        return next((one for one in candidates if one.sha256 == found), None)
    return next((one for one in candidates if one.is_at(path)), None)


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.archivespark-incomplete")


def _files_of(output: Output) -> Iterator[tuple[Path, Path]]:
    """Each file's proper path, and where it is: a killed run may have left its folder aside."""
    path, aside = output.path, _aside(output.path)
    blocker = next(parent for parent in path.parents if parent.exists())
    if not blocker.is_dir() or not os.access(blocker, os.W_OK):
        raise ArchiveSparkError(f"'{blocker}' is not a folder that can be written to. Choose another path.")
    if path.exists() and (path.is_dir() != output.is_folder or aside.is_dir()):
        kind = "folder" if path.is_dir() else "file"
        raise ArchiveSparkError(f"the {kind} '{path}' is in the way. Move it, or the output.")
    if not output.is_folder:
        yield from ((one, one) for one in output.paths if one.exists())
        return
    actual = aside if aside.is_dir() else path
    for folder, _, names in actual.walk():
        yield from ((path / folder.relative_to(actual) / name, folder / name) for name in names)


def _replace_files(own: Mapping[Path, Written], files: Files) -> None:
    for path, file in files.items():
        if path not in own or own[path].sha256 != file.written.sha256:
            _place(file.source, path, _aside(path))


def _replace_folder(path: Path, own: Mapping[Path, Written], files: Files) -> None:
    """The folder is away from its path while it changes, so that no reader can meet a mixture."""
    same = {name for name, written in own.items() if name in files and files[name].written.sha256 == written.sha256}
    if path.exists() and len(same) == len(own) == len(files):
        return
    aside = _aside(path)
    if path.exists():
        path.rename(aside)
    aside.mkdir(exist_ok=True)
    for name in own.keys() - same:
        (aside / name.relative_to(path)).unlink()
    for name in files.keys() - same:
        (place := aside / name.relative_to(path)).parent.mkdir(parents=True, exist_ok=True)
        _place(files[name].source, place, _aside(aside))
    aside.rename(path)


def _place(source: Path, path: Path, stage: Path) -> None:
    """A link takes no room. Another disk, or one without links, gets a copy."""
    stage.unlink(missing_ok=True)
    try:
        stage.hardlink_to(source)
    except OSError:
        shutil.copy2(source, stage)
    stage.replace(path)

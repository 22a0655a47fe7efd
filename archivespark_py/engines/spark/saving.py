"""Executors write the files, each attempt under a name of its own; the driver then names those that counted."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from archivespark_py.engines.spark.rows import Execution, Rows
from archivespark_py.engines.spark.tasks import Frames, Task, require_paths
from archivespark_py.engines.spool import Spool
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.output import staged
from archivespark_py.writers.base import Writer
from archivespark_py.writers.output import Destination, by_size, write_file, write_parts


def save(execution: Execution, result: partial[Rows], is_typed: bool, writer: Writer, destination: Destination) -> int:
    """Where the executors cannot see the destination, the rows stream through the driver."""
    with staged(destination.path, destination.overwrite, destination.inputs) as path:
        rows = result()
        if not _is_shared(execution, path.parent):
            frames = rows.settled(wanted_here=True).frames()
            return write_parts(frames, writer, destination, path, partial(Spool, run=execution.run))
        count = destination.parts or (None if destination.is_folder else 1)
        if not is_typed or (count and (count, rows.count) != (1, 1)):
            table = rows.settled()
            rows = table.sliced(count) if count else table.rows
        # Not in the output, where an attempt that Spark has given up on might still write.
        attempts = path.with_name(f"{path.name}.attempts")
        attempts.mkdir()
        attempts.chmod(0o1777)  # executors may run as another user
        name = destination.part_name(0, writer) if destination.is_folder else path.name
        files = pl.concat(rows.then(partial(_written, writer, attempts, name, not count)).collected())
        if not destination.is_folder:
            (attempts / files["name"].item()).rename(path)
        else:
            path.mkdir()
            kept = files if count else files.filter(pl.col("height") > 0)
            for number, attempt in enumerate(kept["name"] if kept.height else files["name"][:1]):
                (attempts / attempt).rename(path / destination.part_name(number, writer))
        return int(files["height"].sum())


def _is_shared(execution: Execution, folder: Path) -> bool:
    if execution.cluster.is_one_process and "connect" not in type(execution.cluster.session).__module__:
        return True
    probes = execution.parts(range(execution.cluster.cores)).then(partial(_sees, folder))
    return all(frame.item() for frame in probes.collected())


def _sees(folder: Path, *_: object) -> Frames:
    return [pl.DataFrame({"sees": [folder.is_dir()]})]


def _written(
    writer: Writer, folder: Path, name: str, may_split: bool, _: Task, frames: Frames
) -> Iterator[pl.DataFrame]:
    require_paths([str(folder)])
    for _number, pairs in groupby(by_size(frames), key=lambda pair: may_split and pair[0]):
        attempt = f"{os.urandom(8).hex()}{''.join(Path(name).suffixes[-1:])}"
        try:
            height = write_file((frame for _, frame in pairs), writer, folder / attempt)
        except OSError as error:
            raise ArchiveSparkError(
                f"A Spark executor could not write in '{folder}': {error}. Check the disk."
            ) from None
        yield pl.DataFrame({"name": [attempt], "height": [height]})

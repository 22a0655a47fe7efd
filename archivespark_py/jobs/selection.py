"""The captures that a job's outputs choose, cut into slices whose keys change whenever their result could."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import polars as pl

from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.base import Engine
from archivespark_py.engines.batching import stored_bytes
from archivespark_py.engines.fetching import ORIGINAL
from archivespark_py.engines.originals import Originals
from archivespark_py.engines.run import Run
from archivespark_py.engines.spool import Spool
from archivespark_py.jobs.phases import Phases, Steps
from archivespark_py.jobs.sources import files_of, specs_in
from archivespark_py.jobs.tallies import Kept, Tallied
from archivespark_py.plan.query import Query
from archivespark_py.plan.slots import CAPTURE, Slot
from archivespark_py.specs.collection import FileCollection

SLICE_BYTES = 32 << 20
_LEAST_BYTES = 4 << 10
_FILENAME = pl.col(CAPTURE + "filename")
_CHOOSER, _REPEAT = "⟨chooser⟩", "⟨repeat⟩"


@dataclass(frozen=True, slots=True)
class Slice:
    """Consecutive rows of the selection, all from one archive. `size` is about the stored bytes of their payloads."""

    key: str
    rows: int
    size: int


class Selection:
    """The union of what the outputs choose, in the order of the archives.

    Attributes:
        slots: Its columns.
        flags: For each output, the column that tells its rows; None if they are all.
        counts: For each output, what each step kept.
    """

    def __init__(self, phases: Sequence[Phases], engine: Engine, run: Run) -> None:
        self._spec, self._engine, self._run = phases[0].query.spec, engine, run
        scope = Scope.of(self._spec)
        looked_up = (slot for one in phases for slot in one.looked_up)
        self.slots = {slot.id: slot for slot in (*scope.captures.values(), *looked_up)}
        chosen = {steps: self._chosen(steps) for steps in dict.fromkeys(one.choosing for one in phases)}
        self.counts = [chosen[one.choosing][1] for one in phases]
        self.flags: list[Slot | None] = [None] * len(phases)
        spools = [spool for spool, _ in chosen.values()]
        rows, order = spools[0].lazy(), [slot.id for slot in scope.identity]
        if len(chosen) > 1:
            flags = {steps: Slot(f"⟨chosen {number}⟩", pl.Boolean()) for number, steps in enumerate(chosen)}
            rows = _union(spools, order, list(flags.values()))
            self.flags = [flags[one.choosing] for one in phases]
            self.slots |= {flag.id: flag for flag in flags.values()}
        rows = rows.sort(order, nulls_last=True, maintain_order=True)
        is_large = any(spool.is_on_disk for spool in spools)
        self.rows = Spool(rows.collect_batches() if is_large else [rows.collect()], run)

    def _chosen(self, steps: Steps) -> tuple[Spool, list[Kept]]:
        tallied = Tallied(Query(self._spec, self.slots, steps), self._engine)
        with closing(self._engine.frames(tallied.query, self._run)) as frames:
            spool = Spool(frames, self._run)
        return spool, tallied.counts(spool.height, self._run)

    def slices(self, fingerprint: str) -> list[Slice]:
        """A key covers the job, the slice's rows, their originals' rows and the version of each archive among them."""
        with closing(Originals(self._spec, self._run, stops_early=False)) as originals:
            frames = self.rows if self._spec.resolves_revisits else originals.attach(self.rows, None)
            pieces = pl.concat(self._pieces(frames))
        totals = pieces.group_by("filename", "number", maintain_order=True).agg(pl.col("hash", "rows", "size").sum())
        return [
            Slice(blake2b(ascii((fingerprint, *what, rows)).encode(), digest_size=12).hexdigest(), rows, size)
            for *what, rows, size in totals.rows() or [(0, 0)]  # one without rows still gives each output its columns
        ]

    def _pieces(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        last, carried = None, 0
        for frame in frames:
            size = stored_bytes(frame)
            weight = size.clip(_LEAST_BYTES)
            end = weight.cum_sum().over(_FILENAME) + _FILENAME.eq_missing(last).cast(pl.Int64) * carried
            hashes = frame.with_columns(self._versions(frame)).hash_rows(seed=1).cast(pl.Int128)
            rows = frame.select(filename=_FILENAME, number=(end - weight) // SLICE_BYTES, size=size, end=end)
            if rows.height:
                last, carried = rows["filename"][-1], rows["end"][-1]
            groups = rows.with_columns(hash=hashes).group_by("filename", "number", maintain_order=True)
            yield groups.agg(pl.sum("hash"), pl.len().cast(pl.Int64).alias("rows"), pl.sum("size"))

    def _versions(self, frame: pl.DataFrame) -> list[pl.Series]:
        if not isinstance(self._spec, FileCollection):
            return self._file_versions(frame)
        if ORIGINAL not in frame:
            return []
        names = frame.select(_FILENAME.alias("⟨own⟩"), pl.col(ORIGINAL).struct.field("filename").alias("⟨other⟩"))
        archives = self._spec.archives(pl.concat(names.get_columns()).drop_nulls().unique())
        versions = {name: f"{one.file.size} {one.file.version} {one.start}" for name, one in archives.items()}
        return [column.replace_strict(versions, default=None, return_dtype=pl.String) for column in names]

    def _file_versions(self, frame: pl.DataFrame) -> list[pl.Series]:
        """A row that names none of the spec's files is known by its digest or, without one, by all of them."""
        of_all = blake2b(ascii(self._files).encode()).hexdigest()
        unnamed = pl.when(pl.col(CAPTURE + "digest").is_null()).then(pl.lit(of_all))
        version = _FILENAME.replace_strict(self._files, default=unnamed, return_dtype=pl.String)
        return frame.select(version.alias("⟨version⟩")).get_columns() if self._files else []

    @cached_property
    def _files(self) -> dict[str, str]:
        files = (file for spec in specs_in([self._spec]) for file in files_of(spec))
        return {file.path: f"{file.size} {file.version}" for file in files}


def _union(spools: Sequence[Spool], identity: Sequence[str], flags: Sequence[Slot]) -> pl.LazyFrame:
    """An index may hold a line twice, and then so does the union."""
    repeat = pl.int_range(pl.len()).over(identity).alias(_REPEAT)
    rows = pl.concat(spool.lazy().with_columns(repeat, pl.lit(at).alias(_CHOOSER)) for at, spool in enumerate(spools))
    marks = ((pl.col(_CHOOSER) == at).any().alias(flag.id) for at, flag in enumerate(flags))
    return rows.group_by(*spools[0].schema, _REPEAT, maintain_order=True).agg(marks).drop(_REPEAT)

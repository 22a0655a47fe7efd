"""Makes each output's files, in the work folder, once every part is done."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from archivespark_py.engines.base import Engine
from archivespark_py.engines.local import LocalEngine
from archivespark_py.engines.run import Run
from archivespark_py.errors import ArchiveWarning
from archivespark_py.jobs.ledger import PartFile, Written
from archivespark_py.jobs.outputs import Output
from archivespark_py.jobs.publishing import Files, Finished
from archivespark_py.jobs.tallies import Kept, Tallied, labels
from archivespark_py.jobs.targets import Target
from archivespark_py.plan.planner import plan, written_steps
from archivespark_py.plan.query import Query


@dataclass(frozen=True)
class Result:
    rows: int
    steps: list[Kept]
    files: Files


def from_parts(target: Target, parts: Sequence[PartFile], folder: Path, run: Run) -> Result:
    output, totals = target.output, map(sum, zip(*(part.kept for part in parts), strict=True))
    steps = [Kept(step=label, kept=kept) for label, kept in zip(labels(target.phases.each), totals, strict=True)]
    shown = [part for part in parts if part.rows] or parts[:1]
    if not target.is_made_of_parts:
        result = _saved(output, target.across([folder / part.name for part in shown]), LocalEngine(), run)
        return replace(result, steps=steps + result.steps)
    files = {
        output.path / output.destination.part_name(number, target.part_writer): Finished(folder / one.name, one.written)
        for number, one in enumerate(shown)
    }
    return Result(sum(part.rows for part in parts), steps, files)


def in_one_go(output: Output, engine: Engine, run: Run) -> Result:
    """For an output that has no parts to keep."""
    return _saved(output, replace(output.query, steps=written_steps(plan(output.query).stages)), engine, run)


def _saved(output: Output, query: Query, engine: Engine, run: Run) -> Result:
    tallied, folder = Tallied(query, engine), run.scratch / str(output.number)
    stage = str(folder / output.path.name) + "/" * output.is_folder
    if output.writer:
        rows = engine.save(tallied.query, run, output.writer, replace(output.destination, path=stage))
    else:
        with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
            report = output.save(engine.frames(tallied.query, run), stage)
        run.count(fetched=report.fetched, bytes_read=report.bytes_read)
        run.note_all(report.problems)
        rows = report.written
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {output.path.parent / path.relative_to(folder): Finished(path, Written.of(path)) for path in paths}
    return Result(rows, tallied.counts(rows, run), files)

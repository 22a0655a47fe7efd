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
from archivespark_py.jobs.phases import planned_steps
from archivespark_py.jobs.publishing import Files, Finished
from archivespark_py.jobs.tallies import Kept, Tallied, labels
from archivespark_py.jobs.targets import Target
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
    if output.writer:
        return _saved(output, replace(output.query, steps=planned_steps(output.query)), engine, run)
    with warnings.catch_warnings(action="ignore", category=ArchiveWarning):
        report = output.save(_stage(output, run))
    run.count(selected=report.selected, fetched=report.fetched, bytes_read=report.bytes_read)
    run.note_all(report.problems)
    steps = [Kept(step=label, kept=None) for label in labels(planned_steps(output.query))]
    return Result(report.written, steps, _staged_files(output, run))


def _saved(output: Output, query: Query, engine: Engine, run: Run) -> Result:
    assert output.writer
    tallied = Tallied(query, engine)
    rows = engine.save(tallied.query, run, output.writer, replace(output.destination, path=_stage(output, run)))
    return Result(rows, tallied.counts(rows, run), _staged_files(output, run))


def _stage(output: Output, run: Run) -> str:
    return str(run.scratch / str(output.number) / output.path.name) + "/" * output.is_folder


def _staged_files(output: Output, run: Run) -> Files:
    stage = Path(_stage(output, run))
    paths = sorted(path for path in stage.rglob("*") if path.is_file()) if output.is_folder else [stage]
    return {output.path / path.relative_to(stage): Finished(path, Written.of(path)) for path in paths}

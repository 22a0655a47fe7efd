"""One run of a job: choose captures, finish the missing parts, make the outputs, publish them and their manifest."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from archivespark_py.engines import workers
from archivespark_py.engines.local import LocalEngine
from archivespark_py.jobs import ledger as ledgers
from archivespark_py.jobs.ledger import Ledger, Part
from archivespark_py.jobs.manifest import JobReport, Manifest
from archivespark_py.jobs.outputs import Output
from archivespark_py.jobs.parts import Share, shares_of
from archivespark_py.jobs.preparing import Prepared
from archivespark_py.jobs.provenance import provenance
from archivespark_py.jobs.publishing import Publisher
from archivespark_py.jobs.reading import JobRun, Reading
from archivespark_py.jobs.results import Result, from_parts, in_one_go
from archivespark_py.jobs.selection import Selection
from archivespark_py.jobs.targets import targets_of
from archivespark_py.report import Problem
from archivespark_py.specs.collection import FileCollection

PARTS = "parts"


def run(prepared: Prepared, retry: bool) -> JobReport:
    started, facts = _now(), provenance(prepared)
    settings = prepared.source._settings
    with ledgers.opened(prepared.work) as ledger, _scratch(prepared) as scratch, JobRun(settings, scratch) as run:
        last = Manifest.read(prepared.manifest)
        publisher = Publisher(prepared.job, ledger, last.files() if last else ())
        if last and is_up_to_date(prepared, last, facts, publisher) and not (retry and last.fields["problems"]):
            report = last.report(prepared.manifest)
            run.note_all(report.problems)
            return report
        for output in prepared.outputs:
            publisher.own_files(output)

        results, shares, reused = _from_parts(prepared, facts["fingerprint"], ledger, run, retry)
        run.report.selected = sum(share.rows for share in shares)
        for output in prepared.outputs:
            results[output] = results.get(output) or in_one_go(output, prepared.source._engine, run)
        facts |= {
            "selected": run.report.selected,
            "outputs": [_described(prepared, output, results[output]) for output in prepared.outputs],
            "problems": [_problem(prepared, problem) for problem in run.problems],
        }
        manifest = Manifest(facts | {"run": _account(prepared, started, run, len(shares), reused)})
        changed = not (last and last.says(facts) and _is_in_place(prepared, manifest, publisher))
        if changed:
            publisher.publish({output: result.files for output, result in results.items()}, prepared.manifest)
            manifest.write(prepared.manifest, prepared.work)
        _forget_other_parts(ledger, [share.part for share in shares if share.part], prepared.work / PARTS)
        report = manifest.report(prepared.manifest)
        return replace(report, fetched=run.report.fetched, bytes_read=run.report.bytes_read, changed=changed)


def is_up_to_date(prepared: Prepared, last: Manifest, facts: dict[str, Any], publisher: Publisher) -> bool:
    """As far as can be told without reading the index."""
    is_listed = all(isinstance(spec, FileCollection) for spec in prepared.specs)
    is_versioned = is_listed and all(file["version"] for file in facts["inputs"])
    return is_versioned and last.says(facts) and _is_in_place(prepared, last, publisher)


def _is_in_place(prepared: Prepared, manifest: Manifest, publisher: Publisher) -> bool:
    return all(
        publisher.is_in_place(output, {file["path"]: file["sha256"] for file in described["files"]})
        for output, described in zip(prepared.outputs, manifest.fields["outputs"], strict=True)
    )


def usable_parts(ledger: Ledger, retry: bool) -> list[Part]:
    return [part for part in ledger.parts() if not (retry and part.problems)]


def _from_parts(
    prepared: Prepared, fingerprint: str, ledger: Ledger, run: JobRun, retry: bool
) -> tuple[dict[Output, Result], list[Share], int]:
    """The outputs that have parts, their shares of the selection, and how many of those were done before."""
    if not (targets := targets_of(prepared.outputs)):
        return {}, [], 0
    engine, folder = prepared.source._engine, prepared.work / PARTS
    folder.mkdir(exist_ok=True)
    if isinstance(engine, LocalEngine):
        workers.warm_up(run.crew.size)
    selection = Selection([target.phases for target in targets], engine, run)
    shares = shares_of(selection.slices(fingerprint), usable_parts(ledger, retry), folder)
    missing = [share for share in shares if not share.part]
    Reading(targets, selection, run, ledger, folder).finish(missing, engine)
    parts = [share.part for share in shares if share.part]
    run.note_all(problem for part in parts for problem in part.problems)
    results = {}
    for number, target in enumerate(targets):
        result = from_parts(target, [part.files[number] for part in parts], folder, run)
        results[target.output] = replace(result, steps=selection.counts[number] + result.steps)
    return results, shares, len(shares) - len(missing)


@contextmanager
def _scratch(prepared: Prepared) -> Iterator[Path]:
    """In the work folder, where the next run clears what a killed one left, and outputs can be linked from."""
    shutil.rmtree(scratch := prepared.work / "scratch", ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _forget_other_parts(ledger: Ledger, parts: Sequence[Part], folder: Path) -> None:
    ledger.keep_parts(parts)
    names = {file.name for part in parts for file in part.files}
    for name in set(os.listdir(folder) if folder.exists() else ()) - names:
        (folder / name).unlink()


def _described(prepared: Prepared, output: Output, result: Result) -> Mapping[str, Any]:
    return {
        "path": prepared.name_of(output),
        "format": output.format,
        "rows": result.rows,
        "steps": result.steps,
        "files": [
            {"path": prepared.job.relative(path), "size": file.written.size, "sha256": file.written.sha256}
            for path, file in result.files.items()
        ],
    }


def _problem(prepared: Prepared, problem: Problem) -> Mapping[str, Any]:
    """A manifest is for others to read, so it does not tell where the job's folder lies."""
    inside = f"{prepared.job.folder}{os.sep}"
    filename = problem.filename and problem.filename.removeprefix(inside)
    return asdict(replace(problem, filename=filename, reason=problem.reason.replace(f"'{inside}", "'")))


def _account(prepared: Prepared, started: str, run: JobRun, parts: int, reused: int) -> Mapping[str, Any]:
    return {
        "started": started,
        "finished": _now(),
        "engine": "local" if isinstance(prepared.source._engine, LocalEngine) else "spark",
        "fetched": run.report.fetched,
        "bytes_read": run.report.bytes_read,
        "parts": parts,
        "parts_reused": reused,
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")

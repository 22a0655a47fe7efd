"""Looking at a job before running it. Nothing is written."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import polars as pl

from archivespark_py.dataset.scope import Scope
from archivespark_py.engines.run import Run
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs import ledger as ledgers
from archivespark_py.jobs.manifest import JobReport, Manifest
from archivespark_py.jobs.outputs import Output, uncached
from archivespark_py.jobs.parts import shares_of
from archivespark_py.jobs.phases import phases_of
from archivespark_py.jobs.preparing import Prepared
from archivespark_py.jobs.provenance import provenance
from archivespark_py.jobs.publishing import Publisher
from archivespark_py.jobs.running import PARTS, is_up_to_date, usable_parts
from archivespark_py.jobs.selection import Selection
from archivespark_py.jobs.targets import targets_of
from archivespark_py.notebook.plain import printable, shortened
from archivespark_py.plan.query import Query
from archivespark_py.plan.sampling import sample_rank
from archivespark_py.plan.steps import Head, Pick, ascending
from archivespark_py.writers.json_lines import encoded

_CHARACTERS_SHOWN = 120
_ELEMENTS_SHOWN = 3


def print_cost(prepared: Prepared, retry: bool) -> JobReport:
    """Each output's plan, and then what this run would read, given what earlier ones have finished."""
    facts, targets = provenance(prepared), targets_of(prepared.outputs)
    with ledgers.opened(prepared.work, create=False) as ledger, Run(prepared.source._settings) as run:
        last = Manifest.read(prepared.manifest)
        publisher = Publisher(prepared.job, ledger, last.files() if last else ())
        for output in prepared.outputs:
            publisher.own_files(output)
            print(f"{_heading(prepared, output)}\n{output.dataset.explain()}\n")
        if last and not retry and is_up_to_date(prepared, last, facts, publisher):
            print("Up to date: a run would read nothing.")
            return JobReport(last.fields["selected"])
        shares = []
        if targets:
            selection = Selection([target.phases for target in targets], prepared.source._engine, run)
            slices = selection.slices(facts["fingerprint"])
            shares = shares_of(slices, usable_parts(ledger, retry), prepared.work / PARTS)
            missing = [share for share in shares if not share.part]
            rows, total = (sum(share.rows for share in some) for some in (missing, shares))
            size = sum(share.size for share in missing) / 1e6
            print(f"A run would read {rows:,} of {total:,} captures, about {size:,.1f} MB, once for all outputs.")
        for output in prepared.outputs:
            if all(target.output is not output for target in targets):
                print(f"{_heading(prepared, output)} would be made afresh, at the cost above.")
    return JobReport(sum(share.rows for share in shares), problems=run.report.problems)


def print_sample(prepared: Prepared, size: int) -> JobReport:
    if type(size) is not int or size < 1:
        raise ArchiveSparkError(f"A sample of {size!r} is not a number of captures. Pass 1 or more.")
    rows = {}
    with Run(prepared.source._settings) as run:
        for output in prepared.outputs:
            query = _sampled(uncached(output.dataset._query), size)
            with closing(prepared.source._engine.frames(query, run)) as frames:
                frame = pl.concat(list(frames))
            rows[prepared.name_of(output)] = frame.height
            print(f"{_heading(prepared, output)}: {frame.height:,} rows from the sample")
            for row in frame.head(size).iter_rows(named=True):
                print(" ", printable(encoded(_shortened(row)).decode()))
    done = run.report
    return JobReport(done.selected, done.fetched, done.bytes_read, problems=done.problems, rows=rows)


def _sampled(query: Query, size: int) -> Query:
    """The query on a random few of the captures whose records it would read; if it reads none, its first rows."""
    if not (phases := phases_of(query)):
        return query.then(Head(size))
    identity = Scope.of(query.spec).identity
    sample = Pick(f"sample {size}", (), ascending((sample_rank(identity, 0), *identity)), size)
    return replace(query, steps=(*phases.choosing, sample, *phases.each, *phases.across))


def _shortened(value: Any) -> Any:
    match value:
        case dict():
            return {key: _shortened(item) for key, item in value.items()}
        case list():
            return [*map(_shortened, value[:_ELEMENTS_SHOWN]), *["…"] * (len(value) > _ELEMENTS_SHOWN)]
        case bytes():
            return f"{len(value):,} bytes"
        case str():
            return shortened(value, _CHARACTERS_SHOWN)
    return value


def _heading(prepared: Prepared, output: Output) -> str:
    return f"{prepared.name_of(output)} ({output.format})"

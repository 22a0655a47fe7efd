"""A query's plan and cost, in words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from archivespark_py.columns import ORIGINAL
from archivespark_py.dataset.scope import Scope
from archivespark_py.notebook.plain import byte_size
from archivespark_py.plan.planner import Operation, Pass, operations_in, plan, written_steps
from archivespark_py.plan.query import Query
from archivespark_py.plan.row_steps import Derive
from archivespark_py.plan.slots import Slot, new_id
from archivespark_py.plan.steps import Join, Transform

_LOCATION = ("filename", "offset", "length")


def explanation(query: Query, scope: Scope, collect: Callable[[Query], pl.DataFrame]) -> str:
    planned = plan(query)
    stages, split = planned.stages, planned.first_read
    lines = [f"Phase 1: {'cached rows' if query.stored else f'the index of {query.spec!r}'}", *_steps(stages[:split])]
    index_steps, reads = written_steps(stages[:split]), split is not None
    count, size, originals, unsized = collect(_cost(replace(query, steps=index_steps), reads)).row(0)
    lines.append(f"  gives {count:,} {'captures' if reads or scope.captures else 'rows'}")
    if not reads and any(map(_right_side, index_steps)):
        return "\n".join([*lines, "Phase 2: only for the right side of a join; explain that dataset for its cost"])
    if split is None:
        return "\n".join([*lines, "Phase 2: not needed; no archive is opened (0 captures, 0 bytes)"])
    cost = f"  reads {'at most ' * planned.stops_early(split)}{count:,} captures"
    cost += f" and {originals:,} originals of revisits" * bool(originals) + f", {size:,} bytes ({byte_size(size)})"
    cost += f" and {unsized:,} records of unknown size" * bool(unsized)
    cost += f", in at most {count + originals:,} requests" * query.spec.remote
    return "\n".join([*lines, "Phase 2: the records, each read once", cost, *_steps(stages[split:])])


def _steps(stages: Sequence[Operation | Pass]) -> list[str]:
    shown = [operation.work for operation in operations_in(stages) if type(operation.work) is not Derive]
    return [f"  {work}" + _right_side(work) for work in shown]


def _right_side(work: object) -> str:
    if isinstance(work, Join) and isinstance(work.right, Query):
        return ", whose right side reads records of its own" * (plan(work.right).first_read is not None)
    return ""


def _cost(selection: Query, reads: bool) -> Query:
    """A query for one row: captures, bytes, originals that are not selected themselves, and captures without a size."""
    scope = Scope.of(selection.spec)
    inputs = {name: scope.captures[name] for name in _LOCATION if reads}
    if reads and not selection.spec.resolves_revisits:
        inputs[ORIGINAL] = scope.original(*_LOCATION)
    outputs = {name: Slot(new_id(name), pl.Int64()) for name in ("count", "size", "originals", "unsized")}
    step = Transform("cost", partial(_totals, reads), inputs, outputs, Slot(new_id("position"), pl.UInt32()))
    return replace(selection.then(step), outputs=outputs)


def _totals(reads: bool, rows: pl.LazyFrame) -> pl.LazyFrame:
    if not reads:
        return rows.select(count=pl.len(), size=0, originals=0, unsized=0)
    own = rows.select(_LOCATION)
    originals = own.clear()
    if ORIGINAL in rows.collect_schema():
        originals = rows.select(pl.col(ORIGINAL).drop_nulls().struct.field(*_LOCATION)).unique()
        originals = originals.join(own, on=_LOCATION, how="anti", nulls_equal=True)
    both = pl.concat([own.with_columns(selected=True), originals.with_columns(selected=False)])
    selected, length = pl.col("selected"), pl.col("length")
    return both.select(
        count=selected.sum(), size=length.sum(), originals=(~selected).sum(), unsized=length.null_count()
    )

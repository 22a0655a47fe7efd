"""Methods that change a dataset's columns or order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, get_args

import polars as pl

from archivespark_py.columns import ERROR
from archivespark_py.dataset.arguments import Value, Values, as_expressions, flattened
from archivespark_py.dataset.core import Core
from archivespark_py.dataset.scope import Scope, free_name, output_types
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.expressions import keeps_length
from archivespark_py.plan.query import Query, Stored
from archivespark_py.plan.row_steps import Explode
from archivespark_py.plan.slots import Slot, named, new_id, with_inputs
from archivespark_py.plan.steps import Aggregate, Join, JoinKind, Sort, Transform


class Shaping(Core):
    def enrich(self, *enrichments: Enrichment | Iterable[Enrichment], **named: Enrichment) -> Self:
        """Attach enrichments, as columns named by their lineage or by their keywords. Only those used are computed."""
        listed = flattened(enrichments)
        if wrong := [one for one in (*listed, *named.values()) if not isinstance(one, Enrichment)]:
            raise ArchiveSparkError(
                f"{wrong[0]!r} is not an enrichment. Make one with @enrichment or .map; add a column with with_columns."
            )
        nested = {part.name: part for one in listed for part in (*one.companions, one)}
        if clash := [one.name for one in listed if nested[one.name].key != one.key]:
            raise ArchiveSparkError(
                f"Two enrichments would be named '{clash[0]}'. Give one a keyword, as in enrich(b=E)."
            )
        slots = {name: self._scope.enriched(one) for name, one in (nested | named).items()}
        attached = {one.key: slots[name] for name, one in (nested | named).items()}
        scope = self._assigning(slots)
        lineage = None if scope.nested is None else {**scope.nested, **nested}
        return self._then(scope=replace(scope, nested=lineage, attached={**scope.attached, **attached}))

    def with_columns(self, *values: Values, **named: Value) -> Self:
        """Add or replace columns. A name assigned here never changes which capture is fetched."""
        outputs, steps = self._scope.resolve(as_expressions(values, named))
        return self._then(*steps, scope=self._assigning(_by_name(outputs)))

    def _assigning(self, slots: Mapping[str, Slot]) -> Scope:
        scope = self._scope
        nested = scope.nested and {name: one for name, one in scope.nested.items() if name not in slots}
        return replace(scope, visible={**scope.visible, **slots}, nested=nested)

    def select(self, *values: Values, **named: Value) -> Self:
        """Make these the output's columns. Predicates and on-use columns keep working."""
        expressions = as_expressions(values, named)
        if not expressions:
            raise ArchiveSparkError("select needs at least one column, as in select('url').")
        pinned, inputs = self._scope.bind(expressions)
        if not any(map(keeps_length, pinned)):
            function = partial(_selected, pinned)
            return self._transformed("select over all rows", function, inputs, output_types(pinned, inputs))
        outputs, steps = self._scope.resolve(expressions)
        return self._then(*steps, scope=replace(self._scope, visible=_by_name(outputs), nested=None))

    def drop(self, *names: str | Iterable[str]) -> Self:
        """Leave these columns out of the output."""
        dropped = self.select(*names)._scope.visible
        return self.select([name for name in self._scope.visible if name not in dropped])

    def rename(self, names: Mapping[str, str]) -> Self:
        """Give columns other names, as in `rename({"url": "address"})`."""
        return self.select([pl.col(name).alias(names.get(name, name)) for name in {**self._scope.visible, **names}])

    def unnest(self, column: str) -> Self:
        """Replace a struct column by its fields, as after `explode("links")`."""
        names = {**self._scope.visible, column: None}
        return self.select([pl.col(name).struct.unnest() if name == column else name for name in names])

    def _transformed(
        self,
        name: str,
        function: Callable[[pl.LazyFrame], pl.LazyFrame],
        inputs: Mapping[str, Slot],
        types: Mapping[str, pl.DataType | None],
    ) -> Self:
        """Any function of the table that the `inputs` make. Its rows no longer stand for captures."""
        outputs, position = _new_slots(types), Slot(new_id("position"), pl.UInt32())
        step = Transform(name, function, inputs, outputs, position)
        return self._then(step, scope=Scope(outputs, identity=(position,)))

    def explode(self, *columns: Values) -> Self:
        """One row for each element of a list column. A row whose list is empty or null gives none."""
        outputs, steps = self._scope.resolve(as_expressions(columns))
        lists = _by_name(outputs)
        if wrong := [name for name, slot in lists.items() if slot.dtype and slot.dtype != pl.List] or not lists:
            raise ArchiveSparkError(f"explode needs list columns, such as 'links'; {wrong} is not. See .schema.")
        elements = {
            name: Slot(new_id(name), getattr(slot.dtype, "inner", None), slot.cost) for name, slot in lists.items()
        }
        position = Slot(new_id("position"), pl.Int64())
        made = {slot.id: elements[name] for name, slot in lists.items()}
        attached = {key: made.get(slot.id, slot) for key, slot in self._scope.attached.items()}
        attached |= {one.key: elements[one.name] for one in flattened(columns) if isinstance(one, Enrichment)}
        scope = replace(self._assigning(elements), identity=(*self._scope.identity, position), attached=attached)
        return self._then(*steps, Explode(tuple(lists.values()), tuple(elements.values()), position), scope=scope)

    def sort(self, *by: Values, descending: bool | Sequence[bool] = False) -> Self:
        """Order the rows. Nulls come last, and ties go in the order of the archives."""
        keys, steps = self._scope.resolve(as_expressions(by))
        directions = [descending] * len(keys) if isinstance(descending, bool) else descending
        if not keys or len(directions) != len(keys):
            raise ArchiveSparkError("sort needs columns, and one `descending` for all of them or one for each.")
        order = tuple(zip((slot for _, slot in keys), directions, strict=True))
        return self._then(*steps, Sort(order, self._scope.identity), scope=replace(self._scope, order=order))

    def group_by(self, *keys: Values, **named: Value) -> Groups[Self]:
        """Group the rows by these columns, for `agg` or `len`."""
        outputs, steps = self._scope.resolve(as_expressions(keys, named))
        if not outputs:
            raise ArchiveSparkError("group_by needs at least one column, as in group_by('host').")
        return Groups(self._then(*steps), _by_name(outputs))

    def join(
        self,
        other: Any,
        on: Values = (),
        how: JoinKind = "inner",
        *,
        left_on: Values = (),
        right_on: Values = (),
    ) -> Self:
        """Match rows with those of another dataset, or of a Polars or pandas frame.

        `how` is `inner`, `left`, `semi` or `anti`. Rows keep their own capture, and a column of `other` whose name
        is taken, also by an on-use column, gets `_right`.
        """
        if how not in get_args(JoinKind.__value__):
            raise ArchiveSparkError(
                f"join(how={how!r}) would give rows without a capture. Use inner, left, semi or anti."
            )
        right, right_scope = _joinable(other)
        keys = [self._scope.row_wise(key) for key in as_expressions([on, left_on])]
        matches = as_expressions([on, right_on])
        if not keys or len(keys) != len(matches):
            raise ArchiveSparkError("join needs on=, or as many columns in left_on= as in right_on=.")
        right_keys = [right_scope.row_wise(key) for key in matches]
        key_names = {key.meta.output_name() for key in matches if key.meta.is_column()}
        shown = {} if how in ("semi", "anti") else {n: s for n, s in right_scope.visible.items() if n not in key_names}
        wanted = [*right_keys, *shown.values(), *(right_scope.identity if how in ("inner", "left") else ())]
        copies = [Slot(new_id(slot.label), slot.dtype) for slot in wanted]
        outputs = {copy.id: slot for copy, slot in zip(copies, wanted, strict=True)}
        source = replace(right, outputs=outputs) if isinstance(right, Query) else right.select(named(outputs))
        added = copies[len(keys) :]
        visible: dict[str, Slot] = {}
        for name, slot in zip(shown, added, strict=False):
            visible[free_name(name, [*self._scope.names, *visible, *(shown.keys() - {name})])] = slot
        scope = replace(self._assigning(visible), identity=(*self._scope.identity, *added[len(shown) :]))
        return self._then(Join(tuple(keys), source, tuple(copies[: len(keys)]), tuple(added), how), scope=scope)

    def cache(self) -> Self:
        """Keep the rows in memory from the first run on, so that later ones do not read or compute them again."""
        scope = self._scope
        errors = [slot for slot in with_inputs(filter(None, [scope.error()])) if slot.label == ERROR]
        kept = [*scope.visible.values(), *scope.captures.values(), *scope.identity, *(slot for slot, _ in scope.order)]
        stored = Stored(self._asking({slot.id: slot for slot in (*kept, *errors)}))
        attached = {key: slot for key, slot in scope.attached.items() if slot.id in stored.query.outputs}
        query = Query(self._query.spec, {}, stored=stored)
        return self._derived(query, replace(scope, attached=attached))


@dataclass(frozen=True)
class Groups[D: Shaping]:
    """Rows grouped by `group_by`. The result has a row for each group, sorted by its keys."""

    _dataset: D
    _keys: Mapping[str, Slot]

    def agg(self, *aggregates: Values, **named: Value) -> D:
        """Reduce each group with Polars aggregates, as in `agg(col("length").sum())`."""
        pinned, inputs = self._dataset._scope.bind(as_expressions(aggregates, named), without=self._keys)
        keys = _new_slots({name: slot.dtype for name, slot in self._keys.items()})
        values = _new_slots(output_types(pinned, inputs, grouped=True))
        step = Aggregate(tuple(self._keys.values()), tuple(pinned), inputs, values, tuple(keys.values()))
        scope = Scope(_by_name([*keys.items(), *values.items()]), identity=tuple(keys.values()))
        return self._dataset._then(step, scope=scope)

    def len(self, name: str = "len") -> D:
        """Count the rows of each group."""
        return self.agg(pl.len().cast(pl.Int64).alias(name))


def _selected(expressions: list[pl.Expr], frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.select(expressions)


def _new_slots(types: Mapping[str, pl.DataType | None]) -> dict[str, Slot]:
    return {name: Slot(new_id(name), dtype) for name, dtype in types.items()}


def _by_name(outputs: Sequence[tuple[str, Slot]]) -> dict[str, Slot]:
    slots: dict[str, Slot] = {}
    for name, slot in outputs:
        if name in slots:
            raise ArchiveSparkError(f"Two columns would be named '{name}'. Rename one with .alias or a keyword.")
        slots[name] = slot
    return slots


def _joinable(other: Any) -> tuple[Query | pl.LazyFrame, Scope]:
    if isinstance(other, Core):
        return other._query, other._scope
    if type(other).__module__.startswith("pandas"):
        other = pl.from_pandas(other)
    if not isinstance(other, pl.DataFrame | pl.LazyFrame):
        raise ArchiveSparkError(
            f"A dataset cannot join this {type(other).__name__}. Pass a dataset, or a Polars or pandas frame."
        )
    visible, position = _new_slots(other.collect_schema()), Slot(new_id("position"), pl.UInt32())
    frame = other.lazy().rename({name: slot.id for name, slot in visible.items()}).with_row_index(position.id)
    return frame, Scope(visible, identity=(position,))

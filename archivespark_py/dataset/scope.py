"""What the names in a dataset's expressions stand for."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from archivespark_py.columns import DEFINITIONS, ERROR, INDEX_COLUMNS, ORIGINAL
from archivespark_py.dataset.arguments import Value, as_expression
from archivespark_py.engines.program import first_error
from archivespark_py.enrichments.base import NAMED_IN_EXPRESSIONS, Column, Enrichment
from archivespark_py.enrichments.columns import PAYLOAD_COLUMNS
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.revisits import LOOKUP_COLUMNS
from archivespark_py.index.scan import Bounds
from archivespark_py.plan.expressions import is_row_wise, pin_selectors, polars_reason
from archivespark_py.plan.query import capture_slots
from archivespark_py.plan.row_steps import Compute
from archivespark_py.plan.slots import (
    CAPTURE,
    Cost,
    Enriched,
    Formula,
    Original,
    Slot,
    formula_on,
    highest_cost,
    new_id,
    with_inputs,
)
from archivespark_py.plan.steps import Order, Slots
from archivespark_py.plan.types import dtype_of
from archivespark_py.specs.base import DataSpec

_REFERENCE = ("filename", "offset", "_position", "timestamp", "url")


@dataclass(frozen=True)
class Scope:
    """A dataset's columns.

    Attributes:
        visible: The columns of its output.
        captures: The hidden copy of the index row; empty once rows no longer stand for captures.
        identity: Tells rows apart, and so breaks ties.
        order: The `sort` in force.
        nested: The enrichment behind each column that JSON nests by lineage; None once JSON is flat.
        attached: What `enrich` or `explode` made of each enrichment, by its key.
        tested: The conditions of its filters, whose enrichments `error` also tells of.
    """

    visible: Mapping[str, Slot]
    captures: Mapping[str, Slot] = field(default_factory=dict)
    identity: Slots = ()
    order: Order = ()
    nested: Mapping[str, Enrichment] | None = None
    attached: Mapping[str, Slot] = field(default_factory=dict)
    tested: Slots = ()

    @classmethod
    def of(cls, spec: DataSpec) -> Scope:
        captures = capture_slots(spec)
        visible = {name: slot for name, slot in captures.items() if not name.startswith("_")}
        return cls(visible, captures, tuple(captures[name] for name in _REFERENCE if name in captures), nested={})

    @property
    def names(self) -> list[str]:
        """Every name that an expression may use."""
        on_use = [*self.captures, *INDEX_COLUMNS, *PAYLOAD_COLUMNS, ERROR] if self.captures else []
        return [name for name in dict.fromkeys([*self.visible, *on_use]) if name in self.visible or name[0] != "_"]

    def slot(self, name: str, beside: Iterable[Slot] = ()) -> Slot:
        """`beside` are the other values of the same step, whose failures `error` also tells of."""
        if name in self.visible:
            return self.visible[name]
        if name in NAMED_IN_EXPRESSIONS:
            return self.attached.get(name) or self.enriched(NAMED_IN_EXPRESSIONS[name])
        if definition := DEFINITIONS.get(name):
            return self._ours(new_id(definition.label), definition.expression, definition.bounds)
        if name in (ERROR, CAPTURE + ERROR) and (error := self.error(beside)):
            return error
        if name.startswith(CAPTURE) or name in self.names:
            return self._of_capture(name.removeprefix(CAPTURE))
        close = difflib.get_close_matches(name.lower(), self.names, 1)
        cure = f"Did you mean '{close[0]}'? " if close else ""
        raise ArchiveSparkError(f"There is no column '{name}'. {cure}The columns are: {', '.join(self.names)}.")

    def _of_capture(self, name: str) -> Slot:
        self.need_captures(f"'{name}'")
        if name in self.captures:
            return self.captures[name]
        if name in INDEX_COLUMNS:
            return self._ours(CAPTURE + name, INDEX_COLUMNS[name](), Bounds())
        if name == ERROR:
            return _error_of(self.enriched(PAYLOAD_COLUMNS["payload"]))
        if name == ORIGINAL:
            return self.original()
        return self.enriched(PAYLOAD_COLUMNS[name])

    def original(self, *extra: str) -> Original:
        """What the index says of a revisit's original."""
        columns = {name: self.captures[name] for name in (*LOOKUP_COLUMNS, *extra)}
        key = " ".join((CAPTURE + ORIGINAL, *extra))
        return Original(key, pl.Struct(_schema(columns)), Cost.LOOKUP, tuple(columns.values()))

    def need_captures(self, user: str) -> None:
        if not self.captures:
            raise ArchiveSparkError(
                f"{user} comes from a capture, and after group_by or sql a row is none. Use it before that step."
            )

    def _ours(self, key: str, expression: pl.Expr, bounds: Bounds) -> Formula:
        inputs = {name: self.slot(name) for name in expression.meta.root_names()}
        (dtype,) = output_types([expression.alias(key)], inputs).values()
        return replace(_formula(key, dtype, expression, inputs), ours=True, bounds=bounds)

    def enriched(self, enrichment: Enrichment) -> Enriched:
        """The enrichment with users' functions fixed as they are now, and its column inputs tied to this scope."""
        columns: dict[str, Slot] = {}
        reads_record = False

        def bound(source: Enrichment | Column) -> Enrichment | Column:
            nonlocal reads_record
            if isinstance(source, Enrichment):
                reads_record |= not source.inputs
                frozen, inputs = source.frozen(), tuple(map(bound, source.inputs))
                return frozen if inputs == frozen.inputs else replace(frozen, inputs=inputs)
            slot = self.row_wise(source.expression)
            if isinstance(slot, Enriched) and not slot.enrichment.depth:  # its value need not leave the worker
                reads_record |= slot.reads_record
                columns.update({column.id: column for column in slot.inputs})
                return slot.enrichment
            columns[slot.id] = slot
            return replace(source, key=slot.id)

        tied = bound(enrichment)
        assert isinstance(tied, Enrichment)
        if reads_record:
            self.need_captures(f"'{enrichment.name}'")
        inputs = tuple(columns.values())
        return Enriched(tied.key, dtype_of(tied), Cost.PAYLOAD, inputs, enrichment=tied, reads_record=reads_record)

    def error(self, beside: Iterable[Slot] = ()) -> Slot | None:
        """The first failure among the enrichments in use, if any are. Each has a slot, computed along with it."""
        used = with_inputs([*self.tested, *self.visible.values(), *beside])
        values = [slot for slot in used if isinstance(slot, Enriched) and slot.enrichment.function is not first_error]
        errors = tuple(map(_error_of, values))
        if len(errors) < 2:
            return errors[0] if errors else None
        return formula_on(ERROR, pl.coalesce(slot.column for slot in errors), pl.String(), errors)

    def bind(
        self, expressions: Iterable[pl.Expr], without: Iterable[str] = ()
    ) -> tuple[list[pl.Expr], dict[str, Slot]]:
        """The expressions with their selectors spelled out, and the slot of each name that they read."""
        schema = _schema({name: slot for name, slot in self.visible.items() if name not in without})
        with explained():
            pinned = [pin_selectors(expression, schema) for expression in expressions]
        names = dict.fromkeys(name for _, names in pinned for name in names)
        inputs = {name: self.slot(name) for name in names if name != ERROR}
        if ERROR in names:
            inputs[ERROR] = self.slot(ERROR, beside=inputs.values())
        return [expression for expression, _ in pinned], inputs

    def resolve(self, expressions: Iterable[pl.Expr]) -> tuple[list[tuple[str, Slot]], list[Compute]]:
        """The name and slot of each output, and the steps that those need which look at other rows."""
        pinned, inputs = self.bind(expressions)
        outputs: list[tuple[str, Slot]] = []
        steps = []
        for expression in pinned:
            bare = expression.meta.undo_aliases()
            used = {name: inputs[name] for name in pin_selectors(expression, _schema(inputs))[1]}
            if bare.meta.is_column():
                outputs.append((expression.meta.output_name(), inputs[bare.meta.output_name()]))
                continue
            types = output_types([expression], used)
            if bare.meta.is_column_selection():
                outputs += zip(types, used.values(), strict=True)
                continue
            for name, dtype in types.items():
                one = pl.struct(expression).struct.field(name) if len(types) > 1 else expression
                formula = _formula(new_id(_label(expression)), dtype, one, used)
                outputs.append((name, formula))
                if not is_row_wise(expression):
                    steps.append(Compute(formula))
        return outputs, steps

    def row_wise(self, value: Value) -> Slot:
        outputs, steps = self.resolve([as_expression(value)])
        if steps or len(outputs) != 1:
            raise ArchiveSparkError(
                f"{value} is not one value per row. Give it a name with with_columns, and use that."
            )
        return outputs[0][1]


def _error_of(value: Enriched) -> Enriched:
    error = Enrichment(path=(), function=first_error, identity=ERROR, returns=str, inputs=(value.enrichment,))
    key = f"⟨{ERROR} {error.key.rpartition(' ')[2]}"
    return Enriched(key, pl.String(), Cost.PAYLOAD, value.inputs, enrichment=error, reads_record=value.reads_record)


def free_name(name: str, taken: Collection[object]) -> str:
    """For a column that is joined on."""
    return free_name(f"{name}_right", taken) if name in taken else name


def output_types(
    expressions: list[pl.Expr], inputs: Mapping[str, Slot], grouped: bool = False
) -> dict[str, pl.DataType | None]:
    """Also checks the expressions. Where an input's type is unknown, so are those of the outputs."""
    empty = pl.LazyFrame(schema=_schema(inputs) | {CAPTURE: pl.Boolean()})
    result = empty.group_by(CAPTURE).agg(expressions).drop(CAPTURE) if grouped else empty.select(expressions)
    if all(slot.dtype is not None for slot in inputs.values()):
        with explained():
            return dict(result.collect_schema())
    try:
        return dict.fromkeys(result.collect_schema())
    except pl.exceptions.PolarsError:
        return dict.fromkeys(expression.meta.output_name() for expression in expressions)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise ArchiveSparkError(f"This expression cannot run; correct it. {polars_reason(error)}") from None


def _schema(slots: Mapping[str, Slot]) -> dict[str, pl.DataType]:
    return {name: slot.dtype or pl.Null() for name, slot in slots.items()}


def _formula(key: str, dtype: pl.DataType | None, expression: pl.Expr, inputs: Mapping[str, Slot]) -> Formula:
    slots = tuple(inputs.values())
    return Formula(key, dtype, highest_cost(slots), slots, expression=expression, names=tuple(inputs))


def _label(expression: pl.Expr) -> str:
    """The expression as `explain` shows it."""
    text = re.sub(r'col\("⟨(.*?) \w+⟩"\)(?:\.alias\("[^"]*"\))?', r"\1", str(expression))
    text = re.sub(r'col\("·?([^"]*)"\)', r"\1", text).replace("dyn int: ", "").replace("dyn float: ", "")
    text = re.sub(r'(?<![\w.])\(([\w.]+|"[^"]*")\)', r"\1", text)
    return text[1:-1] if text.startswith("[") and text.endswith("]") and text.count("[") == 1 else text

"""A SQL query as a dataset's own steps, which the planner orders into phases and Spark distributes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.sql.expressions import NoSteps, is_aggregate, is_on_index, translated
from archivespark_py.dataset.sql.names import CORRELATED, resolved
from archivespark_py.dataset.sql.syntax import Node, column, conjuncts, function_name, own, sources_of, text_of
from archivespark_py.dataset.sql.whole import run_whole
from archivespark_py.errors import ArchiveSparkError

if TYPE_CHECKING:
    from archivespark_py.dataset.selecting import Selecting

_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "order"}
_CLAUSES |= {"limit", "offset"}
_KEY = "⟨key⟩"


def queried(query: Node, dataset: Selecting) -> Selecting:
    """The result of a parsed query. Where its rows are still the dataset's captures, they keep their references."""
    tree, named = resolved(query, dataset._scope, dataset._query.spec.table_names)
    return as_steps(tree, dataset.with_columns(named))


def as_steps(query: Node, table: Selecting) -> Selecting:
    """`query` has its names resolved, and `table` shows every column that it names."""
    if isinstance(query, exp.Subquery) and query.is_wrapper:
        return as_steps(query.this, table)
    try:
        return _Select(query.copy(), table).result()
    except NoSteps:
        return run_whole(query, table)


class _Select:
    """Goes through the clauses in the order in which SQL applies them, and rewrites the tree as it does."""

    def __init__(self, select: Node, table: Selecting) -> None:
        clauses = {name for name, value in select.args.items() if value}
        if not isinstance(select, exp.Select) or "from_" not in clauses or clauses - _CLAUSES:
            raise NoSteps
        if any(node.meta.get(CORRELATED) for node in select.find_all(exp.Column, exp.Dot)):
            raise NoSteps
        self._select, self._table = select, table
        self._rows = self._source(sources_of(select)[0])

    def result(self) -> Selecting:
        select = self._select
        self._write_out_references()
        self._where(self._joined())
        self._group()
        self._filter(conjuncts(select.args.get("having")))
        self._unnest()
        outputs = self._translated([output.this for output in select.expressions])
        keys, descending = self._order_keys()
        distinct = select.args.get("distinct")
        unique = self._translated(distinct.args["on"].expressions) if distinct and distinct.args.get("on") else outputs
        self._filter(conjuncts(select.args.get("qualify")))
        rows = self._rows.sort(keys, descending=descending) if keys else self._rows
        rows = self._limited(rows.distinct(unique) if distinct else rows)
        return rows.select([output.alias(name) for output, name in zip(outputs, select.named_selects, strict=True)])

    def _translated(self, nodes: list[Node]) -> list[pl.Expr]:
        plain = [exp.Paren(this=node.copy()).transform(self._scalar_as_column).this for node in nodes]
        self._rows, expressions = translated(self._rows, plain)
        return expressions

    def _filter(self, conditions: list[Node]) -> None:
        expressions = self._translated(conditions)
        self._rows = self._rows.filter(expressions)

    def _source(self, source: Node) -> Selecting:
        if source.alias_column_names or source.args.get("sample") or not isinstance(source, exp.Subquery | exp.Table):
            raise NoSteps
        rows = as_steps(source.this, self._table) if isinstance(source, exp.Subquery) else self._table
        if not self._select.args.get("joins"):
            return rows
        return rows.select(**{f"{source.alias}.{name}": name for name in rows._scope.visible})

    def _write_out_references(self) -> None:
        """An output's alias or number becomes its expression."""
        select = self._select
        outputs = [output.this for output in select.expressions]
        group, order = select.args.get("group"), select.args.get("order")
        keys = [*(group.expressions if group else ()), *(key.this for key in (order.expressions if order else ()))]
        for key in keys:
            if isinstance(key, exp.Literal) and key.is_int:
                if not 1 <= (number := int(key.name)) <= len(outputs):
                    raise ArchiveSparkError(f"The SELECT has no column number {key}. Count its columns from 1.")
                key.replace(outputs[number - 1].copy())
        for node in own(select, exp.Column):
            if node.meta.get("alias"):
                meant = select.expressions[select.named_selects.index(node.name)].this.copy()
                if any(one.meta.get("alias") for one in own(meant, exp.Column)):
                    raise ArchiveSparkError(f"There is no column '{node.name}' yet. Define it in a subquery.")
                node.replace(exp.Paren(this=meant) if isinstance(node.parent, exp.Binary | exp.Unary) else meant)

    def _joined(self) -> list[Node]:
        """Make the joins, and return the conditions of `WHERE` that are still to be applied."""
        select = self._select
        first, joins = sources_of(select)[0].alias, select.args.get("joins") or []
        for node in own(select, exp.Column) if joins else ():
            node.replace(column(f"{node.table or first}.{node.name}")).meta["table"] = node.table or first
        conditions = conjuncts(select.args.get("where"))

        def taken(table: str, test: Callable[[Node], bool]) -> list[Node]:
            chosen = [one for one in conditions if _tables(one) == {table} and not one.find(exp.Query) and test(one)]
            conditions[:] = [one for one in conditions if one not in chosen]
            return chosen

        self._filter(taken(first, lambda one: is_on_index(one, self._rows)))
        for join in joins:
            if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER") or join.method:
                raise NoSteps
            table = join.this.alias
            pairs = [
                (column(f"{first}.{one.name}"), column(f"{table}.{one.name}")) for one in join.args.get("using") or ()
            ]
            pairs += [_sides(condition, table) for condition in conjuncts(join.args.get("on"))]
            if not pairs:
                raise NoSteps
            right, own_conditions = translated(self._source(join.this), [] if join.side else taken(table, bool))
            right, matches = translated(right.filter(own_conditions), [match for _, match in pairs])
            names = {f"{_KEY} {number}": match for number, match in enumerate(matches)}
            keys = self._translated([key for key, _ in pairs])
            how = "left" if join.side else "inner"
            self._rows = self._rows.join(right.with_columns(**names), left_on=keys, right_on=list(names), how=how)  # type: ignore[arg-type]
        return conditions

    def _where(self, conditions: list[Node]) -> None:
        """The planner moves no filter past a join, so those that subqueries need come between the phases."""
        for on_index in (True, False):
            chosen = [one for one in conditions if is_on_index(one, self._rows) == on_index]
            self._filter([one for one in chosen if not one.find(exp.Query)])
            for condition in (one for one in chosen if one.find(exp.Query)):
                if isinstance(condition, exp.In) and (query := condition.args.get("query")):
                    keys = self._translated([condition.this])
                    self._rows = self._rows.join(self._one_column(query, _KEY), left_on=keys, right_on=_KEY, how="semi")
                else:
                    self._filter([condition])

    def _one_column(self, query: Node, name: str) -> Selecting:
        rows = as_steps(query.unnest(), self._table)
        if len(rows._scope.visible) != 1:
            raise ArchiveSparkError(f"The subquery {text_of(query)} must give one column. Remove the others.")
        return rows.select(pl.all().alias(name))

    def _scalar_as_column(self, node: Node) -> Node:
        """A subquery that surely gives one row at most is joined to every row."""
        if not isinstance(node, exp.Query):
            return node
        select = node.unnest()
        is_total = any(map(is_aggregate, own(select, exp.Expr))) and not select.args.get("group")
        is_value = isinstance(node, exp.Subquery) and not isinstance(node.parent, exp.In | exp.Any | exp.All)
        if not is_value or not (is_total or _number(select, "limit") == 1):
            raise NoSteps
        if (name := text_of(node)) not in self._rows._scope.visible:
            value = self._one_column(node, name).with_columns(pl.lit(True).alias(_KEY))
            self._rows = self._rows.join(value, left_on=pl.lit(True), right_on=_KEY, how="left")
        return column(name)

    def _later_clauses(self) -> list[Node]:
        clauses = (self._select.args.get(name) for name in ("having", "qualify", "distinct", "order"))
        return [*self._select.expressions, *filter(None, clauses)]

    def _group(self) -> None:
        """Aggregate, and make the later clauses read the keys and the aggregates as columns."""
        select = self._select
        calls = {
            text_of(one): one for clause in self._later_clauses() for one in own(clause, exp.Expr) if is_aggregate(one)
        }
        keys = {key.name if isinstance(key, exp.Column) else text_of(key): key for key in self._group_keys(bool(calls))}
        if not keys and not calls:
            return
        if any(function_name(call) != "count" and not call.find(exp.Column) for call in calls.values()):
            raise NoSteps
        by = self._translated(list(keys.values()))
        rows, aggregates = translated(self._rows, list(calls.values()), aggregates=True)
        values = dict(zip(calls, aggregates, strict=True))
        self._rows = rows.group_by(**dict(zip(keys, by, strict=True))).agg(**values) if keys else rows.select(**values)
        names = {text_of(node): name for name, node in (keys | calls).items()}

        def grouped(node: Node) -> Node:
            is_window_call = isinstance(node.parent, exp.Window) and node.arg_key == "this"
            if not is_window_call and not isinstance(node, exp.Identifier) and (name := names.get(text_of(node))):
                return column(name)
            if isinstance(node, exp.Column):
                if node.find_ancestor(exp.Anonymous):  # Polars knows whether the function is an aggregate
                    raise NoSteps
                raise ArchiveSparkError(f"'{node.name}' is neither in GROUP BY nor in an aggregate. Put it in one.")
            return node.copy() if isinstance(node, exp.Query) else node

        select.set("group", None)
        for clause in self._later_clauses():
            clause.transform(grouped, copy=False)

    def _group_keys(self, has_aggregates: bool) -> list[Node]:
        select = self._select
        group, distinct = select.args.get("group"), select.args.get("distinct")
        outputs = [output.this for output in select.expressions if not any(map(is_aggregate, output.walk()))]
        if not group:
            # Grouping finds distinct rows without sorting them all.
            is_plain = not any(one.find(exp.Window, exp.Unnest) for one in self._later_clauses())
            is_plain &= not any(function_name(output) == "unnest" for output in outputs)
            if not distinct or distinct.args.get("on") or has_aggregates or not is_plain:
                return []
            select.set("distinct", None)
            return outputs
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple):
            raise NoSteps
        return outputs if group.args.get("all") else list(group.expressions)

    def _unnest(self) -> None:
        calls = [one for output in self._select.expressions for one in own(output, exp.Anonymous)]
        calls = [call for call in calls if function_name(call) == "unnest"]
        if not calls:
            return
        if (
            len(calls) > 1
            or len(calls[0].expressions) != 1
            or any(one.find(exp.Window) for one in self._later_clauses())
        ):
            raise NoSteps
        (values,), name = self._translated(calls[0].expressions), text_of(calls[0])
        self._rows = self._rows.explode(values.alias(name))
        for clause in self._later_clauses():
            clause.transform(lambda one: column(name) if one == calls[0] else one, copy=False)

    def _order_keys(self) -> tuple[list[pl.Expr], list[bool]]:
        keys, descending = [], []
        order = self._select.args.get("order")
        for key in order.expressions if order else ():
            (value,) = self._translated([key.this])
            if key.args.get("nulls_first"):
                keys.append(value.is_not_null())
                descending.append(False)
            keys.append(value)
            descending.append(bool(key.args.get("desc")))
        return keys, descending

    def _limited(self, rows: Selecting) -> Selecting:
        limit, offset = _number(self._select, "limit"), _number(self._select, "offset") or 0
        rows = rows if limit is None else rows.head(limit + offset)
        return rows.filter(pl.int_range(pl.len()) >= offset) if offset else rows


def _number(select: Node, clause: str) -> int | None:
    if not (node := select.args.get(clause)):
        return None
    if not isinstance(node.expression, exp.Literal) or not node.expression.is_int or node.args.get("limit_options"):
        raise NoSteps
    return int(node.expression.name)


def _tables(node: Node) -> set[str | None]:
    return {one.meta.get("table") for one in own(node, exp.Column)}


def _sides(condition: Node, table: str) -> tuple[Node, Node]:
    """The two sides of `a = b`, the one that reads the joined table last."""
    if isinstance(condition, exp.EQ):
        for left, right in ((condition.left, condition.right), (condition.right, condition.left)):
            if _tables(right) == {table} and table not in _tables(left):
                return left, right
    raise NoSteps

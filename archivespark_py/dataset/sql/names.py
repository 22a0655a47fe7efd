"""What the names in a SQL query stand for: tables, columns in any letter case, `*`, and text in double quotes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import polars as pl
from sqlglot import exp

from archivespark_py.dataset.scope import Scope
from archivespark_py.dataset.sql.expressions import is_aggregate
from archivespark_py.dataset.sql.syntax import Node, column, function_name, own, sources_of, text_of
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import Slot

TABLE = "records"
CORRELATED = "correlated"
_MOST_SELECTS = 1_000


@dataclass(frozen=True)
class Columns:
    """Those that `*` stands for, and those that exist only where they are named."""

    shown: Sequence[str]
    on_use: Sequence[str] = ()

    def find(self, name: str, exactly: bool = False) -> str | None:
        return _spelled(name, [*self.shown, *self.on_use], exactly)


type Sources = Mapping[str, Columns]


def resolved(tree: Node, scope: Scope, table_names: Sequence[str]) -> tuple[Node, list[str]]:
    """The query with nothing left to look up, and the on-use columns that it names.

    Each `WITH` query is written out where it is used, each `*` is spelled out, and each output has an alias.
    The only table left is `TABLE`, so Polars is never given a file or a function to read from.
    """
    words = {identifier.name.lower() for identifier in tree.find_all(exp.Identifier)}
    named = [name for name in scope.names if name not in scope.visible and name.lower() in words]
    holder = exp.Paren(this=tree)
    _Resolver(Columns(list(scope.visible), named), table_names, scope.names).query(tree, {}, [])
    return holder.this, named


class _Resolver:
    def __init__(self, table: Columns, table_names: Sequence[str], known: Sequence[str]) -> None:
        self._table, self._table_names, self._known = table, table_names, known
        self._selects = 0

    def query(self, node: Node, defined: Mapping[str, Node], outer: list[Sources], as_table: bool = False) -> Columns:
        """`defined` holds each `WITH` query, and those that it can see."""
        if definitions := node.args.get("with_"):
            for one in definitions.pop().expressions:
                defined = {**defined, one.alias.lower(): (one, defined)}
        if isinstance(node, exp.Select):
            return self._select(node, defined, outer, as_table)
        if isinstance(node, exp.SetOperation):
            columns = self.query(node.this, defined, outer)
            self.query(node.expression, defined, outer)
        elif isinstance(node, exp.Subquery):
            columns = self.query(node.this, defined, outer, as_table)
        else:
            raise self._no_table(node)
        self._columns(node, {"": columns}, [])
        self._nested(node, defined, outer, [node.this, node.expression])
        return columns

    def _select(self, select: Node, defined: Mapping[str, Node], outer: list[Sources], as_table: bool) -> Columns:
        self._selects += 1
        if self._selects > _MOST_SELECTS:
            raise ArchiveSparkError(f"The SQL amounts to more than {_MOST_SELECTS:,} SELECTs. Split it up.")
        sources = dict(self._source(source, defined) for source in sources_of(select))
        if stray := [node for node in own(select, exp.Table, exp.Lateral) if not _among(node, sources_of(select))]:
            raise self._no_table(stray[0])
        _prefer_aliases(select, sources)
        self._nested(select, defined, [sources, *outer], sources_of(select))
        self._columns(select, sources, outer)
        outputs = [one for output in select.expressions for one in _without_star(output, sources, select)]
        hidden = []
        if as_table and len(sources) == 1 and select.is_star and not _compares_rows(select):
            taken = {output.output_name for output in outputs}
            hidden = [name for columns in sources.values() for name in columns.on_use if name not in taken]
        select.set("expressions", _aliased([*outputs, *map(column, hidden)]))
        return Columns(select.named_selects[: len(outputs)], hidden)

    def _nested(self, node: Node, defined: Mapping[str, Node], outer: list[Sources], done: list[Node]) -> None:
        for query in own(node, exp.Query):
            if not _among(query, [node, *done]):
                self.query(query, defined, outer)

    def _source(self, source: Node, defined: Mapping[str, Node]) -> tuple[str, Columns]:
        alias = (source.alias_or_name or f"table {self._selects}").lower()
        renamed = source.alias_column_names
        is_named = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier) and not source.db
        if is_named and source.name.lower() in defined:
            definition, defined = defined[source.name.lower()]
            renamed = renamed or definition.alias_column_names
            source = source.replace(exp.Subquery(this=definition.this.copy()))
        if isinstance(source, exp.Subquery):
            columns = self.query(source.this, defined, [], as_table=not renamed)
        elif isinstance(source, exp.Values | exp.Unnest) and not source.find(exp.Query):
            columns = Columns(renamed)
        elif is_named and source.name.lower() in self._table_names:
            source.set("this", exp.to_identifier(TABLE))
            columns = self._table
        else:
            raise self._no_table(source)
        names = [exp.to_identifier(name, quoted=True) for name in renamed]
        source.set("alias", exp.TableAlias(this=exp.to_identifier(alias, quoted=True), columns=names))
        return alias, Columns(renamed) if renamed else columns

    def _no_table(self, node: Node) -> ArchiveSparkError:
        return ArchiveSparkError(
            f"There is no table {text_of(node)}. SQL reads only this dataset, as {' or '.join(self._table_names)}. "
            "To bring in a file, read it with Polars and pass it to join."
        )

    def _columns(self, query: Node, sources: Sources, outer: list[Sources]) -> None:
        aliases = [output.alias for output in query.expressions if output.alias]
        shared = _shared(query)
        unknown = []
        for node in own(query, exp.Column):
            if isinstance(node.this, exp.Star):
                continue
            parts, may_be_text = [part.name for part in node.parts], _may_be_text(node)
            exactly = may_be_text and not (isinstance(node.parent, exp.Predicate) and node.arg_key == "this")
            alias = None if node.table else _spelled(node.name, aliases, exactly)
            found = None if alias and _is_order_key(node, query) else _in(sources, parts, exactly, shared)
            if not found and alias:
                found = column(alias)
                found.meta["alias"] = True
            elif not found and (found := next(filter(None, (_in(one, parts, exactly, ["*"]) for one in outer)), None)):
                found.meta[CORRELATED] = True
            if not found and not may_be_text:
                self._refuse_column(parts, sources, aliases)
            node = node.replace(found or exp.Literal.string(node.name))
            unknown += [] if found else [node]
        for text in unknown:
            # A mistyped column would otherwise make a condition that is silently false for all rows.
            if not text.find_ancestor(exp.Predicate, exp.Anonymous, exp.Case, exp.Alias, exp.Query).find(exp.Column):
                self._refuse_column([text.name], sources, aliases)
        for name in own(query, exp.Identifier):
            if name.arg_key == "using":
                name.replace(exp.to_identifier(next(iter(sources.values())).find(name.name) or name.name, quoted=True))

    def _refuse_column(self, parts: list[str], sources: Sources, aliases: list[str]) -> None:
        """With a scope's own message, which suggests a name."""
        names = [
            name for columns in sources.values() for name in (self._known if columns is self._table else columns.shown)
        ]
        Scope({name: Slot(name, None) for name in (*names, *aliases)}).slot(".".join(parts))


def _in(sources: Sources, parts: list[str], exactly: bool, shared: Sequence[str]) -> Node | None:
    """`table.column.field` or `column.field`. It keeps a table where there are several, or `shared` is `*`."""
    if len(parts) > 1 and parts[0].lower() in sources:
        candidates, parts = {parts[0].lower(): sources[parts[0].lower()]}, parts[1:]
        shared = [name for name in shared if name == "*"]
    else:
        candidates = dict(sources)
    found = [(table, name) for table, columns in candidates.items() if (name := columns.find(parts[0], exactly))]
    if not found:
        return None
    table, name = found[0]
    if len(found) > 1 and name.lower() not in shared:
        raise ArchiveSparkError(f"The column '{name}' is in more than one table. Say which, as in {table}.{name}.")
    qualified = "*" in shared or (len(sources) > 1 and name.lower() not in shared)
    fields = (exp.to_identifier(part, quoted=True) for part in parts[1:])
    whole = column(name, table if qualified else None)
    return reduce(lambda left, field: exp.Dot(this=left, expression=field), fields, whole)


def _spelled(name: str, names: Sequence[str], exactly: bool) -> str | None:
    if name in names:
        return name
    return None if exactly else next((other for other in names if other.lower() == name.lower()), None)


def _among(node: Node, nodes: Iterable[Node]) -> bool:
    return any(node is other for other in nodes)


def _shared(select: Node) -> list[str]:
    return [name.name.lower() for join in select.args.get("joins") or () for name in join.args.get("using") or ()]


def _may_be_text(node: Node) -> bool:
    """Spark and MySQL write text in double quotes. It is taken so wherever a constant makes sense."""
    stands_alone = isinstance(node.parent, exp.Query | exp.Alias | exp.Ordered | exp.Group | exp.Window | exp.Where)
    return bool(node.this.quoted and not node.table and not stands_alone)


def _prefer_aliases(select: Node, sources: Sources) -> None:
    """In `SELECT … AS year … GROUP BY year`, the alias is meant, and not the on-use column of that name."""
    aliased = {output.alias.lower(): output.this for output in select.expressions if isinstance(output, exp.Alias)}
    for clause in filter(None, (select.args.get("group"), select.args.get("having"))):
        for node in own(clause, exp.Column):
            is_shown = any(_spelled(node.name, columns.shown, exactly=False) for columns in sources.values())
            is_argument = node.parent is not clause and (isinstance(clause, exp.Group) or _is_aggregated(node, clause))
            if node.name.lower() in aliased and not (node.table or is_shown or is_argument):
                meant = aliased[node.name.lower()].copy()
                node.replace(meant if node.parent is clause and not meant.is_int else exp.Paren(this=meant))


def _is_aggregated(node: Node, clause: Node) -> bool:
    return node is not clause and (is_aggregate(node) or _is_aggregated(node.parent, clause))


def _is_order_key(node: Node, query: Node) -> bool:
    return isinstance(node.parent, exp.Ordered) and node.parent.parent is query.args.get("order")


def _compares_rows(select: Node) -> bool:
    distinct = select.args.get("distinct")
    return bool(select.args.get("group") or (distinct and not distinct.args.get("on")))


def _without_star(output: Node, sources: Sources, select: Node) -> list[Node]:
    star = output.this if isinstance(output, exp.Column) else output
    if not isinstance(star, exp.Star):
        return [output]
    table = output.table.lower() if output is not star else None
    if table and table not in sources:
        raise ArchiveSparkError(f"{text_of(output)} names no table. To take a struct apart, name its fields.")
    left_out = {one.name for one in star.args.get("except_") or ()}
    changed = {one.alias.lower(): one for one in star.args.get("replace") or ()}
    changed |= {one.this.name.lower(): one for one in star.args.get("rename") or ()}
    shared = [] if table else _shared(select)
    return [
        changed.get(name.lower()) or column(name, alias if len(sources) > 1 and name.lower() not in shared else None)
        for number, (alias, columns) in enumerate(sources.items())
        for name in columns.shown
        if table in (None, alias) and name not in left_out and not (number and name.lower() in shared)
    ]


def _aliased(outputs: list[Node]) -> list[Node]:
    """Named as Polars names them: after the first column used, and then `name:1`, `name:2`."""
    taken = Counter(output.alias for output in outputs if output.alias)
    named = []
    for output in outputs:
        if function_name(output) == "columns":
            raise ArchiveSparkError("SQL has no COLUMNS(...) here. Name the columns, or use * EXCLUDE (...).")
        name = output.alias
        if not name:
            name = _default_name(output)
            taken[name] += 1
            name += f":{taken[name] - 1}" * (taken[name] > 1)
        named.append(exp.Alias(this=output.unalias(), alias=exp.to_identifier(name, quoted=True)))
    return named


def _default_name(output: Node) -> str:
    if isinstance(output, exp.Column | exp.Dot):
        return str(output.name)
    bare = output.transform(lambda node: column(node.name) if isinstance(node, exp.Column) else node)
    if not bare.find(exp.Query):
        with suppress(pl.exceptions.PolarsError):
            return pl.sql_expr(text_of(bare)).meta.output_name()
    return str(next((one.name for one in bare.find_all(exp.Column)), "literal"))

"""SQL text as a tree, and back. Polars evaluates the expressions, so they must come back as they were written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.postgres import Postgres

from archivespark_py.errors import ArchiveSparkError

type Node = Any

_OWN_SYNTAX = ("CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM", "TRY_CAST")


class PolarsSql(Postgres):
    """PostgreSQL's syntax, with backticks, and with no function translated into another."""

    class Tokenizer(Postgres.Tokenizer):
        IDENTIFIERS: ClassVar = ['"', "`"]
        KEYWORDS: ClassVar = Postgres.Tokenizer.KEYWORDS | {"//": sqlglot.TokenType.DIV}

    class Parser(Postgres.Parser):  # type: ignore[misc, valid-type]
        FUNCTIONS: ClassVar[dict[str, Any]] = {}
        FUNCTION_PARSERS: ClassVar = {name: Postgres.Parser.FUNCTION_PARSERS[name] for name in _OWN_SYNTAX}
        # PostgreSQL has no QUALIFY, SEMI JOIN or ANTI JOIN, and would take those words for a table's alias.
        TABLE_ALIAS_TOKENS: ClassVar = sqlglot.Parser.TABLE_ALIAS_TOKENS

    class Generator(Postgres.Generator):  # type: ignore[misc, valid-type]
        MULTI_ARG_DISTINCT = True
        TRANSFORMS: ClassVar = {
            node: rule
            for node, rule in Postgres.Generator.TRANSFORMS.items()
            if node not in (exp.Select, exp.TryCast, exp.Filter)
        } | {
            exp.IntDiv: lambda generator, node: generator.binary(node, "//"),
            exp.ByteString: lambda generator, node: generator.sql(exp.Literal.string(node.name)),
        }


class _AsTyped(PolarsSql):
    """Nulls sort last in both directions, as in `sort`. Written back as `PolarsSql`, a query spells that out."""

    NULL_ORDERING = "nulls_are_last"


def parsed(query: str) -> Node:
    """One `SELECT`, or a union of them."""
    match _statements(query):
        case [exp.Query() as tree] if not tree.find(exp.Into, exp.DML, exp.Command):
            return tree
    raise ArchiveSparkError("sql takes exactly one SELECT. To keep its rows, save the result.")


def parsed_condition(text: str) -> Node:
    """What would follow `WHERE`."""
    match _statements(text, exp.Condition):
        case [tree]:
            return tree
    raise ArchiveSparkError(f'{text!r} is not one condition. Write one such as "status = 200 AND year > 2010".')


def _statements(text: str, kind: type | None = None) -> list[Node]:
    dialect = _AsTyped()
    try:
        trees = dialect.parse_into(kind, text) if kind else dialect.parse(str(text))
    except sqlglot.errors.ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f" at line {first['line']}, near {first['highlight']!r}" if first.get("line") else ""
        raise ArchiveSparkError(f"The SQL has a syntax error{place}. Correct it.") from None
    except sqlglot.errors.SqlglotError:
        raise ArchiveSparkError("The SQL has a quote or a comment that is never closed. Close it.") from None
    return [_with_wide_numbers(tree) for tree in trees if tree and type(tree) is not exp.Semicolon]


def _with_wide_numbers(tree: Node) -> Node:
    """Polars would divide by `100.0` to only seven decimal places, and let a sum of 32-bit numbers wrap around."""
    for node in list(tree.find_all(exp.Literal, exp.Anonymous)):
        if isinstance(node, exp.Literal) and not node.is_string and re.fullmatch(r"\d*\.\d*", node.name):
            node.set("this", f"{float(node.name):.17e}")
        elif function_name(node) == "sum" and len(node.expressions) == 1 and node.find(exp.Column):
            (argument,) = node.expressions
            if not isinstance(argument, exp.Distinct):
                wide = exp.Mul(this=exp.Paren(this=argument), expression=exp.cast(exp.Literal.number(1), "bigint"))
                node.set("expressions", [wide])
    return tree


@contextmanager
def within_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ArchiveSparkError("The SQL is nested too deeply. Use IN (...) for a long list of values.") from None


def text_of(node: Node) -> str:
    return str(node.sql(PolarsSql, comments=False))


def column(name: str, table: str | None = None) -> Node:
    return exp.column(name, table, quoted=True)


def own(root: Node, *kinds: type) -> list[Node]:
    """The nodes of these kinds in a query or an expression, without looking into the queries nested in it."""
    nodes = root.walk(bfs=False, prune=lambda node: node is not root and isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, kinds)]


def sources_of(select: Node) -> list[Node]:
    """What stands after `FROM` and after each `JOIN`."""
    return [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]


def conjuncts(clause: Node | None) -> list[Node]:
    """The conditions that `AND` joins in a clause such as `WHERE`."""
    if clause is None:
        return []
    if isinstance(clause, exp.Where | exp.Having | exp.Qualify | exp.Paren):
        return conjuncts(clause.this)
    return [part for one in clause.flatten() for part in conjuncts(one)] if isinstance(clause, exp.And) else [clause]


def function_name(node: Node) -> str | None:
    return str(node.name).lower() if isinstance(node, exp.Anonymous) else None

"""Nested values as a tree that folds."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import orjson

from archivespark_py.notebook.markup import dim, escaped, styled
from archivespark_py.notebook.plain import counted, one_line, shortened

_TEASER = 72
_MOST_CHARACTERS = 20_000
_MOST_CHILDREN = 500
_MOST_OPEN = 20


class JsonText(str):
    """JSON that shows as it is at a prompt, and as a tree in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return tree(orjson.loads(str(self)))


def tree(value: Any) -> str:
    nodes = _children(value) if isinstance(value, Mapping) else _node("", value)
    return styled(f'<div class="asp-tree">{nodes}</div>')


def _children(value: Mapping[Any, Any] | list[Any]) -> str:
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    nodes = (
        _node(f'<span class="asp-key">{escaped(key)}</span>: ', item) for key, item in islice(items, _MOST_CHILDREN)
    )
    rest = len(value) - _MOST_CHILDREN
    return "".join(nodes) + (f"<div>{dim(f'… and {rest:,} more')}</div>" if rest > 0 else "")


def _node(label: str, value: Any) -> str:
    if isinstance(value, Mapping | list) and value:
        size = counted(len(value), "item" if isinstance(value, list) else "key")
        return _branch(label + dim(size), _children(value), is_open=len(value) <= _MOST_OPEN)
    if not isinstance(value, str):
        return f'<div>{label}<span class="asp-literal">{escaped(one_line(value))}</span></div>'
    if len(value) <= _TEASER:
        return f'<div>{label}"{escaped(value)}"</div>'
    teaser = f'<span class="asp-teaser">"{escaped(one_line(value, _TEASER))}" </span>'
    whole = escaped(shortened(value, _MOST_CHARACTERS).replace("\r\n", "\n"))
    return _branch(label + teaser + dim(counted(len(value), "character")), whole, is_open=False)


def _branch(summary: str, inside: str, is_open: bool) -> str:
    return f'<details{" open" * is_open}><summary>{summary}</summary><div class="asp-branch">{inside}</div></details>'

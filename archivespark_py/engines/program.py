"""A pass's enrichments as a flat list of calls that a worker can run without Polars."""

import io
import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import FunctionType
from typing import Any, Literal

from archivespark_py.engines.cells import Shape, as_cell
from archivespark_py.enrichments.base import Column, Enrichment
from archivespark_py.enrichments.shipping import Snapshot

RECORD = 0


@dataclass(frozen=True, slots=True)
class Node:
    """One value of a record. `inputs` are positions in the program; `depth` counts the lists around the first."""

    kind: Literal["record", "column", "call", "batch", "error", "gate"]
    name: str
    function: Callable[..., Any] | None = None
    inputs: tuple[int, ...] = ()
    depth: int = 0
    takes_capture: bool = False


@dataclass(frozen=True)
class Program:
    """`rounds` list the nodes that the engine asks for each time; rows may be filtered out in between."""

    nodes: tuple[Node, ...]
    rounds: tuple[tuple[int, ...], ...]

    def needed_for(self, targets: Iterable[int], known: Iterable[int] = ()) -> set[int]:
        """The targets and what they are computed from, down to the nodes that are `known`."""
        needed, known, pending = set(), set(known), list(targets)
        while pending:
            if (position := pending.pop()) not in needed:
                needed.add(position)
                pending.extend(() if position in known else self.nodes[position].inputs)
        return needed


def first_error(*values: Any) -> str | None:
    """Stands for the `error` column of its inputs. The evaluator knows their failures, and so works it out."""
    raise NotImplementedError


def only_if(value: Any, condition: Any) -> Any:
    """Stands for its first input where the second is true, and null elsewhere. The evaluator spares the work there."""
    raise NotImplementedError


def compile_rounds(rounds: Sequence[Sequence[Enrichment]], shape_of: Callable[[Enrichment], Shape]) -> bytes:
    """The pickled program. Enrichments that share an input share its node."""
    nodes = [Node("record", "record")]
    positions: dict[str, int] = {}

    def placed(key: str, make: Callable[[], Node]) -> int:
        if key not in positions:
            node = make()
            positions[key] = len(nodes)
            nodes.append(node)
        return positions[key]

    def live(source: Enrichment | Column) -> int:
        if isinstance(source, Column):
            return placed(source.key, lambda: Node("column", source.key))
        if source.each:
            return live(source.inputs[0])
        return placed(source.key, lambda: call(source))

    def plain(source: Enrichment | Column) -> int:
        if isinstance(source, Column) or not source.export:
            return live(source)
        export = source.export
        return placed(f"plain {source.key}", lambda: Node("call", source.name, export, (live(source),), source.depth))

    def cell(source: Enrichment | Column) -> int:
        if isinstance(source, Column) or not isinstance(source.function, Snapshot):
            return plain(source)
        function = partial(as_cell, shape_of(source))
        return placed(f"cell {source.key}", lambda: Node("call", source.name, function, (plain(source),)))

    def call(source: Enrichment) -> Node:
        if source.function is first_error:
            return Node("error", source.name, inputs=tuple(map(cell, source.inputs)))
        if source.function is only_if:
            return Node("gate", source.name, inputs=tuple(map(cell, source.inputs)))
        inputs = tuple(map(live if source.live else plain, source.inputs)) or (RECORD,)
        kind: Literal["batch", "call"] = "batch" if source.batch else "call"
        return Node(kind, source.name, source.function, inputs, source.depth, source.capture)

    targets = tuple(tuple(map(cell, enrichments)) for enrichments in rounds)
    pickled = io.BytesIO()
    _Pickler(pickled).dump(Program(tuple(nodes), targets))
    return pickled.getvalue()


class _Pickler(pickle.Pickler):
    """`@enrichment` takes over a function's name, so pickle cannot find the function under it."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            holder = getattr(sys.modules[value.__module__], value.__qualname__, None)
            if isinstance(holder, Enrichment):
                return _function_of, (value.__module__, value.__qualname__)
        return NotImplemented


def _function_of(module: str, name: str) -> Any:
    return getattr(import_module(module), name).function

"""Runs in a worker: the calls by which the parent has a pass computed."""

import pickle
from contextlib import suppress
from typing import Any

from archivespark_py.engines.evaluation import Session
from archivespark_py.engines.messages import Batch, Reply, Request
from archivespark_py.engines.program import Program
from archivespark_py.enrichments.shipping import Snapshot
from archivespark_py.formats.record import Record

_current: dict[str, Any] = {}


def load_program(pickled: bytes) -> None:
    """Import and load all that the program needs: that can overlap with phase 1, and is no record's time."""
    program = _current["program"] = pickle.loads(pickled)
    for node in program.nodes:
        if isinstance(node.function, Snapshot):
            node.function.load()
    _rehearse(program)


def _rehearse(program: Program) -> None:
    """The library's own functions import their libraries at first use, so they get a small page to work on."""
    values: list[Any] = [Record(b"<title>Title</title><p><a href=/>Text</a>", "text/html")]
    for node in program.nodes[1:]:
        values.append(None)
        inputs = [values[source] for source in node.inputs]
        if node.kind == "call" and node.function and not isinstance(node.function, Snapshot) and inputs[0] is not None:
            with suppress(Exception):
                capture = {"capture": {"url": "http://example.org/"}} if node.takes_capture else {}
                values[-1] = node.function(*inputs, **capture)


def evaluate(batch: Batch | None, request: Request) -> Reply:
    """`batch` comes with the first round that this worker runs of it."""
    if batch:
        _current["session"] = Session(_current["program"], batch)
    reply: Reply = _current["session"].run(request)
    if request.round == len(_current["program"].rounds) - 1:
        del _current["session"]
    return reply

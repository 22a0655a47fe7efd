"""The contract of an engine."""

from collections.abc import Generator
from typing import Protocol

import polars as pl

from archivespark_py.engines.run import Run
from archivespark_py.plan.query import Query
from archivespark_py.writers.base import Writer
from archivespark_py.writers.output import Destination


class Engine(Protocol):
    """Runs queries, and tells the `run` what it selected, fetched and could not read."""

    def frames(self, query: Query, run: Run) -> Generator[pl.DataFrame]:
        """The query's rows, in order, as one frame or more with the same schema."""

    def count(self, query: Query, run: Run) -> int: ...

    def save(self, query: Query, run: Run, writer: Writer, destination: Destination) -> int:
        """Write all rows or none, and return their number."""

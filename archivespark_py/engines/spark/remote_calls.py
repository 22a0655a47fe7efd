"""Sends a function to the executors, and brings back what went wrong there."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any

import cloudpickle
import polars as pl

from archivespark_py import __version__
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.enrichments.shipping import pack
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.slots import Enriched
from archivespark_py.specs.base import DataSpec

type Batches = Callable[[Iterable[Any]], Iterator[Any]]

_OPEN, _CLOSE = "<archivespark>", "</archivespark>"
_SHIP = "Install the driver's packages on every machine, or ship its environment with spark-submit --archives."


def on_executors(function: Batches, environment: Mapping[str, str]) -> Batches:
    """The function, wrapped in one that travels by value and so can say what an executor lacks."""
    pickled = io.BytesIO()
    _Pickler(pickled).dump(function)
    # Spark takes equal functions on equal input for one cached result, but files change between runs.
    payload, variables = pickled.getvalue() + os.urandom(8), dict(environment)
    versions = {"archivespark_py": __version__, "polars": pl.__version__}

    def call(batches: Iterable[Any]) -> Iterator[Any]:
        import importlib
        import pickle

        def failure(message: object) -> RuntimeError:
            return RuntimeError(f"{_OPEN}{message}{_CLOSE}")

        # Spark sets the second to the cores of a task.
        os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
        try:
            for name, version in versions.items():
                if (found := importlib.import_module(name).__version__) != version:
                    raise ImportError(f"it has {name} {found}, and the driver {version}")
            loaded = pickle.loads(payload)
        except ImportError as error:
            raise failure(f"A Spark executor's Python, {sys.executable}, cannot run this: {error}. {_SHIP}") from None
        before = os.environ.copy()
        os.environ.update(variables)
        try:
            yield from loaded(batches)
        except importlib.import_module("archivespark_py.errors").ArchiveSparkError as error:
            raise failure(error) from None
        finally:
            for name in variables.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)

    return call


@contextmanager
def executor_errors() -> Iterator[None]:
    """Raises what an executor raised, in place of Spark's account of it."""
    try:
        yield
    except Exception as error:
        if found := re.search(f"{_OPEN}(.*?){_CLOSE}", str(error), re.DOTALL):
            raise ArchiveSparkError(found[1]) from None
        raise


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, DataSpec):
            return cloudpickle.loads, (pack(value),)
        if isinstance(value, Enriched) and isinstance(value.enrichment, Enrichment):
            # A pass travels with its compiled program, which holds all that a worker needs of an enrichment.
            bare = copy(value)
            object.__setattr__(bare, "enrichment", None)
            return copy, (bare,)
        return super().reducer_override(value)

"""Sends a function to the executors, and brings back what went wrong there."""

import io
import os
import pickle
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
_SHIP = (
    "Install the driver's packages on every machine, or ship its environment with spark-submit --archives, "
    "and a package of your own with --py-files."
)


def on_executors(function: Batches, environment: Mapping[str, str], overrides: bool = True) -> Batches:
    """The function, wrapped in one that travels by value and so can say what an executor lacks.

    It runs with the variables of `environment`, which `overrides` an executor's own or else yields to them.
    """
    # Spark takes equal functions on equal input for one cached result, but files change between runs.
    payload, variables = pack(_Parcel(function)) + os.urandom(8), dict(environment)
    versions = {"archivespark_py": __version__, "polars": pl.__version__}

    def call(batches: Iterable[Any]) -> Iterator[Any]:
        import importlib

        def failure(message: object) -> RuntimeError:
            return RuntimeError(f"{_OPEN}{message}{_CLOSE}")

        def unfit(error: Exception) -> RuntimeError:
            cause = str(error).partition("\n")[0]
            return failure(f"A Spark executor's Python, {sys.executable}, cannot run this: {cause}. {_SHIP}")

        # Spark sets the second to the cores of a task.
        os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
        try:
            for name, version in versions.items():
                if (found := importlib.import_module(name).__version__) != version:
                    raise ImportError(f"it has {name} {found}, and the driver {version}")
            loaded = pickle.loads(payload)
        except (ImportError, AttributeError) as error:
            raise unfit(error) from None
        before = os.environ.copy()
        os.environ.update(variables if overrides else variables | before)
        try:
            yield from loaded(batches)
        except importlib.import_module("archivespark_py.errors").ArchiveSparkError as error:
            raise failure(error) from None
        except ImportError as error:  # Polars loads the function of an expression only on use
            raise unfit(error) from None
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


class _Parcel:
    """Unpickles as its function. In `pack`, the user's modules go along for all that is in it, expressions too."""

    __module__ = ""  # `pack` sends none along with what is the library's own

    def __init__(self, function: Batches) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            _Pickler(pickled := io.BytesIO()).dump(self._function)
        except RuntimeError as error:  # how Polars passes on that a function does not pickle
            raise pickle.PicklingError(error) from error
        return pickle.loads, (pickled.getvalue(),)

    def __repr__(self) -> str:
        return "A function of this query"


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

"""Users' functions on their way to a worker process."""

import pickle
import sys
from collections.abc import Callable
from functools import cached_property, partial
from importlib.machinery import PathFinder
from typing import Any

from archivespark_py.errors import ArchiveSparkError


class Snapshot:
    """A function with the variables that it uses as they are now, so that a loop or a later cell cannot change it."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @cached_property
    def function(self) -> Callable[..., Any]:
        try:
            function: Callable[..., Any] = pickle.loads(self.pickled)
        except Exception as error:
            raise ArchiveSparkError(
                f"A worker could not load one of your functions: {error!r}. "
                "Make the modules that it uses importable wherever the query runs."
            ) from error
        return function

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.function(*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.pickled,)


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def is_ours(function: Callable[..., Any]) -> bool:
    return (getattr(unwrapped(function), "__module__", None) or "").startswith("archivespark_py.")


def pack(value: Any) -> bytes:
    """Pickle something that may hold a user's function or class, also one from a notebook."""
    import cloudpickle

    home = sys.modules.get(getattr(unwrapped(value), "__module__", None) or "")
    if home and hasattr(home, "__file__") and not is_ours(value) and not _importable(home.__name__):
        cloudpickle.register_pickle_by_value(home)
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise ArchiveSparkError(
            f"{value!r} cannot be sent to a worker process: {error}. Open files, locks and connections inside it."
        ) from error


def _importable(module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or PathFinder.find_spec(top) is not None

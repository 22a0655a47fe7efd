"""Users' functions on their way to a worker process, and their results on the way back."""

import pickle
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import asdict, is_dataclass
from datetime import date, time, timedelta
from functools import partial
from importlib.machinery import PathFinder
from typing import Any

from archivespark_py.errors import ArchiveSparkError


class Snapshot:
    """A function with the variables that it uses as they are now, so that a loop or a later cell cannot change it."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self.function: Callable[..., Any] | None = None

    def load(self) -> Callable[..., Any]:
        try:
            function: Callable[..., Any] = pickle.loads(self.pickled)
        except Exception as error:
            raise ArchiveSparkError(
                f"A worker could not load one of your functions: {error!r}. "
                "Make the modules that it uses importable wherever the query runs."
            ) from error
        self.function = function
        return function

    def __call__(self, *args: Any, **options: Any) -> Any:
        return (self.function or self.load())(*args, **options)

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


def as_cell(value: Any) -> Any:
    """A result in the plain types that a column can hold."""
    if value is None or type(value) in (str, int, float, bool, bytes) or isinstance(value, date | time | timedelta):
        return value
    for plain in (str, bytes, int, float):
        if isinstance(value, plain):
            return plain(value)  # type: ignore[arg-type]
    if is_dataclass(value) and not isinstance(value, type):
        return as_cell(asdict(value))
    if isinstance(value, Mapping):
        return {as_cell(key): as_cell(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if isinstance(value, Iterable):
        return [as_cell(item) for item in (sorted(value) if isinstance(value, Set) else value)]
    raise TypeError(f"a column cannot hold a {type(value).__name__}; return text, numbers, dates, lists or dicts")

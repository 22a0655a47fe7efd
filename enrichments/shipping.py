"""Users' functions on their way to a worker process."""

import io
import pickle
import site
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from archivespark_py.errors import ArchiveSparkError

_INSTALLED = (sys.prefix, sys.base_prefix, site.getusersitepackages())
_registry_lock = threading.RLock()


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
        """Other columns and captures share the arguments, so the function gets copies that it may change."""
        return (self.function or self.load())(*map(_copied, args), **_copied(options))

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.pickled,)


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def is_ours(function: Any) -> bool:
    return (getattr(unwrapped(function), "__module__", None) or "").startswith("archivespark_py.")


def pack(value: Any) -> bytes:
    """Pickle something that may hold a user's function or class, also one from a notebook.

    The user's own modules go along as they are now, since importing them again would lose what was set in them.
    """
    if is_ours(value):
        return _pickled(value, ())
    own = [
        module for module in user_modules().values() if "." not in module.__name__ and not hasattr(module, "__path__")
    ]
    home = user_modules().get(getattr(unwrapped(value), "__module__", None) or "")
    modules = {*own, *filter(None, [home])}
    with suppress(ArchiveSparkError):  # such as for a lock or an open file among a module's variables
        return _pickled(value, modules)
    return _pickled(
        value, [module for module in modules if not PathFinder.find_spec(module.__name__.partition(".")[0])]
    )


def user_modules() -> dict[str, ModuleType]:
    """The imported modules that are neither installed nor ours."""
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(path := getattr(module, "__dict__", {}).get("__file__"), str)
        and not path.startswith(_INSTALLED)
        and not name.startswith(("archivespark_py", "__main__"))
        and module.__name__ == name
    }


def _pickled(value: Any, by_value: Iterable[ModuleType]) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            is_cache = callable(part) and hasattr(type(part), "cache_clear") and hasattr(part, "cache_parameters")
            if is_cache and part.__module__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
                return _cached, (part.__wrapped__, part.cache_parameters())
            return super().reducer_override(part)

    with _registry_lock:
        added = [module for module in by_value if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            Pickler(pickled := io.BytesIO()).dump(value)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            raise ArchiveSparkError(
                f"{value!r} cannot be sent to a worker process: {error}. Open files, locks and connections inside it."
            ) from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
    return pickled.getvalue()


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    """`functools.cache` is the usual way to load a model once, and pickles only by name."""
    cached: Callable[..., Any] = lru_cache(parameters["maxsize"], parameters["typed"])(function)
    return cached


def _copied(value: Any) -> Any:
    if type(value) is list:
        return list(map(_copied, value))
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return copy(value) if isinstance(value, list | dict | set) else value

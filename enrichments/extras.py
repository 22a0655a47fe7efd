"""Libraries that are installed only on request."""

import warnings
from importlib import import_module
from types import ModuleType

from archivespark_py.errors import ArchiveSparkError


def optional_library(module: str, *, needed_by: str, extra: str) -> ModuleType:
    try:
        # An installer that compiles nothing leaves a library's syntax warnings to its first import.
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return import_module(module)
    except ImportError as error:
        raise ArchiveSparkError(
            f"{needed_by} cannot import {module}: {error}. Run: pip install 'archivespark-py[{extra}]'"
        ) from error

"""A job's parameters, and how `${name}` becomes a value in a path, in SQL and in a call."""

import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from archivespark_py.errors import ArchiveSparkError

_PLACE = r"\$\{(?P<name>[^{}]*)\}"
_SQL_TEXT = r"'[^']*'|\"[^\"]*\""
_PYTHON_TEXT = r"r?(?:'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\")"


@dataclass(frozen=True)
class Parameters:
    """Values are text, numbers, true or false, or lists of those. A date counts as its text."""

    values: Mapping[str, Any]

    @classmethod
    def of(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Parameters:
        values = {name: _plain(name, value) for name, value in defaults.items()}
        for name, value in given.items():
            values[name] = _like(name, cls(values)[name], _plain(name, value))
        return cls(values)

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise ArchiveSparkError(f"'{name}' is not a parameter of this job. Give it a default under [parameters].")
        return self.values[name]

    def used_in(self, text: str) -> list[Any]:
        return [self[name] for name in dict.fromkeys(re.findall(_PLACE, text))]

    def in_path(self, text: str) -> str:
        return self._filled(text, str)

    def in_sql(self, text: str) -> str:
        """A value stays a value, whatever quotes it holds and whether or not it stands in some."""

        def replaced(match: re.Match[str]) -> str:
            if match["name"] is not None:
                return _sql(self[match["name"]])
            quote = match[0][0]
            return self._filled(match[0], lambda value: str(value).replace(quote, quote * 2))

        return re.sub(rf"--[^\n]*|{_SQL_TEXT}|{_PLACE}", lambda m: m[0] if m[0][0] == "-" else replaced(m), text)

    def in_call(self, text: str) -> str:
        """Places in quotes are left for `in_path`, once the text is parsed."""
        return re.sub(
            f"{_PYTHON_TEXT}|{_PLACE}", lambda match: repr(self[match["name"]]) if match["name"] else match[0], text
        )

    def _filled(self, text: str, spelled: Callable[[Any], str]) -> str:
        return re.sub(_PLACE, lambda match: spelled(self[match["name"]]), text)


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    if not isinstance(value, str | int | float | date):
        raise ArchiveSparkError(f"'{name}' is {value!r:.80}. Use text, a number, true or false, a date or a list.")
    return value.isoformat() if isinstance(value, date) else value


def _like(name: str, default: Any, value: Any) -> Any:
    """Text from a command line takes the type of the default."""
    if not isinstance(value, str) or isinstance(default, str):
        return value
    if isinstance(default, list):
        return [_like(name, next(iter(default), ""), item.strip()) for item in value.split(",")]
    with suppress(tomllib.TOMLDecodeError):
        parsed = tomllib.loads(f"value = {value.lower()}")["value"]
        if type(parsed) in ((bool,) if isinstance(default, bool) else (int, float)):
            return parsed
    raise ArchiveSparkError(f"'{name}' cannot be {value!r}. Pass a value like its default, {_sql(default).lower()}.")


def _sql(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_sql, value))})"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"({value})" if value < 0 else str(value)  # two minus signs would start a comment

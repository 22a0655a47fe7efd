"""Reads a job file, and names the key of each mistake in its form."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.parameters import Parameters
from archivespark_py.storage.files import absolute, is_remote

VERSION = 1
_MOST_BYTES = 8 << 20
_PLAIN_FORM = 'Write key = "text", with straight quotes and plain spaces, or start a remark with #.'
_IDLE_SEED = "there is no `sample` for it here. Move it beside or above one."

type Table = Mapping[str, Any]


@dataclass(frozen=True)
class _Kind:
    """What a key may hold. The elements of a list are always text."""

    types: tuple[type, ...]
    description: str


_TEXT = _Kind((str,), "text in quotes")
_TEXTS = _Kind((str, list), 'text in quotes, or a list such as ["a", "b"]')
_FLAG = _Kind((bool,), "true or false, without quotes")
_WHOLE = _Kind((int,), "a whole number, without quotes")
_TABLE = _Kind((dict,), "a table, such as { name = value }")

_STEP_KEYS = {
    "enrich": _Kind((str, list, dict), 'a list such as ["Entities"], or a table such as { names = "Entities" }'),
    "sample": _Kind((int, float), "a number of rows or a fraction, without quotes"),
    "distinct": _Kind((bool, str, list), "true, or a list of columns"),
    **dict.fromkeys(("where", "filter", "explode", "select", "sort"), _TEXTS),
    **dict.fromkeys(("function", "one_per", "sql"), _TEXT),
    **dict.fromkeys(("valid_pages", "latest", "earliest"), _FLAG),
    **dict.fromkeys(("seed", "limit"), _WHOLE),
}
_OUTPUT_KEYS = {"path": _TEXT, "format": _TEXT, "table": _TEXT, "options": _TABLE} | _STEP_KEYS
_JOB_KEYS = _STEP_KEYS | {
    "output": _Kind((list, dict), "tables that each start with [[output]]"),
    **dict.fromkeys(("source", "warc", "modules", "uses"), _TEXTS),
    **dict.fromkeys(("spec", "manifest"), _TEXT),
    **dict.fromkeys(("parameters", "limits"), _TABLE),
    **dict.fromkeys(("version", "workers"), _WHOLE),
    "strict": _FLAG,
}


@dataclass(frozen=True)
class Job:
    """`settings` are the keys above the first `[[output]]`."""

    path: Path
    text: str
    settings: Table
    outputs: list[Table]
    parameters: Parameters

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def has_code(self) -> bool:
        return any(key in table for table in (self.settings, *self.outputs) for key in ("modules", "spec", "enrich"))

    def location(self, text: str) -> str:
        """A path of the file as an absolute one, or its URL."""
        text = self.parameters.in_path(text).strip()
        if not text:
            raise ArchiveSparkError("the path is empty. Name a file or folder.")
        if re.search(r"[\x00-\x1f]", text):
            raise ArchiveSparkError(f"{text!r} holds a control character. In a path, write / for \\.")
        return absolute(text if is_remote(text) else self.folder / os.path.expanduser(text.replace("\\", "/")))

    def local_path(self, text: str) -> str:
        """For what the job writes."""
        if is_remote(location := self.location(text)):
            raise ArchiveSparkError(f"a job cannot write to '{location}'. Name a local path, and copy it afterwards.")
        return os.path.realpath(location)

    def locations(self, key: str) -> list[str]:
        with self.at(key):
            return [self.location(text) for text in as_list(self.settings.get(key, []))]

    def relative(self, location: str | Path) -> str:
        """How a manifest names a file, so that the job's folder can move."""
        if is_remote(path := str(location)):
            return path
        if path.startswith(inside := f"{self.folder}{os.sep}"):
            return path.removeprefix(inside).replace(os.sep, "/")
        return Path(os.path.relpath(path, self.folder) if Path(path).drive == self.folder.drive else path).as_posix()

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Puts the file's name and the key before an error."""
        try:
            yield
        except ArchiveSparkError as error:
            raise _mistake(self.path, key, str(error)) from error.__cause__


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def output_key(number: int, key: str) -> str:
    return f"output[{number + 1}].{key}"


def suggestion(word: str, choices: Mapping[str, Any] | list[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), 1) or difflib.get_close_matches(word.lower(), list(choices))
    return f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(sorted(choices))}."


def read_job(location: str | os.PathLike[str], given: Mapping[str, Any]) -> Job:
    path = Path(absolute(location))
    path = path.parent.resolve() / path.name
    text, settings = _parsed(path)
    if isinstance(version := settings.get("version", VERSION), int) and version != VERSION:
        raise _mistake(path, "version", f"this release reads version {VERSION}, not {version}. Upgrade the library.")
    _check(path, settings, _JOB_KEYS, "")
    outputs = settings.pop("output", [])
    outputs = [outputs] if isinstance(outputs, dict) else outputs
    if not outputs:
        raise _mistake(path, "output", 'there is none. Add a line [[output]] and, below it, path = "pages/".')
    for number, output in enumerate(outputs):
        _check(path, output, _OUTPUT_KEYS, output_key(number, ""))
        if "seed" in output and "sample" not in output:
            raise _mistake(path, output_key(number, "seed"), _IDLE_SEED)
        if "path" not in output:
            raise _mistake(path, output_key(number, "path"), 'it is missing. Add one, such as path = "pages/".')
    if ("source" in settings) == ("spec" in settings):
        raise _mistake(path, "source", 'a job needs either this or `spec`, as in source = "crawl/*.warc.gz".')
    if "warc" in settings and "spec" in settings:
        raise _mistake(path, "warc", "it goes with `source`. Name the archives in the call of `spec` instead.")
    if "seed" in settings and not any("sample" in table for table in (settings, *outputs)):
        raise _mistake(path, "seed", _IDLE_SEED)
    try:
        return Job(path, text, settings, outputs, Parameters.of(settings.get("parameters", {}), given))
    except ArchiveSparkError as error:
        raise _mistake(path, "parameters", str(error)) from None


def _parsed(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise ArchiveSparkError(f"'{path}' is over {_MOST_BYTES >> 20} MB, too large for a job. Pass a TOML file.")
        text = html_to_unicode("text/plain; charset=utf-8", data)[1].replace("\r\n", "\n")
        if "\ufffd" in text:
            raise ArchiveSparkError(f"'{path}' is not UTF-8 text. If it is a job file, save it as UTF-8.")
        return text, tomllib.loads(text)
    except OSError as error:
        raise ArchiveSparkError(f"Cannot read the job '{path}': {error.strerror}. Check the path.") from None
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        cure = "Write / for \\, or put the text in 'single quotes'." if "\\" in line else _PLAIN_FORM
        raise ArchiveSparkError(f"{path.name}, line {error.lineno}, `{line:.80}`: {error.msg}. {cure}") from None
    except RecursionError:
        raise ArchiveSparkError(f"'{path}' nests too deeply for a job. Pass a job file.") from None


def _check(path: Path, table: Table, kinds: Mapping[str, _Kind], prefix: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            cure = suggestion(key, kinds)
            if key in _JOB_KEYS | _OUTPUT_KEYS:
                cure = "Move it above the first [[output]]." if prefix else "Move it below an [[output]] line."
            raise _mistake(path, prefix + key, f"there is no such key here. {cure}")
        items = value.values() if key == "enrich" and type(value) is dict else value if type(value) is list else ()
        item_type = dict if key == "output" else str
        if type(value) not in kinds[key].types or any(type(item) is not item_type for item in items):
            raise _mistake(path, prefix + key, f"{value!r:.80} does not fit. Write {kinds[key].description}.")
    if table.get("latest") and table.get("earliest"):
        raise _mistake(path, prefix + "earliest", "`latest` leaves only one capture of each URL. Keep one of the two.")


def _mistake(path: Path, key: str, message: str) -> ArchiveSparkError:
    return ArchiveSparkError(f"{path.name}, key `{key}`: {message}")

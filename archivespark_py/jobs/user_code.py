"""The Python in a job: its modules, and calls such as `HtmlText.of(Html.first("h1"))`."""

import ast
import operator
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import archivespark_py
from archivespark_py import enrichments
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, suggestion

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"
_NOT_FOR_CALLS = ("load", "run_job", "get_content", "getContent", "ArchiveSpark", "WebArchive")


@contextmanager
def importing_from(job: Job) -> Iterator[None]:
    """Lets the job's modules import their neighbours, and forgets those afterwards, so that an edit takes effect."""
    if not (folders := _folders(job)):
        yield
        return
    known, path, setting = neighbours(job), list(sys.path), os.environ.get(_NO_BYTECODE)
    # Bytecode goes by a time in whole seconds, and so can outlive an edit. The variable is for the workers, and its
    # new value keeps out those of an earlier run, which may have imported a neighbour since edited.
    was_unwritten, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    os.environ[_NO_BYTECODE] = f"run-{os.urandom(4).hex()}"
    sys.path += folders
    for name in known:
        del sys.modules[name]
    try:
        yield
    finally:
        for name in neighbours(job):
            del sys.modules[name]
        sys.modules.update(known)
        sys.path[:], sys.dont_write_bytecode = path, was_unwritten
        del os.environ[_NO_BYTECODE]
        if setting:
            os.environ[_NO_BYTECODE] = setting


def neighbours(job: Job) -> dict[str, ModuleType]:
    """The imported modules and packages that lie beside the job's modules."""
    folders = _folders(job)

    def is_beside(name: str, module: ModuleType) -> bool:
        file, top = getattr(module, "__dict__", {}).get("__file__") or "", name.partition(".")[0]
        homes = tuple(f"{folder}{os.sep}{top}{after}" for folder in folders for after in (".py", os.sep))
        return top != "archivespark_py" and file.startswith(homes)

    return {name: module for name, module in list(sys.modules.items()) if is_beside(name, module)} if folders else {}


def code_files(job: Job) -> list[Path]:
    """The modules, and the neighbours that they import, even inside a function that only a worker calls."""
    modules = module_paths(job)
    found = [*modules, *(Path(str(module.__file__)) for module in neighbours(job).values())]
    for path in found:
        for name in set(_imported_names(path)) - {"archivespark_py"}:
            places = (Path(folder, name) for folder in _folders(job))
            files = (file for place in places for file in (place.with_suffix(".py"), *place.rglob("*.py")))
            found += [file for file in files if file not in found and file.is_file()]
    return [*modules, *sorted(set(found) - set(modules))]


def _imported_names(path: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # a file that is no valid Python imports nothing
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _folders(job: Job) -> list[str]:
    return list(dict.fromkeys(str(path.parent) for path in module_paths(job)))


def module_paths(job: Job) -> list[Path]:
    return [Path(path if path.endswith(".py") else f"{path}.py") for path in job.locations("modules")]


class Names:
    """What the names in a job stand for: those of its modules, else those of the library."""

    def __init__(self, job: Job) -> None:
        self._parameters = job.parameters
        self.own: dict[str, Any] = {}
        with job.at("modules"):
            for path in module_paths(job):
                if not path.is_file():
                    raise ArchiveSparkError(f"'{path}' does not exist. Name a Python file, from the job's folder.")
                with users_mistakes():
                    self.own |= runpy.run_path(str(path), run_name="archivespark_job")

    def __getitem__(self, name: str) -> Any:
        homes = {known: home for home in (archivespark_py, enrichments) for known in dir(home)}
        choices = [known for known in (*self.own, *homes) if known[0] != "_" and known not in _NOT_FOR_CALLS]
        if name not in choices:
            raise ArchiveSparkError(
                f"'{name}' is neither built in nor in one of the job's `modules`. {suggestion(name, choices)}"
            )
        return self.own[name] if name in self.own else getattr(homes[name], name)

    def evaluate(self, text: str) -> Any:
        with users_mistakes():
            return self._value(ast.parse(f"({self._parameters.in_call(text)}\n)", mode="eval").body)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return self._parameters.in_path(value) if isinstance(value, str) else value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.Name(name):
                return self[name]
            case ast.Attribute(owner, name) if not name.startswith("_"):
                return getattr(self._value(owner), name)
            case ast.Call(function, arguments, keywords):
                options = {str(keyword.arg): self._value(keyword.value) for keyword in keywords}
                return self._value(function)(*map(self._value, arguments), **options)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left), self._value(right))
        raise ArchiveSparkError(
            f"`{ast.unparse(node)}` is more than names, calls and values. Compare in `where`, or write it in a module."
        )


@contextmanager
def users_mistakes() -> Iterator[None]:
    """Any exception of a user's code as an error that tells where it arose."""
    try:
        yield
    except ArchiveSparkError:
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == "archivespark_job"]
        place = f" ({Path(own[-1][0].f_code.co_filename).name}, line {own[-1][1]})" if own else ""
        raise ArchiveSparkError(f"{type(error).__name__}: {error}{place}. Correct it.") from error

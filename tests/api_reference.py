"""Makes docs/api.md from the signatures and docstrings of the public names: `python -m tests.api_reference`."""

import dataclasses
import inspect
import re
from annotationlib import Format
from importlib import import_module
from pathlib import Path

from archivespark_py import Enrichment, col

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = ("archivespark_py", "archivespark_py.specs", "archivespark_py.enrichments", "archivespark_py.derivatives")
# Public, though no package above exports them.
OTHERS = {
    "archivespark_py.dataset.shaping": ["Groups"],
    "archivespark_py.notebook.markup": ["Display"],
    "archivespark_py.notebook.summary": ["Summary"],
    "archivespark_py.sample": ["write_sample_crawl"],
}
INTRODUCTION = """# API reference

Every public name, with the first paragraph of its docstring; `help(name)` has the rest. Each is listed once, under the
first module that has it. `python -m tests.api_reference` makes this page, and a test keeps it current.
"""


def reference():
    lines, seen = [INTRODUCTION], set()
    for module, names in ({package: import_module(package).__all__ for package in PACKAGES} | OTHERS).items():
        values = {name: getattr(import_module(module), name) for name in names}
        values = {name: value for name, value in values.items() if id(value) not in seen}
        seen.update(map(id, values.values()))
        classes = {name: value for name, value in values.items() if inspect.isclass(value) and members(value)}
        plain = {name: value for name, value in values.items() if name not in classes}
        plain |= {f"{name}.{key}": getattr(one, key) for name, one in values.items() for key in own_methods(one)}
        lines += [f"## `{module}`\n", *table(plain)] if values else []
        for name, one in classes.items():
            constructor = signature(one) if name.endswith(("Spec", "Archive")) and not has_factories(one) else ""
            lines += [f"### `{name}{constructor}`\n", f"{first_paragraph(one)}\n", *table(members(one))]
    return "\n".join(lines)


def own_methods(value):
    """Those of an enrichment such as `Html`."""
    is_special = isinstance(value, Enrichment) and type(value) is not Enrichment
    return [name for name in vars(type(value)) if name[0] != "_"] if is_special else []


def has_factories(kind):
    return any(name.startswith("from_") and name != "from_query_url" for name in dir(kind))


def members(kind):
    """What users call. For a spec, the contract is listed only under `DataSpec`."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("archivespark_py")]
    found = {name: value for base in reversed(ours) for name, value in vars(base).items() if name[0] != "_"}
    if kind.__name__.endswith("Spec") and kind.__name__ != "DataSpec":
        found = {name: value for name, value in found.items() if name.startswith("from")}
    found = {name: getattr(kind, name) for name in found if not is_field(kind, name)}
    return {name: one for name, one in found.items() if callable(one) or isinstance(one, property)}


def is_field(kind, name):
    return dataclasses.is_dataclass(kind) and name in {field.name for field in dataclasses.fields(kind)}


def table(values):
    """The first name of a value is its own, and the others are aliases."""
    names = {}
    for name in sorted(values, key=lambda name: (name != own_name(values[name]), name != name.lower())):
        names.setdefault(id(getattr(values[name], "__func__", values[name])), []).append(name)
    rows = []
    for name, *aliases in sorted(names.values(), key=lambda group: group[0].lower()):
        also = f" Also {', '.join(f'`{alias}`' for alias in aliases)}." if aliases else ""
        cells = (f"`{name}{signature(values[name])}`", first_paragraph(values[name]) + also)
        rows.append(f"| {' | '.join(cell.replace('|', r'\|') for cell in cells)} |")
    return ["| Name | Meaning |", "|---|---|", *rows, ""] if rows else []


def own_name(value):
    return str(getattr(value, "__name__", ""))


def signature(value):
    if isinstance(value, Enrichment):
        return signature(value.configure) if value.configure else ""
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if is_error or value is col or not callable(value):
        return ""
    parameters = inspect.signature(value, annotation_format=Format.STRING).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self" and one.name[0] != "_"]
    return str(inspect.Signature(bare)).replace("=<factory>", "=…")


def first_paragraph(value):
    if value is col:
        return "`polars.col`: the expression for a column."
    text = (value.__init__.__doc__ if inspect.isclass(value) and not value.__doc__ else value.__doc__) or ""
    return re.sub(r"\s+", " ", text.strip().partition("\n\n")[0])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

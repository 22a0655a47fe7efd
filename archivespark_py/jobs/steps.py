"""What each key of a job does to a dataset."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from archivespark_py import derivatives
from archivespark_py.dataset import Dataset
from archivespark_py.dataset.scope import explained
from archivespark_py.derivatives.table_names import TABLES, table_name
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.job_file import Job, Table, as_list, suggestion
from archivespark_py.jobs.user_code import Names, users_mistakes
from archivespark_py.plan.expressions import is_row_wise
from archivespark_py.plan.slots import Formula, with_inputs


def with_steps(dataset: Dataset, table: Table, prefix: str, job: Job, names: Names) -> Dataset:
    """Keys act in the order below, however they are written. `prefix` comes before a key's name in an error."""

    def sql(value: str | list[str]) -> list[str]:
        return [job.parameters.in_sql(text) for text in as_list(value)]

    steps: dict[str, Callable[[Dataset, Any], Dataset]] = {
        "table": _table,
        "enrich": lambda rows, value: _enriched(rows, value, names),
        "valid_pages": lambda rows, _: rows.keep_valid_pages(),
        "filter": lambda rows, value: rows.filter([names.evaluate(text) for text in as_list(value)]),
        "where": lambda rows, value: rows.filter(sql(value)),
        "function": lambda rows, name: _through_function(rows, name, job, names),
        "latest": lambda rows, _: rows.latest(),
        "earliest": lambda rows, _: rows.earliest(),
        "one_per": lambda rows, period: rows.one_per(period),
        "explode": lambda rows, value: rows.explode(as_list(value)),
        "sql": lambda rows, query: rows.sql(job.parameters.in_sql(query)),
        "select": lambda rows, value: _selected(rows, sql(value)),
        "distinct": lambda rows, value: rows.distinct([] if value is True else as_list(value)),
        "sample": lambda rows, size: rows.sample(size, seed=table.get("seed", job.settings.get("seed", 0))),
        "sort": lambda rows, value: _sorted(rows, sql(value)),
        "limit": lambda rows, count: rows.head(count),
    }
    for key, step in steps.items():
        if table.get(key, False) is not False:
            with job.at(prefix + key), users_mistakes():
                dataset = step(dataset, table[key])
                _rehearse(dataset)
    return dataset


def _rehearse(dataset: Dataset) -> None:
    """Polars notices some mistakes, such as text compared with a number, only when it runs. No rows are needed."""
    for slot in with_inputs(dataset._query.reads):
        schema = {source.id: source.dtype for source in slot.inputs if source.dtype is not None}
        is_typed = all(source.id in schema for source in slot.inputs)
        if isinstance(slot, Formula) and not slot.ours and is_typed and is_row_wise(slot.expression):
            with explained():
                slot.add_to(pl.LazyFrame(schema=schema)).collect(engine="in-memory")


def _table(dataset: Dataset, name: str) -> Dataset:
    if (name := table_name(name)) not in TABLES:
        raise ArchiveSparkError(f"there is no table '{name}'. {suggestion(name, TABLES)}")
    table: Dataset = getattr(derivatives.WebArchive(dataset), name)()
    return table


def _enriched(dataset: Dataset, value: str | list[str] | dict[str, str], names: Names) -> Dataset:
    if isinstance(value, dict):
        return dataset.enrich(**{name: names.evaluate(text) for name, text in value.items()})
    return dataset.enrich([names.evaluate(text) for text in as_list(value)])


def _through_function(dataset: Dataset, name: str, job: Job, names: Names) -> Dataset:
    """The function gets those of the job's parameters that it names."""
    function = names[name]
    wanted = inspect.signature(function).parameters
    result = function(dataset, **{key: value for key, value in job.parameters.values.items() if key in wanted})
    if not isinstance(result, Dataset):
        raise ArchiveSparkError(f"'{name}' returned {type(result).__name__}. Return the dataset, without running it.")
    if result._query.spec is not dataset._query.spec:
        raise ArchiveSparkError(f"'{name}' loads a source of its own. Build on the dataset that it is given.")
    return result


def _selected(dataset: Dataset, texts: list[str]) -> Dataset:
    """Bare names spare the import of the SQL parser."""
    if set(texts) <= {"*", *dataset._scope.names}:
        return dataset.select(texts)
    from archivespark_py.dataset.sql.clauses import selected

    return selected(dataset, [_as_sql(dataset, text) for text in texts])


def _sorted(dataset: Dataset, texts: list[str]) -> Dataset:
    keys = [re.sub(r"(?i)\s+(asc|desc)\s*$", "", text) for text in texts]
    directions = [text.removeprefix(key) for text, key in zip(texts, keys, strict=True)]
    if set(keys) <= {"*", *dataset._scope.names}:
        return dataset.sort(keys, descending=["desc" in direction.lower() for direction in directions])
    from archivespark_py.dataset.sql.clauses import ordered

    in_sql = [_as_sql(dataset, key) + direction for key, direction in zip(keys, directions, strict=True)]
    return ordered(dataset, in_sql)


def _as_sql(dataset: Dataset, text: str) -> str:
    """A column's name needs no quotes in a job, even one with dots or spaces."""
    if text in dataset._scope.names:
        return '"' + text.replace('"', '""') + '"'
    # SQL would take `url title` for the URL under another name.
    if len(words := re.split(r"[\s,;]+", text.strip())) > 1 and set(words) <= set(dataset._scope.names):
        raise ArchiveSparkError(f"'{text}' is several columns. Write a list: {json.dumps(words)}.")
    return text

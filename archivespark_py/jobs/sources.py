"""The files that a job's rows come from."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from archivespark_py.plan.query import Query
from archivespark_py.plan.steps import Join
from archivespark_py.specs import DataSpec
from archivespark_py.specs.collection import FileCollection
from archivespark_py.specs.combined import CombinedSpec
from archivespark_py.storage.files import File, is_remote, list_files


def queries_in(queries: Iterable[Query]) -> Iterator[Query]:
    """These, and all that they join or have cached."""
    for query in queries:
        yield query
        joined = [step.right for step in query.steps if isinstance(step, Join) and isinstance(step.right, Query)]
        yield from queries_in([*joined, query.stored.query] if query.stored else joined)


def specs_in(specs: Iterable[DataSpec]) -> list[DataSpec]:
    """Each once, and a combined one as its members."""
    members = (spec.specs if isinstance(spec, CombinedSpec) else [spec] for spec in specs)
    return list({id(spec): spec for some in members for spec in some}.values())


def files_of(spec: DataSpec) -> list[File]:
    """Only a collection's remote locations are listed: another's may be all of Common Crawl."""
    if isinstance(spec, FileCollection):
        return spec.files
    return [file for location in _local_locations(spec) for file in list_files(location)]


def would_read(spec: DataSpec, path: Path) -> bool:
    """Whether a folder or pattern of the spec takes in a file at this path, once there is one."""
    for location in _local_locations(spec):
        if os.path.exists(location):
            if path.is_relative_to(os.path.realpath(location)):
                return True
        elif any(place.full_match(location) for place in (path, *path.parents)):
            return True
    return False


def _local_locations(spec: DataSpec) -> list[str]:
    return [location for location in map(os.fspath, spec.locations) if not is_remote(location)]

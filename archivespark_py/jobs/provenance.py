"""All that a job's result depends on: its text, code, libraries, models and inputs."""

import json
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from archivespark_py import __version__, enrichments
from archivespark_py.credentials import redact
from archivespark_py.enrichments.base import Enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.ledger import checksum
from archivespark_py.jobs.preparing import Prepared
from archivespark_py.jobs.sources import files_of
from archivespark_py.jobs.user_code import code_files
from archivespark_py.plan.query import Query
from archivespark_py.plan.slots import Enriched, with_inputs
from archivespark_py.storage.files import is_remote, list_files

# Where the archives are and how many processes read them changes no row of a finished part.
_NOT_OF_THE_RESULT = ("source", "warc", "workers", "parameters")
_REQUIREMENT = re.compile(r"[\w.-]+(?=[^;]*$|.*extra == .(?:article|entities))")


def provenance(prepared: Prepared) -> dict[str, Any]:
    """The manifest's first fields. Finished parts serve as long as the `fingerprint` is the same."""
    job = prepared.job
    with job.at("uses"):
        used = [file.path for location in job.locations("uses") for file in list_files(location)]
        if remote := next(filter(is_remote, used), None):
            raise ArchiveSparkError(f"'{redact(remote)}' is not on this machine. Download it, and name the copy.")
    files = {job.relative(path): checksum(path) for path in (*map(str, code_files(job)), *used)}
    versions = {"libraries": _libraries(prepared), "models": dict(_models(prepared.queries))}
    settings = {key: value for key, value in job.settings.items() if key not in _NOT_OF_THE_RESULT}
    recipe = json.dumps([settings, job.outputs, job.parameters.values, files, versions], default=str)
    parameters = {name: _redacted(value) for name, value in job.parameters.values.items()}
    return {
        "job": {"file": job.path.name, "text": redact(job.text), "parameters": parameters, "files": files},
        **versions,
        "fingerprint": sha256(recipe.encode()).hexdigest(),
        "inputs": _inputs(prepared),
    }


def _redacted(value: Any) -> Any:
    return list(map(_redacted, value)) if isinstance(value, list) else redact(value) if type(value) is str else value


def _inputs(prepared: Prepared) -> list[dict[str, Any]] | None:
    """None for a source without files, such as a CDX server."""
    job, files = prepared.job, {file.path: file for spec in prepared.specs for file in files_of(spec)}.values()
    if not files:
        return None
    own = [
        str(path) for path in (job.path, prepared.manifest, *(path for one in prepared.outputs for path in one.paths))
    ]
    inside = tuple(path + os.sep for path in own)
    inputs = [file for file in files if file.path not in own and not file.path.startswith(inside)]
    return [{"path": redact(job.relative(file.path)), "size": file.size, "version": file.version} for file in inputs]


def _libraries(prepared: Prepared) -> dict[str, str]:
    """Ours, those that it needs, and those that the job's modules import by name."""
    versions = {"archivespark-py": __version__, "python": ".".join(platform.python_version_tuple()[:2])}
    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires("archivespark-py") or ():
            if match := _REQUIREMENT.match(requirement):
                versions |= _installed(match[0])
    own = prepared.names.own.values()
    homes = (one.__name__ if isinstance(one, ModuleType) else getattr(one, "__module__", None) for one in own)
    for name in sorted({home.partition(".")[0] for home in homes if isinstance(home, str)} - sys.stdlib_module_names):
        if name != "archivespark_py" and (version := getattr(sys.modules.get(name), "__version__", None)):
            versions.setdefault(name, str(version))
    return versions


def _installed(name: str) -> dict[str, str]:
    try:
        return {name: metadata.version(name)}
    except metadata.PackageNotFoundError:
        return {}


def _models(queries: Iterable[Query]) -> Iterator[tuple[str, str]]:
    read = [slot for query in queries for slot in query.reads]
    pending = [slot.enrichment for slot in with_inputs(read) if isinstance(slot, Enriched)]
    while pending:
        enrichment = pending.pop()
        pending += [source for source in enrichment.inputs if isinstance(source, Enrichment)]
        if enrichment.identity.startswith("archivespark_py.enrichments.entities."):
            assert isinstance(enrichment.function, partial)
            yield _spacy_model(enrichment.function.args[0])
        elif enrichment.identity.startswith("archivespark_py.enrichments.main_text."):
            model = Path(enrichments.__file__).with_name("extraction") / "model.npz"
            yield "main_text", f"sha256:{checksum(model)}"


def _spacy_model(name: str) -> tuple[str, str]:
    """One in a folder can be trained again under the same version, so its files speak for it."""
    if not os.path.isdir(name):
        return name, _installed(name).get(name, "not installed")
    checksums = " ".join(checksum(file.path) for file in list_files(name))
    return os.path.basename(name), f"sha256:{sha256(checksums.encode()).hexdigest()}"

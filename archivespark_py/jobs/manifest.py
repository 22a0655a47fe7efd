"""The manifest: what a job's outputs are, and what they were made from."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.jobs.ledger import Written
from archivespark_py.report import Problem, Report

FORMAT = "archivespark-manifest"
VERSION = 1


@dataclass(slots=True)
class JobReport(Report):
    """`fetched` and `bytes_read` tell of this run alone; the rest, of the outputs, whichever run did the work.

    Attributes:
        rows: The rows of each output, by its path from the job's folder.
        changed: Whether this run wrote anything.
        manifest: Its path; None after a dry run or a sample.
    """

    rows: dict[str, int] = field(default_factory=dict)
    changed: bool = False
    manifest: Path | None = None


@dataclass(frozen=True)
class Manifest:
    """docs/jobs.md describes the `fields`."""

    fields: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Manifest | None:
        if not path.exists():
            return None
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] != FORMAT:
                raise ValueError
            if fields["version"] > VERSION:
                raise ArchiveSparkError(f"'{path}' is from a newer release. Upgrade the library, or move the file.")
            manifest = cls(fields)
            manifest.report(path), list(manifest.files()), fields["run"]
        except ValueError, LookupError, TypeError, OSError:
            raise ArchiveSparkError(f"'{path}' is not a job's manifest. Move it, or set the key `manifest`.") from None
        return manifest

    def write(self, path: Path, work: Path) -> None:
        with (stage := work / "manifest").open("w", encoding="utf-8", errors="backslashreplace") as file:
            json.dump({"format": FORMAT, "version": VERSION} | self.fields, file, indent=2, ensure_ascii=False)
            file.write("\n")
            file.flush()
            os.fsync(file.fileno())
        stage.replace(path)

    def says(self, fields: dict[str, Any]) -> bool:
        return all(self.fields.get(key) == value for key, value in fields.items())

    def files(self) -> Iterator[tuple[str, Written]]:
        for output in self.fields["outputs"]:
            yield from ((file["path"], Written(file["size"], file["sha256"])) for file in output["files"])

    def report(self, path: Path) -> JobReport:
        rows = {output["path"]: output["rows"] for output in self.fields["outputs"]}
        problems = [Problem(**problem) for problem in self.fields["problems"]]
        return JobReport(
            self.fields["selected"], written=sum(rows.values()), problems=problems, rows=rows, manifest=path
        )

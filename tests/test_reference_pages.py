"""The manual's lists of names are true."""

import re
import tomllib

import archivespark_py
from archivespark_py import enrichments
from tests.api_reference import PAGE, reference


def test_api_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python -m tests.api_reference"


def test_every_public_name_has_a_docstring():
    assert re.findall(r"(?m)^\| `(.*)` \| (?: Also .*)? \|$", reference()) == []


def test_names_said_to_be_spelled_as_in_archivespark_exist():
    section = PAGE.with_name("archivespark.md").read_text(encoding="utf-8").split("## Spelled ")[1]
    rows = [re.findall(r"`(\w+)`", line) for line in section.splitlines() if line.startswith("| `")]
    owners = {owner: enrichments if owner == "enrichments" else getattr(archivespark_py, owner) for owner, *_ in rows}

    assert len(rows) > 5
    assert [name for owner, *names in rows for name in names if not hasattr(owners[owner], name)] == []


def test_table_of_layers_is_the_one_that_is_enforced():
    (contract,) = tomllib.loads((PAGE.parents[1] / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", PAGE.with_name("architecture.md").read_text(encoding="utf-8"))

    assert [" | ".join(re.findall(r"`(\w+)", cell)) for cell in first_cells] == contract["layers"]

"""Installed outside the checkout, from a wheel or a git URL, the package is whole and runs the README's example."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The sources without the two links, as a clone on Windows has them."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("archivespark_py", "specs", "enrichments"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "specs", "enrichments")
        )
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE", "pyspark_webarchive.py"):
        shutil.copy(ROOT / name, folder)
    return folder


def from_wheel(clone):
    """Built from the sdist, so that is tried too."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=clone)
    return next(clone.glob("dist/*.whl"))


def from_git_url(clone):
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (["init"], ["add", "--", ".", ":!dist"], ["commit", "-m", "Test"]):
        run(*git, *words)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [from_git_url, from_wheel])
def test_installed_package_runs_the_readme_example(clone, source, tmp_path):
    site = tmp_path / "site"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        source(clone),
    )
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    run(site / "bin" / "archivespark", "sample", **outside)
    shown = run(sys.executable, "-c", f"{example}\nimport archivespark_py.specs as s; print(s.__file__)", **outside)
    assert "Radio" in shown
    assert str(site) in shown
    assert (site / "pyspark_webarchive.py").exists()
    package = ROOT / "archivespark_py"
    sources = (path for path in package.rglob("*", recurse_symlinks=True) if path.is_file() and path.suffix != ".pyc")
    assert [path for path in sources if not (site / path.relative_to(ROOT)).exists()] == []

"""The examples in the manual run, top to bottom on each page, beside the sample crawl."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from archivespark_py.sample import write_sample_crawl
from tests.needs import need_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block is run unless its fence says `no-run`. One whose fence names a file, as in `toml job.toml`, is saved first.
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    write_sample_crawl(tmp_path / "sample-crawl")
    script = ["import subprocess as _subprocess"]
    for language, note, code in BLOCK.findall(page.read_text()):
        if "." in note:
            script.append(f"open({note!r}, 'w').write({code!r})")
        elif language == "python" and not note:
            script.append(code)
        elif language == "sh" and not note and code.startswith("archivespark "):
            script.append(f"_subprocess.run(['bash', '-ec', {code!r}], check=True)")
    need_for("\n".join(script))
    (tmp_path / "examples.py").write_text("\n".join(script))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    done = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text()))

    assert [target for target in targets if not (page.parent / target).exists()] == []

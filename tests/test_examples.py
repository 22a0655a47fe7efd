"""The notebooks in examples/ run offline, and show what the sample crawl holds."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "examples").glob("*.ipynb"))
LAST_WORDS = {
    "extract-text": "written=25, problems=[]",
    "index-a-crawl": "+ The first electric ferry has begun its trials",
    "query-common-crawl": "La météo marine",
    "scrape-articles": "Storm breaks the sea wall",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_clean_and_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)

    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(tmp_path)}}).execute()

    assert LAST_WORDS[path.stem] in notebook.cells[-1].outputs[-1].data["text/plain"]

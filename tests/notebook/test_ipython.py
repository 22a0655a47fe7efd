import pydoc

import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from archivespark_py import ArchiveSparkError, DataSpec, enrichments, has_language, load
from tests.archives import response


@pytest.fixture
def shell(warc, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    shell = InteractiveShell.instance()
    records = load(warc(response()))
    shell.push({"records": records, "record": records.peek(), "enrichments": enrichments, "Html": enrichments.Html})
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ('record["main', "main_text"),
        ('records["dom', "domain"),
        ("enrichments.MainT", "MainText"),
        ("Html.fi", "first"),
    ],
)
def test_tab_completes(shell, typed, offered):
    shell.Completer.use_jedi = False

    with provisionalcompleter():
        texts = [completion.text for completion in shell.Completer.completions(typed, len(typed))]

    assert [text for text in texts if offered in text]


def test_enrichment_has_its_own_help(shell):
    assert shell.object_inspect("enrichments.HtmlText")["docstring"].startswith("The text that a reader sees")
    assert "The text that a reader sees" in pydoc.render_doc(enrichments.HtmlText)


def test_show_displays_html_in_the_middle_of_a_cell(shell):
    with capture_output() as captured:
        shell.run_cell("records.select('title').show(); 1")

    assert "<td>Hi</td>" in captured.outputs[0].data["text/html"]


def test_every_column_has_help(warc, capsys):
    load(warc(response())).help()

    rows = [line.split(None, 2) for line in capsys.readouterr().out.splitlines()[2:-1]]
    assert {"url", "domain", "main_text", "error"} < {row[0] for row in rows}
    assert [row for row in rows if len(row) < 3] == []


def test_dataset_displays_without_reading():
    class Untouchable(DataSpec):
        def scan(self, partition, scan):
            raise AssertionError

    shown = load(Untouchable()).filter(has_language("fr")).select("url", "title")._repr_html_()

    assert "has_language(&#x27;fr&#x27;)" in shown
    assert "main_text" in shown


def test_column_by_key_is_checked_at_once(warc):
    records = load(warc(response()))

    assert records.filter(records["title"] == "Hi").count() == 1
    with pytest.raises(ArchiveSparkError, match="Did you mean 'title'"):
        records["titel"]

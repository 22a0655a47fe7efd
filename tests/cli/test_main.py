import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module

import pytest

from archivespark_py.cli.main import COMMANDS, _parser, main
from tests.archives import URL, response

COMMAND = [sys.executable, "-m", "archivespark_py"]


def on_terminal(*words):
    """All that a terminal would be sent."""
    ours, theirs = pty.openpty()
    sent = b""
    with subprocess.Popen([*COMMAND, *map(str, words)], stdout=theirs, stderr=theirs), open(ours, "rb", 0) as screen:
        os.close(theirs)
        with suppress(OSError):
            while chunk := screen.read(4096):
                sent += chunk
    return sent.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])

    examples = re.findall(rf"(?m)^  archivespark ({name}\b.*?)(?: [|&>].*)?$", capsys.readouterr().out)
    runs = {_parser(name).parse_args(shlex.split(example)).run for example in examples}
    assert runs == {import_module(f"archivespark_py.cli.{name}").run}


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-Ximporttime", *COMMAND[1:], "index", "-h"], capture_output=True, text=True)

    assert "--domain" in done.stdout
    assert not re.search(r"\| +(polars|numpy|pyarrow)\n", done.stderr)


def test_missing_source_fails_with_one_line(tmp_path, capsys):
    assert main(["count", str(tmp_path / "nothing.warc")]) == 1

    out, err = capsys.readouterr()
    assert (out, err.count("\n"), "nothing.warc" in err) == ("", 1, True)


def test_damage_gives_the_result_and_exit_code_3_or_with_strict_1(warc, capsys):
    path = warc(response())
    path.write_bytes(path.read_bytes() + b"rubbish" * 9)

    assert main(["count", str(path)]) == 3
    out, err = capsys.readouterr()
    assert (out, err.startswith("problem: ")) == ("1\n", True)
    assert main(["count", str(path), "--strict"]) == 1
    assert "Without --strict" in capsys.readouterr().err


def test_existing_output_is_refused_in_the_commands_terms(warc, tmp_path, capsys):
    words = ["summary", str(warc(response())), "-o", str(tmp_path / "page.html")]

    assert (main(words), main(words), main([*words, "--overwrite"])) == (0, 1, 0)
    assert "pass --overwrite" in capsys.readouterr().err
    assert "example.org" in (tmp_path / "page.html").read_text()


def test_index_goes_to_standard_output_sorted(warc, capsys):
    path = warc(response(URL + "b"), response(URL + "a"))

    assert main(["index", str(path), "--cdxj"]) == 0

    lines = capsys.readouterr().out.splitlines()
    assert [json.loads(line.split(" ", 2)[2])["url"] for line in lines] == [URL + "a", URL + "b"]


@pytest.mark.parametrize(
    "words",
    [["index"], ["sql", "-q", "SELECT * FROM records"], ["sql", "--format=json", "-q", "SELECT * FROM records"]],
    ids=" ".join,
)
def test_reader_that_leaves_early_causes_no_noise(warc, words):
    path = warc(*(response(f"{URL}{number:0500}") for number in range(400)))

    with subprocess.Popen([*COMMAND, *words, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "words",
    [
        ["index"],
        ["summary"],
        ["peek", "--select=url,title"],
        ["peek", "-n1", "--select=title"],
        ["sql", "--format=csv", "-q", "SELECT title FROM records"],
    ],
    ids=" ".join,
)
def test_archived_control_characters_never_reach_the_terminal(warc, words):
    noise = "\x1b[2J\x07\x9b"
    body = f"<meta charset=utf-8><title>a{noise}b".encode()
    path = warc(response(URL + noise, body=body), name=f"{noise}.warc.gz")
    path.write_bytes(path.read_bytes() + b"rubbish" * 9)

    sent = on_terminal(*words, path)

    assert sent.replace("\n", "").isprintable()
    assert r"\u001b[2J" in sent.partition("problem: ")[0]
    assert r"\u001b[2J" in sent.partition("problem: ")[2]


def test_piped_text_is_utf8_whatever_the_locale(warc):
    path = warc(response(body="<meta charset=utf-8><title>漢字".encode()))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}

    output = subprocess.check_output([*COMMAND, "peek", path, "--select", "title"], env=environment)

    assert json.loads(output) == {"title": "漢字"}


def test_closed_streams_are_no_failure_and_messages_stay_out_of_the_data(warc, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["count", "absent.warc"]) == 1
    assert not capsys.readouterr().out
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["count", str(warc(response()))]) == 0
    sys.stdout.close(), sys.stderr.close()


SLOW_JOB = """
source = "crawl.warc.gz"
modules = ["slow.py"]
output = [{ path = "out.csv", enrich = ["Slow"] }]
"""
SLOW_MODULE = """
import pathlib, time
from archivespark_py.enrichments import HtmlText
Slow = HtmlText.map("slow", lambda text: (pathlib.Path("started").touch(), time.sleep(50), text)[2], dtype=str)
"""


def test_sigterm_ends_a_waiting_command_at_once_and_leaves_no_scratch(warc, tmp_path):
    warc(response())
    (tmp_path / "job.toml").write_text(SLOW_JOB)
    (tmp_path / "slow.py").write_text(SLOW_MODULE)
    with subprocess.Popen([*COMMAND, "run", tmp_path / "job.toml"]) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.terminate()

        assert process.wait(20) == -signal.SIGTERM
    assert not (tmp_path / ".job.work" / "scratch").exists()
    assert not (tmp_path / "out.csv").exists()

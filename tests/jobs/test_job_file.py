import json
import re
from textwrap import dedent

import pytest

from archivespark_py import ArchiveSparkError, load
from archivespark_py.cli.main import main
from tests.archives import response, revisit

SOURCE, OUTPUT = "source = 'crawl'\n", "[[output]]\npath = 'pages/'\n"


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        (OUTPUT, "source", "needs either"),
        (SOURCE, "output", "[[output]]"),
        ("sorce = 'crawl'\n" + OUTPUT, "sorce", "Did you mean 'source'"),
        ("source = 'nowhere'\n" + OUTPUT, "source", "does not exist"),
        ('source = "crawl\\new"\n' + OUTPUT, "source", "write / for"),
        ("version = 2\nfuture = 1\n" + SOURCE + OUTPUT, "version", "Upgrade"),
        (SOURCE + "workers = 0\n" + OUTPUT, "workers", "1 or more"),
        (SOURCE + "limits = { minutes = 1 }\n" + OUTPUT, "limits", "minutes"),
        (SOURCE + "where = 'stauts = 200'\n" + OUTPUT, "where", "Did you mean 'status'"),
        (SOURCE + "where = 'timestamp > 2010'\n" + OUTPUT, "where", "is text"),
        (SOURCE + OUTPUT + "where = 'title = 3'", "output[1].where", "is text"),
        (SOURCE + "where = 'status = = 200'\n" + OUTPUT, "where", "syntax error"),
        (SOURCE + "where = 'year = ${year}'\n" + OUTPUT, "where", "[parameters]"),
        (SOURCE + "modules = 'absent.py'\n" + OUTPUT, "modules", "does not exist"),
        (SOURCE + "uses = 'absent.csv'\n" + OUTPUT, "uses", "does not exist"),
        (SOURCE + "warc = 'absent'\n" + OUTPUT, "warc", "does not exist"),
        ("spec = 'FileSpec(\"crawl\")'\nwarc = 'crawl'\n" + OUTPUT, "warc", "goes with `source`"),
        (SOURCE + "seed = 1\n" + OUTPUT, "seed", "no `sample`"),
        (SOURCE + "sample = 1\n" + OUTPUT + "seed = 1", "output[1].seed", "no `sample`"),
        (SOURCE + OUTPUT + "latest = true\nearliest = true", "output[1].earliest", "one of the two"),
        (SOURCE + OUTPUT + "select = 'url title'", "output[1].select", '["url", "title"]'),
        (SOURCE + OUTPUT + "select = 'url, title'", "output[1].select", '["url", "title"]'),
        (SOURCE + OUTPUT + "table = 'keep_images'", "output[1].table", "no table"),
        (SOURCE + OUTPUT + "select = 'lower(titel)'", "output[1].select", "Did you mean 'title'"),
        (SOURCE + OUTPUT + "select = 'DISTINCT url'", "output[1].select", "whole query"),
        (SOURCE + OUTPUT + "sort = 'url LIMIT 1'", "output[1].sort", "whole query"),
        (SOURCE + "[[output]]\npath = '.job.work/a.csv'", "output[1].path", "work folder"),
        (OUTPUT + SOURCE, "output[1].source", "above the first [[output]]"),
        (SOURCE + "[[output]]\nformat = 'csv'", "output[1].path", "missing"),
        (SOURCE + "[[output]]\npath = './'", "output[1].path", "holds the job"),
        (SOURCE + "[[output]]\npath = 'crawl/'", "output[1].path", "source"),
        (SOURCE + "[[output]]\npath = 'a.dat'", "output[1].format", "tells no format"),
        (SOURCE + "[[output]]\npath = 'a.csv'\nformat = 'parquet'", "output[1].format", "does not go with"),
        (SOURCE + OUTPUT + "[[output]]\npath = 'pages/a.csv'", "output[2].path", "lies in"),
        (SOURCE + OUTPUT + "[[output]]\npath = 'b/'\nselect = ['titel']", "output[2].select", "Did you mean 'title'"),
        (SOURCE + OUTPUT + "format = 'parquett'", "output[1].format", "no format"),
        (SOURCE + OUTPUT + "select = [1]", "output[1].select", "text in quotes"),
        (SOURCE + OUTPUT + "latest = 'yes'", "output[1].latest", "true or false"),
        (SOURCE + OUTPUT + "enrich = ['Entitys']", "output[1].enrich", "Did you mean 'Entities'"),
        (SOURCE + OUTPUT + "enrich = ['Html.__class__']", "output[1].enrich", "more than names"),
        (SOURCE + OUTPUT + "filter = 'has_date(2008'", "output[1].filter", "SyntaxError"),
        (SOURCE + OUTPUT + "table = 'webpagse'", "output[1].table", "Did you mean 'webpages'"),
        (SOURCE + OUTPUT + "options = { colour = 1 }", "output[1].options", "colour"),
        (SOURCE + "[[output]]\npath = 'a.warc'\noptions = { colour = 1 }", "output[1].options", "colour"),
    ],
)
def test_a_mistake_is_named_with_its_key_before_any_work(project, text, key, hint):
    project.archive("a", "one")
    with pytest.raises(ArchiveSparkError, match=f"(?s)^job.toml, key `{re.escape(key)}`: .*{re.escape(hint)}"):
        project.run(text)
    assert sorted(path.name for path in project.folder.iterdir()) == ["crawl", "job.toml"]


def test_a_backslash_that_toml_forbids_is_named_with_its_line(project):
    with pytest.raises(ArchiveSparkError, match=r"line 2, `source = .*single quotes"):
        project.run('# mine\nsource = "crawl\\*.warc.gz"')


def test_a_file_in_another_encoding_is_refused_rather_than_guessed_at(project):
    project.job.write_text(f"{SOURCE}where = \"title = 'café'\"\n{OUTPUT}", "cp1252")
    with pytest.raises(ArchiveSparkError, match="save it as UTF-8"):
        project.run()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_runs_the_same(project, encoding):
    project.archive("a", "café", "tea")
    text = dedent(r"""
        source = 'crawl\*.warc.gz'
        where = '''
            status = 200
            AND title = 'café' '''
        [[output]]
        path = "out\\pages\\"
        select = ["title"]
    """)
    project.job.write_text(text, encoding, newline="\r\n")
    project.run()
    assert project.rows("out/pages") == [("café",)]


@pytest.mark.parametrize(
    "condition",
    [
        'where = "title = ${word} AND year IN ${years}"',
        "where = \"title LIKE '${word}%' AND year IN ${years}\"",
        "filter = ['has_url_pattern(\".*/${word}\")', 'has_date(${years}) & ~has_url(${word})']",
    ],
)
def test_a_parameter_stays_a_value(project, condition):
    word = "it's'or'1'='1"
    project.archive("a", project.page(word, "2019"), project.page(word, "2021"), "plain")
    project.write(
        "job.toml",
        f"{SOURCE}{condition}\n[parameters]\nword = 'plain'\nyears = [2020]\nname = 'a'\n"
        "[[output]]\npath = 'out-${name}/'\nselect = ['title', 'year']",
    )
    project.run()
    assert main(["run", str(project.job), "--set", f"word={word}", "--set", "years=2020,2021", "--set", "name=b"]) == 0
    assert (project.rows("out-a"), project.rows("out-b")) == ([("plain", 2020)], [(word, 2021)])
    assert sorted(path.name for path in project.folder.glob("*.json")) == ["job-a.manifest.json", "job-b.manifest.json"]


@pytest.mark.parametrize(("given", "hint"), [({"yaer": 1}, "not a parameter"), ({"year": "soon"}, "like its default")])
def test_a_wrong_parameter_is_refused(project, given, hint):
    with pytest.raises(ArchiveSparkError, match=f"key `parameters`: .*{hint}"):
        project.run(f"{SOURCE}parameters = {{ year = 2020 }}\n{OUTPUT}", given)


def test_a_function_from_a_notebook_runs_with_its_parameters_and_files(project):
    project.archive("a", "one", "two", "three")
    project.write("wanted.txt", "one two")
    project.write("wording.py", "def loud(text): return text.upper()")
    project.write(
        "study.py",
        """
        import wording
        from archivespark_py import col
        from archivespark_py.enrichments import Html, HtmlText

        def pages(records, mark):
            title = HtmlText.of(Html.first("title")).map("loud", lambda text: wording.loud(text) + mark, dtype=str)
            with open("wanted.txt") as file:
                wanted = file.read().split()
            return records.filter(col("title").is_in(wanted)).select("url", title=title)
        """,
    )
    job = (
        f"{SOURCE}modules = 'study.py'\nuses = 'wanted.txt'\nparameters = {{ mark = '!' }}\n{OUTPUT}function = 'pages'"
    )
    project.run(job)
    assert project.titles() == ["ONE!", "TWO!"]
    project.write("wording.py", "def loud(text): return text.title()")
    project.run()
    assert project.titles() == ["One!", "Two!"]
    project.write("wanted.txt", "three")
    project.run()
    assert project.titles() == ["Three!"]
    assert list(project.manifest["job"]["files"]) == ["study.py", "wording.py", "wanted.txt"]


def test_a_function_must_build_on_the_source_of_the_job(project):
    project.archive("a", "one")
    project.write("mine.py", "import archivespark_py as asp\ndef pages(records): return asp.load('crawl')")
    with pytest.raises(ArchiveSparkError, match="key `function`: 'pages' loads a source of its own"):
        project.run(f"{SOURCE}modules = 'mine.py'\nfunction = 'pages'\n{OUTPUT}")


def test_an_error_in_a_module_is_named_with_its_line(project):
    project.write("mine.py", "x = 1\ny = z")
    with pytest.raises(ArchiveSparkError, match=r"key `modules`: NameError.*\(mine.py, line 2\)"):
        project.run(f"{SOURCE}modules = 'mine.py'\n{OUTPUT}")


def test_a_seed_at_the_top_serves_an_outputs_sample(project):
    project.archive("a", *map(str, range(20)))
    project.run(f"{SOURCE}seed = 5\n{OUTPUT}select = ['url', 'title']\nsample = 4")
    assert project.titles() == load(project.folder / "crawl").sample(4, seed=5).map_values("title")


def test_select_and_sort_are_read_as_in_a_whole_query(project):
    project.archive("a", project.page("old", "2019"), project.page("new", "2021"), response(body=b"<p>untitled"))
    outputs = ["TITLE", "year / 2 AS half", "status = '200' AS ok", "datetime >= '2021-01-01' AS late"]
    project.run(f"{SOURCE}{OUTPUT}select = {json.dumps(outputs)}\nsort = ['Title NULLS FIRST']")

    query = f"SELECT {', '.join(outputs)} FROM records ORDER BY Title NULLS FIRST"
    assert project.rows() == load(project.folder / "crawl").sql(query).to_polars().rows()
    assert project.rows()[1:] == [("new", 1010.5, True, True), ("old", 1009.5, True, False)]


def test_sql_in_select_and_sort_keeps_the_capture_and_dotted_names(project):
    project.archive("a", "bb", "a", "ccc")
    project.run("""
        source = "crawl"
        enrich = ['HtmlText.of(Html.first("title"))']
        [[output]]
        path = "pages/"
        select = ["payload.string.html.title.text", "length(title) AS letters -- not bytes"]
        sort = ["length(url) DESC"]
        [[output]]
        path = "nested.jsonl"
        sort = ["-length(title)"]
    """)

    assert project.rows() == [("ccc", 3), ("bb", 2), ("a", 1)]
    first = json.loads((project.folder / "nested.jsonl").read_text().splitlines()[0])
    assert (list(first), first["record"]["originalUrl"]) == (["record", "payload"], "http://example.org/ccc")


def test_a_star_selects_the_columns_so_far(project):
    project.archive("a", "one")
    project.run(f"{SOURCE}{OUTPUT}select = ['*', 'title']")
    [row] = project.rows()
    assert (len(row), row[0], row[-1]) == (12, "org,example)/one", "one")


def test_a_dry_run_prints_what_is_left_and_writes_nothing(project, capsys):
    project.archive("a", "one", "two")
    project.run(project.PAGES, dry_run=True)
    assert "would read 2 of 2 captures" in capsys.readouterr().out
    assert sorted(path.name for path in project.folder.iterdir()) == ["crawl", "job.toml"]
    project.run()
    project.run(dry_run=True)
    assert "Up to date" in capsys.readouterr().out
    project.archive("b", "three")
    project.run(dry_run=True)
    assert "would read 1 of 3 captures" in capsys.readouterr().out


def test_a_sample_reads_only_so_many_records_and_writes_nothing(project, capsys):
    project.archive("a", *(f"page{number}" for number in range(9)))
    report = project.run(project.PAGES + "sort = 'title'", sample=3)
    assert report.fetched == capsys.readouterr().out.count('"title":"page') == 3
    assert sorted(path.name for path in project.folder.iterdir()) == ["crawl", "job.toml"]


def test_a_sample_prints_no_control_character(project, capsys):
    project.archive("a", response(body="<meta charset=utf-8><title>\x9b2J\u202e</title>".encode()))
    project.run(project.PAGES, sample=1)
    assert r"\u009b2J\u202e" in capsys.readouterr().out


@pytest.mark.parametrize("flag", ["--sample", "--workers"])
def test_a_count_of_zero_is_a_usage_error(flag):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "job.toml", flag, "0"])


def test_the_command_exits_with_3_while_the_outputs_have_problems(project, capsys):
    project.archive("b", revisit())
    project.write("job.toml", project.PAGES)
    assert [main(["run", str(project.job)]) for _ in range(2)] == [3, 3]
    project.archive("a", response())
    assert main(["run", str(project.job)]) == 0
    assert "pages/: 2 rows" in capsys.readouterr().err

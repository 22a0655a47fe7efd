import shlex

import pytest

from archivespark_py.cli.main import main
from tests.archives import response

FRENCH = "<meta charset=utf-8><p>Les petits bateaux sont priés de rester au port jusqu'à la fin de la tempête.".encode()


@pytest.fixture
def crawl(warc):
    return warc(
        response("http://www.example.org/", "20080430"),
        response("http://www.example.org/", "2012", b"<p>The radio is on."),
        response("http://example.org/a,b.png", "2012", b"png", mime="image/png"),
        response("https://example.net/", "2015", FRENCH),
        response("http://example.com/gone", "2016", status=404),
    )


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("", 5),
        ("--pages", 3),
        ("--domain EXAMPLE.org", 3),
        ("--domain 'example.net, example.com,'", 2),
        ("--domain example.net --domain example.com", 2),
        ("--url example.org/a,b.png", 1),
        ("--url-prefix www.example.org/", 2),
        ("--url-pattern '.*[.]png'", 1),
        ("--date 2008,2015", 2),
        ("--date 'April 30, 2008'", 1),
        ("--date '30 April 2008, 2016'", 2),
        ("--from 2012", 4),
        ("--to 2012", 3),
        ("--from 2008-05 --to 2015", 3),
        ("--mime 'image/*'", 1),
        ("--status 4xx,301", 1),
        ("--language FR", 1),
        ("--content '(?i)RADIO'", 1),
        ("--where 'year > 2008' --where \"mime = 'text/html'\"", 3),
        ("--pages --domain example.org --date 2012", 1),
        ("--latest", 4),
        ("--limit 2", 2),
        ("--distinct is_revisit,meta --where 'NOT is_revisit'", 1),
    ],
)
def test_flags_choose_captures(crawl, capsys, flags, count):
    assert main(["count", str(crawl), *shlex.split(flags)]) == 0
    assert capsys.readouterr() == (f"{count}\n", "")


@pytest.mark.parametrize("flags", ["--status ok", "--date 01/02/2008", "--from 2012 --to 2008", "--domain ''"])
def test_bad_value_is_a_usage_error_that_names_its_flag(crawl, capsys, flags):
    assert main(["count", str(crawl), *shlex.split(flags)]) == 2
    assert f"argument {flags.split()[0]}" in capsys.readouterr().err


def test_verify_refuses_filters_instead_of_ignoring_them(crawl):
    with pytest.raises(SystemExit, match="2"):
        main(["verify", str(crawl), "--domain", "example.org"])

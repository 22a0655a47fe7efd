import json
from datetime import date
from importlib.util import find_spec

import pytest

import archivespark_py as asp
from archivespark_py import ArchiveSparkError
from archivespark_py.enrichments import Article
from tests.needs import need

STORY = (
    "The harbour board met on Tuesday and agreed that the old pier will be closed for the whole of the winter, "
    "so that the work on the new sea wall can be finished before the first of the summer ferries is due."
)
BODY = f"<nav><a href=/>Home</a></nav><article><p>{STORY}</p><p>It was the last time that they met there.</p></article>"
NOTICE = "Harbour Board (HB) - Annual Notice"


@pytest.fixture(autouse=True)
def newspaper():
    need(find_spec("newspaper"), "newspaper3k")


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


def json_ld(**fields):
    return f'<script type="application/ld+json">{json.dumps({"@type": "NewsArticle"} | fields)}</script>'


def test_an_article_has_all_its_fields(value):
    head = meta("author", "By Ann Lee and Bo McDonald") + meta("article:published_time", "2008-04-30T23:30:00-07:00")
    head += meta("Description", "Pier news") + meta("keywords", "pier, ferry") + meta("og:image", "/pier.jpg")
    article = value(Article, f"<title>Pier closes | Example</title>{head}{BODY}")
    body = article.pop("body")
    assert STORY in body
    assert "Home" not in body
    assert article == {
        "title": "Pier closes",
        "authors": ["Ann Lee", "Bo McDonald"],
        "publish_date": date(2008, 4, 30),
        "description": "Pier news",
        "keywords": ["pier", "ferry"],
        "top_image": "http://example.org/pier.jpg",
    }


def test_odd_metadata_gives_what_is_usable_and_the_body(value):
    odd = json_ld(author={"name": {"@value": "Ann Lee"}}, publisher="Gazette", image=7, datePublished={"a": 1})
    article = value(Article, f'<title></title><script type="application/ld+json">"text"</script>{odd}{BODY}')
    assert STORY in article["body"]
    assert [article[name] for name in ("title", "authors", "publish_date", "top_image")] == [
        None,
        ["Ann Lee"],
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        (f"<title>{NOTICE}</title><h1>{NOTICE}</h1>", NOTICE),
        (f"<title>{NOTICE}</title>", NOTICE),
        (f"<title>{NOTICE} - The Gazette</title>{meta('og:site_name', 'The Gazette')}", NOTICE),
        (f"<title>example.org | {NOTICE}</title>", NOTICE),
        (f"<title>Example</title><h1>{NOTICE}</h1>", NOTICE),
        ("<title>Example</title>", "Example"),
    ],
)
def test_only_a_demonstrable_site_name_is_stripped_from_the_title(value, markup, title):
    assert value(Article, markup + BODY)["title"] == title


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("20080430", date(2008, 4, 30)),
        ("Wed, 30 Apr 2008 10:00:00 GMT", date(2008, 4, 30)),
        ("April 3, 2008", date(2008, 4, 3)),
        ("03.04.2008", date(2008, 4, 3)),
        ("30/04/2008", date(2008, 4, 30)),
        ("03/04/2008", None),
        ("April 2008", None),
        ("2008-04", None),
        ("30 April", None),
        ("2008-02-30", None),
        ("0001-01-01T00:00:00Z", None),
    ],
)
def test_a_date_is_never_invented(value, stated, expected):
    assert value(Article, json_ld(datePublished=stated) + BODY)["publish_date"] == expected


@pytest.mark.parametrize(("path", "expected"), [("2008/04/30/pier", date(2008, 4, 30)), ("2008/04/10-piers", None)])
def test_a_url_gives_a_date_only_if_it_has_a_whole_one(value, path, expected):
    assert value(Article, BODY, url=f"http://example.org/{path}")["publish_date"] == expected


@pytest.mark.parametrize(
    ("markup", "authors"),
    [
        ('<p class="byline">By <b>Ann McLee</b>, 30 April 2008</p>', ["Ann McLee"]),
        ('<div id="comments"><p class="author">Angry Reader</p></div>', []),
        (json_ld(**{"author": {"@id": "#a"}, "@graph": [{"@id": "#a", "name": "Ann Lee"}]}), ["Ann Lee"]),
        (meta("article:author", "https://social.example/ann") + meta("DC.creator", "Lee, Ann"), ["Lee, Ann"]),
        (meta("citation_author", "Ann Lee") + meta("dc.creator", "Lee, Ann"), ["Ann Lee"]),
        ('<p itemprop="citation"><meta itemprop="author" content="A. Cited, "></p>', []),
        (meta("author", "Analysis by Ann Lee, Gazette Staff Writer"), ["Ann Lee"]),
        (meta("author", "Amt für Wald und Forst Nord"), ["Amt für Wald und Forst Nord"]),
        (meta("author", "Copyright Gazette Ltd"), []),
        ('<p class="byline">Posted on May 2, 2020 by Ann von Lee</p>', ["Ann von Lee"]),
    ],
)
def test_authors_are_the_articles_own(value, markup, authors):
    assert value(Article, markup + BODY)["authors"] == authors


def test_newspapers_body_is_found_in_the_pages_language(value):
    story = "Der Hafen wird im Winter geschlossen, weil die Arbeiten an der Mauer noch nicht zu Ende sind\x01und ruhen."
    body = value(Article(body="newspaper"), f"<div><p>{story}</p></div>")["body"]
    assert body == story.replace("\x01", " ")


def test_a_huge_forum_page_does_not_stall(shared):
    records = asp.load(shared / "corpus/archivesunleashed-aut/example.warc.gz")
    article = records.filter(asp.col("offset") == 1627561).select(Article.col).to_polars().item()
    assert "Forum" in article["title"]


def test_an_unknown_body_names_the_known_ones():
    with pytest.raises(ArchiveSparkError, match="'main_text' or 'newspaper'"):
        Article(body="goose")


def test_the_date_of_another_post_is_not_taken(value):
    def post(day, heading):
        return f'<article><{heading}>News</{heading}><time class="published" datetime="{day}"></time></article>'

    teasers = post("2001-01-01", "h2") + post("2002-02-02", "h2")
    cited = '<p itemprop="citation"><meta itemprop="datePublished" content="1988-03-03"></p>'
    assert value(Article, teasers + cited + BODY)["publish_date"] is None
    assert value(Article, teasers + post("2008-04-30", "h1"))["publish_date"] == date(2008, 4, 30)
    assert value(Article, teasers, url="http://example.org/2008/04/30/a")["publish_date"] == date(2008, 4, 30)

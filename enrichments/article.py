"""A page read as a news article or blog post."""

import re
from datetime import date
from typing import NamedTuple, TypedDict

from archivespark_py.enrichments.article_facts import Statements, authors, headline, publish_date, top_image
from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.document import Document, Node, as_tree
from archivespark_py.enrichments.extras import optional_library
from archivespark_py.enrichments.html import of_page
from archivespark_py.enrichments.language import language_of
from archivespark_py.enrichments.main_text import MainText
from archivespark_py.enrichments.metadata import description_in, keywords_in, split_keywords
from archivespark_py.enrichments.text import visible_text
from archivespark_py.enrichments.urls import Located, as_located
from archivespark_py.errors import ArchiveSparkError


class ArticleFields(TypedDict):
    title: str | None
    authors: list[str]
    publish_date: date | None
    description: str | None
    keywords: list[str]
    top_image: str | None
    body: str | None


class PageAndBody(NamedTuple):
    page: Located
    body: str | None


@of_page("newspaperText")
def _NewspaperText(node: Node) -> str:
    newspaper = optional_library("newspaper", needed_by="Article", extra="article")
    # newspaper3k finds the body by its stop words, and would look for English ones.
    language = language_of(visible_text(node))
    known = language in newspaper.utils.get_available_languages()
    article = newspaper.Article("", fetch_images=False, **{"language": language} if known else {})
    # lxml refuses to store control characters.
    article.download(input_html=re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", node.html))
    article.parse()
    return str(article.text)


def _fields(source: PageAndBody) -> ArticleFields:
    """The title, authors, publication date, description, keywords, top image and body. Nothing is fetched.

    The body is `MainText`; `Article(body="newspaper")` takes newspaper3k's.
    """
    said = Statements.of(source.page)
    return {
        "title": headline(said),
        "authors": authors(said),
        "publish_date": publish_date(said),
        "description": description_in(said.meta) or next(said.in_json_ld("description"), None),
        "keywords": keywords_in(said.meta) or split_keywords(",".join(said.in_json_ld("keywords"))),
        "top_image": top_image(said),
        "body": source.body,
    }


def _pair(page: Located, body: str | None) -> PageAndBody:
    return PageAndBody(page, body)


def _article(body: str = "main_text") -> Enrichment:
    bodies = {"main_text": MainText, "newspaper": _NewspaperText}
    if body not in bodies:
        raise ArchiveSparkError(f"Article has no body {body!r}. Use 'main_text' or 'newspaper'.")

    def with_body(source: Enrichment) -> Enrichment:
        if source.depth:
            raise ArchiveSparkError("Article reads one page, not each element of a list. Explode the list first.")
        tree = as_tree(source)
        return enrichment((), of=(as_located(tree), bodies[body].of(tree)))(_pair)

    return enrichment("article", of=Document, adapt=with_body, configure=_article)(_fields)


Article = _article()

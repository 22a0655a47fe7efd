"""An article's headline, authors, date and image, from what its page states. What it does not state stays null."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from html import unescape
from itertools import chain, islice, takewhile
from typing import Any, Self

from archivespark_py.enrichments.document import Element
from archivespark_py.enrichments.extras import optional_library
from archivespark_py.enrichments.html import title_of
from archivespark_py.enrichments.metadata import json_ld, linked, meta_by_name, meta_tags, well_formed
from archivespark_py.enrichments.text import one_line
from archivespark_py.enrichments.urls import Located, resolved
from archivespark_py.formats.hosts import domain_of, host_of

ARTICLE_TYPE = re.compile("Article|Posting|Report|Review$|Recipe")
TITLE_SEPARATOR = re.compile(r"(\s+(?:[-|/~:\u2013\u2014\u00b7\u2022\u00ab\u00bb>]|::|//)\s+|\s*[|\uff5c]\s*)")
AUTHOR_TAGS = ("citation_author", "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author", "byl")
BY = re.compile(
    r"(?i)^(?:(?:(?:posted|published)\b.*?|analysis|opinion|story|words|written) )?(?:by|von|par|por|door):?\s+"
)
NO_NAME = re.compile(r"(?i)^(?:https?:|www\.|\S+\.\w+/|copyright\b|©)|\b(?:posted|published|updated)\b")
JOB_TITLE = re.compile(r"(?i)\b(?:columnist|contributor|correspondent|editor|reporter|writer)\b")
# The words of a name that are written in lower case.
PARTICLES = {
    "al",
    "bin",
    "da",
    "de",
    "del",
    "della",
    "den",
    "der",
    "di",
    "do",
    "dos",
    "du",
    "la",
    "le",
    "ten",
    "van",
    "von",
}
BYLINES = '[rel~="author" i], [itemprop~="author" i], [class*="byline" i], [class*="author" i], [id*="byline" i]'
NOT_THE_ARTICLE = (
    'aside, nav, [itemprop~="citation" i], :not(html, body, article, main):is([id*="comment" i], [class*="comment" i])'
)
DATE_TAGS = (
    "article:published_time og:published_time datepublished rnews:datepublished originalpublicationdate "
    "article_date_original publication_date publishdate pubdate parsely-pub-date sailthru.date dc.date.issued "
    "dcterms.issued citation_publication_date dc.date date"
)
DATE_ELEMENTS = '[itemprop~="datePublished" i], time[pubdate], time.published, abbr.published'
YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)|(\d{4})(\d\d)(\d\d)(?:T|$|\d{4}$|\d{6}$)")
DATE_IN_PATH = re.compile(r"/((?:19|20)\d\d(?:/\d\d/\d\d(?![^/])|-\d\d-\d\d(?![^-/._])))")
# Longer texts are paragraphs that happen to be marked as a byline or a date.
PHRASE_CHARACTERS = 100
CANDIDATES = 20


@dataclass(frozen=True)
class Statements:
    """What a page says about itself. `things` are its JSON-LD objects."""

    page: Located
    meta: dict[str, str]
    things: list[dict[str, Any]]

    @classmethod
    def of(cls, page: Located) -> Self:
        tops = [thing for value in json_ld(page.node) for thing in _objects(value)]
        nested = [thing for top in tops for key in ("@graph", "mainEntity") for thing in _objects(top.get(key))]
        return cls(page, meta_by_name(page.node, outside=NOT_THE_ARTICLE), tops + nested)

    def in_json_ld(self, key: str, *, inner: str = "name", types: re.Pattern[str] = ARTICLE_TYPE) -> Iterator[str]:
        """The texts under `key` in the first object of these types that has any; of objects there, their `inner`."""
        by_id = {thing["@id"]: thing for thing in self.things if isinstance(thing.get("@id"), str) and inner in thing}
        for thing in self.things:
            if types.search(str(thing.get("@type"))) and (texts := list(_texts(thing.get(key), inner, by_id))):
                return iter(texts)
        return iter(())


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _texts(value: Any, inner: str, by_id: dict[str, Any], levels: int = 5) -> Iterator[str]:
    """Pages put a string, an object, a reference or a list of those wherever one of them belongs."""
    if isinstance(value, str):
        # In a URL, `&copy=1` is no character reference.
        if text := " ".join(well_formed(value if inner == "url" else unescape(value)).split()):
            yield text
    elif isinstance(value, list) and levels:
        for item in value:
            yield from _texts(item, inner, by_id, levels - 1)
    elif isinstance(value, dict) and levels:
        referred = by_id.get(str(value.get("@id")), {})
        content = value.get(inner) or value.get("@value") or referred.get(inner)
        yield from _texts(content, inner, {}, levels - 1)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def headline(said: Statements) -> str | None:
    """The whole title, less a part at either end that is demonstrably the site's name."""
    node = said.page.node
    headings = [text for heading in islice(node.iter_elements("h1"), CANDIDATES) if (text := one_line(heading))]
    sites = _site_names(said)
    titles = [
        title for title in (said.meta.get("og:title"), *said.in_json_ld("headline"), title_of(node), *headings) if title
    ]
    title = next((title for title in titles if _letters(title) not in sites), titles[0] if titles else None)
    if title is None or title in headings:
        return title
    parts = TITLE_SEPARATOR.split(title)
    # A site's name may hold a separator itself.
    for size in (3, 1):
        if len(parts) > size and _letters("".join(parts[-size:])) in sites:
            return "".join(parts[: -size - 1]) or title
        if len(parts) > size and _letters("".join(parts[:size])) in sites:
            return "".join(parts[size + 1 :]) or title
    return title


def _site_names(said: Statements) -> set[str]:
    host = host_of(said.page.url) or ""
    domain = domain_of(host) if host else ""
    names = (
        *(said.meta.get(name, "") for name in ("og:site_name", "application-name")),
        *said.in_json_ld("publisher"),
        *said.in_json_ld("name", types=re.compile("WebSite")),
        *(host, domain, domain.partition(".")[0]),
    )
    return set(map(_letters, names)) - {""}


def authors(said: Statements) -> list[str]:
    """The names in JSON-LD, else in meta tags, else in the bylines."""
    extractor = _newspaper_extractor()
    tags = list(meta_tags(said.page.node, outside=NOT_THE_ARTICLE))
    tagged = ((content for name, content in tags if name == wanted) for wanted in AUTHOR_TAGS)
    stated = next(filter(None, map(_names, chain([said.in_json_ld("author")], tagged))), None)
    return stated or _names(_in_bylines(said.page, extractor))


def _names(texts: Iterator[str]) -> list[str]:
    names: dict[str, str] = {}
    for text in texts:
        if len(text) <= PHRASE_CHARACTERS and (text := BY.sub("", text).strip(" ,;")) and not NO_NAME.search(text):
            for name in _split_names(text):
                names.setdefault(name.casefold(), name)
    return list(names.values())


def _split_names(text: str) -> list[str]:
    """`Ann Lee and Bo Chen` is two names, but `Lee, Ann` and `Marks and Spencer` are one."""
    parts = re.split(r",? (?:and|&|und|et|y) |[,;] ", text)
    people = [part for part in parts if not JOB_TITLE.search(part)]
    return people if people and all(map(_is_a_name, people)) else [text]


def _is_a_name(text: str) -> bool:
    words = [word for word in text.split() if word not in PARTICLES]
    return 2 <= len(words) <= 5 and not any(word.islower() for word in words)


@cache
def _newspaper_extractor() -> Any:
    newspaper = optional_library("newspaper", needed_by="Article", extra="article")
    return newspaper.extractors.ContentExtractor(newspaper.Config())


def _in_bylines(page: Located, extractor: Any) -> Iterator[str]:
    """newspaper3k's reading of the first byline that has a name. On the whole page it is slow, and adds commenters."""
    from lxml import etree

    for element in islice(page.node.select(BYLINES), CANDIDATES):
        if element.closest(NOT_THE_ARTICLE) or element.select_one(BYLINES):
            continue
        if len(text := one_line(element)) <= PHRASE_CHARACTERS and text.isprintable():
            found = extractor.get_authors(etree.Element("meta", name="author", content=BY.sub("", text)))
            if names := [name for words in found if (name := _name_as_written(words, text))]:
                return iter(names)
    return iter(())


def _name_as_written(words: str, byline: str) -> str | None:
    """newspaper3k changes the case of what it finds, and takes any run of words for a name."""
    written = re.search(re.escape(words), byline, re.IGNORECASE)
    parts = list(takewhile(lambda word: word in PARTICLES or not word.islower(), written[0].split() if written else []))
    while parts and parts[-1].islower():
        parts.pop()
    return " ".join(parts) if 2 <= len(parts) <= 4 and not parts[0].islower() else None


def publish_date(said: Statements) -> date | None:
    """The first date that is stated in full, in the publisher's own time zone."""
    stated = chain(
        said.in_json_ld("datePublished"),
        (said.meta[name] for name in DATE_TAGS.split() if name in said.meta),
        said.in_json_ld("datePublished", types=re.compile("Page")),
        (match[1] for match in DATE_IN_PATH.finditer(said.page.url.partition("?")[0])),
    )
    return next(filter(None, map(_whole_date, stated)), None) or _marked_up_date(said.page)


def _marked_up_date(page: Located) -> date | None:
    """Teasers for other posts have dates too. Where several differ, only one beside the main heading counts."""
    dated: dict[date, Element] = {}
    for element in islice(page.node.select(DATE_ELEMENTS), CANDIDATES):
        text = element.attr("datetime") or element.attr("content") or element.attr("title") or one_line(element)
        if not element.closest(NOT_THE_ARTICLE) and (day := _whole_date(text)):
            dated.setdefault(day, element)
    if len(dated) > 1:
        articles = ((day, element.closest("article")) for day, element in dated.items())
        return next((day for day, article in articles if article and article.select_one("h1")), None)
    return next(iter(dated), None)


def _whole_date(text: str) -> date | None:
    """None unless the text gives year, month and day, and in only one reading."""
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        if match := YEAR_FIRST.match(text):
            readings = {date(*(int(part) for part in match.groups() if part and part.isdigit()))}
        elif len(text) <= PHRASE_CHARACTERS and re.search(r"\b\d{4}\b", text):
            # A missing part comes from the default, so two defaults show it. With dots, the day always comes first.
            dotted = bool(re.match(r"\d\d?\.\d\d?\.", text))
            readings = {
                parse(text, default=datetime(2000, 1, 1), dayfirst=True, ignoretz=True).date(),
                parse(text, default=datetime(2004, 3, 3), dayfirst=dotted, ignoretz=True).date(),
            }
        else:
            return None
        # Publishing systems print the start of their calendar when they have no date.
        if len(readings) == 1 and (found := readings.pop()).year > 1000 and found != date(1970, 1, 1):
            return found
    return None


def top_image(said: Statements) -> str | None:
    """The image that the page offers for previews."""
    tagged = (said.meta.get(name) for name in ("og:image", "og:image:url", "twitter:image", "twitter:image:src"))
    stated = list(filter(None, chain(tagged, said.in_json_ld("image", inner="url"))))
    return next(filter(None, resolved(said.page.base, stated)), None) or linked(said.page, "image_src")

"""Links, and other URLs that a page holds."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypedDict

from archivespark_py.enrichments.anchors import Anchors, anchors_of
from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import Decoded, DecodedPayload, StringContent, page_url
from archivespark_py.enrichments.document import Document, Node, as_tree, markup_of, parse_decoded, plain_text
from archivespark_py.enrichments.html import matching

_QUERY = re.compile(r"(?is)(\s*+(?:(?=https?:|ftp:)|(?![a-z][a-z0-9+.-]*:))[^?#]*+\?)([^#]*+)(.*)")


class Link(TypedDict):
    url: str
    text: str


class ImageLink(TypedDict):
    url: str
    alt: str


class Located(NamedTuple):
    """A node, the URL of its page, and the URL that its links are relative to."""

    node: Node
    url: str
    base: str


def resolved(base: str, links: Sequence[str]) -> list[str | None]:
    """Each link as a browser would resolve it, or None if a browser could not follow it."""
    import can_ada

    parsed = can_ada.parse(base if can_ada.can_parse(base) else "about:invalid")
    urls: dict[str, str | None] = dict.fromkeys(links)
    for link in urls:
        try:  # noqa: SIM105, as `suppress` costs more than resolving
            urls[link] = str(parsed + link)
        except ValueError:
            pass
    return list(map(urls.get, links))


def _declared_base(node: Node) -> str | None:
    *_, page = node, *node.ancestors
    element = page.select_one("base[href]")
    return element.attr("href") if element else None


def _base(url: str, declared: str | None) -> str:
    [base] = resolved(url, [declared]) if declared else [None]
    # Browsers ignore a base that would run as a script.
    return url if not base or base.startswith(("data:", "javascript:")) else base


def _locate(node: Node, capture: Mapping[str, Any]) -> Located:
    url = page_url(capture)
    return Located(node, url, _base(url, _declared_base(node)))


def as_located(source: Enrichment) -> Enrichment:
    """With the URL in a step of its own, a revisit of the same URL keeps its original's values."""
    return enrichment((), of=as_tree(source), live=True)(_locate)


def _with_query_in(encoding: str, link: str) -> str:
    """A browser sends the query of a web address in the encoding of the page."""
    parts = None if link.isascii() else _QUERY.fullmatch(link)
    if not parts:
        return link
    from urllib.parse import quote

    query = re.sub(r"[^\0-\x7f]+", lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), parts[2])
    return parts[1] + query + parts[3]


def _anchors_of_node(node: Node) -> Anchors:
    markup = "" if plain_text(node) else node.html
    return anchors_of(markup.encode(errors="replace"))._replace(base=_declared_base(node))


@enrichment("string", of=DecodedPayload)
def _PageAnchors(page: Decoded) -> Anchors | None:
    if page.kind == "html":
        anchors = anchors_of(page.utf8)
        if not page.encoding or page.encoding.startswith("utf"):
            return anchors
        return anchors._replace(targets=[_with_query_in(page.encoding, target) for target in anchors.targets])
    tree = parse_decoded(page)
    return None if tree is None else _anchors_of_node(tree)


def _absolute(anchors: Anchors, capture: Mapping[str, Any]) -> Anchors:
    base = _base(page_url(capture), anchors.base)
    urls = resolved(base, anchors.targets)
    return Anchors(base, list(filter(None, urls)), list(compress(anchors.texts, urls)))


def _as_absolute(source: Enrichment) -> Enrichment:
    tree = as_tree(source)
    anchors = _PageAnchors if tree is Document else enrichment((), of=tree, live=True)(_anchors_of_node)
    return enrichment((), of=anchors)(_absolute)


# Two lists cost far less than a mapping for each link, so tables of links start from here.
PageLinks = _as_absolute(Document)


@enrichment("links", of=Document, adapt=_as_absolute)
def Links(anchors: Anchors) -> list[Link]:
    """The target and text of each `a` element, in order and with repeats. Targets are absolute."""
    return [{"url": url, "text": text} for url, text in zip(anchors.targets, anchors.texts, strict=True)]


@enrichment("imageLinks", of=Document, adapt=as_located)
def ImageLinks(page: Located) -> list[ImageLink]:
    """The absolute source and the alternative text of each `img` element."""
    # What a `template` holds is a pattern for scripts, with placeholders for URLs.
    patterns = set(page.node.select("template img[src]")) if page.node.select_one("template") else ()
    images = [image for image in matching("img[src]", page.node) if image not in patterns]
    urls = resolved(page.base, [image.attr("src") or "" for image in images])
    return [{"url": url, "alt": image.attr("alt") or ""} for image, url in zip(images, urls, strict=True) if url]


def _resolve(link: str, page: Located | None = None, *, capture: Mapping[str, Any]) -> str | None:
    return resolved(page.base if page else page_url(capture), [link])[0]


def _as_resolved(source: Enrichment) -> Enrichment:
    """A link made absolute: against the page that it was taken from, else against the capture's URL."""
    page, step = None, source
    while step.inputs and isinstance(step.inputs[0], Enrichment):
        step = step.inputs[0]
        if step.key == DecodedPayload.key:
            page = Document
        elif step.export is markup_of and not step.depth:
            page = step
    return enrichment((), of=(source, as_located(page)) if page else source)(_resolve)


@enrichment("absolute", of=StringContent, adapt=_as_resolved)
def AbsoluteUrl(url: str) -> str:
    """A link made absolute, honouring its page's `<base>`. Null if a browser could not follow it."""
    return url


@enrichment("SURT", of=StringContent, adapt=_as_resolved)
def SURT(url: str) -> str:
    """The key under which an index lists a link's target, such as `org,example)/x`."""
    from archivespark_py.formats.surt_keys import surt_key

    return surt_key(url)

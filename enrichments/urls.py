"""Links, and other URLs that a page holds."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.document import Document, Node, as_tree
from archivespark_py.enrichments.text import one_line


class Link(TypedDict):
    url: str
    text: str


class ImageLink(TypedDict):
    url: str
    alt: str


class Located(NamedTuple):
    """A node with the URL that its links are relative to."""

    node: Node
    base: str


def absolute(base: str, link: str) -> str | None:
    """A link resolved as a browser would; None if a browser could not follow it."""
    from ada_url import join_url

    try:
        return join_url(base, link)
    except ValueError:
        return None


def _locate(node: Node, capture: Mapping[str, Any]) -> Located:
    *_, page = node, *node.ancestors
    url = capture.get("url") or ""
    declared = page.select_one("base[href]")
    return Located(node, (declared and absolute(url, declared.attr("href") or "")) or url)


def as_located(source: Enrichment) -> Enrichment:
    return enrichment((), of=as_tree(source), dtype=object, live=True)(_locate)


@enrichment("links", of=Document, adapt=as_located)
def Links(page: Located) -> list[Link]:
    """The target and text of each `a` element, in order and with repeats. Targets are absolute."""
    return [
        {"url": url, "text": one_line(anchor)}
        for anchor in page.node.iter_elements("a", True)
        if (href := anchor.attr("href")) is not None and (url := absolute(page.base, href))
    ]


@enrichment("imageLinks", of=Document, adapt=as_located)
def ImageLinks(page: Located) -> list[ImageLink]:
    """The absolute source and the alternative text of each `img` element."""
    return [
        {"url": url, "alt": image.attr("alt") or ""}
        for image in page.node.iter_elements("img", True)
        if (source := image.attr("src")) is not None and (url := absolute(page.base, source))
    ]

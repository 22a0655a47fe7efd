"""Links, and other URLs that a page holds."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import StringContent, page_url
from archivespark_py.enrichments.document import Document, Element, Node, as_tree, markup_of
from archivespark_py.enrichments.html import matching
from archivespark_py.enrichments.text import one_line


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


def resolver(base: str) -> Callable[[str], str | None]:
    """A function that resolves a link as a browser would, or gives None if a browser could not follow it."""
    import can_ada

    parsed = can_ada.parse(base if can_ada.can_parse(base) else "about:invalid")

    def resolve(link: str) -> str | None:
        try:
            return str(parsed + link)
        except ValueError:
            return None

    return resolve


def _locate(node: Node, capture: Mapping[str, Any]) -> Located:
    *_, page = node, *node.ancestors
    url = page_url(capture)
    declared = page.select_one("base[href]")
    base = resolver(url)(declared.attr("href") or "") if declared else None
    # Browsers ignore a base that would run as a script.
    return Located(node, url, url if not base or base.startswith(("data:", "javascript:")) else base)


def as_located(source: Enrichment) -> Enrichment:
    """With the URL in a step of its own, a revisit of the same URL keeps its original's links."""
    return enrichment((), of=as_tree(source), live=True)(_locate)


def _on_page(selector: str, node: Node) -> list[Element]:
    """What a `template` holds is a pattern for scripts, with placeholders for URLs."""
    patterns = set(node.select(f"template {selector}")) if node.select_one("template") else ()
    return [element for element in matching(selector, node) if element not in patterns]


@enrichment("links", of=Document, adapt=as_located)
def Links(page: Located) -> list[Link]:
    """The target and text of each `a` element, in order and with repeats. Targets are absolute."""
    resolve = resolver(page.base)
    return [
        {"url": url, "text": one_line(anchor)}
        for anchor in _on_page("a[href]", page.node)
        if (url := resolve(anchor.attr("href") or ""))
    ]


@enrichment("imageLinks", of=Document, adapt=as_located)
def ImageLinks(page: Located) -> list[ImageLink]:
    """The absolute source and the alternative text of each `img` element."""
    resolve = resolver(page.base)
    return [
        {"url": url, "alt": image.attr("alt") or ""}
        for image in _on_page("img[src]", page.node)
        if (url := resolve(image.attr("src") or ""))
    ]


def _resolve(link: str, page: Located | None = None, *, capture: Mapping[str, Any]) -> str | None:
    return resolver(page.base if page else page_url(capture))(link)


def _resolved(source: Enrichment) -> Enrichment:
    """A link made absolute: against the page that it was taken from, else against the capture's URL."""
    page, step = None, source
    while step.inputs and isinstance(step.inputs[0], Enrichment):
        step = step.inputs[0]
        if step.key == StringContent.key:
            page = Document
        elif step.export is markup_of and not step.depth:
            page = step
    return enrichment((), of=(source, as_located(page)) if page else source)(_resolve)


@enrichment("absolute", of=StringContent, adapt=_resolved)
def AbsoluteUrl(url: str) -> str:
    """A link made absolute, honouring its page's `<base>`. Null if a browser could not follow it."""
    return url


@enrichment("SURT", of=StringContent, adapt=_resolved)
def SURT(url: str) -> str:
    """The key under which an index lists a link's target, such as `org,example)/x`."""
    from archivespark_py.formats.surt_keys import surt_key

    return surt_key(url)

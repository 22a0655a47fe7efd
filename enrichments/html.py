"""Elements of a page, their text and their attributes."""

import re
from dataclasses import fields, replace
from functools import partial

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import Decoded, DecodedPayload
from archivespark_py.enrichments.document import (
    Document,
    Element,
    Node,
    as_tree,
    markup_of,
    parse,
    parse_decoded,
    plain_text,
)
from archivespark_py.enrichments.text import text_of_markup, visible_text
from archivespark_py.errors import ArchiveSparkError

_END_OF_TITLE = re.compile(b"</(?i:title)>")

of_page = partial(enrichment, of=Document, live=True, adapt=as_tree)


def matching(selector: str, node: Node) -> list[Element]:
    """An element can match itself, as it would if its markup were parsed again."""
    import turbohtml

    found = node.select(selector)
    return [node, *found] if isinstance(node, turbohtml.Element) and node.matches(selector) else found


def _nth(selector: str, index: int, node: Node) -> Element | None:
    found = matching(selector, node)
    return found[index] if -len(found) <= index < len(found) else None


def _checked(selector: str) -> str:
    try:
        parse("").select(selector)
    except (TypeError, ValueError) as error:
        raise ArchiveSparkError(
            f"Html cannot use {selector!r}: {error}. Pass a tag name or a CSS selector, such as 'div.story > p'."
        ) from None
    return selector


def _element(selector: str, index: int = 0) -> Enrichment:
    if not isinstance(index, int):
        raise ArchiveSparkError(f"Html({selector!r}, {index!r}) needs a whole number. The first match is 0.")
    # Two matches of one selector need two names.
    name = f"{selector}[{index}]" if index else selector
    return of_page(("html", name), dtype=str, export=markup_of)(partial(_nth, _checked(selector), index))


class Elements(Enrichment):
    """The type of `Html`."""

    def first(self, selector: str) -> Enrichment:
        """The first element that matches a tag name or CSS selector."""
        return _element(selector)

    def all(self, selector: str) -> Enrichment:
        """The list of all elements that match a tag name or CSS selector."""
        return of_page(("html", selector), dtype=list[str], export=markup_of)(partial(matching, _checked(selector)))


_Root = replace(
    of_page(("html", "html"), dtype=str, export=markup_of)(partial(_nth, "html", 0)),
    configure=lambda selector="html", index=0: _element(selector, index),
    doc="The markup of the page's `html` element. `Html(selector, index)` is another element; the first is 0.",
)
Html = Elements(**{field.name: getattr(_Root, field.name) for field in fields(_Root)})


@enrichment(("string", "html", "body"), of=DecodedPayload)
def _UnparsedBody(page: Decoded) -> Decoded | None:
    return page if page.kind in ("html", "plain") else None


def _as_readable(source: Enrichment) -> Enrichment:
    return source if source is _UnparsedBody else as_tree(source)


@enrichment("text", of=_UnparsedBody, live=True, adapt=_as_readable)
def HtmlText(source: Node | Decoded) -> str:
    """The text that a reader sees, with one line for each block."""
    if not isinstance(source, Decoded):
        return plain_text(source) or visible_text(source)
    return (
        source.text.replace("\r\n", "\n") if source.kind == "plain" else text_of_markup(source.utf8, with_title=False)
    )


def title_of(node: Node) -> str | None:
    """The page's title on one line; null if it is missing or empty."""
    title = node.find("title")
    if title and title.namespace.value != "html":
        title = next((other for other in node.iter_elements("title") if other.namespace.value == "html"), None)
    return (" ".join(title.text.split()) or None) if title else None


@enrichment(("string", "html", "title", "text"), of=DecodedPayload)
def Title(page: Decoded) -> str | None:
    """The page's title on one line; null if it is missing or empty."""
    end = _END_OF_TITLE.search(page.utf8) if page.kind == "html" else None
    # The first end tag is nearly always the right one, which spares parsing the rest.
    if end and (title := title_of(parse(page.utf8[: end.end()].decode(errors="replace")))):
        return title
    tree = parse_decoded(page)
    return None if tree is None else title_of(tree)


def _attribute(name: str, node: Node) -> str | None:
    import turbohtml

    # Parsing wraps a string of markup in elements that it did not have.
    candidates = [node] if isinstance(node, turbohtml.Element) else node.iter_elements()
    values = (value for element in candidates for value in (element.attr(name), element.attr(name.lower())))
    return next((value for value in values if value is not None), None)


def HtmlAttribute(name: str) -> Enrichment:
    """The value of an element's attribute; by default, of the page's `html` element."""
    if not isinstance(name, str) or not name:
        raise ArchiveSparkError(f"HtmlAttribute({name!r}) needs an attribute's name, such as 'href'.")
    return of_page(("attributes", name), of=Html, dtype=str)(partial(_attribute, name))

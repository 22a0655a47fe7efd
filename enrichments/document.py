"""The parsed page, which all HTML enrichments of a record share."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import Decoded, DecodedPayload, StringContent, as_decoded
from archivespark_py.enrichments.payload import Payload
from archivespark_py.enrichments.tokens import with_end_tags

if TYPE_CHECKING:
    import turbohtml

# Aliases are evaluated on use, so annotations can name these types before the parser is imported.
type Node = turbohtml.Node
type Element = turbohtml.Element

# Browsers, too, show a text file as a page with one element that holds all of it.
PLAIN_TEXT_PAGE = "<plaintext data-text-file>"

# An HTML parser takes what follows XHTML's `<script src=x />` for the script.
_MAY_HAVE_SWALLOWED = "script[src]:not(:empty), iframe:not(:empty), textarea:not(:empty), body:empty"


def parse(markup: str) -> Node:
    import turbohtml

    parsed = partial(turbohtml.parse, positions=False, allow_declarative_shadow_roots=False)
    tree = parsed(markup)
    if tree.select_one(_MAY_HAVE_SWALLOWED) and "/>" in markup:
        mended = with_end_tags(markup.encode(errors="replace")).decode()
        return parsed(mended) if len(mended) > len(markup) else tree
    return tree


def markup_of(value: Any) -> Any:
    """The plain form of a node, or of a list of them."""
    return [markup_of(node) for node in value] if isinstance(value, list) else value and value.html


def _parse_xml(markup: str) -> Node:
    import turbohtml

    # CDATA sections would be left out of an element's text.
    markup = re.sub(r"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)", lambda section: turbohtml.escape(section[1]), markup)
    try:
        return turbohtml.parse_xml(markup.lstrip())
    except turbohtml.HTMLParseError:  # Many feeds are not well-formed, and the HTML parser takes anything.
        return parse(markup)


def parse_decoded(decoded: Decoded) -> Node | None:
    if decoded.kind == "code":
        return None
    if decoded.kind == "xml":
        return _parse_xml(decoded.text)
    return parse(PLAIN_TEXT_PAGE + decoded.text if decoded.kind == "plain" else decoded.text)


def _parse_payload(decoded: Decoded) -> Node | None:
    """The parsed page. Null for binary payloads, scripts, style sheets and JSON."""
    return parse_decoded(decoded)


Document = enrichment("string", of=DecodedPayload, dtype=str, export=markup_of)(_parse_payload)
_Parsed = enrichment((), of=Payload, dtype=str, export=markup_of, adapt=as_decoded)(parse_decoded)


def as_tree(source: Enrichment) -> Enrichment:
    """A tree or an element as it is; a string or bytes parsed."""
    if source.export is markup_of:
        return source
    return Document if source.key in (Payload.key, StringContent.key) else _Parsed.of(source)


def plain_text(node: Node) -> str | None:
    """The text, if this is the tree or the body of a text file."""
    body = node if getattr(node, "tag", None) == "body" else node.find("body")
    whole = next(body.iter_elements(), None) if body and len(body) == 1 else None
    return whole.text if whole and whole.matches("plaintext[data-text-file]") else None

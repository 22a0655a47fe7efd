"""XPath queries, on lxml's reading of the page."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import Decoded, DecodedPayload, StringContent, as_decoded
from archivespark_py.enrichments.payload import Payload
from archivespark_py.errors import ArchiveSparkError, RecordError

type Namespaces = tuple[tuple[str, str], ...]


def lxml_tree(decoded: Decoded) -> Any:
    """The root element; None if there is no markup."""
    from lxml import etree, html

    if decoded.kind not in ("html", "xml"):
        return None
    parser = (
        etree.XMLParser(encoding="utf-8", recover=True, huge_tree=True, resolve_entities=False)
        if decoded.kind == "xml"
        else html.HTMLParser(encoding="utf-8", huge_tree=True)
    )
    markup = decoded.text.lstrip().encode(errors="replace")
    root = etree.fromstring(markup, parser) if markup else None
    # At one of its limits lxml hands back the part that it has read, and raises nothing.
    for error in parser.error_log.filter_types(etree.ErrorTypes.ERR_RESOURCE_LIMIT):
        raise RecordError(f"lxml stopped before the end of the page: {error.message}")
    return root


def _as_lxml(source: Enrichment) -> Enrichment:
    if source.key in (Payload.key, StringContent.key):
        return enrichment("string", of=DecodedPayload)(lxml_tree)
    return enrichment((), of=as_decoded(source))(lxml_tree)


@cache
def _compiled(expression: str, namespaces: Namespaces) -> Any:
    from lxml import etree

    return etree.XPath(expression, namespaces=dict(namespaces), smart_strings=False)


def _evaluate(expression: str, namespaces: Namespaces, root: Any) -> Any:
    from lxml import etree, html

    try:
        result = _compiled(expression, namespaces)(root)
    except (etree.XPathError, TypeError, ValueError) as error:
        raise ArchiveSparkError(
            f"XPath cannot use {expression!r}: {error}. Pass an XPath 1.0 expression, such as '//a/@href'; "
            "declare prefixes with namespaces={'prefix': 'URI'}."
        ) from None
    if not isinstance(result, list):
        return result
    method = "html" if isinstance(root, html.HtmlElement) else "xml"
    markup = partial(etree.tostring, encoding="unicode", method=method, with_tail=False)
    return [markup(item) if etree.iselement(item) else str(item) for item in result]


def XPath(expression: str, *, namespaces: Mapping[str, str] | None = None) -> Enrichment:
    """The result of an XPath 1.0 expression on an HTML or XML payload.

    A path gives a list of strings, with elements as markup. `string()`, `count()` and tests give one value.
    """
    from lxml import etree

    evaluate = partial(_evaluate, expression, tuple(sorted((namespaces or {}).items())))
    # The type of an XPath result does not depend on the document.
    example = evaluate(etree.Element("html"))
    returns = list[str] if isinstance(example, list) else type(example)
    return enrichment(("xpath", expression), of=StringContent, dtype=returns, adapt=_as_lxml)(evaluate)

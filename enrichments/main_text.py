"""A page's main text: the article without the menus, teasers and comments around it."""

from archivespark_py.enrichments.base import Enrichment
from archivespark_py.enrichments.document import Node, plain_text
from archivespark_py.enrichments.html import of_page
from archivespark_py.errors import ArchiveSparkError


def main_text(node: Node) -> str:
    """The page's main text, one paragraph a line. `MainText(method="trafilatura")` asks that library instead."""
    from archivespark_py.enrichments.extraction.extractor import extract
    from archivespark_py.enrichments.extraction.model import bundled_model

    return plain_text(node) or extract(node, bundled_model())


def _by_trafilatura(node: Node) -> str:
    """The page's main text according to trafilatura, without comments."""
    from trafilatura import extract

    return plain_text(node) or extract(node.html, include_comments=False) or ""


def _with_method(method: str = "fast") -> Enrichment:
    if method == "fast":
        return MainText
    if method != "trafilatura":
        raise ArchiveSparkError(f"MainText has no method {method!r}. Use 'fast', the default, or 'trafilatura'.")
    return of_page("mainText", dtype=str, configure=_with_method)(_by_trafilatura)


MainText = of_page("mainText", dtype=str, configure=_with_method)(main_text)

"""A page's main text: the article without the menus, teasers and comments around it."""

from dataclasses import replace

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.payload import StringContent
from archivespark_py.errors import ArchiveSparkError


def _with_method(method: str = "trafilatura") -> Enrichment:
    if method != "trafilatura":
        raise ArchiveSparkError(f"MainText has no method {method!r}. Use 'trafilatura'.")
    return replace(MainText)


@enrichment("mainText", of=StringContent, configure=_with_method)
def MainText(page: str) -> str:
    """The page's main text, one paragraph a line."""
    from trafilatura import extract

    return extract(page, include_comments=False) or ""

"""The language of a text."""

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.html import HtmlText


@enrichment("language", of=HtmlText)
def Language(text: str) -> str | None:
    """The ISO 639-1 code of the text's language; null if the text does not tell."""
    from resiliparse.parse.lang import detect_fast

    language, _ = detect_fast(text)
    return None if language == "unknown" else str(language)

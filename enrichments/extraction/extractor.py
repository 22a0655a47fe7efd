"""From a parsed page to its main text."""

import re
import unicodedata

from turbohtml import Node

from archivespark_py.enrichments.extraction.layout import TAG_CODES, Layout
from archivespark_py.enrichments.extraction.model import Model

# Soft hyphens and zero-width spaces, which would hide a word from a search. Joiners are part of the spelling.
INVISIBLE = re.compile("[\xad\u200b\ufeff]")


def extract(root: Node, model: Model) -> str:
    """The blocks that the model chooses, each on its own line. Preformatted text keeps its lines and indents."""
    layout = Layout(root)
    if not layout.texts:
        return ""
    chosen = model.choose(layout)
    paragraphs = [
        layout.page.texts[block].strip("\n").rstrip() if tag == TAG_CODES["pre"] else layout.texts[block]
        for block, tag in zip(chosen.tolist(), layout.tag[chosen].tolist(), strict=True)
    ]
    return tidy("\n".join(paragraphs))


def tidy(text: str) -> str:
    """Text in the form in which people type it."""
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))

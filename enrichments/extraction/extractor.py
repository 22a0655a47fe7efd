"""From a parsed page to its main text."""

import unicodedata

from turbohtml import Node

from archivespark_py.enrichments.extraction.layout import TAG_CODES, Array, Layout
from archivespark_py.enrichments.extraction.model import Model
from archivespark_py.enrichments.extraction.vocabulary import LABELS

# Soft hyphens and zero-width spaces, which would hide a word from a search. Joiners are part of the spelling.
INVISIBLE = "\xad\u200b\ufeff"
PLAINLY_FRAME = [list(LABELS).index(group) for group in ("comments", "navigation", "footer", "overlay")]
SHORT_ARTICLE, LEAST_SHARE = 500, 0.15


def extract(root: Node, model: Model) -> str:
    """The blocks that the model chooses, each on its own line. Preformatted text keeps its lines and indents."""
    layout = Layout(root)
    if not layout.texts:
        return ""
    chosen = _without_frame(layout, model.choose(layout))
    paragraphs = [
        layout.page.texts[block].strip("\n").rstrip() if tag == TAG_CODES["pre"] else layout.texts[block]
        for block, tag in zip(chosen.tolist(), layout.tag[chosen].tolist(), strict=True)
    ]
    return tidy("\n".join(paragraphs))


def _without_frame(layout: Layout, chosen: Array) -> Array:
    """Beside a very short article, a comment or a cookie notice can look like the story. There, names decide."""
    boxes = layout.labelled[PLAINLY_FRAME][:, chosen]
    in_frame = boxes > 0
    if layout.headline is not None:
        in_frame &= (layout.start[boxes] > layout.headline) | (layout.end[boxes] <= layout.headline)
    article = chosen.compress(~in_frame.any(0))
    return article if LEAST_SHARE * layout.size[chosen].sum() < layout.size[article].sum() < SHORT_ARTICLE else chosen


def tidy(text: str) -> str:
    """Text in the form in which people type it."""
    for character in INVISIBLE:
        text = text.replace(character, "")
    return unicodedata.normalize("NFC", text)

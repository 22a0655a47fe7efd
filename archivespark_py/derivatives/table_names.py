"""The tables of `WebArchive`, as the command and jobs name them. Nothing here imports Polars."""

import re

_NAMES = (
    "all webpages main_text webgraph imagegraph domain_frequency domain_graph images pdfs audio videos spreadsheets "
    "presentation_program word_processor css html js json plain_text xml longitudinal_graph longitudinal_ids "
    "wat entities"
)
TABLES = _NAMES.split()


def table_name(word: str) -> str:
    """`web-graph`, `WebGraphExtractor` and `webgraph` are the same. `PlainTextExtractor` is the main text.

    A word that names no table comes back as it is.
    """
    letters = re.sub("[^a-z]", "", word.lower())
    if letters == "plaintextextractor":
        return "main_text"
    stem = re.sub("(information|files)?(extractor)?$", "", letters)
    return next((name for name in TABLES if name.replace("_", "") in (stem, stem + "s")), word)

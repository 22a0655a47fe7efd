"""The language of a text."""

from typing import Any

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.html import HtmlText

SAMPLE_CHARACTERS = 2000
PROSE_CHARACTERS = 200
PLAUSIBLE, CONFIDENT = 0.5, 0.9
CLOSE = 8

# turbohtml names languages by ISO 639-3.
_CODES = (
    "afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el eng:en "
    "epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka "
    "khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa pol:pl "
    "por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr "
    "ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu"
)
TWO_LETTER_CODES = {pair[:3]: pair[4:] for pair in _CODES.split()}


def language_of(text: str) -> str | None:
    """The ISO 639-1 code of the text's language; null if the text does not tell."""
    from resiliparse.parse.lang import detect_fast

    if not any(map(str.isalpha, text)):
        return None
    # The longest lines are prose, where the others are menus and names. Resiliparse's profiles are in lower case.
    lines = sorted(text.split("\n"), key=len, reverse=True)
    ranked: Any = detect_fast(" ".join(lines)[:SAMPLE_CHARACTERS].lower(), n_results=5)
    likely = [str(code) for code, distance in ranked if distance <= ranked[0][1] + CLOSE and code != "unknown"]
    if len(likely) == 1 and len(lines[0]) >= PROSE_CHARACTERS:
        return likely[0]
    # It is the faster and knows more languages, but needs more prose than a sentence or two.
    from turbohtml.detect import detect_language

    match = detect_language(text)
    other = TWO_LETTER_CODES.get(match.language or "")
    if [other] == likely[:1] or match.confidence >= (PLAUSIBLE if other in likely else CONFIDENT):
        return other
    return likely[0] if len(likely) == 1 else None


Language = enrichment("language", of=HtmlText)(language_of)

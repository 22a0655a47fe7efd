"""Markup with its tags taken out, and marks where its lines end.

Text needs no tree, and building one would double its cost. One compiled pattern follows the states of the HTML
Standard's tokenizer instead. Each repeat in it is possessive, so its time is linear.
"""

from functools import cache
from typing import Any

_BLOCKS = (
    "address article aside blockquote body button caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li listing main marquee menu nav ol "
    "optgroup option p plaintext pre search section select summary table tbody td textarea tfoot th thead title tr "
    "ul xmp"
)
BLOCKS = frozenset(_BLOCKS.split())
WITHOUT_TEXT = frozenset({"datalist", "iframe", "noembed", "noframes", "rp", "script", "style", "svg", "template"})

# Parsers drop NUL from a page, so it is free to serve as a mark.
LINE_END, PRE_STARTS, PRE_ENDS = "\0", "\0\1", "\0\2"

_SPACE = r"\t\n\f\r "
_NAME_ENDS = rf"(?=[{_SPACE}/>])"
_ATTRIBUTE_VALUE = rf"""=[{_SPACE}]*+(?:"[^"]*+"?+|'[^']*+'?+|[^{_SPACE}>]*+)"""
_REST_OF_TAG = rf"[^>=]*+(?:{_ATTRIBUTE_VALUE}[^>=]*+)*+>?+"
_TAG_ENDS = _NAME_ENDS + _REST_OF_TAG
# As in XHTML and SVG, `<script/>` before another tag holds nothing. In HTML it would swallow the page.
_OPENS = rf"{_TAG_ENDS}(?!(?<=/>)[{_SPACE}]*+<)"
_COMMENT = r"!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*+(?:--!?>)?)"
_DEEPEST_TEMPLATE = 5


def without_tags(markup: bytes, with_title: bool) -> bytes:
    """Of UTF-8. Comments go too, and all that an element `WITHOUT_TEXT` holds. Character references stay."""
    return bytes(_pattern(with_title).sub(b"${*MARK}$1", markup.replace(b"\0", b"")))


@cache
def _pattern(with_title: bool) -> Any:
    """What may follow a `<`. A token is replaced by its `(*:mark)` and its group."""
    import pcre2

    hidden, literal = ["style", "iframe", "noembed", "noframes"], ["textarea", "xmp"]
    (literal if with_title else hidden).append("title")
    unseen = "|".join([_script(), _COMMENT, *(f"{tag}{_OPENS}{_up_to(f'/{tag}')}" for tag in hidden)])
    tokens = (
        _block("div|li|p|ul"),  # the commonest, for speed
        f"/?+(?:a|span){_TAG_ENDS}",
        unseen,
        _template(unseen, _DEEPEST_TEMPLATE),
        # Without its end tag, a drawing must not take the rest of the page with it.
        *(f"{tag}{_OPENS}{_up_to(f'/?{tag}|p|div|table|body')}</{tag}{_TAG_ENDS}" for tag in ("svg", "datalist")),
        f"rp{_OPENS}[^<]*+",
        f"(?|{'|'.join(f'{tag}{_OPENS}({_up_to(f"/{tag}")})' for tag in literal)})(*:{LINE_END})",
        f"pre{_TAG_ENDS}(*:{PRE_STARTS})",
        f"/pre{_TAG_ENDS}(*:{PRE_ENDS})",
        _block("|".join(sorted({*BLOCKS, "br"}))),
        f"/?[a-z]{_REST_OF_TAG}",
        "[!?/][^>]*+>?",
    )
    return pcre2.compile(f"(?i)<(?:{'|'.join(tokens)})".encode())


def _block(tags: str) -> str:
    return f"/?+(?:{tags}){_TAG_ENDS}[{_SPACE}]*+(*:{LINE_END})"


def _up_to(tags: str) -> str:
    return f"[^<]*+(?:<(?!(?:{tags}){_NAME_ENDS})[^<]*+)*+"


def _script() -> str:
    """Inside `<!--`, a script may hold a whole other script, as old pages do in `document.write`."""
    no_end = f"<(?!/script{_NAME_ENDS})"
    escaped = f"[^<-]++|-(?!->)|{no_end}"
    inner_script = f"<script{_NAME_ENDS}(?:{escaped})*+(?:</script)?"
    return f"script{_OPENS}[^<]*+(?:(?:<!(?=--)(?:{inner_script}|{escaped})*+|{no_end})[^<]*+)*+"


def _template(unseen: str, depth: int) -> str:
    inner = f"<{_template(unseen, depth - 1)}(?:</template)?|" if depth else ""
    return f"template{_OPENS}(?:[^<]++|{inner}<(?:{unseen})|<(?!/template{_NAME_ENDS}))*+"

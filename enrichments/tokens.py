"""Markup with its tags taken out, and marks where its lines end or its links are.

Text and links need no tree, and building one would double their cost. A compiled pattern follows the states of the
HTML Standard's tokenizer instead. Each repeat in it is possessive, so its time is linear.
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
# The last three are white space to `str.split`, and nothing at the end of a URL.
HREF, MISNESTED, BASE, LINK_ENDS = "\0", "\x1c", "\x1d", "\x1e"

_SPACE = r"\t\n\f\r "
_NAME_ENDS = rf"(?=[{_SPACE}/>])"
_ATTRIBUTE_VALUE = rf"""=[{_SPACE}]*+(?:"[^"]*+"?+|'[^']*+'?+|[^{_SPACE}>]*+)"""
_REST_OF_TAG = rf"[^>=]*+(?:{_ATTRIBUTE_VALUE}[^>=]*+)*+>?+"
_TAG_ENDS = _NAME_ENDS + _REST_OF_TAG
# As in XHTML and SVG, `<script/>` before another tag holds nothing. In HTML it would swallow the page.
_IS_EMPTY = rf"(?<=/>)(?=[{_SPACE}]*+<)"
_OPENS = f"{_TAG_ENDS}(?!{_IS_EMPTY})"
_OTHER_ATTRIBUTE = rf"(?!href[{_SPACE}=/>])[^{_SPACE}/>][^{_SPACE}/>=]*+(?:[{_SPACE}]*+{_ATTRIBUTE_VALUE})?+"
_HREF_VALUE = rf"""[{_SPACE}]*+=[{_SPACE}]*+(?|"([^"]*+)"|'([^']*+)'|(?!["'])([^{_SPACE}>]*+))|(?![{_SPACE}]*+=)"""
_UP_TO_HREF = rf"{_NAME_ENDS}(?:[{_SPACE}/]++|{_OTHER_ATTRIBUTE})*+href(?>{_HREF_VALUE}){_REST_OF_TAG}(?<=>)"
_COMMENT = r"!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*+(?:--!?>)?)"
_ANY_TAG = f"(?:/?[a-z]{_REST_OF_TAG}|[!?/][^>]*+>?)"
_NOT_IN_DRAWINGS = "p|div|table|body"
_DEEPEST_TEMPLATE, _DEEPEST_IN_LINK = 5, 10
_MOST_SKIPPED = 1 << 19  # PCRE2 allows one match ten million steps


def without_tags(markup: bytes, with_title: bool) -> bytes:
    """Of UTF-8. Comments go too, and all that an element `WITHOUT_TEXT` holds. Character references stay."""
    return bytes(_text_pattern(with_title).sub(b"${*MARK}$1", markup.replace(b"\0", b"")))


def links_alone(markup: bytes) -> bytes:
    """Likewise, without most of what lies between links. `HREF` and `BASE` stand on both sides of an address."""
    for mark in (HREF, BASE, LINK_ENDS):
        markup = markup.replace(mark.encode(), b"" if mark == HREF else b" ")
    return bytes(_link_pattern(len(markup) < _MOST_SKIPPED).sub(b"${*MARK}$1${*MARK}", b"</a>" + markup))


def with_end_tags(markup: bytes) -> bytes:
    """With an end tag after each `<script/>` and its like that holds nothing, so that a parser agrees."""
    return bytes(_empty_element_pattern().sub(b"$0</$1>", markup))


@cache
def _empty_element_pattern() -> Any:
    names = "|".join(["script", *_hidden(with_title=False), *_literal(with_title=False)])
    others = "|".join([*_passed_over(_NOT_IN_DRAWINGS), _ANY_TAG])
    return _compiled(f"({names}){_TAG_ENDS}{_IS_EMPTY}", f"(?:{others})(*SKIP)(*FAIL)")


@cache
def _text_pattern(with_title: bool) -> Any:
    # Each match has a cost, so the commonest tags are taken in runs.
    block, inline = "div|li|p|ul|td|tr|option", "a|span|img|i"
    run = f"/?+(?:{block}){_TAG_ENDS}(?:[{_SPACE}]*+</?+(?:{block}|{inline}|meta|link){_TAG_ENDS}){{0,10}}+"
    run += f"[{_SPACE}]*+(*:{LINE_END})"
    return _compiled(
        run,
        f"/?+(?:{inline}){_TAG_ENDS}(?:[{_SPACE}]*+<{run})?+",
        *_hiding(with_title, _NOT_IN_DRAWINGS),
        *(f"{tag}{_OPENS}({_up_to(f'/{tag}')})(*:{LINE_END})" for tag in _literal(with_title)),
        f"pre{_TAG_ENDS}(*:{PRE_STARTS})",
        f"/pre{_TAG_ENDS}(*:{PRE_ENDS})",
        _block("|".join(sorted({*BLOCKS, "br"})), LINE_END),
        _ANY_TAG,
    )


@cache
def _link_pattern(skips: bool) -> Any:
    hiding = "|".join(_passed_over(f"{_NOT_IN_DRAWINGS}|a"))
    to_next_link = f"[^<]*+(?:<(?!(?:a|base){_NAME_ENDS})(?:(?=[/l]|div|span){_ANY_TAG}|{hiding}|{_ANY_TAG}|)[^<]*+)*+"
    closed_in_turn = f"{_well_nested(_DEEPEST_IN_LINK)}(?:</(?:span|i|b|font)>)*+</a{_NAME_ENDS}"
    return _compiled(
        f"a{_UP_TO_HREF}(?:(?={closed_in_turn})(*:{HREF})|(*:{MISNESTED}{HREF}))",
        f"/?+a{_TAG_ENDS}{to_next_link * skips}(*:{LINK_ENDS})",
        f"/?+(?:span|img){_TAG_ENDS}",
        hiding,
        f"base{_UP_TO_HREF}(*:{BASE})",
        _block("|".join(sorted({*BLOCKS, "br"})), " "),
        _ANY_TAG,
    )


def _compiled(*tokens: str) -> Any:
    """What may follow a `<`, the commonest first. A token is replaced by its `(*:mark)` and its group."""
    import pcre2

    return pcre2.compile(f"(?i)<(?|{'|'.join(tokens)})".encode())


def _literal(with_title: bool) -> list[str]:
    """Elements whose text shows, and holds no tags."""
    return ["textarea", "xmp", *["title"] * with_title]


def _hidden(with_title: bool) -> list[str]:
    """Elements whose text does not show, and holds no tags."""
    return ["style", "iframe", "noembed", "noframes", *["title"] * (not with_title)]


def _hiding(with_title: bool, not_in_drawings: str) -> list[str]:
    """Comments, and elements with all that they hold. A drawing without its end tag must not take the whole page."""
    unseen = "|".join([_script(), _COMMENT, *(f"{tag}{_OPENS}{_up_to(f'/{tag}')}" for tag in _hidden(with_title))])
    drawn = _up_to(f"/?svg|{not_in_drawings}")
    return [
        unseen,
        _template(unseen, _DEEPEST_TEMPLATE),
        f"svg{_OPENS}{drawn}(?:<svg{drawn}</svg{drawn})*+</svg{_TAG_ENDS}",
        f"datalist{_OPENS}{_up_to(f'/?datalist|{not_in_drawings}')}</datalist{_TAG_ENDS}",
        f"rp{_OPENS}[^<]*+",
    ]


def _passed_over(not_in_drawings: str) -> list[str]:
    """All in which no tag counts."""
    literal = (f"{tag}{_OPENS}{_up_to(f'/{tag}')}" for tag in _literal(with_title=False))
    return [*_hiding(False, not_in_drawings), *literal]


def _block(tags: str, mark: str) -> str:
    return f"/?+(?:{tags}){_TAG_ENDS}[{_SPACE}]*+(*:{mark})"


def _well_nested(depth: int) -> str:
    """Text and elements other than links, with an end tag for each start tag that needs one. A doubt is a no."""
    whole = "|".join(rf"{tag}\b(?:[^<]++|<(?!/{tag}|/?a\b))*+</{tag}" for tag in ("svg", "script"))
    void = rf"(?:/?(?:img|br|source|input|meta|link|hr|wbr)\b|{whole}){_REST_OF_TAG}|{_COMMENT}"
    name = r"(?!a\b)[a-z]"
    element = f"|{name}{_REST_OF_TAG}(?:(?<=/>)|{_well_nested(depth - 1)}</{name}[^>]*+>)" if depth else ""
    return f"[^<]*+(?:<(?>{void}{element})[^<]*+)*+"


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

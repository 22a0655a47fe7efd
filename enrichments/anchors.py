"""The links of some markup, before they are made absolute."""

import re
from functools import cache
from typing import Any, NamedTuple

from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.tokens import BASE, HREF, LINK_ENDS, MISNESTED, links_alone

# In an attribute, `&copy=1` and `&copyright` are no references.
_REFERENCE = re.compile(r"&(#\w+;?|[A-Za-z0-9]++(?:;|(?!=)))")
_OUTERMOST = ":is(a, base)[href]:not(a[href] *, template *)"


class Anchors(NamedTuple):
    """The first `<base href>`, and the target and text of each `<a href>`."""

    base: str | None
    targets: list[str]
    texts: list[str]


def anchors_of(utf8: bytes) -> Anchors:
    """Where a link is not closed in its turn, the parser decides where it ends and whether it is repeated."""
    from turbohtml import unescape

    if MISNESTED.encode() in (marked := links_alone(utf8)):
        elements = parse(utf8.decode(errors="replace")).select(_OUTERMOST)
        marked = links_alone("".join([element.html for element in elements]).encode()).replace(MISNESTED.encode(), b"")
    pieces = marked.split(BASE.encode())
    base = _in_attribute(pieces[1].decode(errors="replace")) if len(pieces) > 1 else None
    fields = _link().sub(f"$1{HREF}$2{HREF}".encode(), b"".join([(HREF * 2).encode(), *pieces[::2]]))
    _, _, *pairs, _ = fields.decode(errors="replace").split(HREF)
    targets = [_in_attribute(target) if "&" in target else target for target in pairs[::2]]
    return Anchors(base, targets, list(map(" ".join, map(str.split, map(unescape, pairs[1::2])))))


@cache
def _link() -> Any:
    """A link's target and text, and all that follows up to the next."""
    import pcre2

    return pcre2.compile(f"{HREF}([^{HREF}]*+){HREF}([^{HREF}{LINK_ENDS}]*+)[^{HREF}]*+".encode())


def _in_attribute(value: str) -> str:
    if "&" not in value.replace("&amp;", ""):
        return value.replace("&amp;", "&")
    from html.entities import html5

    from turbohtml import unescape

    return _REFERENCE.sub(lambda found: unescape(found[0]) if found[1] in html5 or "#" in found[1] else found[0], value)

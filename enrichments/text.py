"""The words that a reader sees in markup: blocks separate them, inline tags do not."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from archivespark_py.enrichments.tokens import LINE_END, PRE_ENDS, PRE_STARTS, WITHOUT_TEXT, without_tags

if TYPE_CHECKING:
    from turbohtml import Node

_PREFORMATTED = re.compile(f"{PRE_STARTS}(.*?)(?={PRE_STARTS}|{PRE_ENDS}|\\Z)|{PRE_ENDS}", re.DOTALL)


def text_of_markup(utf8: bytes, with_title: bool = True) -> str:
    """One line for each block, without scripts, styles or empty lines."""
    from turbohtml import unescape

    text = without_tags(utf8, with_title).decode(errors="replace").removeprefix("\ufeff")
    if PRE_STARTS[1] in text or PRE_ENDS[1] in text:
        text = _PREFORMATTED.sub(lambda part: LINE_END + (part[1] or "").replace("\n", LINE_END), text)
    return str(_white_space().sub(b"${*MARK}", unescape(text).encode()).strip().decode())


def visible_text(node: Node) -> str:
    """Likewise of a parsed page or element."""
    tag = getattr(node, "tag", None)
    if tag in ("script", "style"):  # asked for by name
        return str(node.text.strip())
    return text_of_markup((node.inner_html if tag in WITHOUT_TEXT else node.html).encode(errors="replace"))


def one_line(node: Node) -> str:
    """Likewise, on one line. Most links and headings need none of its work."""
    words = node.text.split()
    if words and node.find():
        # Where every tag has a space beside it, it does not matter which of them are blocks.
        tags_matter = " ".join(node.strings).split() != words
        if tags_matter or any(inner.tag in WITHOUT_TEXT and inner.text.strip() for inner in node.iter_elements()):
            words = visible_text(node).split()
    return " ".join(words)


@cache
def _white_space() -> Any:
    """A run with a line end in it becomes a line feed; any other, unless it is one space already, a space."""
    import pcre2

    other = r"[\t-\r]|\xc2\xa0"
    space = f"(?: |{other})"
    return pcre2.compile(
        f"{space}*+{LINE_END}(?:{LINE_END}|{space})*+(*:\n)|(?: {space}|{other}){space}*+(*: )".encode()
    )

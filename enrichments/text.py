"""The words that a reader sees in an element: blocks separate them, inline tags do not."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element, Node, PlainText

# turbohtml's `to_text` knows these as blocks.
_BLOCKS = (
    "address article aside body dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 "
    "header hr html li main menu nav p pre section summary ul"
)
BLOCKS = frozenset(_BLOCKS.split())
# It would run these together, number them, or pad them into a grid.
_MORE_BLOCKS = (
    "blockquote button caption center dialog dir fieldset form head hgroup legend listing marquee ol optgroup "
    "option plaintext search select table tbody td textarea tfoot th thead title tr xmp"
)
MORE_BLOCKS = frozenset(_MORE_BLOCKS.split())
# It would print what these hold: markup for browsers that lack frames, and the parts of a drawing.
UNSEEN = frozenset({"iframe", "svg"})
# It prints nothing of these.
SKIPPED = frozenset({"datalist", "noembed", "noframes", "rp", "script", "style", "template"})

TO_PREPARE = MORE_BLOCKS | UNSEEN | {"pre"}
WITHOUT_TEXT = UNSEEN | SKIPPED
NOT_INLINE = BLOCKS | MORE_BLOCKS | WITHOUT_TEXT | {"br"}


def visible_text(node: Node) -> str:
    """One line for each block, without scripts, styles or empty lines."""
    with _prepared(node):
        text = node.to_text(_layout())
    if "\xa0" in text:
        text = " ".join(filter(None, (part.strip(" ") for part in text.split("\xa0"))))
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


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
def _layout() -> PlainText:
    from turbohtml import PlainText

    return PlainText(layout="strict", bullet="")


@contextmanager
def _prepared(node: Node) -> Iterator[None]:
    """Put the tree in the shape that `to_text` renders rightly, then put it back: others share it.

    This takes less time than walking the tree in Python.
    """
    from turbohtml import Element

    renamed: list[tuple[Element, str]] = []
    added: list[Element] = []
    try:
        for element in list(node.iter_elements(TO_PREPARE, True)):
            tag = element.tag
            if tag in UNSEEN:
                if element != node and element.text:
                    added.append(element.wrap(Element("noembed")))
            # Within `pre`, it would print scripts and ignore line breaks.
            elif tag != "pre" or any(element.iter_elements(NOT_INLINE)):
                renamed.append((element, tag))
                element.tag = "div"
        for block in _blocks_in_inline_elements(node):
            added.append(Element("br"))
            block.insert_after(added[-1])
        yield
    finally:
        for element in added:
            element.unwrap()
        for element, tag in renamed:
            element.tag = tag


def _blocks_in_inline_elements(node: Node) -> list[Element]:
    """`to_text` starts a line for these, but does not end it."""
    blocks = list(node.iter_elements(BLOCKS))
    inline = set(map(attrgetter("parent"), blocks)).difference(blocks, [node])
    return [child for parent in inline for child in parent if getattr(child, "tag", None) in BLOCKS]

"""The words that a reader sees in an element: blocks separate them, inline tags do not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element, Node, PlainText

# turbohtml's `to_text` knows these as blocks.
_BLOCKS = (
    "address article aside blockquote body dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 "
    "header hr html li main menu nav p pre section summary ul"
)
BLOCKS = frozenset(_BLOCKS.split())
# It would run these together, number them, or pad them into a grid.
_MORE_BLOCKS = (
    "button caption center dialog dir fieldset form head hgroup legend listing marquee ol optgroup option "
    "plaintext search select table tbody td textarea tfoot th thead title tr xmp"
)
MORE_BLOCKS = frozenset(_MORE_BLOCKS.split())
# It would print what these hold: markup for browsers that lack frames, and the parts of a drawing.
UNSEEN = frozenset({"iframe", "svg"})
# It prints nothing of these.
SKIPPED = frozenset({"datalist", "noembed", "noframes", "rp", "script", "style", "template"})

TO_RENAME = MORE_BLOCKS | UNSEEN | {"pre"}
FLATTENED_IN_PRE = BLOCKS | MORE_BLOCKS | UNSEEN | SKIPPED | {"br"}
RUN_OF_SPACES = re.compile("  +")


def visible_text(node: Node) -> str:
    """One line for each block, without scripts, styles or empty lines."""
    with _prepared(node):
        text = node.to_text(_layout())
    lines = text.replace("\xa0", " ").split("\n")
    return RUN_OF_SPACES.sub(" ", "\n".join(filter(None, map(str.strip, lines))))


def one_line(node: Node) -> str:
    """Likewise, on one line."""
    if next(node.iter_elements(), None) is None:
        return " ".join(node.text.split())
    return " ".join(visible_text(node).split())


@cache
def _layout() -> PlainText:
    from turbohtml import PlainText

    return PlainText(layout="strict", bullet="")


@contextmanager
def _prepared(node: Node) -> Iterator[None]:
    """Put the tree in the shape that `to_text` renders rightly, then put it back: others share it.

    This takes a third of the time of walking the tree in Python.
    """
    from turbohtml import Element

    renamed = [(element, element.tag) for element in node.iter_elements(TO_RENAME, True)]
    breaks: list[Element] = []
    try:
        for element, tag in renamed:
            if tag in UNSEEN and element != node:
                element.tag = "noembed"
            elif tag != "pre" or any(element.iter_elements(FLATTENED_IN_PRE)):
                element.tag = "div"
        for block in _blocks_in_inline_elements(node):
            breaks.append(Element("br"))
            block.insert_after(breaks[-1])
        yield
    finally:
        for line_break in breaks:
            line_break.extract()
        for element, tag in renamed:
            element.tag = tag


def _blocks_in_inline_elements(node: Node) -> list[Element]:
    """`to_text` starts a line for these, but does not end it."""
    blocks = list(node.iter_elements(BLOCKS))
    inline = set(map(attrgetter("parent"), blocks)).difference(blocks, [node])
    return [child for parent in inline for child in parent if getattr(child, "tag", None) in BLOCKS]

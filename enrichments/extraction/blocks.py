"""Cut a parsed page into blocks of text, in one pass that leaves the tree as it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from turbohtml import CData, Document, Element, Node, Text

from archivespark_py.enrichments.tokens import BLOCKS, WITHOUT_TEXT

BOX, LIST, LINK, BREAK, SKIP, INLINE = range(6)
ROLES = (
    dict.fromkeys([*BLOCKS, "noscript"], BOX)
    | dict.fromkeys([*WITHOUT_TEXT, "head", "title", "rt", "annotation"], SKIP)
    | dict.fromkeys(["audio", "video", "canvas", "button", "select", "textarea", "img", "input", "meta", "link"], SKIP)
    | {"ul": LIST, "a": LINK, "br": BREAK, "hr": BREAK}
)
MENU_LINKS, MENU_LABEL = 4, 25


@dataclass(frozen=True, slots=True)
class Page:
    """A page's blocks, and the boxes that hold them, both in document order.

    A block is the text between two line breaks; a box is a block-level element. Box 0 stands for the whole page.

    Attributes:
        texts: Each block's text, with its white space as in the source.
        link_lengths: How many characters of each block are in links.
        owners: The innermost box of each block.
        wrappers: The outermost inline element, other than a link, in which each block starts.
        elements: Each box's element.
        parents: The box around each box; for box 0, itself.
        starts: The first block of each box.
        ends: The block after the last of each box.
    """

    texts: list[str]
    link_lengths: list[int]
    owners: list[int]
    wrappers: list[Element | None]
    elements: list[Element]
    parents: list[int]
    starts: list[int]
    ends: list[int]


def cut(root: Node) -> Page:
    """The blocks of a document or an element. This loop runs for every node, so it is written out in one piece."""
    blocks: list[list[str]] = []
    page = Page([], [], [], [], [Element("div")], [0], [0], [0])
    link_lengths, elements, ends = page.link_lengths, page.elements, page.ends
    pieces: list[str] | None = None
    children: Iterator[Any] = iter([root] if isinstance(root, Element) else root)
    box, in_link, wrapper = 0, False, None
    list_box: int | None = None
    outer: list[tuple[Iterator[Any], int, bool, Element | None]] = []
    # HTML's unknown tags, such as those that word processors leave, stand inside sentences. XML's are fields.
    unknown = BOX if isinstance(root, Document) and root.root and root.root.tag != "html" else INLINE
    while True:
        for node in children:
            kind = type(node)
            if kind is Text or kind is CData:
                text = node.data
                if pieces:
                    pieces.append(text)
                elif text and not text.isspace():
                    blocks.append(pieces := [text])
                    link_lengths.append(0)
                    page.owners.append(box)
                    page.wrappers.append(wrapper)
                else:
                    continue
                if in_link:
                    link_lengths[-1] += len(text.strip())
            elif kind is Element and (role := ROLES.get(node.tag, unknown)) != SKIP:
                if role == BREAK:
                    pieces = None
                    continue
                if role == LIST:
                    # Only outermost lists are looked into, so that no text is read more than twice.
                    if list_box is None and _is_menu(node):
                        pieces = None
                        continue
                    role, list_box = BOX, list_box or len(elements)
                outer.append((children, box, in_link, wrapper))
                children = iter(node)
                if role == BOX:
                    page.parents.append(box)
                    page.starts.append(len(blocks))
                    box, pieces, wrapper = len(elements), None, None
                    elements.append(node)
                    ends.append(0)
                elif role == LINK:
                    in_link = in_link or node.attr("href") is not None
                elif wrapper is None:
                    wrapper = node
                break
        else:
            if not outer:
                break
            closed = box
            children, box, in_link, wrapper = outer.pop()
            if closed != box:
                pieces = None
                if closed == list_box:
                    list_box = None
                ends[closed] = len(blocks)
                if page.starts[closed] == len(blocks):
                    del elements[-1], ends[-1], page.starts[-1], page.parents[-1]
    ends[0] = len(blocks)
    page.texts.extend(map("".join, blocks))
    return page


def _is_menu(listing: Element) -> bool:
    """Whether a list is little but short links. Leaving these out unread spares the model two blocks in five."""
    labels = [link.text for link in listing.iter_elements("a")]
    if len(labels) < MENU_LINKS:
        return False
    linked = _ink("".join(labels))
    return linked <= MENU_LABEL * len(labels) and _ink(listing.text) <= 1.1 * linked


def _ink(text: str) -> int:
    return len("".join(text.split()))

"""A page's blocks and boxes as arrays: how large they are, how they nest and what they are called."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import count
from typing import Any

import numpy as np
from turbohtml import Node

from archivespark_py.enrichments.extraction.blocks import cut
from archivespark_py.enrichments.extraction.vocabulary import LABELS, label_bits

type Array = np.typing.NDArray[Any]

# The order puts like next to like, so that one split of a tree can part running text from headings.
TAGS = ("p", "pre", "blockquote", "div", "td", "dd", "li", "th", "dt", "h6", "h5", "h4", "h3", "h2", "h1")
TAG_CODES = {tag: code for code, tag in enumerate(TAGS)}
HIDDEN = '[hidden], [aria-hidden=true], [style*="display:none"], [style*="display: none"]'
GROUP_BITS = 1 << np.arange(len(LABELS), dtype=np.uint32)
LONG_BLOCK = 1000
# From here on Unicode holds Chinese, Japanese and Korean, where a character says as much as two or three letters.
FIRST_WIDE, WIDE_EXTRA = 0x2E80, 1.5


class Layout:
    """What both passes of the model need to know of a page.

    Attributes:
        texts: Each block's text on one line.
        size: Each block's length, comparable between scripts.
        link: The share of each block that is in links.
        tag: Each block's tag, as its place in `TAGS`.
        headline: The block that most looks like the page's headline, if any does.
        depth: How many boxes lie around each block.
        circles: For each block the three smallest boxes, each wider than the last, that hold further blocks.
        style: For each box, a number shared by the boxes of the same tag and class.
        kin: For each block, a number shared by the blocks that the page's template treats alike.
        labelled: For each block and group of `LABELS`, the nearest box with such a name, or 0.
        wrapped: For each block and group of `LABELS`, whether its inline wrapper has such a name.
    """

    def __init__(self, root: Node) -> None:
        self.root = root
        self.page = page = cut(root)
        self.texts = [" ".join(text.split()) for text in page.texts]
        self.blocks = np.arange(len(self.texts))
        self.owner, self.parent = np.array(page.owners, np.intp), np.array(page.parents)
        self.start, self.end = np.array(page.starts), np.array(page.ends)
        self.count = self.end - self.start
        self._measure()
        # A box's 1st, 2nd, 4th, 8th... ancestor: with these, a value passes down the whole tree in few steps.
        self._jumps = [self.parent]
        while (further := self._jumps[-1][self._jumps[-1]]).any():
            self._jumps.append(further)
        self._nest()
        self._read_names(self._sort_by_style())
        self.is_heading = self.tag >= TAG_CODES["h6"]
        self.headline = self._find_headline()

    def _measure(self) -> None:
        self._length = length = np.fromiter(map(len, self.texts), np.intp)
        codes = np.frombuffer("".join(self.texts).encode("utf-32-le", "replace"), np.uint32)
        wide_before = np.flatnonzero(codes >= FIRST_WIDE).searchsorted(running_total(length))
        self.size = length + WIDE_EXTRA * (wide_before[1:] - wide_before[:-1])
        self.link = np.minimum(np.array(self.page.link_lengths) / length, 1)

    def _nest(self) -> None:
        boxes = np.arange(len(self.parent))
        depth = np.minimum(boxes, 1)
        outermost_alike = np.where(self.count[self.parent] == self.count, self.parent, boxes)
        for jump in self._jumps:
            depth += depth[jump]
            outermost_alike = outermost_alike[outermost_alike]
        self.depth = depth[self.owner]
        wider = self.parent[outermost_alike]
        inner = np.where(self.count[self.owner] > 1, self.owner, wider[self.owner])
        self.circles = np.array([inner, wider[inner], wider[wider[inner]]])

    def _sort_by_style(self) -> list[tuple[str, str | None]]:
        """Returns the tag and class of each style."""
        self.style, styles = _numbered([(box.tag, box.attr("class")) for box in self.page.elements])
        own, outer = self.style[self.owner], self.style[self.parent[self.owner]]
        self.tag = np.array([TAG_CODES.get(tag, TAG_CODES["div"]) for tag, _ in styles])[own]
        self.kin, _ = _numbered(((self.depth * len(styles) + outer) * len(styles) + own).tolist())
        return styles

    def _read_names(self, styles: list[tuple[str, str | None]]) -> None:
        # Many boxes share a style and many blocks a wrapper, so those are read once. Few have any further name.
        wrapper, wrappers = _numbered(self.page.wrappers)
        roles = dict.fromkeys(self.root.select(HIDDEN), "hidden")
        for box in self.root.select("[role], [itemprop]"):
            roles[box] = f"{roles.get(box, '')} {box.attr('role', '')} {box.attr('itemprop', '')}"
        further = {
            number: f"{identifier or ''} {roles.get(box, '')}"
            for number, box in enumerate(self.page.elements)
            if (identifier := box.attr("id")) or box in roles
        }
        bits = label_bits(
            [f"{tag} {classes or ''}" for tag, classes in styles]
            + [f"{span.tag} {span.attr('class', '')}" if span else "" for span in wrappers]
            + list(further.values())
        )
        box_bits = bits[self.style]
        box_bits[list(further)] |= bits[len(styles) + len(wrappers) :]
        nearest = (box_bits[:, None] & GROUP_BITS != 0) * np.arange(len(box_bits), dtype=np.int32)[:, None]
        for jump in self._jumps:
            np.maximum(nearest, nearest.take(jump, 0), out=nearest)
        self.labelled = nearest.take(self.owner, 0).T
        self.wrapped = bits[len(styles) + wrapper] & GROUP_BITS[:, None] != 0

    def _find_headline(self) -> int | None:
        """Best is an unlinked `h1` that makes up most of the title, but old pages have only a line of bold text."""
        element = next(self.root.iter_elements("title"), None)
        title = " ".join(element.text[:LONG_BLOCK].lower().split()) if element else ""
        in_title = np.zeros(len(self.texts))
        for block in np.flatnonzero((self._length > 8) & (self._length <= len(title))).tolist():
            if self.texts[block][:40].lower() in title:
                in_title[block] = self._length[block] / len(title)
        merit = in_title * (1.2 - self.link) + 0.3 * self.is_heading * (in_title > 0)
        merit += (self.tag == TAG_CODES["h1"]) * (0.6 + np.minimum(self.size / 600, 0.1))
        return int(merit.argmax()) if merit.any() else None

    def per_box(self, totals: Array) -> Array:
        """The sum over each box's blocks, from running totals."""
        return totals.take(self.end, -1) - totals.take(self.start, -1)

    def per_kin(self, values: Array) -> Array:
        """For each block, the sum over its kin."""
        return np.bincount(self.kin, values)[self.kin]

    def joined_with(self, block: int) -> Array:
        """For each block, the smallest box that holds both it and the given one."""
        chain = np.flatnonzero((self.start <= block) & (self.end > block))
        started = self.start[chain].searchsorted(self.blocks, "right")
        unfinished = (-self.end[chain]).searchsorted(-self.blocks)
        return chain[np.minimum(started, unfinished) - 1]


def running_total(values: Array) -> Array:
    """Along the last axis, the sum of all values before each place, and at last the sum of all."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(-1, out=totals[..., 1:])
    return totals


def _numbered[Key: Hashable](keys: list[Key]) -> tuple[Array, list[Key]]:
    """A number for each key, and the distinct keys in the order of their numbers."""
    numbers: dict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys)), list(numbers)

"""Turn a page's labels, which are text, into a target and a weight for each of its blocks."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from archivespark_py.enrichments.extraction.extractor import tidy
from archivespark_py.enrichments.extraction.layout import Array, Layout, running_total
from training.variants import OPENING

WORD = re.compile(r"\w+")
SHINGLE = 4
# What a block counts for in training, by who labelled it.
BODY_WEIGHT, PASSAGE_WEIGHT, TEACHER_WEIGHT = 2, 4, 0.5


def from_body(layout: Layout, body: str) -> tuple[Array, Array]:
    """For a page whose whole article people have marked."""
    target = _found_in(layout, body)
    return target.astype(float), BODY_WEIGHT * _weight_by_size(layout, target)


def from_passages(layout: Layout, page: dict[str, Any], taught: str) -> tuple[Array, Array]:
    """For a page with a few passages marked as wanted or not. The rest is model-labelled by the teacher's text."""
    teacher = _found_in(layout, taught)
    wanted = [
        block
        for places in _places(layout, page["with"])
        for block in max(places, key=lambda blocks: (teacher[blocks[0]], layout.size[blocks[0]]))
    ]
    unwanted = {
        block: len(places)
        for places in _places(layout, page["without"])
        for blocks in places
        for block in blocks
        if block not in wanted
    }
    # A teacher that gets the marked passages wrong deserves less trust on the others.
    trusted = teacher[wanted].all() and not teacher[list(unwanted)].any()
    weight = TEACHER_WEIGHT * (1 if trusted else 0.3) * _weight_by_size(layout, teacher)
    target = teacher.astype(float)
    if wanted:
        between = slice(min(wanted), max(wanted))
        target[between][np.isin(layout.kin[between], layout.kin[wanted]) & (layout.link[between] < 0.5)] = 1
        # An article seldom goes on after something unwanted that follows its last wanted passage.
        after = [block for block, repeats in unwanted.items() if block > max(wanted) and repeats == 1]
        target[min(after, default=len(target)) :] *= 0.3
    # The marked articles leave the headline out; the teacher does so only at times.
    if layout.headline is not None:
        target[layout.headline] = 0
    for block, repeats in unwanted.items():
        target[block], weight[block] = 0, max(weight[block], PASSAGE_WEIGHT / repeats)
    target[wanted], weight[wanted] = 1, PASSAGE_WEIGHT
    return target, weight


def _weight_by_size(layout: Layout, target: Array) -> Array:
    """Scores count words, and each page equally."""
    return 0.15 + np.minimum(20 * layout.size / max(layout.size[target].sum(), 600), 3)


def _places(layout: Layout, passages: list[str]) -> list[list[range]]:
    """For each passage that the page has, the blocks of each of its occurrences."""
    texts = [tidy(text) for text in layout.texts]
    whole, ends = " ".join(texts), np.cumsum([len(text) + 1 for text in texts])
    found = [
        [
            range(ends.searchsorted(match.start(), "right"), ends.searchsorted(match.end()) + 1)
            for match in re.finditer(re.escape(" ".join(passage.split())), whole)
        ]
        for passage in passages
        if passage.strip()
    ]
    return [places for places in found if places]


def _found_in(layout: Layout, reference: str) -> Array:
    """Whether each block is part of the reference text."""
    blocks = [tuple(WORD.findall(tidy(text))) for text in layout.texts]
    lengths = np.array([len(words) for words in blocks])
    reference_words = WORD.findall(tidy(reference))
    known = set(_shingles(reference_words))
    covered = np.zeros(lengths.sum())
    for place, shingle in enumerate(_shingles([word for words in blocks for word in words])):
        if shingle in known:
            covered[place : place + SHINGLE] = 1
    found: Array = np.diff(running_total(covered)[running_total(lengths).astype(int)]) > 0.6 * lengths
    _drop_echoes(found, blocks, " ".join(reference_words))

    # A block too short for a shingle counts if it is a line of the reference and stands by other such blocks.
    lines = {tuple(WORD.findall(line)) for line in re.split(r"[\n|]", tidy(reference))}
    for block in np.flatnonzero((lengths > 0) & (lengths < SHINGLE)):
        if blocks[block] in lines and found[max(block - 2, 0) : block + 3].any() and found[block:].any():
            found[block] = True
    return found


def _drop_echoes(found: Array, blocks: list[tuple[str, ...]], reference: str) -> None:
    """Where a page repeats a text more often than the reference, keep the copies nearest the article's middle."""
    copies = defaultdict(list)
    words_so_far = np.cumsum([len(words) for words in blocks] * found)
    middle = words_so_far.searchsorted(words_so_far[-1] / 2)
    for block in sorted(np.flatnonzero(found), key=lambda block: abs(block - middle)):
        copies[blocks[block]].append(block)
    for words, places in copies.items():
        found[places[max(reference.count(" ".join(words)), 1) :]] = False


def _shingles(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + SHINGLE]) for start in range(len(words) - SHINGLE + 1)]


def carried_over(layout: Layout, original: Layout, target: Array, weight: Array) -> tuple[Array, Array]:
    """For a page that was cut down from one whose blocks have a target and a weight."""
    known = dict(zip(_identities(original), zip(target, weight, strict=True), strict=True))
    target, weight = np.array([known.get(block, (0, 0)) for block in _identities(layout)]).T
    return target, weight


def _identities(layout: Layout) -> list[tuple[str, int]]:
    return [(text[:OPENING], depth) for text, depth in zip(layout.texts, layout.depth.tolist(), strict=True)]

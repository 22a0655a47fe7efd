"""What the model is told about each block. After a change here, or in what this reads, train the model again."""

from collections import Counter

import numpy as np

from archivespark_py.enrichments.extraction.layout import LONG_BLOCK, TAG_CODES, Array, Layout, running_total
from archivespark_py.enrichments.extraction.vocabulary import ENDINGS, FRAME, LABELS, SURROUNDINGS, count_cues

type Features = dict[str, Array]

SHORT_BLOCK = 30
UNNAMED, NO_HEADLINE = 2, -1e6
FAR = 200
NEIGHBOURHOOD = 8
COMMENTS = list(LABELS).index("comments")
IS_FRAME = np.isin(list(LABELS), FRAME)
IS_SURROUNDING = np.isin(list(LABELS), SURROUNDINGS)


def first_pass(layout: Layout) -> Features:
    """Each block by itself, by its kin, by the boxes around it and against the headline."""
    size, link, texts = layout.size, layout.link, layout.texts
    # Prose is unlinked text beyond the length of a label or a menu item.
    prose = (size * (1 - link) - SHORT_BLOCK).clip(1e-3, LONG_BLOCK)
    totals = running_total(np.array([prose, prose * (layout.tag == TAG_CODES["p"]), size, size * link]))
    box_prose, box_paragraphs, box_size, box_links = layout.per_box(totals)
    page_prose = box_prose[0]
    share = box_prose / page_prose

    # A name says less the more of the page it covers: <body class="has-sidebar"> is no sidebar.
    names = np.concatenate([[UNNAMED], layout.count[1:] / len(texts)], dtype=np.float32).take(layout.labelled)
    names[layout.wrapped] = 0
    surrounding = names[IS_SURROUNDING].min(0)
    # A first guess at the story: prose outside such names.
    story = prose * np.where(surrounding < 0.7, 0.05, 1) * np.where(names[COMMENTS] < 0.98, 0.1, 1)
    story /= story.sum()
    story_before = running_total(story)
    own_story = np.bincount(layout.circles[0], story, len(share))

    kin_count = np.bincount(layout.kin)[layout.kin]
    features = {
        "size": size,
        "link": link,
        "tag": layout.tag,
        "ending": np.fromiter([ENDINGS.get(text[-1], 0) for text in texts], np.intp),
        "repeats": np.fromiter(map(Counter(texts).__getitem__, texts), np.intp),
        "lines": layout.count[layout.owner],
        "prose": prose / page_prose,
        "page prose": np.full(len(texts), page_prose),
        "story before": story_before[:-1],
        "named surrounding": surrounding,
        "named frame": names[IS_FRAME].min(0),
        "kin count": kin_count,
        "kin story": layout.per_kin(story),
        "kin link": layout.per_kin(link) / kin_count,
        "kin size": layout.per_kin(size) / kin_count,
        "twin boxes": np.bincount(layout.style)[layout.style[layout.circles[0]]],
    }
    features |= zip(map("named ".__add__, LABELS), names, strict=True)
    features |= _in_circles(
        layout,
        prose=share,
        story=layout.per_box(story_before),
        own_story=own_story / own_story.max(),
        link=box_links / box_size,
        size=box_size / layout.count,
        count=layout.count,
        paragraphs=box_paragraphs / box_prose,
    )
    if (headline := layout.headline) is None:
        missing = np.full(len(texts), NO_HEADLINE)
        return features | {"from headline": missing, "prose from headline": missing, "with headline": missing}
    return features | {
        "from headline": layout.blocks - headline,
        "prose from headline": totals[0, :-1] - totals[0, headline],
        "with headline": share[layout.joined_with(headline)],
    }


def second_pass(layout: Layout, scores: Array, candidates: Array) -> Features:
    """Each block by the first pass's scores around it. A block's mass is its score times its size."""
    size = np.minimum(layout.size, LONG_BLOCK)
    mass = scores * size
    totals = running_total(np.array([mass, size]))
    box_mass, box_size = layout.per_box(totals)
    page_mass = box_mass[0]
    density, share = box_mass / box_size, box_mass / page_mass
    mass_before = totals[0] / page_mass
    kin_mass = layout.per_kin(mass)

    # The article's container is the box that holds most of the mass and least else; the innermost, if several do.
    fit = box_mass / (box_size + page_mass)
    container = len(fit) - 1 - fit[::-1].argmax()
    middle = int(mass_before.searchsorted(0.5)) - 1
    with_middle = layout.joined_with(middle)

    cues = np.zeros(len(size))
    cues[candidates] = [count_cues(layout.texts[block]) for block in candidates.tolist()]
    heading = np.maximum.accumulate(layout.blocks * layout.is_heading)
    return {
        "score": scores,
        "relative score": scores / scores.max(),
        "page mass": np.full(len(size), page_mass),
        "mass before": mass_before[:-1],
        "mass from headline": mass_before[:-1] - mass_before[layout.headline or 0],
        "kin density": kin_mass / layout.per_kin(size),
        "kin mass": kin_mass / page_mass,
        "container fit": np.full(len(size), fit[container]),
        "from container": layout.blocks - layout.blocks.clip(layout.start[container], layout.end[container] - 1),
        "density with middle": density[with_middle],
        "mass with middle": share[with_middle],
        "fit with middle": fit[with_middle] / fit[container],
        "depth from middle": layout.depth - layout.depth[middle],
        "heading score": scores[heading],
        "from heading": layout.blocks - heading,
        "cues": cues,
        "cue rate": cues / size,
        "heading cue rate": (cues / size)[heading],
        **_in_circles(layout, mass=share, density=density),
        **_neighbours(layout.blocks, scores, totals),
    }


def _in_circles(layout: Layout, **by_box: Array) -> Features:
    """Each value, for each of the three boxes around a block."""
    return {
        f"{name} in circle {number}": row
        for name, values in by_box.items()
        for number, row in enumerate(values[layout.circles])
    }


def _neighbours(blocks: Array, scores: Array, totals: Array) -> Features:
    padded = np.concatenate([[0, 0], scores, [0, 0]])
    mass_before, size_before = totals[:, :-1] - totals.take(blocks - NEIGHBOURHOOD, 1, mode="clip")
    mass_after, size_after = totals.take(blocks + NEIGHBOURHOOD + 1, 1, mode="clip") - totals[:, 1:]
    likely = np.concatenate([[-FAR], np.flatnonzero(scores > 0.5), [len(blocks) + FAR]])
    return {
        **{f"score at {step:+}": padded[2 + step :][: len(blocks)] for step in (-2, -1, 1, 2)},
        "density before": mass_before / (size_before + 1),
        "density after": mass_after / (size_after + 1),
        "from likely": np.minimum(blocks - likely[likely.searchsorted(blocks) - 1], FAR),
        "to likely": np.minimum(likely[likely.searchsorted(blocks, "right")] - blocks, FAR),
    }

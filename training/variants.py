"""Labelled pages rewritten as kinds of page that archives are full of, but the labelled sets lack."""

from random import Random

import numpy as np
from turbohtml import Element

from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.extraction.layout import Array, Layout, running_total

CONTAINERS = {"div", "section", "article", "main", "nav", "aside", "header", "footer", "figure", "figcaption", "form"}
PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6"}
OPENING = 20
SPANS = {"span", "time", "cite", "label", "small"}


def aged(markup: str) -> str:
    """The same text in the markup of the 1990s: nested tables, `font` and `br`, and no names on anything."""
    tree = parse(markup).remove("script, style, meta, svg, template")
    for element in list(tree.iter_elements()):
        for name in set(element.attrs) - {"href"}:
            del element.attrs[name]
        if element.tag in CONTAINERS:
            element.tag = "td"
            element.wrap(Element("tr")).wrap(Element("table"))
        elif element.tag in PARAGRAPHS:
            element.tag = "font"
            element.insert_before(Element("br"))
            element.insert_after(Element("br"))
        elif element.tag in SPANS:
            element.tag = "font"
    return tree.html


def shortened(markup: str, target: Array, random: Random) -> str:
    """The page with only a few blocks of its article, and often with little else, as on a small site."""
    layout = Layout(parse(markup))
    article = np.flatnonzero(target > 0.5).tolist()
    share_kept, terse = random.choice([1, 0.3, 0.1, 0.03]), random.random() < 0.5
    keep = np.array([wanted <= 0.5 and random.random() < share_kept for wanted in target])
    first = random.randrange(max(len(article) // 2, 1))
    for block in article[first : first + random.randint(1, 4)]:
        keep[block] = True
        text, box = layout.texts[block], layout.owner[block]
        if terse and box and layout.count[box] == 1 and len(text) > 80:
            layout.page.elements[box].text = text[: random.randint(OPENING, 80)] + text[-1]
    if layout.headline is not None:
        keep[layout.headline] = True
    kept = layout.per_box(running_total(keep))
    for box in np.flatnonzero((kept == 0) & (kept[layout.parent] > 0)):
        layout.page.elements[box].extract()
    return layout.root.html

"""Labelled pages rewritten as kinds of page that archives are full of, but the labelled sets lack."""

from turbohtml import Element

from archivespark_py.enrichments.document import parse

CONTAINERS = {"div", "section", "article", "main", "nav", "aside", "header", "footer", "figure", "figcaption", "form"}
PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6"}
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

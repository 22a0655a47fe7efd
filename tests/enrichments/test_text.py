import random

import pytest

from archivespark_py.enrichments import tokens
from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.text import one_line, text_of_markup, visible_text

BLOCKS = ["blockquote", "br", "button", "center", "dd", "div", "form", "h1", "hr", "li", "ol", "option", "p", "pre"]
BLOCKS += ["select", "table", "td", "textarea", "tr", "ul"]
INLINE = ["a", "b", "code", "font", "img", "label", "my-widget", "noscript", "span", "wbr"]
HIDDEN = ["iframe", "noframes", "script", "style", "template"]


def walked(node, blocks=BLOCKS, hidden=HIDDEN):
    if not hasattr(node, "tag"):
        return node.data if type(node).__name__ == "Text" else ""
    inner = "" if node.tag in hidden else "".join(walked(child, blocks, hidden) for child in node)
    return f" {inner} " if node.tag in blocks else inner


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<div>one<h4>two</h4></div><p><b>th</b>ree</p>", "one\ntwo\nthree"),
        ("<font>T</font><font>he end<p>next</p>last</font>", "The end\nnext\nlast"),
        ("<table><tr><td>a<td><table><tr><td>b<td>c</table></table>", "a\nb\nc"),
        ("<ol><li>first<li>second</ol><ul><li>dot</ul>", "first\nsecond\ndot"),
        ("<p> New&nbsp;York \n &nbsp; City </p><p>&nbsp;</p>", "New York City"),
        ("<pre>line one\nline two</pre>", "line one\nline two"),
        ("a <script>s</script><style>t</style><!-- c --><svg><title>icon</title></svg>b", "a b"),
        ("<svg><svg><g/></svg><text>label</text></svg>Home", "Home"),
        ("a<script><!-- document.write('<script>x</script>'); y --></script>b", "ab"),
        ("<p title='1 > 0' alt=it's>a < b &amp;lt; c</p><!-->d<!-- e --!>f", "a < b &lt; c\ndf"),
        ("<script src=x /><p>a<script src='y'/>code()</script><svg><path/><p>b", "a\nb"),
        ("<template>a<template>b</template>c</template><TEXTAREA><b>d</b></textarea>", "<b>d</b>"),
        ("\ufeff<title>Unseen</title>a\0b<ruby>c<rp>(<rt>d<rp>)</ruby>", "abcd"),
    ],
)
def test_blocks_separate_words_and_inline_tags_do_not(value, markup, text):
    assert value("text", markup) == text


def test_random_markup_gives_the_words_of_a_plain_walk():
    rng = random.Random(1)
    for _ in range(3000):
        tags = rng.sample(BLOCKS + INLINE * 2 + HIDDEN, 4)
        pieces = (rng.choice([f"<{rng.choice(tags)}>", f"</{rng.choice(tags)}>", letter]) for letter in "abcd efghijkl")
        body = parse("<body>" + "".join(pieces)).find("body")
        assert visible_text(body).split() == one_line(body).split() == walked(body).split(), body.html


@pytest.mark.parametrize("opening", ["<div>", "<table><tr><td>", "<ul><li>", "<font><p>", "<blockquote>", "<a><pre>"])
def test_deep_nesting_loses_no_word(opening):
    words = [f"w{number}" for number in range(5000)]
    assert visible_text(parse("".join(f"{opening}{word} " for word in words))).split() == words


def test_real_pages_give_the_words_of_their_parsed_tree(real_pages):
    for markup in real_pages:
        words = walked(parse(markup).find("body"), {*tokens.BLOCKS, "br"} - {"title"}, {*tokens.WITHOUT_TEXT, "title"})
        assert text_of_markup(markup.encode(), with_title=False).split() == words.split()


@pytest.mark.parametrize("piece", ["<svg>", "<template>", "<a b='", "<!--", "<script><!--<script>", " ", "<pre>", "</"])
def test_megabytes_of_one_token_are_no_trouble(piece):
    assert text_of_markup(b"word<p>" + piece.encode() * 2_000_000) == "word"

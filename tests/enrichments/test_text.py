import random

import pytest

from archivespark_py.enrichments.document import body_of, parse
from archivespark_py.enrichments.text import one_line, visible_text

BLOCKS = ["blockquote", "br", "button", "center", "dd", "div", "form", "h1", "hr", "li", "ol", "option", "p", "pre"]
BLOCKS += ["select", "table", "td", "textarea", "tr", "ul"]
INLINE = ["a", "b", "code", "font", "img", "label", "my-widget", "noscript", "span", "wbr"]
HIDDEN = ["iframe", "noframes", "script", "style", "template"]


def walked(node):
    if not hasattr(node, "tag"):
        return node.data
    inner = "" if node.tag in HIDDEN else "".join(map(walked, node))
    return f" {inner} " if node.tag in BLOCKS else inner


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
    ],
)
def test_blocks_separate_words_and_inline_tags_do_not(value, markup, text):
    assert value("text", markup) == text


def test_random_markup_gives_the_words_of_a_plain_walk_and_is_left_unchanged():
    rng = random.Random(1)
    for _ in range(3000):
        tags = rng.sample(BLOCKS + INLINE * 2 + HIDDEN, 4)
        pieces = (rng.choice([f"<{rng.choice(tags)}>", f"</{rng.choice(tags)}>", letter]) for letter in "abcd efghijkl")
        body = body_of(parse("<body>" + "".join(pieces)))
        before = body.html
        assert visible_text(body).split() == one_line(body).split() == walked(body).split(), before
        assert body.html == before


@pytest.mark.parametrize("opening", ["<div>", "<table><tr><td>", "<ul><li>", "<font><p>", "<blockquote>", "<a><pre>"])
def test_deep_nesting_loses_no_word(opening):
    words = [f"w{number}" for number in range(5000)]
    assert visible_text(parse("".join(f"{opening}{word} " for word in words))).split() == words

import runpy
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from turbohtml import Element, Text, parse_xml
from w3lib.encoding import html_to_unicode

from archivespark_py.enrichments import Html, MainText
from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.extraction.model import LEAVES, MODEL_FILE
from archivespark_py.enrichments.main_text import main_text
from archivespark_py.errors import ArchiveSparkError
from tests.needs import need

STORY = [
    "The harbour's last steam ferry made its final crossing on Sunday, after ninety-one years of carrying workers "
    "between the shipyards and the old town.",
    "Hundreds of people lined the quay to watch it leave. Some had brought their grandparents, who remembered paying "
    "a penny for the trip.",
    "The council plans to moor the boat beside the maritime museum, where volunteers will keep its engine in order.",
]
MENU = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("Home", "News", "Sport", "Weather", "Contact"))
COMMENT = "I took that ferry every morning for thirty years and I shall miss it more than I can say, thank you."


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def news_page(article):
    return f"""<html><head><title>Last crossing | The Gazette</title><script>var visitors = 7;</script></head><body>
        <header><nav><ul>{MENU}</ul></nav></header>
        <main><article><h1>Last crossing</h1><div class="entry-content">{article}</div></article>
        <section id="comments"><h2>2 comments</h2><div class="comment"><b>Reader</b><p>{COMMENT}</p></div></section>
        </main>
        <aside><h2>Most read</h2><ul><li><a href="/1">Bridge to close for repairs over the summer</a></li></ul></aside>
        <footer><p>Copyright 2019 The Gazette. All rights reserved.</p></footer></body></html>"""


def lines(markup):
    return main_text(parse(markup)).split("\n")


def test_main_text_is_the_article_with_one_paragraph_a_line(value):
    assert value("main_text", news_page(paragraphs(STORY))) == "\n".join(STORY)


def test_trafilatura_can_be_asked_instead(value):
    import trafilatura

    page = news_page(paragraphs(STORY) + "<ul><li>Built in 1928 by the yard across the river</li></ul>")
    theirs = value(MainText(method="trafilatura"), page)
    assert theirs == trafilatura.extract(page, include_comments=False)
    assert theirs != value(MainText, page)


def test_both_methods_have_the_same_name():
    assert MainText.name == MainText(method="trafilatura").name == "payload.string.mainText"


def test_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(ArchiveSparkError, match=r"'boilerpipe'.*'fast'.*'trafilatura'"):
        MainText(method="boilerpipe")


@pytest.mark.parametrize("method", ["fast", "trafilatura"])
def test_an_element_can_be_the_input(value, method):
    page = f"<div id=first>{paragraphs(STORY[:1])}</div><div id=second>{paragraphs(STORY[1:])}</div>"
    assert value(MainText(method=method).of(Html.first("#second")), page) == "\n".join(STORY[1:])


def test_text_file_is_its_own_main_text(value):
    assert value("main_text", "Home\n\n<b>not markup</b>", mime="text/plain") == "Home\n\n<b>not markup</b>"


@pytest.mark.parametrize(
    "story",
    [
        [
            "港の最後の蒸気船が日曜日、九十一年の歴史に幕を下ろした。岸壁には数百人が集まった。",
            "市は船を海事博物館の隣に係留し、ボランティアが機関の整備を続ける予定だ。",
        ],
        [
            "Последний паровой паром порта совершил в воскресенье свой прощальный рейс через залив.",
            "Город поставит судно возле морского музея, где за машиной будут следить добровольцы.",
        ],
        [
            "قامت آخر عبارة بخارية في الميناء برحلتها الأخيرة يوم الأحد بعد واحد وتسعين عاما من الخدمة.",
            "ويخطط المجلس لإرساء السفينة بجانب المتحف البحري حيث سيعتني المتطوعون بمحركها.",
        ],
        [
            "เรือข้ามฟากไอน้ำลำสุดท้ายของท่าเรือออกเดินทางเที่ยวสุดท้ายเมื่อวันอาทิตย์ที่ผ่านมา",
            "เทศบาลมีแผนจะจอดเรือไว้ข้างพิพิธภัณฑ์ทางทะเล โดยมีอาสาสมัครดูแลเครื่องยนต์",
        ],
    ],
    ids=["Japanese", "Russian", "Arabic", "Thai"],
)
def test_article_is_found_in_any_script(story):
    assert lines(news_page(paragraphs(story))) == story


def test_article_is_found_in_a_table_layout_without_names():
    links = "".join(f'<A HREF="{name}.htm">{name}</A><BR>' for name in ("Home", "Photos", "Guestbook", "Links"))
    page = f"""<TITLE>The Ferry Page</TITLE><BODY BGCOLOR=white><TABLE><TR><TD><FONT SIZE=2>{links}</FONT>
        <TD><A NAME=top><FONT SIZE=5><B>The Ferry Page</B></FONT><BR><FONT FACE=Arial>{"<BR><BR>".join(STORY)}</FONT>
        <TR><TD COLSPAN=2><CENTER><A HREF=ring.htm>Webring</A> | <A HREF=mail.htm>E-mail me</A></CENTER></TABLE>"""
    assert lines(page) in (STORY, ["The Ferry Page", *STORY])


def test_subheadings_and_lists_inside_the_article_are_kept():
    article = f"{paragraphs(STORY[:2])}<h2>Its future</h2><ul><li>New paint<li>New boiler</ul>{paragraphs(STORY[2:])}"
    assert lines(news_page(article)) == [*STORY[:2], "Its future", "New paint", "New boiler", STORY[2]]


def test_list_of_short_links_is_a_menu_but_one_with_other_text_is_not():
    boats = ["Ada", "Bess", "Cora", "Dot"]
    links = [f'<a href="/{boat}">{boat}</a>' for boat in boats]
    menu = "".join(f"<li>{link}" for link in links)
    fleet = "".join(f"<li>{link} was sold for scrap in 1960." for link in links)
    article = f"{paragraphs(STORY[:1])}<ul>{menu}</ul>{paragraphs(STORY[1:2])}<ul>{fleet}</ul>{paragraphs(STORY[2:])}"
    assert lines(news_page(article)) == [
        *STORY[:2],
        *(f"{boat} was sold for scrap in 1960." for boat in boats),
        STORY[2],
    ]


def test_inline_markup_neither_splits_nor_joins_words():
    marked = "The <b>har</b>bour's <st1:place>last</st1:place>\n <a href=/f>steam</a> <i>fer&shy;ry</i><!-- x -->"
    first = STORY[0].replace("The harbour's last steam ferry", marked)
    assert lines(news_page(paragraphs([first, *STORY[1:]]))) == STORY


def test_preformatted_text_keeps_its_lines():
    code = "for trip in trips:\n    count(trip)"
    assert f"{STORY[1]}\n{code}\n{STORY[2]}" in "\n".join(
        lines(news_page(f"{paragraphs(STORY[:2])}<pre><code>{code}\n</code></pre>{paragraphs(STORY[2:])}"))
    )


def test_fields_of_an_xml_document_stay_apart():
    feed = "<notes>" + "".join(f"<note><![CDATA[{text}]]></note>" for text in STORY) + "</notes>"
    assert main_text(parse_xml(feed)).split("\n") == STORY


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("", ""),
        ("<img src=logo.gif><script>go()</script>", ""),
        ("<frameset><frame src=menu.htm></frameset>", ""),
        ("Hello", "Hello"),
        ("<h1>Under construction</h1>", "Under construction"),
        ("<h1>Not Found</h1><p>No such page is on this server.</p>", "No such page is on this server."),
        (news_page("<p>The ferry does not run today.</p>"), "The ferry does not run today."),
    ],
    ids=["empty", "no text", "frames", "bare word", "heading", "error page", "one sentence"],
)
def test_short_page_gives_what_it_has(page, expected):
    assert main_text(parse(page)) == expected


def test_tree_is_left_as_it_was():
    tree = parse(news_page(paragraphs(STORY)))
    before = tree.html
    main_text(tree)
    assert tree.html == before


def test_nesting_deeper_than_pythons_stack_is_read():
    root = inner = Element("div")
    for _ in range(5000):
        inner.append(child := Element("div"))
        inner = child
    inner.append(Text(STORY[0]))
    assert main_text(root) == STORY[0]


def test_very_long_article_is_kept_whole():
    story = [f"{STORY[number % 3]} That was note {number}." for number in range(20_000)]
    assert lines(news_page(paragraphs(story))) == story


def test_import_loads_no_library_and_no_model():
    code = "import sys, archivespark_py.enrichments.main_text; print({'numpy', 'trafilatura'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_model_file_holds_only_numbers_and_names():
    with np.load(MODEL_FILE, allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("iufU")


def test_forest_scores_as_lightgbm_does():
    need(find_spec("lightgbm"), "lightgbm")
    import lightgbm

    from training.boosting import as_forest

    random = np.random.default_rng(1)
    table = random.normal(size=(700, 4)).astype(np.float32)
    target = table[:, 0] * table[:, 3] + random.normal(size=700) / 3 > 0
    settings = {"objective": "binary", "num_leaves": LEAVES, "min_data_in_leaf": 35, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, target), 30)
    scores = as_forest(booster, list("abcd")).scores(dict(zip("abcd", table.T, strict=True)), np.arange(700))
    assert scores == pytest.approx(booster.predict(table), abs=1e-5)


def test_bundled_model_still_fits_the_features(shared):
    """These pages trained it, so this is no measure of quality: it fails when the features drift from the model."""
    scorer = runpy.run_path(str(shared / "bench/score_text.py"))
    pages = scorer["load"]()
    scores = scorer["score"](pages, [main_text(parse(html_to_unicode(None, page["html"])[1])) for page in pages])
    assert scores["article-body"] >= 0.975
    assert scores["segments"] >= 0.96

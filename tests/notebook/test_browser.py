"""The displays in a real browser. Hostile pages point at a port of the test's own, which counts connections."""

import io
import select
import shutil
import socket

import pytest
from PIL import Image
from selenium.webdriver.common.by import By

from archivespark_py import col, load
from archivespark_py.notebook.table import table
from tests.archives import response
from tests.browser import chromium
from tests.needs import need

HOSTILE_TITLE = "\"'></td></summary></style><img src=x onerror=window.ran=1><script>window.ran=1</script> $x$"


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium") and shutil.which("chromedriver"), "Chromium and its driver")
    with chromium() as driver:
        driver.set_page_load_timeout(10)
        yield driver


@pytest.fixture
def open_page(browser, tmp_path):
    def open_(markup, around="<!doctype html><meta charset=utf-8>"):
        (tmp_path / "page.html").write_text(around + markup)
        browser.get((tmp_path / "page.html").as_uri())
        return browser

    return open_


@pytest.fixture
def trap():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def was_reached(trap, seconds):
    return bool(select.select([trap], [], [], seconds)[0])


def hostile_page(trap):
    at = f"http://127.0.0.1:{trap.getsockname()[1]}"
    return f"""<!doctype html><html><head><base href="{at}/"><meta http-equiv="refresh" content="0; url={at}/r">
    <link rel="preconnect" href="{at}"><link rel="dns-prefetch" href="{at}"><link rel="prefetch" href="{at}/p">
    <link rel="preload" as="image" href="{at}/l"><link rel="stylesheet" href="{at}/s"><link rel="icon" href="{at}/i">
    <style>@import "{at}/c"; @font-face {{ font-family: f; src: url({at}/f) }} p {{ font-family: f }}
    li {{ list-style: image-set("{at}/m" 1x) }} body {{ background: url({at}/b) }}</style>
    <script src="{at}/j"></script><script>document.write("script ran"); fetch("{at}/x")</script></head>
    <body background="{at}/g" onload="document.body.append('script ran')"><p>Visible words</p><ul><li>item</ul>
    <a id="link" href="{at}/a" ping="{at}/n">link</a><form action="{at}/o"><button id="send">send</button></form>
    <img src="{at}/1" srcset="{at}/2 2x"><video src="{at}/v" poster="{at}/3" autoplay></video>
    <iframe src="{at}/4"></iframe><object data="{at}/5"></object><embed src="{at}/6">
    <svg><image href="{at}/7"/><a href="{at}/8"><text>t</text></a></svg>
    <noscript><link rel="preconnect" href="{at}"><img src="{at}/9"></noscript>
    <math><mtext><table><mglyph><style><!--</style><img title="--&gt;&lt;link rel=preconnect href={at}&gt;">
    """.encode()


def test_trap_notices_what_a_sandbox_and_policy_alone_let_through(open_page, trap):
    link = f"<a href='http://127.0.0.1:{trap.getsockname()[1]}/'>link</a>"
    policy = "<meta http-equiv='Content-Security-Policy' content='default-src &amp;apos;none&amp;apos;'>"
    page = open_page(f'<iframe sandbox="" srcdoc="{policy}{link}"></iframe>')
    frame = page.find_element(By.TAG_NAME, "iframe")
    for kind in ("mousePressed", "mouseReleased"):
        spot = {"x": frame.rect["x"] + 18, "y": frame.rect["y"] + 18}
        page.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, "button": "left", "clickCount": 1, **spot})

    assert was_reached(trap, 5)


@pytest.mark.parametrize("display", [lambda row: row.preview(), lambda row: row.compare(row)], ids=["one", "two"])
def test_archived_page_neither_runs_nor_connects(warc, open_page, trap, display):
    record = load(warc(response(body=hostile_page(trap)))).peek()

    page = open_page(display(record)._repr_html_().replace("<details", "<details open"))
    page.switch_to.frame(0)
    page.find_element(By.ID, "link").click()
    page.find_element(By.ID, "send").click()

    text = page.find_element(By.TAG_NAME, "body").text
    assert "Visible words" in text
    assert "script ran" not in text
    assert not was_reached(trap, 0.7)


def test_archived_drawing_loads_nothing(warc, open_page, trap):
    at = f"http://127.0.0.1:{trap.getsockname()[1]}"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="{at}/"/></svg>'

    page = open_page(load(warc(response(body=svg.encode(), mime="image/svg+xml"))).peek().preview()._repr_html_())
    page.switch_to.frame(0)

    assert page.find_element(By.TAG_NAME, "img").size == {"width": 9, "height": 9}
    assert not was_reached(trap, 0.5)


def test_image_is_previewed(warc, open_page):
    Image.new("RGB", (31, 17)).save(file := io.BytesIO(), "PNG")

    page = open_page(load(warc(response(body=file.getvalue(), mime="image/png"))).peek().preview()._repr_html_())
    page.switch_to.frame(0)

    assert page.find_element(By.TAG_NAME, "img").size == {"width": 31, "height": 17}


@pytest.mark.parametrize("name", ["dataset", "table", "json", "row", "summary", "preview", "comparison"])
def test_hostile_text_stays_text(warc, open_page, name):
    body = f"<title>{HOSTILE_TITLE.replace('<', '&lt;')}</title>".encode()
    url = "http://example.org/" + HOSTILE_TITLE.replace(" ", "/")
    path = warc(response(url, body=body, mime="text/html<img/src=x>"), response(when="2021"), name="<img src=x>.warc")
    records = load(path)
    titled = records.select("url", col("title").alias(HOSTILE_TITLE))
    old, new = titled
    displays = {
        "dataset": lambda: titled.filter(col("url") != HOSTILE_TITLE),
        "table": lambda: table(titled.to_polars().to_dict(as_series=False), HOSTILE_TITLE),
        "json": titled.peek_json,
        "row": lambda: old,
        "summary": records.summary,
        "preview": old.preview,
        "comparison": lambda: old.compare(new, "title"),
    }

    page = open_page(displays[name]()._repr_html_())

    assert page.execute_script("return [window.ran, document.querySelectorAll('img, script').length]") == [None, 0]
    assert "<img" in page.find_element(By.CLASS_NAME, "asp").text


def test_json_tree_folds_and_unfolds(warc, open_page):
    page = open_page(load(warc(response())).peek_json()._repr_html_())
    tree = page.find_element(By.CLASS_NAME, "asp-tree")
    assert 'originalUrl: "http://example.org/"' in tree.text

    page.find_element(By.TAG_NAME, "summary").click()

    assert tree.text == "record: 9 keys"


def test_long_cell_unfolds(open_page):
    page = open_page(table({"text": ["word " * 50 + "end"]}, "")._repr_html_())
    cell = page.find_element(By.TAG_NAME, "td")
    assert cell.text.endswith("…")

    page.find_element(By.TAG_NAME, "summary").click()

    assert cell.text == "word " * 50 + "end"


def test_saved_summary_draws_bars_in_proportion(warc, browser, tmp_path):
    path = warc(*(response(when=f"20100{month}") for month in range(1, 5)), response(when="2017"))
    load(path).summary().save_as_html(tmp_path / "summary.html")

    browser.get((tmp_path / "summary.html").as_uri())

    first, last = (bar.rect["height"] for bar in browser.find_elements(By.CLASS_NAME, "asp-column"))
    assert first / last == pytest.approx(4, rel=0.05)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.mark.parametrize(("ink", "paper"), [("black", "white"), ("white", "black")])
def test_displays_take_the_theme_around_them(warc, open_page, ink, paper):
    records = load(warc(response()))
    displays = (records, records.summary(), records.peek_json(), table({"a": [1]}, ""))

    page = open_page("".join(one._repr_html_() for one in displays), f"<body text={ink} bgcolor={paper}>")

    picture = Image.open(io.BytesIO(page.get_screenshot_as_png())).convert("L")
    dark, light = sum(picture.histogram()[:60]), sum(picture.histogram()[196:])
    on_paper, in_ink = (light, dark) if paper == "white" else (dark, light)
    assert on_paper > 20 * in_ink > 20_000

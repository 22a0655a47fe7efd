"""Archives Unleashed's text extraction recipes, its filters and its functions."""

import hashlib
import re

import pandas as pd
import pytest

from archivespark_py import ArchiveSparkError, col
from archivespark_py import derivatives as aut

HOME, FRENCH, OTHER = "http://www.archive.org/details/home", "http://fr.archive.org/", "http://other.co.uk/"


def test_page_text_saves_as_csv_and_as_text(archive, tmp_path):
    pages = archive.webpages().select("crawl_date", "domain", "url", "content")
    pages.save_as_csv(f"{tmp_path}/plain-text-df/")
    pages.save_as_text(f"{tmp_path}/plain-text-rdd/")
    last = ["20150401000000", "other.co.uk", OTHER, "one two three"]
    assert pd.read_csv(tmp_path / "plain-text-df/part-00000.csv", dtype=str).to_numpy().tolist()[2] == last
    assert (tmp_path / "plain-text-rdd/part-00000.txt").read_text().splitlines()[2] == "\t".join(last)


@pytest.mark.parametrize(
    ("condition", "urls", "fetched"),
    [
        (aut.has_domains("domain", ["Archive.org"]), [HOME, FRENCH], 2),
        (aut.has_domains("domain", ["fr.archive.org"]), [FRENCH], 1),
        (col("domain").is_in(["archive.org"]), [HOME, FRENCH], 2),
        (aut.has_url_patterns("url", ["(?i)HTTP://www.archive.org/(details)/.*"]), [HOME], 1),
        (aut.has_url_patterns("url", ["archive"]), [], 0),
        (col("url").str.contains("(?i)^http://www.archive.org/details/.*"), [HOME], 1),
        (aut.has_date("crawl_date", ["2008", "2015"]), [HOME, OTHER], 2),
        (aut.has_date("crawl_date", ["2010.*"]), [FRENCH], 1),
        (col("crawl_date").str.contains("^(2008|2015)"), [HOME, OTHER], 2),
        (aut.has_languages("language", ["fr"]) & aut.has_domains("domain", "archive.org"), [FRENCH], 2),
        (aut.has_content("content", ["radio"]), [HOME], 3),
        (~aut.has_content("content", ["radio"]), [FRENCH, OTHER], 3),
        (aut.has_urls("url", [OTHER]), [OTHER], 1),
        (aut.extract_domain("url") == "other.co.uk", [OTHER], 1),
    ],
)
def test_a_filter_on_the_table(archive, condition, urls, fetched):
    pages = archive.webpages().select("crawl_date", "domain", "url", "language", "content").filter(condition)
    assert pages.to_polars()["url"].to_list() == urls
    assert pages.report.fetched == fetched


@pytest.mark.parametrize(
    ("name", "arguments", "urls"),
    [
        ("domains", [{"archive.org"}], [HOME, FRENCH]),
        ("url_patterns", [[re.compile("http://WWW.archive.org/details/.*", re.I)]], [HOME]),
        ("date", [["200804"], "YYYYMM"], [HOME]),
        ("date", [["2008", "2015"], "YYYY"], [HOME, OTHER]),
        ("date", [[4], "MM"], [HOME, OTHER]),
        ("languages", [{"fr"}], [FRENCH]),
        ("content", [{"<h4>", "Last-Modified: 0"}], [FRENCH, OTHER]),
        ("urls", [{OTHER}], [OTHER]),
        ("http_status", [{"404"}], []),
        ("mime_types", [{"TEXT/html"}], [HOME, FRENCH, OTHER]),
        ("mime_types_tika", [{"image/png"}], []),
    ],
)
def test_keep_and_discard_split_the_records(archive, name, arguments, urls):
    pages = archive.keepValidPages()
    kept, dropped = (getattr(pages, f"{verb}_{name}")(*arguments).all() for verb in ("keep", "discard"))
    assert kept.map_values("url") == urls
    assert dropped.map_values("url") == [url for url in (HOME, FRENCH, OTHER) if url not in urls]


def test_images_by_filter_and_by_predicate(archive):
    assert archive.keep_images().records.count() == 2
    assert archive.all().filter(aut.has_images("crawl_date", "mime_type_tika")).count() == 2


def test_text_without_boilerplate(archive):
    content = aut.extract_boilerplate(aut.remove_http_header("raw_content")).alias("content")
    texts = archive.all().keep_valid_pages().select("domain", content).filter(aut.has_domains("domain", "archive.org"))
    assert texts.map_values("content")[0].startswith("The community radio station")
    assert texts.map_values("content") == archive.keep_domains("archive.org").main_text().map_values("content")


def test_raw_html_and_its_text(archive):
    markup = aut.remove_http_header("raw_content")
    page = archive.all().filter(url=OTHER).select(html=markup, text=aut.remove_html(markup))
    assert page.to_polars().rows() == [("<div>one<h4>two</h4></div><p><b>th</b>ree</p>", "one two three")]


def test_functions_on_a_page(archive):
    elsewhere = col("url").str.replace("www.archive", "mirror")
    page = archive.all().filter(url=HOME)
    assert page.select(
        language=aut.detect_language(aut.remove_html(aut.remove_http_header("raw_content"))),
        month=aut.extract_date("crawl_date", "MM"),
        host=aut.remove_prefix_www("host"),
        link=aut.extract_links(elsewhere, "raw_content").list.first(),
        images=aut.extract_image_links("url", "raw_content"),
        extension=aut.get_extension_mime("url", "mime_type_tika"),
        sha1=aut.compute_sha1("url"),
        size=aut.compute_image_size("bytes"),
    ).to_polars().rows() == [
        (
            *("en", "04", "archive.org", {"url": "http://mirror.org/base/a", "text": "One"}),
            *([{"url": "http://www.archive.org/base/logo", "alt": "Logo"}], "html"),
            *(hashlib.sha1(HOME.encode()).hexdigest(), {"width": 0, "height": 0}),
        )
    ]


def test_functions_on_an_image(archive, png):
    values = aut.compute_md5("bytes"), aut.detect_mime_type_tika("bytes"), aut.compute_image_size("bytes")
    assert archive.keep_images().all().select(values).to_polars().row(0) == (
        (hashlib.md5(png).hexdigest(), "image/png", {"width": 40, "height": 30})
    )


def test_counts_come_largest_first(archive):
    assert aut.count_items(archive.all().select("domain")).to_polars().rows() == [
        ("other.co.uk", 7),
        ("archive.org", 2),
    ]
    assert aut.extract_popular_images(archive.images(), 5).to_polars().rows() == [(f"{OTHER}copy.png", 2)]
    assert aut.extract_popular_images(archive.images(), 5, min_height=31).count() == 0


def test_save_to_disk_writes_each_file_once(archive, png, tmp_path):
    assert aut.save_to_disk(archive.images(), tmp_path / "out", "image").written == 1
    assert (tmp_path / "out" / f"image-{hashlib.md5(png).hexdigest()}.png").read_bytes() == png


def test_an_unknown_date_component_is_named():
    with pytest.raises(ArchiveSparkError, match="'YY' is no part of a date"):
        aut.extract_date("crawl_date", "YY")

"""The figures that Archives Unleashed's own tests assert."""

import pytest

from archivespark_py import WebArchive


@pytest.fixture
def archive(shared):
    return lambda name: WebArchive(shared / "corpus" / "archivesunleashed-aut" / name)


@pytest.mark.parametrize("name", ["example.warc.gz", "example.arc.gz"])
def test_records_and_valid_pages_by_domain(archive, name):
    assert archive(name).records.count() == 299
    assert archive(name).webpages().count() == 94
    frequency = archive(name).domain_frequency()
    assert frequency.to_polars().rows() == [("archive.org", 91), ("deadlists.com", 2), ("hideout.com.br", 1)]
    assert frequency.report.fetched == 0


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("example.warc.gz", {"webgraph": 37_826, "imagegraph": 788, "images": 55}),
        ("example.warc.gz", {"html": 140, "plain_text": 34, "xml": 9, "js": 8, "css": 4}),
        ("example.pdf.warc.gz", {"pdfs": 2, "json": 3}),
        ("example.docs.warc.gz", {"spreadsheets": 4, "presentation_program": 2, "word_processor": 3}),
    ],
)
def test_rows_of_each_table(archive, name, rows):
    assert {table: getattr(archive(name), table)().to_polars().height for table in rows} == rows


def test_domain_graph(archive):
    rows = archive("example.warc.gz").domain_graph(min_count=6).to_polars().rows()
    assert len(rows) == 10
    assert rows[:2] == [
        ("20080430", "archive.org", "archive.org", 37_511),
        ("20080430", "archive.org", "etree.org", 31),
    ]


def test_url_pattern(archive):
    arc, pattern = archive("example.arc.gz"), ["http://www.archive.org/about/.*"]
    assert arc.keep_url_patterns(pattern).records.count() == 16
    assert arc.discard_url_patterns(pattern).records.count() == 283


def test_text_of_pages(archive):
    contents = archive("issue-493.warc").webpages().map_values("content")
    assert contents[:2] == ["makkaronisch fuer niedlich", "makkaronisch fuer niedlich die melodie"]


def test_dates_and_urls(archive):
    assert archive("issue-514.warc").all().select("crawl_date", "url").to_polars().rows()[:2] == [
        ("20210511181400", "http://www.archiveteam.org/"),
        ("20210511181401", "https://wiki.archiveteam.org/"),
    ]

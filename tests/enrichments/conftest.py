import json
import lzma

import pytest
from w3lib.encoding import html_to_unicode

import archivespark_py as asp
from tests.archives import response


@pytest.fixture
def page(warc):
    """A dataset of one capture."""

    def load(body, mime="text/html", url="http://example.org/news/story.html", **options):
        data = body.encode() if isinstance(body, str) else body
        return asp.load(warc(response(url, body=data, mime=mime, **options)), workers=1)

    return load


@pytest.fixture
def value(page):
    """An enrichment's or a column's value for one capture."""

    def compute(wanted, body, **options):
        expression = asp.col(wanted) if isinstance(wanted, str) else wanted.col
        return page(body, **options).select(expression).to_polars().item(0, 0)

    def plain(*args, **options):
        result = compute(*args, **options)
        return result.to_list() if hasattr(result, "to_list") else result

    return plain


@pytest.fixture
def real_pages(shared):
    with lzma.open(shared / "pages/pages.jsonl.xz", "rt", encoding="utf-8", newline="\n") as lines:
        return [html_to_unicode(None, json.loads(line)["html"].encode("latin-1"))[1] for line in lines]

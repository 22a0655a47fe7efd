from io import BytesIO

import pytest
from PIL import Image

from archivespark_py import WebArchive
from tests.archives import gzipped, record, response, revisit

ENGLISH = "The community radio station broadcasts the news from the harbour every morning before the boats go out."
FRENCH = "Les bibliothèques conservent la mémoire du web pour que les historiens puissent encore la lire demain."
HOME = f"""<title>Home</title><base href="/base/"><meta name="author" content="Library"><nav><a href="a">One</a>
<a href="https://www.other.co.uk/">Two</a> <a href="https://other.co.uk/#top">Three</a>
<a href="mailto:a@b.c">Mail</a></nav>
<article><p>{ENGLISH}</p><img src="logo" alt="Logo"></article>""".encode()


@pytest.fixture(scope="session")
def png():
    Image.new("RGB", (40, 30)).save(data := BytesIO(), "PNG")
    return data.getvalue()


@pytest.fixture(scope="session")
def archive(tmp_path_factory, png):
    path = tmp_path_factory.mktemp("tables") / "crawl.warc.gz"
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    modified = {"Last-Modified": "Wed, 09 Jan 2008 23:18:29 +0100"}
    path.write_bytes(
        gzipped(
            record("response", "dns:archive.org", "2008", b"1.2.3.4", {"Content-Type": "text/dns"}),
            response("http://www.archive.org/details/home", "20080430", HOME, http=modified),
            response("http://fr.archive.org/", "2010", f"<p>{FRENCH}".encode(), http={"Last-Modified": "0"}),
            response("http://other.co.uk/", "201504", b"<div>one<h4>two</h4></div><p><b>th</b>ree</p>"),
            response("http://other.co.uk/gone", "2015", b"", status=404, mime=None),
            response("http://other.co.uk/logo.php?size=1", "2015", png, mime="text/plain"),
            response("http://other.co.uk/style", "2015", b"p { color: red }", mime="text/css"),
            response("http://other.co.uk/table.csv", "2015", b"a,b\n1,2\n", mime="text/plain"),
            response("http://other.co.uk/report.docx", "2015", b"not really", mime=word),
            revisit("http://other.co.uk/copy.png", "2016", png, mime="text/plain"),
        )
    )
    return WebArchive(path)

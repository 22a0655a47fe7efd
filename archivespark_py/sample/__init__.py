"""A small crawl of made-up sites, for the docs and for trying things."""

import base64
import gzip
import hashlib
import io
import tomllib
import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import Location
from archivespark_py.storage.output import staged

CRAWLS = (datetime(2008, 4, 30, 20, 48), datetime(2012, 2, 1, 9, 15), datetime(2015, 6, 15, 12, 0))
_REVISIT_PROFILE = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"

type Response = tuple[str, str, Mapping[str, str], bytes]


def write_sample_crawl(folder: Location = "sample-crawl") -> Path:
    """Write three WARC files, one for each year. A folder that holds them already is left as it is."""
    content = tomllib.loads((files(__package__) / "pages.toml").read_text(encoding="utf-8"))
    seen: dict[tuple[str, str], datetime] = {}
    archives = {f"crawl-{start.year}.warc.gz": b"".join(_records(content, start, seen)) for start in CRAWLS}
    target = Path(folder)
    if not target.exists():
        with staged(target, overwrite=False) as stage:
            stage.mkdir()
            for name, archive in archives.items():
                (stage / name).write_bytes(archive)
    elif not all((target / name).is_file() for name in archives):
        raise ArchiveSparkError(f"'{folder}' already exists and is not the sample crawl. Choose another folder.")
    return target


def _records(content: Mapping[str, Any], when: datetime, seen: dict[tuple[str, str], datetime]) -> Iterator[bytes]:
    yield _record("warcinfo", when, {"Content-Type": "application/warc-fields"}, b"software: archivespark-py\r\n")
    for url, status, headers, body in _responses(content, when.year):
        when += timedelta(seconds=7)
        digest = "sha1:" + base64.b32encode(hashlib.sha1(body).digest()).decode()
        head = _head(f"HTTP/1.1 {status}", {**headers, "Content-Length": len(body)})
        fields = {
            "WARC-Target-URI": url,
            "WARC-Payload-Digest": digest,
            "Content-Type": "application/http; msgtype=response",
        }
        if status == "200 OK" and (first := seen.setdefault((url, digest), when)) != when:
            fields["WARC-Profile"] = _REVISIT_PROFILE
            fields |= {"WARC-Refers-To-Target-URI": url, "WARC-Refers-To-Date": f"{first.isoformat()}Z"}
            yield _record("revisit", when, fields, head)
        else:
            yield _record("response", when, fields, head + body)


def _responses(content: Mapping[str, Any], year: int) -> Iterator[Response]:
    from PIL import Image

    def picture(colour: str, kind: str) -> bytes:
        Image.new("RGB", (120, 60), colour).save(file := io.BytesIO(), kind, creationDate=None, modDate=None)
        return file.getvalue()

    html = {"Content-Type": "text/html; charset=utf-8"}
    for page in content["pages"]:
        if page["since"] <= year:
            yield page["url"], "200 OK", html, _markup(content, page, year).encode()
    yield "http://www.example.org/logo.png", "200 OK", {"Content-Type": "image/png"}, picture("navy", "PNG")
    yield (
        "http://www.example.org/files/tides.pdf",
        "200 OK",
        {"Content-Type": "application/pdf"},
        picture("white", "PDF"),
    )
    yield "http://www.example.org/robots.txt", "200 OK", {"Content-Type": "text/plain"}, b"User-agent: *\nDisallow:\n"
    yield "http://example.org/", "301 Moved Permanently", {**html, "Location": "http://www.example.org/"}, b""
    yield "http://news.example.com/weather.html", "404 Not Found", html, b"<title>Not found</title>"


def _markup(content: Mapping[str, Any], page: Mapping[str, Any], year: int) -> str:
    site = content["sites"][page["url"].split("/")[2]]
    titles = {other["url"]: other["title"] for other in content["pages"]}
    paragraphs = [escape(text) for since, text in page["paragraphs"].items() if int(since) <= year]
    links = " ".join(f'<a href="{url}">{escape(titles.get(url, "Download"))}</a>' for url in page["links"])
    return (
        f'<!doctype html>\n<html lang="{site["language"]}">\n<head><title>{escape(page["title"])}</title>\n'
        f'<meta name="description" content="{paragraphs[0].partition(". ")[0]}.">\n'
        f'<meta property="article:published_time" content="{page["since"]}-01-15"></head>\n'
        f'<body><nav><img src="http://www.example.org/logo.png" alt="Logo"> {links}</nav>\n'
        f"<article><h1>{escape(page['title'])}</h1>\n<p>{'</p>\n<p>'.join(paragraphs)}</p></article>\n"
        f"<footer>© {escape(site['name'])}</footer></body></html>\n"
    )


def _record(kind: str, when: datetime, fields: Mapping[str, str], block: bytes) -> bytes:
    identifier = uuid.uuid5(uuid.NAMESPACE_URL, f"archivespark sample {when}").urn
    headers = {"WARC-Type": kind, "WARC-Record-ID": f"<{identifier}>", "WARC-Date": f"{when.isoformat()}Z", **fields}
    return gzip.compress(_head("WARC/1.1", {**headers, "Content-Length": len(block)}) + block + b"\r\n\r\n", mtime=0)


def _head(first_line: str, headers: Mapping[str, object]) -> bytes:
    return "\r\n".join([first_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()

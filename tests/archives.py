"""Builders of WARC records, independent of the library."""

import base64
import gzip
import hashlib
import uuid

URL = "http://example.org/"
IDENTICAL = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.0/revisit/server-not-modified"


def digest(body):
    return "sha1:" + base64.b32encode(hashlib.sha1(body).digest()).decode()


def iso_date(when):
    """From the first digits of a timestamp."""
    t = when + "00000101000000"[len(when) :]
    return f"{t[:4]}-{t[4:6]}-{t[6:8]}T{t[8:10]}:{t[10:12]}:{t[12:]}Z"


def record(kind, url, when, block, headers=None):
    """A whole record. A header given as None is left out."""
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'{kind} {url} {when} {digest(block)}').urn}>",
        "WARC-Date": iso_date(when),
        "WARC-Target-URI": url,
        "Content-Type": f"application/http; msgtype={'request' if kind == 'request' else 'response'}",
        "Content-Length": len(block),
    } | (headers or {})
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"WARC/1.0\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def http_head(status=200, mime="text/html", headers=None):
    fields = {"Content-Type": mime} | (headers or {})
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"HTTP/1.1 {status} Reason\r\n{lines}\r\n".encode("latin-1")


def response(url=URL, when="2020", body=b"<title>Hi</title>", status=200, mime="text/html", http=None, warc=None):
    block = http_head(status, mime, http) + body
    return record("response", url, when, block, {"WARC-Payload-Digest": digest(body)} | (warc or {}))


def revisit(url=URL, when="2021", body=b"<title>Hi</title>", mime="text/html", warc=None):
    """A revisit of the capture that has this body."""
    headers = {"WARC-Profile": IDENTICAL, "WARC-Payload-Digest": digest(body)} | (warc or {})
    return record("revisit", url, when, http_head(mime=mime), headers)


def gzipped(*records):
    return b"".join(gzip.compress(one, mtime=0) for one in records)

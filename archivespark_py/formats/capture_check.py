"""Whether a record is the capture that an index row describes."""

import re
from collections.abc import Mapping
from typing import Any

from archivespark_py.errors import RecordError
from archivespark_py.formats.checksums import checkable
from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.formats.heads import Head

type Capture = Mapping[str, Any]


def mismatch(found: str) -> RecordError:
    return RecordError(f"the index does not match the archive, which has {found} at this offset; index it again")


def check_head(capture: Capture, head: Head) -> None:
    """Indexers spell URLs and odd dates in their own ways, and only a real difference counts."""
    url, timestamp, own_url = capture.get("url"), capture.get("timestamp"), head.url
    if url and url != own_url and not (own_url and _same_url(url, own_url)):
        raise mismatch(f"a record of {own_url or 'no URL'}")
    if timestamp and (own := head.timestamp) and timestamp != own:
        written = re.sub(r"\D", "", head.get("WARC-Date") or "")[:14]
        if not timestamp.startswith(written):
            raise mismatch(f"a record from {own}")
    is_no_capture = head.kind in ("request", "warcinfo") or (head.kind == "metadata" and capture.get("status"))
    if is_no_capture and head.kind != capture.get("_kind"):
        raise mismatch(f"a {head.kind} record")
    mime = capture.get("mime")
    if mime == "warc/revisit" and head.kind != "revisit":
        raise mismatch("no revisit")


def unconfirmed_digest(capture: Capture, head: Head) -> str | None:
    """The row's digest, if the record's own header does not bear it out, so that the payload has to."""
    stated = head.payload_digest
    if capture.get("digest") == stated:
        return None
    digest, stated = checkable(capture.get("digest")), checkable(stated)
    if not digest or digest == stated:
        return None
    if head.kind == "revisit" or head.get("WARC-Segment-Number"):  # The payload is elsewhere.
        if stated and digest not in EMPTY_DIGESTS and stated.partition(":")[0] == digest.partition(":")[0]:
            raise mismatch("a record with another digest")
        return None
    # `cdxj-indexer --post-append` gives the digest of nothing to every record that states none.
    return None if not stated and digest in EMPTY_DIGESTS else digest


def _same_url(indexed: str, archived: str) -> bool:
    from urllib.parse import unquote_to_bytes

    from archivespark_py.formats.surt_keys import surt_key

    def spellings(url: str) -> set[bytes]:
        url = url.strip("<>").partition("#")[0]
        return {unquote_to_bytes(url.encode(name, "replace")).lower() for name in ("utf-8", "latin-1")}

    if spellings(indexed) & spellings(archived):
        return True
    if "\ufffd" in indexed:  # What stood there is lost.
        return re.sub(r"[^!-~]", "", indexed) == re.sub(r"[^!-~]", "", archived)
    # Some indexes have the URL only in canonical form, and some append a POST's body to it.
    return surt_key(re.split(r"[?&]__wb_(?:method|post_data)=", indexed)[0]) == surt_key(archived)

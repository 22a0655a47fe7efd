"""Keys of POST and PUT captures, equal to those of `cdxj-indexer --post-append`."""

import base64
import json
from collections import Counter
from collections.abc import Iterator
from email import policy
from email.parser import BytesParser
from typing import Any
from urllib.parse import unquote_plus, urlencode

from archivespark_py.formats.surt_keys import surt_key

MAX_QUERY_LENGTH = 4096


def post_key(url: str, method: str, content_type: str | None, body: bytes) -> str:
    """The key of a capture whose request had this method and body. Only POST and PUT change the key."""
    if method not in ("POST", "PUT"):
        return surt_key(url)
    query = body_as_query(content_type, body)
    return surt_key(f"{url}{'&' if '?' in url else '?'}__wb_method={method}{'&' if query else ''}{query}")


def body_as_query(content_type: str | None, body: bytes) -> str:
    """A request body as URL arguments, which CDXJ keeps as `requestBody`."""
    return _arguments(content_type or "", body)[:MAX_QUERY_LENGTH]


def _arguments(content_type: str, body: bytes) -> str:
    try:
        if content_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())
        if content_type.startswith("multipart/") and "boundary=" in content_type:
            return _form_parts(content_type, body)
        if content_type.startswith(("application/json", "text/plain")):
            return _json_leaves(body)
    except ValueError, RecursionError:
        if content_type.startswith("application/json"):
            return ""
    return "__wb_post_data=" + base64.b64encode(body[:MAX_QUERY_LENGTH]).decode()


def _form_parts(content_type: str, body: bytes) -> str:
    form = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    parts = form.iter_parts()
    return urlencode([(str(p.get_param("name", "", "content-disposition")), p.get_payload(decode=True)) for p in parts])


def _json_leaves(body: bytes) -> str:
    """Each value under its nearest name; the second `id` is called `id.2_`."""
    try:
        documents = [json.loads(body)]
    except json.JSONDecodeError:
        documents = [json.loads(line) for line in body.split(b"\n")]
    seen: Counter[str] = Counter()
    arguments = {}
    for name, value in _leaves(documents, ""):
        seen[name] += 1
        arguments[name if seen[name] == 1 else f"{name}.{seen[name]}_"] = str(value)
    return urlencode(arguments)


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif name:
        yield name, value

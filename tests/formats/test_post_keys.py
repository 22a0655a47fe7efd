import io

import pytest
import surt
from cdxj_indexer.postquery import append_method_query

from archivespark_py.formats.post_keys import post_key

FORM = (
    b'--edge\r\nContent-Disposition: form-data; name="note"\r\n\r\nGr\xc3\xbc\xc3\x9fe & more\r\n'
    b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.bin"\r\n\r\n\xff\x00\r\n--edge--\r\n'
)


@pytest.mark.parametrize("url", ["http://example.org/a", "http://example.org/a?z=1"])
@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/x-www-form-urlencoded", b"b=1+2&a=%C3%BC%23x"),
        ("application/x-www-form-urlencoded", b"\xff"),
        ("application/x-www-form-urlencoded", b"a=" + b"x" * 5000),
        ("application/json; charset=utf-8", b'{"id": [1, null], "o": {"id": true, "x": 1.50}}'),
        ("application/json", b'{"a": 1}\n{"a": 2}'),
        ("application/json", b"{broken"),
        ("application/json", b""),
        ("text/plain", b'{"a": 1}'),
        ("text/plain", b"words"),
        ("multipart/form-data; boundary=edge", FORM),
        ("multipart/form-data", FORM),
        (None, bytes(range(256)) * 20),
    ],
)
def test_keys_equal_those_of_cdxj_indexer(url, content_type, body):
    _, appended = append_method_query("POST", content_type, len(body), io.BytesIO(body), url)
    assert post_key(url, "POST", content_type, body) == surt.surt(url + appended)

import base64
import hashlib

import polars as pl
import pytest

from archivespark_py.formats.digests import EMPTY_DIGESTS, normal_digest
from archivespark_py.index.cdx_values import normal_digests

SHA1, SHA256 = hashlib.sha1(b"x").digest(), hashlib.sha256(b"x").digest()
BASE32 = base64.b32encode(SHA1).decode()
SPELLINGS = {
    f"sha1:{BASE32}": [
        BASE32,
        BASE32.lower(),
        f"SHA-1:{BASE32}",
        f"urn:sha1:{BASE32}",
        SHA1.hex(),
        f"sha1:{SHA1.hex()}",
    ],
    f"sha256:{SHA256.hex()}": [
        SHA256.hex(),
        f"sha-256:{SHA256.hex().upper()}",
        f"sha256:{base64.b32encode(SHA256).decode()}",
        f"sha256:{base64.b64encode(SHA256).decode()}",
    ],
    "md5:9dd4e461268c8034f5c8564e155c67a6": ["9DD4E461268C8034F5C8564E155C67A6"],
    "crc32:odd": [],
}


@pytest.mark.parametrize("normal", SPELLINGS)
def test_every_spelling_of_a_digest_becomes_one(normal):
    spellings = [normal, *SPELLINGS[normal]]
    assert {normal_digest(spelling) for spelling in spellings} == {normal}
    assert normal_digests(pl.Series([None, *spellings])).to_list() == [None] + [normal] * len(spellings)


def test_empty_digests_are_those_of_no_bytes():
    assert {normal_digest(hashlib.new(name).hexdigest()) for name in ("sha1", "sha256", "md5")} == set(EMPTY_DIGESTS)

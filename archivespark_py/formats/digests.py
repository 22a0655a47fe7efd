"""One spelling for each payload digest."""

import base64
import re

EMPTY_DIGESTS = (
    "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "md5:d41d8cd98f00b204e9800998ecf8427e",
)
NORMAL_DIGEST = r"sha1:[A-Z2-7]{32}|sha256:[0-9a-f]{64}"
# Anything shorter only stands in for a digest, as `sha1:` and `-` do, and would make all payloads look alike.
SHORTEST_DIGEST = 12
_NORMAL = re.compile(NORMAL_DIGEST)
_SIZES = {"sha1": 20, "sha256": 32, "md5": 16, "sha512": 64}


def normal_digest(text: str) -> str:
    """`sha1:` and upper-case Base32, or another algorithm's name and lower-case hex. What is neither stays as it is."""
    if _NORMAL.fullmatch(text):
        return text
    label, _, value = text.strip().rpartition(":")
    label = label.lower().removeprefix("urn:").replace("-", "")
    value = value.rstrip("=")
    for algorithm, size in _SIZES.items():
        if label in ("", algorithm) and (raw := _decoded(value, size)):
            return f"{algorithm}:{base64.b32encode(raw).decode() if algorithm == 'sha1' else raw.hex()}"
    return text


def _decoded(value: str, size: int) -> bytes | None:
    """The length tells hex from Base32 and Base64."""
    try:
        if len(value) == 2 * size:
            return bytes.fromhex(value)
        if len(value) == -(-size * 8 // 5):
            return base64.b32decode(value + "=" * (-len(value) % 8), casefold=True)
        if len(value) == -(-size * 8 // 6):
            return base64.b64decode(value + "=" * (-len(value) % 4), altchars=b"-_", validate=True)
    except ValueError:
        pass
    return None

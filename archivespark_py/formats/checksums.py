"""Working digests out, and checking them. All are in the spelling of `normal_digest`."""

import re
from collections.abc import Iterable

from archivespark_py.formats.digests import NORMAL_DIGEST, normal_digest

_CHECKABLE = re.compile(NORMAL_DIGEST + r"|md5:[0-9a-f]{32}|sha512:[0-9a-f]{128}")


def checkable(spelling: str | None) -> str | None:
    """The digest, if it is well formed and of a known algorithm."""
    digest = normal_digest(spelling or "")
    return digest if _CHECKABLE.fullmatch(digest) else None


def digest_of(chunks: Iterable[bytes], algorithm: str = "sha1") -> str:
    import hashlib  # Slow to import, and most runs never need it.

    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
    return normal_digest(f"{algorithm}:{hasher.hexdigest()}")


def fits(digest: str, chunks: Iterable[bytes]) -> bool:
    return digest == digest_of(chunks, digest.partition(":")[0])

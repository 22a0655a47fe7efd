"""From the text of index fields to the values of index columns."""

import polars as pl

from archivespark_py.formats.digests import NORMAL_DIGEST, normal_digest
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.schema import REVISIT_MIME


def normal_digests(digests: pl.Series) -> pl.Series:
    """As `normal_digest` of each."""
    bare = digests.str.strip_prefix("sha1:")
    normal = ("sha1:" + bare.str.to_uppercase()).alias(digests.name)
    others = (~bare.str.contains(r"^[A-Za-z2-7]{32}$")).arg_true()
    if others.is_empty():
        return normal
    digests = digests.gather(others).str.replace(r"^(?:sha-256:)?([0-9a-f]{64})$", "sha256:${1}")
    rare = (~digests.str.contains(f"^(?:{NORMAL_DIGEST})$")).arg_true()
    respelled = pl.Series([normal_digest(digest) for digest in digests.gather(rare)], dtype=pl.String)
    return normal.scatter(others, digests.scatter(rare, respelled))


def surt_keys(keys: pl.Series, urls: pl.Series) -> pl.Series:
    """The stored keys, but computed ones where a web address has none or one in another style, as wget's are."""
    keys = keys.str.strip_prefix("\ufeff")
    doubtful = (~keys.str.contains(r"^[^/()]+\)")).fill_null(True)
    if not doubtful.any():
        return keys
    other_style = (doubtful & urls.is_not_null() & (keys.is_null() | urls.str.contains("^(?i)https?:"))).arg_true()
    return keys.scatter(other_style, pl.Series([surt_key(url) for url in urls.gather(other_style)], dtype=pl.String))


def mimes(stored: pl.Series, original_offsets: pl.Series | None) -> pl.Series:
    """Types without their parameters. An index that resolves revisits gives them their original's type."""
    untidy = [mime for mime in stored.unique().to_list() if mime and (";" in mime or mime == "unk")]
    if untidy:
        stored = stored.replace(
            {mime: None if mime == "unk" else mime.partition(";")[0].strip() or None for mime in untidy}
        )
    if original_offsets is not None and original_offsets.count():
        stored = stored.clone().scatter(original_offsets.is_not_null().arg_true(), REVISIT_MIME)
    return stored

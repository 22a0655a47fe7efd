"""Finding the originals of revisits, by matching just their keys against a stream of the index."""

from collections.abc import Callable

import polars as pl

from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.formats.record import Headers
from archivespark_py.index.references import History, Reference
from archivespark_py.index.schema import OWN_TEXTS, REVISIT_MIME

# Gives the index. It may leave out the rows that have none of these digests.
type Index = Callable[[pl.Series | None], pl.LazyFrame]
type ReadHeaders = Callable[[pl.DataFrame], list[Headers | None]]

LOOKUP_COLUMNS = ("surt_url", "timestamp", "url", "mime", "status", "digest")
_ROW = "⟨revisit⟩"
_NO_CAPTURE = (
    "warc/request",
    "warc/metadata",
    "warc/warcinfo",
    "warc-info",
    "warc/conversion",
    "application/warc-fields",
)
_IS_CAPTURE = ~pl.col("mime").is_in(_NO_CAPTURE, nulls_equal=True)
_IS_ORIGINAL = ~pl.col("mime").is_in((REVISIT_MIME, *_NO_CAPTURE), nulls_equal=True)
# Indexers give the empty digest to revisits that have none, and so do crawlers to not-modified ones.
_HAS_TELLING_DIGEST = ~pl.col("digest").is_in(EMPTY_DIGESTS)


def find_originals(revisits: pl.DataFrame, index: Index, read_headers: ReadHeaders) -> pl.DataFrame:
    """The index row of each revisit's original, in the same order and columns; all null for an orphan.

    Most revisits are settled by one pass over the index. The others have their WARC headers read, and cost up to
    two more passes. An original known only from the resolved columns of a CDX has a location, but no URL or time.
    """
    pending = revisits.with_row_index(_ROW)
    found = [_by_digest(pending.filter(_HAS_TELLING_DIGEST), index)]
    if "_original_offset" in revisits and found[0].height < revisits.height:
        found.append(_as_resolved(_without(pending, found)))
    if (pending := _without(pending, found)).height:
        rows = pending.drop(_ROW)
        references = [
            None if headers is None else Reference.from_headers(row, headers)
            for row, headers in zip(rows.iter_rows(named=True), read_headers(rows), strict=True)
        ]
        found.append(_by_reference(pending, references, index, read_headers))
    return _in_order(revisits, found)


def likely_originals(revisits: pl.DataFrame, index: Index) -> pl.DataFrame:
    """Like `find_originals`, from the index alone, which is enough to tell a revisit's type and status.

    A revisit whose digest says nothing is taken to repeat the capture of its URL before it. Both frames need only
    `LOOKUP_COLUMNS`. Never fetch a payload by the result.
    """
    pending = revisits.with_row_index(_ROW)
    found = [_by_digest(pending.filter(_HAS_TELLING_DIGEST), index)]
    if (pending := pending.filter(~_HAS_TELLING_DIGEST.fill_null(False))).height:
        references = [Reference.guessed(row) for row in pending.iter_rows(named=True)]
        found.append(_by_reference(pending, references, index, lambda rows: [None] * rows.height))
    return _in_order(revisits, found)


def _by_digest(revisits: pl.DataFrame, index: Index) -> pl.DataFrame:
    """The first capture with each digest: an HTTP response if there is one, under the revisit's key if possible."""
    if revisits.is_empty():
        return revisits
    key, has_status = "⟨key⟩", "⟨has status⟩"
    # Joins build their table once, where `is_in` would build it for every block of the index.
    digests, keys = revisits.lazy().select("digest"), revisits.lazy().select(pl.col("surt_url").unique().alias(key))
    candidates = (
        index(revisits["digest"])
        .filter(_IS_ORIGINAL)
        .select(revisits.drop(_ROW).columns)
        .join(digests, on="digest", how="semi", maintain_order="left", build_side="force_right")
        .with_columns(OWN_TEXTS)
        .join(keys, left_on="surt_url", right_on=key, how="left", coalesce=False, maintain_order="left")
        .with_columns(pl.col("status").is_not_null().alias(has_status))
        .unique(["digest", key, has_status], keep="first", maintain_order=True)
        .collect(engine="streaming")
        .lazy()
        .sort(has_status, descending=True, maintain_order=True)
        .drop(key, has_status)
    )
    wanted = revisits.lazy().select(_ROW, "digest", "surt_url")
    matches = [
        wanted.select(_ROW, *on).join(candidates.unique(on, keep="first"), on=on).select(revisits.columns)
        for on in (["digest", "surt_url"], ["digest"])
    ]
    return pl.concat(matches).unique(_ROW, keep="first").collect(engine="in-memory")


def _as_resolved(revisits: pl.DataFrame) -> pl.DataFrame:
    located = revisits.filter(pl.col("_original_offset").is_not_null(), pl.col("_original_filename").is_not_null())
    kept = {name: pl.col(f"_original_{name}") for name in ("length", "offset", "filename")}
    kept |= {name: pl.col(name) for name in (_ROW, "_spec")} | {"digest": pl.when(_HAS_TELLING_DIGEST).then("digest")}
    return located.select(kept.get(name, pl.lit(None, dtype)).alias(name) for name, dtype in located.schema.items())


def _by_reference(
    revisits: pl.DataFrame,
    references: list[Reference | None] | list[Reference],
    index: Index,
    read_headers: ReadHeaders,
) -> pl.DataFrame:
    known = [reference for reference in references if reference]
    if not known:
        return revisits.clear()
    is_wanted = pl.col("url").is_in([r.url for r in known]) | pl.col("surt_url").is_in([r.key for r in known])
    captures = (
        index(None).filter(is_wanted & _IS_CAPTURE).select(revisits.drop(_ROW).columns).collect(engine="streaming")
    )
    history = History(captures, read_headers)
    chosen = pl.Series(history.originals_of(references), dtype=pl.UInt32)
    found = captures.select(pl.all().gather(chosen)).insert_column(0, revisits[_ROW])
    is_settled = chosen.is_not_null() & found.select(_IS_ORIGINAL).to_series()
    # Left for a digest are those that lead to another revisit, and those whose digest only their headers give.
    digests = pl.Series([reference and reference.new_digest for reference in references], dtype=pl.String)
    by_digest = revisits.with_columns(digest=found["digest"].fill_null(digests)).filter(~is_settled)
    return pl.concat([found.filter(is_settled), _by_digest(by_digest.drop_nulls("digest"), index)])


def _without(revisits: pl.DataFrame, found: list[pl.DataFrame]) -> pl.DataFrame:
    return revisits.filter(~pl.col(_ROW).is_in(pl.concat(rows[_ROW] for rows in found).implode()))


def _in_order(revisits: pl.DataFrame, found: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.int_range(revisits.height, dtype=pl.UInt32, eager=True).to_frame(_ROW)
    return rows.join(pl.concat(found), on=_ROW, how="left", maintain_order="left").drop(_ROW)

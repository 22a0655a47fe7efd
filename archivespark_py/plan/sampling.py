"""The rank by which `sample` chooses rows. Published samples depend on it: it must never change."""

import polars as pl

from archivespark_py.plan.slots import Formula, Slot, formula_on


def sample_rank(identity: tuple[Slot, ...], seed: int) -> Formula:
    """XXH3-64 of the seed and the row's identity, as text with spaces between; nulls are left out."""
    parts = (
        pl.struct(value=slot.column).struct.json_encode()
        if slot.dtype is None or slot.dtype.is_nested()
        else _as_text(slot)
        for slot in identity
    )
    text = pl.concat_str(pl.lit(str(seed)), *parts, separator=" ", ignore_nulls=True)
    return formula_on("rank", text.map_batches(_hashes, pl.UInt64, is_elementwise=True), pl.UInt64(), identity)


def below_fraction(rank: Formula, fraction: float) -> Formula:
    return formula_on(f"sample({fraction})", rank.column // 2**11 < fraction * 2**53, pl.Boolean(), (rank,))


def _as_text(slot: Slot) -> pl.Expr:
    return slot.column.bin.encode("hex") if slot.dtype == pl.Binary else slot.column.cast(pl.String)


def _hashes(texts: pl.Series) -> pl.Series:
    from xxhash import xxh3_64_intdigest

    return pl.Series(list(map(xxh3_64_intdigest, texts.cast(pl.Binary).to_list())), dtype=pl.UInt64)

"""Parts of URLs, as row-wise expressions that never raise."""

from collections.abc import Callable

import polars as pl

from archivespark_py.formats.hosts import BEFORE_AUTHORITY, domain_of, host_of

_ASCII_HOST = r"^(?i-u)https?://([a-z0-9][a-z0-9._-]*[a-z0-9])(?::[0-9]*)?(?:[/?#]|$)"


def host(url: pl.Expr) -> pl.Expr:
    """The host of each URL, as by `host_of`."""
    return url.map_batches(_hosts, pl.String, is_elementwise=True)


def domain(host: pl.Expr) -> pl.Expr:
    """The registered domain of each host, as by `domain_of`."""
    return host.map_batches(lambda hosts: _once_per_value(hosts, domain_of), pl.String, is_elementwise=True)


def path(url: pl.Expr) -> pl.Expr:
    """The path of each URL, without query or fragment. URLs such as `dns:…` and `urn:…` have none."""
    found = url.str.extract(BEFORE_AUTHORITY + r"[^/\\?#]*([^?#]*)").str.replace_all("\\", "/", literal=True)
    return pl.when(found == "").then(pl.lit("/")).otherwise(found)


def _hosts(urls: pl.Series) -> pl.Series:
    """Neighbours in an index share their host, so each run of one `https://host/` is parsed once."""
    urls = urls.cast(pl.String)
    url, start = pl.first(), pl.col("start")
    starts = (
        urls.to_frame()
        .lazy()
        .select(start=url.str.head(url.str.slice(8).str.find("/", literal=True) + 9).fill_null(url))
    )
    runs = starts.with_columns(is_new=(start != start.shift()).fill_null(True))
    found = start.filter("is_new").str.extract(_ASCII_HOST).str.to_lowercase().gather(pl.col("is_new").cum_sum() - 1)
    hosts = runs.select(found.alias(urls.name)).collect(engine="in-memory").to_series()
    if not hosts.has_nulls():
        return hosts
    rare = hosts.is_null().arg_true()
    return hosts.scatter(rare, _once_per_value(urls.gather(rare), host_of))


def _once_per_value(values: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    values = values.cast(pl.String)
    distinct = values.drop_nulls().unique()
    results = pl.Series([function(value) for value in distinct], dtype=pl.String)
    return values.replace_strict(distinct, results, default=None, return_dtype=pl.String)

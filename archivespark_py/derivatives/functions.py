"""Archives Unleashed's functions. Each takes a column's name or an expression."""

import polars as pl

from archivespark_py.columns import defined
from archivespark_py.dataset import Dataset
from archivespark_py.derivatives.fields import FileBytes, WithoutHtml, WithoutHttpHeader, extension_for, links_of
from archivespark_py.enrichments import DetectedMime, Hash, ImageLinks, ImageSize, Language, Links, MainText
from archivespark_py.enrichments.base import enrichment
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index import url_parts
from archivespark_py.report import Report
from archivespark_py.storage.files import Location

type Column = str | pl.Expr

_DATE_COMPONENTS = {
    "YYYY": (0, 4),
    "MM": (4, 2),
    "DD": (6, 2),
    "YYYYMM": (0, 6),
    "YYYYMMDD": (0, 8),
    "YYYYMMDDHHMMSS": (0, 14),
}


def as_column(column: Column) -> pl.Expr:
    return pl.col(column) if isinstance(column, str) else column


def compute_image_size(data: Column) -> pl.Expr:
    """A struct of `width` and `height`, which are 0 where the bytes are no image."""
    size = ImageSize.of(FileBytes.of(data)).col.struct
    return pl.struct(size.field("width").fill_null(0), size.field("height").fill_null(0)).alias("size")


def compute_md5(data: Column) -> pl.Expr:
    """The hexadecimal MD5 of bytes or text."""
    return Hash("md5").of(data).col.alias("md5")


def compute_sha1(data: Column) -> pl.Expr:
    """The hexadecimal SHA-1 of bytes or text."""
    return Hash("sha1").of(data).col.alias("sha1")


def detect_language(text: Column) -> pl.Expr:
    """The ISO 639-1 code of a text's language; empty if the text does not tell."""
    return Language.of(text).col.fill_null("").alias("language")


def detect_mime_type_tika(data: Column) -> pl.Expr:
    """The media type that the bytes show; `N/A` if there are none."""
    return DetectedMime.of(FileBytes.of(data)).col.fill_null("N/A").alias("mime_type_tika")


def extract_boilerplate(markup: Column) -> pl.Expr:
    """A page's main text: what is left without its boilerplate."""
    return MainText.of(markup).col.alias("content")


def extract_date(date: Column, component: str = "YYYYMMDD") -> pl.Expr:
    """A part of a 14-digit date: `YYYY`, `MM`, `DD`, `YYYYMM`, `YYYYMMDD` or `YYYYMMDDHHMMSS`."""
    if component.upper() not in _DATE_COMPONENTS:
        raise ArchiveSparkError(f"{component!r} is no part of a date. Use one of {', '.join(_DATE_COMPONENTS)}.")
    return as_column(date).str.slice(*_DATE_COMPONENTS[component.upper()])


def extract_domain(url: Column) -> pl.Expr:
    """A URL's registered domain; empty if it has none."""
    return defined("domain", url_parts.domain(url_parts.host(as_column(url))).fill_null(""))


def extract_image_links(url: Column, markup: Column) -> pl.Expr:
    """The `url` and `alt` of each image of the page that has this URL and markup."""
    return links_of(ImageLinks, url, markup).col.alias("image_links")


def extract_links(url: Column, markup: Column) -> pl.Expr:
    """The `url` and `text` of each link of the page that has this URL and markup."""
    return links_of(Links, url, markup).col.alias("links")


def get_extension_mime(url: Column, mime: Column) -> pl.Expr:
    """The URL's extension if it suits the media type, else the type's usual one, else the URL's, else `unknown`."""
    return enrichment("extension", of=(url, mime))(extension_for).col.alias("extension")


def remove_html(markup: Column) -> pl.Expr:
    """A page's title and text, on one line."""
    return WithoutHtml.of(markup).col.alias("content")


def remove_http_header(content: Column) -> pl.Expr:
    """What follows the HTTP headers, as in `raw_content`."""
    return WithoutHttpHeader.of(content).col.alias("content")


def remove_prefix_www(domain: Column) -> pl.Expr:
    """A name without its leading `www.`."""
    return as_column(domain).str.replace(r"^\s*(?i:www)\.", "")


def count_items(rows: Dataset, *columns: Column) -> Dataset:
    """Each value of these columns, or of all, with its `count`; the most frequent first."""
    return rows.group_by(*columns or rows.columns).len("count").sort("count", descending=True)


def extract_popular_images(images: Dataset, limit: int, min_width: int = 30, min_height: int = 30) -> Dataset:
    """The `url` and `count` of the images, told apart by MD5, that were captured most often."""
    large = images.filter(pl.col("width") >= min_width, pl.col("height") >= min_height)
    counted = large.group_by("md5").agg(pl.col("url").min(), count=pl.len().cast(pl.Int64))
    return counted.sort("count", descending=True).head(limit).select("url", "count")


def save_to_disk(files: Dataset, folder: Location, prefix: str = "file", *, overwrite: bool = False) -> Report:
    """Write each distinct file of a media table as `<prefix>-<md5>.<extension>`."""
    name = pl.format("{}-{}.{}", pl.lit(prefix), "md5", "extension")
    return files.distinct("md5").save_as_files(folder, name=name, overwrite=overwrite)

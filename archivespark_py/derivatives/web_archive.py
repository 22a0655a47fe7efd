"""`WebArchive`: the tables of Archives Unleashed and ARCH."""

import re
from collections.abc import Callable

import polars as pl

from archivespark_py.columns import of_capture
from archivespark_py.dataset import Dataset
from archivespark_py.derivatives.counts import Counts
from archivespark_py.derivatives.fields import LinkedDomains, LinksAsLines
from archivespark_py.derivatives.functions import count_items, extract_date
from archivespark_py.derivatives.page_ids import LinkedIds, LinkedPages, PageId
from archivespark_py.derivatives.selection import Selection
from archivespark_py.derivatives.tables import FILE_TABLES, IS_FROM_THE_WEB, SERVED, columns
from archivespark_py.derivatives.wat import Envelope
from archivespark_py.enrichments import Entities, ImageLinks, MainText

_PAGE = "crawl_date last_modified_date domain url mime_type_web_server mime_type_tika"
_ITEM = pl.col("item").struct


def _files(name: str) -> Callable[[WebArchive], Dataset]:
    table = FILE_TABLES[name]

    def method(self: WebArchive) -> Dataset:
        # Asking for the served type first looks revisits up before the files are read, so that none has to wait.
        return self.records.filter(SERVED.is_not_null(), table.condition).select(table.columns)

    method.__name__, method.__doc__ = name, f"{table.description}, with their names, types, hashes and content."
    return method


class WebArchive(Selection):
    """A collection's tables, under the names and columns that Archives Unleashed gives them.

    Each is a lazy `Dataset`: a column costs nothing unless it is used, and filters on the index run first.

    Example:
        WebArchive("crawl/").webpages().filter(has_domain("archive.org")).save_as_csv("text.csv")
    """

    def all(self) -> Dataset:
        """Every capture but DNS look-ups, with its headers and bytes."""
        names = f"{_PAGE} raw_content bytes http_status_code archive_filename"
        return self.records.filter(IS_FROM_THE_WEB).select(columns(names))

    def webpages(self) -> Dataset:
        """Each valid page, with its language and its text on one line."""
        return self._pages.select(columns(f"{_PAGE} language content"))

    def main_text(self) -> Dataset:
        """Each valid page's text without its boilerplate."""
        return self._pages.select(columns("crawl_date domain url"), content=MainText)

    def webgraph(self) -> Dataset:
        """Each link of each valid page."""
        targets, texts = (LinksAsLines.col.struct.field(name).str.split("\n") for name in ("urls", "texts"))
        links = self._pages.explode(targets.alias("dest"), texts.alias("anchor"))
        return links.select(columns("crawl_date src"), "dest", "anchor")

    def imagegraph(self) -> Dataset:
        """Each image that a valid page shows."""
        images = self._pages.explode(ImageLinks.col.alias("item"))
        return images.select(columns("crawl_date src"), image_url=_ITEM.field("url"), alt_text=_ITEM.field("alt"))

    def domain_frequency(self) -> Dataset:
        """The number of valid pages of each domain, the largest first. Opens no archive."""
        return Counts.of(self._pages.select(columns("domain")), count_items, ["domain"])

    def domain_graph(self, min_count: int = 1, *, per_page: bool = False) -> Dataset:
        """The number of links from one domain to another on each day, the largest first.

        Args:
            min_count: Pairs with fewer are left out. Archives Unleashed and ARCH use 6.
            per_page: Whether to count the pages that link, as ARCH does, instead of the links.
        """

        def count(pages: Dataset) -> Dataset:
            pairs = pages.explode(LinkedDomains.col.alias("item")).group_by(*keys, dest_domain=_ITEM.field("domain"))
            counted = pairs.len("count") if per_page else pairs.agg(count=_ITEM.field("links").sum())
            return counted.filter(pl.col("count") >= min_count).sort("count", descending=True)

        keys = {"crawl_date": extract_date(of_capture("timestamp")), "src_domain": of_capture("domain")}
        return Counts.of(self._pages.filter(of_capture("domain").is_not_null()).select(**keys), count, keys)

    def longitudinal_graph(self) -> Dataset:
        """ARCH's `id.graph`: the time and id of each valid page, and the ids of the addresses that it links to."""
        return self._pages.select(timestamp=of_capture("timestamp"), id=PageId, outlink_ids=LinkedIds)

    def longitudinal_ids(self) -> Dataset:
        """ARCH's `id.map`: the address behind each id of `longitudinal_graph`."""
        pages = self._pages.explode(LinkedPages.col.alias("item"))
        distinct = pages.group_by(_ITEM.field("surt_url"), _ITEM.field("id")).agg(_ITEM.field("url").min())
        return distinct.select("url", "surt_url", "id")

    def wat(self) -> Dataset:
        """Each capture's headers, meta tags and links. Saved as JSON, a line is what a WAT record holds."""
        place = pl.struct(Filename=of_capture("filename"), Offset=of_capture("offset").cast(pl.String))
        return self.records.filter(IS_FROM_THE_WEB).select(Container=place, Envelope=Envelope)

    def entities(self, model: str = "en_core_web_sm") -> Dataset:
        """The persons, organisations, locations and dates that a spaCy model finds in each valid page."""
        found = (Entities(model).col.struct.field(name) for name in ("persons", "organizations", "locations", "dates"))
        return self._pages.select(*(of_capture(name).alias(name) for name in ("url", "timestamp", "digest")), *found)

    images, pdfs, audio, videos = map(_files, ("images", "pdfs", "audio", "videos"))
    spreadsheets, presentation_program = map(_files, ("spreadsheets", "presentation_program"))
    word_processor, plain_text = map(_files, ("word_processor", "plain_text"))
    css, html, js, json, xml = map(_files, ("css", "html", "js", "json", "xml"))
    video, presentationProgramFiles, wordProcessorFiles = videos, presentation_program, word_processor

    @property
    def _pages(self) -> Dataset:
        return self.records.keep_valid_pages()

    def __repr__(self) -> str:
        return f"<WebArchive of {self.records!r}>"


for _name in [name for name in dir(WebArchive) if re.fullmatch("[a-z]+(_[a-z]+)+", name)]:  # Scala's spellings
    setattr(WebArchive, re.sub("_(.)", lambda found: found[1].upper(), _name), getattr(WebArchive, _name))

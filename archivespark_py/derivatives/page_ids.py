"""Numbers for pages and the addresses that they link to, for ARCH's longitudinal graph."""

from collections.abc import Mapping
from typing import Any, TypedDict

from xxhash import xxh3_64_intdigest

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.urls import Link, Links
from archivespark_py.formats.record import Record
from archivespark_py.formats.surt_keys import surt_key


class Address(TypedDict):
    url: str
    surt_url: str
    id: int


def _address(url: str) -> Address:
    """A hash needs no table of all addresses, and gives the same id in every collection."""
    key = surt_key(url)
    return {"url": url, "surt_url": key, "id": xxh3_64_intdigest(key.encode()) >> 1}


@enrichment("address")
def _Page(_record: Record, capture: Mapping[str, Any]) -> Address:
    return _address(capture["url"])


@enrichment("addresses", of=Links)
def _Linked(links: list[Link]) -> list[Address]:
    urls = dict.fromkeys(link["url"].partition("#")[0] for link in links)
    return [_address(url) for url in urls if url.startswith(("http:", "https:"))]


@enrichment("id", of=_Page)
def PageId(page: Address) -> int:
    """The id of the capture's own address."""
    return page["id"]


@enrichment("ids", of=_Linked)
def LinkedIds(addresses: list[Address]) -> list[int]:
    """The distinct ids of the web addresses that the page links to."""
    return list(dict.fromkeys(address["id"] for address in addresses))


@enrichment("withLinked", of=(_Page, _Linked))
def LinkedPages(page: Address, linked: list[Address] | None) -> list[Address]:
    """The page's own address, and those that it links to."""
    return [page, *(linked or ())]

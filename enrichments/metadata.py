"""What a page says about itself, in meta tags and JSON-LD."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypedDict

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.document import Document, Node
from archivespark_py.enrichments.urls import Located, as_located, resolved


class Metadata(TypedDict):
    description: str | None
    keywords: list[str]
    canonical_url: str | None
    language: str | None
    open_graph: dict[str, str]
    json_ld: list[str]
    meta: dict[str, str]


def meta_tags(node: Node, outside: str | None = None) -> Iterator[tuple[str, str]]:
    """The lower-cased name and the content of each meta tag that has both, less microdata in the selector `outside`."""
    for tag in node.iter_elements("meta"):
        if outside and tag.attr("itemprop") and tag.closest(outside):
            continue
        if content := " ".join((tag.attr("content") or "").split()):
            names = (tag.attr(attribute) for attribute in ("name", "property", "itemprop", "http-equiv"))
            yield from ((name.strip().lower(), content) for name in names if name)


def meta_by_name(node: Node, outside: str | None = None) -> dict[str, str]:
    """The first content under each name."""
    meta: dict[str, str] = {}
    for name, content in meta_tags(node, outside):
        meta.setdefault(name, content)
    return meta


def first_of(meta: dict[str, str], names: str) -> str | None:
    return next((meta[name] for name in names.split() if name in meta), None)


def description_in(meta: dict[str, str]) -> str | None:
    return first_of(meta, "description og:description twitter:description dc.description dcterms.description")


def keywords_in(meta: dict[str, str]) -> list[str]:
    return split_keywords(first_of(meta, "keywords news_keywords dc.subject") or "")


def split_keywords(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;\uff0c\u3001]", text)))))


def json_ld(node: Node) -> Iterator[Any]:
    """The value of each JSON-LD script that can be read."""
    for script in node.iter_elements("script"):
        if "ld+json" in (script.attr("type") or "").lower():
            source = script.text
            # Pages wrap the value in comments or CDATA markers, and leave line breaks in its strings.
            if start := re.search(r"\{|\[\s*+\{", source):
                with suppress(ValueError, RecursionError):
                    yield json.JSONDecoder(strict=False).raw_decode(source, start.start())[0]


def linked(page: Located, relation: str) -> str | None:
    """The absolute target of the first `link` element with this `rel`."""
    link = page.node.select_one(f'link[rel~="{relation}" i][href]:not([href=""])')
    return resolved(page.base, [link.attr("href") or ""])[0] if link else None


@enrichment("metadata", of=Document, adapt=as_located)
def PageMetadata(page: Located) -> Metadata:
    """The page's description, keywords, canonical URL, declared language, Open Graph, JSON-LD and all meta tags."""
    meta = meta_by_name(page.node)
    root = next(page.node.iter_elements("html", True), None)
    return {
        "description": description_in(meta),
        "keywords": keywords_in(meta),
        "canonical_url": linked(page, "canonical"),
        "language": (root and (root.attr("lang") or root.attr("xml:lang"))) or meta.get("content-language"),
        "open_graph": {name[3:]: content for name, content in meta.items() if name.startswith("og:")},
        "json_ld": [well_formed(json.dumps(value, ensure_ascii=False)) for value in json_ld(page.node)],
        "meta": meta,
    }


def well_formed(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no column can hold."""
    return text.encode(errors="replace").decode()

"""Enrichments: values derived from a record, computed only where they are used."""

from typing import TYPE_CHECKING

from archivespark_py.exports import on_first_use

if TYPE_CHECKING:
    from archivespark_py.enrichments.article import Article as Article
    from archivespark_py.enrichments.base import Enrichment as Enrichment
    from archivespark_py.enrichments.base import enrichment as enrichment
    from archivespark_py.enrichments.decoding import Encoding as Encoding
    from archivespark_py.enrichments.decoding import StringContent as StringContent
    from archivespark_py.enrichments.entities import Entities as Entities
    from archivespark_py.enrichments.html import Html as Html
    from archivespark_py.enrichments.html import HtmlAttribute as HtmlAttribute
    from archivespark_py.enrichments.html import HtmlText as HtmlText
    from archivespark_py.enrichments.language import Language as Language
    from archivespark_py.enrichments.main_text import MainText as MainText
    from archivespark_py.enrichments.media import Hash as Hash
    from archivespark_py.enrichments.media import ImageSize as ImageSize
    from archivespark_py.enrichments.media import PdfText as PdfText
    from archivespark_py.enrichments.metadata import PageMetadata as PageMetadata
    from archivespark_py.enrichments.mime import DetectedMime as DetectedMime
    from archivespark_py.enrichments.payload import ContentType as ContentType
    from archivespark_py.enrichments.payload import HttpHeader as HttpHeader
    from archivespark_py.enrichments.payload import HttpPayload as HttpPayload
    from archivespark_py.enrichments.payload import Payload as Payload
    from archivespark_py.enrichments.payload import RecordHeader as RecordHeader
    from archivespark_py.enrichments.payload import StoredPayload as StoredPayload
    from archivespark_py.enrichments.payload import WarcPayload as WarcPayload
    from archivespark_py.enrichments.urls import SURT as SURT
    from archivespark_py.enrichments.urls import AbsoluteUrl as AbsoluteUrl
    from archivespark_py.enrichments.urls import ImageLinks as ImageLinks
    from archivespark_py.enrichments.urls import Links as Links
    from archivespark_py.enrichments.values import LowerCase as LowerCase
    from archivespark_py.enrichments.values import Values as Values
    from archivespark_py.enrichments.xpath import XPath as XPath

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        ".article": "Article",
        ".base": "Enrichment enrichment",
        ".decoding": "Encoding StringContent",
        ".entities": "Entities",
        ".html": "Html HtmlAttribute HtmlText",
        ".language": "Language",
        ".main_text": "MainText",
        ".media": "Hash ImageSize PdfText",
        ".metadata": "PageMetadata",
        ".mime": "DetectedMime",
        ".payload": "ContentType HttpHeader HttpPayload Payload RecordHeader StoredPayload WarcPayload",
        ".urls": "SURT AbsoluteUrl ImageLinks Links",
        ".values": "LowerCase Values",
        ".xpath": "XPath",
    },
)

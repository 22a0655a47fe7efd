"""DataSpecs: where a collection's index and records come from."""

from typing import TYPE_CHECKING

from archivespark_py.exports import on_first_use

if TYPE_CHECKING:
    from archivespark_py.specs.base import DataSpec as DataSpec
    from archivespark_py.specs.cdx import CdxSpec as CdxSpec
    from archivespark_py.specs.cdx_server import CdxServerSpec as CdxServerSpec
    from archivespark_py.specs.common_crawl import CommonCrawlSpec as CommonCrawlSpec
    from archivespark_py.specs.files import FileSpec as FileSpec
    from archivespark_py.specs.urls import UrlSpec as UrlSpec
    from archivespark_py.specs.wacz import WaczSpec as WaczSpec
    from archivespark_py.specs.warc import WarcSpec as WarcSpec

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        ".base": "DataSpec",
        ".cdx": "CdxSpec",
        ".cdx_server": "CdxServerSpec",
        ".common_crawl": "CommonCrawlSpec",
        ".files": "FileSpec",
        ".urls": "UrlSpec",
        ".wacz": "WaczSpec",
        ".warc": "WarcSpec",
    },
)

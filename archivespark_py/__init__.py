"""Query web archives index first: `load("crawl/*.warc.gz").keep_valid_pages().select("url", "title").show()`."""

from typing import TYPE_CHECKING

from archivespark_py.exports import on_first_use

if TYPE_CHECKING:
    from polars import col as col

    from archivespark_py.articles import get_content as get_content
    from archivespark_py.articles import getContent as getContent
    from archivespark_py.dataset import Dataset as Dataset
    from archivespark_py.dataset.rows import Row as Row
    from archivespark_py.derivatives import WebArchive as WebArchive
    from archivespark_py.enrichments.base import Enrichment as Enrichment
    from archivespark_py.enrichments.base import enrichment as enrichment
    from archivespark_py.errors import ArchiveSparkError as ArchiveSparkError
    from archivespark_py.errors import ArchiveWarning as ArchiveWarning
    from archivespark_py.errors import RecordError as RecordError
    from archivespark_py.formats.record import Record as Record
    from archivespark_py.jobs import JobReport as JobReport
    from archivespark_py.jobs import run_job as run_job
    from archivespark_py.limits import Limits as Limits
    from archivespark_py.loading import ArchiveSpark as ArchiveSpark
    from archivespark_py.loading import load as load
    from archivespark_py.predicates import between_dates as between_dates
    from archivespark_py.predicates import has_content as has_content
    from archivespark_py.predicates import has_date as has_date
    from archivespark_py.predicates import has_domain as has_domain
    from archivespark_py.predicates import has_language as has_language
    from archivespark_py.predicates import has_mime as has_mime
    from archivespark_py.predicates import has_status as has_status
    from archivespark_py.predicates import has_url as has_url
    from archivespark_py.predicates import has_url_pattern as has_url_pattern
    from archivespark_py.predicates import has_url_prefix as has_url_prefix
    from archivespark_py.report import Problem as Problem
    from archivespark_py.report import Report as Report
    from archivespark_py.specs import CdxServerSpec as CdxServerSpec
    from archivespark_py.specs import CdxSpec as CdxSpec
    from archivespark_py.specs import CommonCrawlSpec as CommonCrawlSpec
    from archivespark_py.specs import DataSpec as DataSpec
    from archivespark_py.specs import FileSpec as FileSpec
    from archivespark_py.specs import UrlSpec as UrlSpec
    from archivespark_py.specs import WaczSpec as WaczSpec
    from archivespark_py.specs import WarcSpec as WarcSpec
    from archivespark_py.verification import verify as verify

__version__ = "0.1.0"
__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "polars": "col",
        ".articles": "get_content getContent",
        ".dataset": "Dataset",
        ".dataset.rows": "Row",
        ".derivatives": "WebArchive",
        ".enrichments.base": "Enrichment enrichment",
        ".errors": "ArchiveSparkError ArchiveWarning RecordError",
        ".formats.record": "Record",
        ".jobs": "JobReport run_job",
        ".limits": "Limits",
        ".loading": "ArchiveSpark load",
        ".predicates": "between_dates has_content has_date has_domain has_language has_mime "
        "has_status has_url has_url_pattern has_url_prefix",
        ".report": "Problem Report",
        ".specs": "CdxServerSpec CdxSpec CommonCrawlSpec DataSpec FileSpec UrlSpec WaczSpec WarcSpec",
        ".verification": "verify",
    },
)

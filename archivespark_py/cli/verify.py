"""Read every byte of some archives. Check their structure and digests, and that any index matches them.

Examples:
  archivespark verify crawl/
  archivespark verify crawl.cdx.gz --warc crawl/
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_files(parser)


def run(arguments: Namespace) -> Report:
    options.start_workers(arguments)
    from archivespark_py.verification import verify

    report = verify(options.source_of(arguments), workers=arguments.workers, strict=arguments.strict)
    print(f"captures: {report.fetched:,}; index rows: {report.selected:,}; problems: {len(report.problems):,}")
    return report

"""Run a saved job. A second run does only what is left: after a kill, or for archives that came, went or changed.

A job file:
  source = "crawl/*.warc.gz"
  where = "status = 200 AND mime = 'text/html'"

  [[output]]
  path = "pages/"
  format = "parquet"
  select = ["url", "timestamp", "title", "text"]

Examples:
  archivespark run pages.toml --dry-run
  archivespark run pages.toml --sample 10
  archivespark run pages.toml --set year=2021
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from archivespark_py.cli.options import add_workers, positive
from archivespark_py.cli.terminal import tell
from archivespark_py.notebook.plain import counted
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.toml")
    parser.add_argument("--set", action="append", default=[], type=_pair, metavar="NAME=VALUE", help="set a parameter")
    trial = parser.add_mutually_exclusive_group()
    trial.add_argument("--dry-run", action="store_true", help="print the plan and the cost; write nothing")
    trial.add_argument("--sample", type=positive, metavar="N", help="print what N captures give; write nothing")
    parser.add_argument("--retry", action="store_true", help="also redo finished parts that met problems")
    add_workers(parser)
    parser.add_argument("--spark", action="store_true", help="run on the Spark that this machine is set up for")


def run(arguments: Namespace) -> Report | None:
    from archivespark_py.jobs import run_job

    report = run_job(
        arguments.job,
        dict(arguments.set),
        workers=arguments.workers,
        spark=_spark_session() if arguments.spark else None,
        dry_run=arguments.dry_run,
        sample=arguments.sample,
        retry=arguments.retry,
    )
    if report.manifest:
        for path, rows in report.rows.items():
            tell(f"{path}: {counted(rows, 'row')}")
        done = f"Read {counted(report.fetched, 'record')}" if report.changed else "Up to date"
        tell(f"{done}. Manifest: {report.manifest}")
    return report


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"'{text}' has no value; write NAME=VALUE")
    return name.strip(), value


def _spark_session() -> object:
    from archivespark_py.enrichments.extras import optional_library

    return optional_library("pyspark.sql", needed_by="--spark", extra="spark").SparkSession.builder.getOrCreate()

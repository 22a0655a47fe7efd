"""Run a SQL query. The table is `records`; payload columns such as title and text exist where they are named.

Examples:
  archivespark sql crawl/ -q "SELECT domain, count(*) AS n FROM records GROUP BY 1 ORDER BY n DESC"
  archivespark sql crawl/ -q "SELECT url, title FROM records WHERE text ILIKE '%radio%'" -o radio.csv
"""

from argparse import ArgumentParser, Namespace

from archivespark_py.cli import options, output
from archivespark_py.report import Report


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("-q", "--query", required=True, help="one SELECT")
    parser.add_argument("--explain", action="store_true", help="show the plan and its cost instead of running it")
    output.configure(parser)


def run(arguments: Namespace) -> Report | None:
    result = options.dataset_of(arguments).sql(arguments.query)
    if not arguments.explain:
        return output.deliver(result, arguments)
    print(result.explain())
    return result.report

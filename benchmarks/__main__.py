"""Time the library beside its peers, check the results, and print a table.

Needs ../shared and the `bench` extra. Run nothing else meanwhile.
"""

import argparse
import compileall
import tempfile
from importlib import import_module
from pathlib import Path

import archivespark_py
from benchmarks.harness import SHARED_BENCH, Bench

SUITES = ("core", "floors", "derivatives", "jobs", "remote", "spark", "interfaces", "shapes", "methods", "payloads")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=[*SUITES, "all"], help="default: core")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "archivespark-benchmarks"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--files", type=int, default=8, help="files in the generated crawl")
    parser.add_argument("--scale", type=float, default=1, help="1 is 20,000 captures and 5M index lines")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", default="", help="only the jobs whose name has this text")
    options = vars(parser.parse_args())
    if not SHARED_BENCH.is_dir():
        parser.error(f"the generators and peers are not in {SHARED_BENCH}")
    suites = options.pop("suites") or ["core"]
    # An installed package has its bytecode, as the peers' libraries do; a checkout may not.
    for folder in ("", "specs", "enrichments"):
        compileall.compile_dir((Path(archivespark_py.__path__[0]) / folder).resolve(), quiet=1)

    bench, missed = Bench(**options), 0
    print("| Job | Ours | Peer | Ratio | Target | |\n|---|--:|--:|--:|--:|---|", flush=True)
    for suite in SUITES if "all" in suites else suites:
        for row in import_module(f"benchmarks.{suite}").run(bench):
            verdict = {True: "met", False: "missed", None: ""}[row.met]
            print(f"| {row.job} | {row.ours} | {row.peer} | {row.ratio} | {row.target} | {verdict} |", flush=True)
            missed += row.met is False
    return bool(missed)


raise SystemExit(main())

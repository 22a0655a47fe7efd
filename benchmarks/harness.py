"""Makes inputs, and times whole processes. A suite is a module with `run(bench) -> Iterator[Row]`."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

SHARED_BENCH = Path(__file__).parents[2] / "shared" / "bench"

type Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    """A line of the table. All but `met` is text, as it is shown."""

    job: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def python(code: str, *arguments: str | Path) -> Command:
    """A script that starts with `asp`, `col`, `pl` and `sys` imported."""
    imports = "import sys, polars as pl, archivespark_py as asp; from archivespark_py import col\n"
    return [sys.executable, "-c", imports + code, *arguments]


def archivespark(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "archivespark_py", *arguments]


def peers(*arguments: str | Path) -> Command:
    return [sys.executable, SHARED_BENCH / "peers.py", *arguments]


def json_lines(path: Path) -> Iterator[Any]:
    """The objects in a file, or in a folder of parts."""
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb") as lines:
            yield from map(json.loads, lines)


@dataclass(frozen=True)
class Bench:
    """`scale` multiplies the generators' default sizes. Inputs are kept in `work` for the next run."""

    work: Path
    seed: int = 1
    files: int = 8
    scale: float = 1
    repeat: int = 3
    only: str = ""

    @property
    def out(self) -> Path:
        """A folder for outputs, emptied before each command."""
        return self.work / "out"

    @property
    def cache(self) -> Path:
        return self.work / "cache"

    def wants(self, job: str) -> bool:
        return self.only.lower() in job.lower()

    def crawl(self, scale: float = 1, shape: str = "") -> Path:
        """A folder with `warc/`, `answers.jsonl` and `crawl.cdx`. A `shape` is one of `odd_crawls.py`."""
        script = (Path(__file__).with_name("odd_crawls.py"), shape) if shape else (SHARED_BENCH / "make_crawl.py",)
        folder = self._generated(shape or "crawl", script, "--captures", round(20_000 * self.scale * scale), self.files)
        if not (folder / "crawl.cdx").exists():
            self.seconds(archivespark("index", folder / "warc", "-o", folder / "crawl.cdx"))
        return folder

    def cdx(self) -> Path:
        """A folder with `cdx/` and `answers.json`."""
        lines, files = round(5_000_000 * self.scale), max(self.files // 2, 1)
        return self._generated("cdx", (SHARED_BENCH / "make_cdx.py",), "--lines", lines, files)

    def _generated(self, kind: str, script: Command, size_option: str, size: int, files: int) -> Path:
        folder = self.work / f"{kind}-{size}-{files}-{self.seed}"
        if not folder.exists():
            shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
            options = map(str, (size_option, size, "--files", files, "--seed", self.seed))
            subprocess.run([sys.executable, *script, partial, *options], check=True)
            partial.rename(folder)
        return folder

    def _start(self, command: Command, cold: bool) -> Callable[[], subprocess.Popen[bytes]]:
        for folder in (self.out, self.cache) if cold else (self.out,):
            shutil.rmtree(folder, ignore_errors=True)
        self.out.mkdir(parents=True)
        environment = os.environ | {"ARCHIVESPARK_CACHE": str(self.cache)}
        return lambda: subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)

    def seconds(self, command: Command, cold: bool = True) -> float:
        """Wall time of one run; with `cold`, on an empty cache."""
        start = self._start(command, cold)
        began = time.perf_counter()
        if code := start().wait():
            raise subprocess.CalledProcessError(code, command)
        return time.perf_counter() - began

    def peak_megabytes(self, command: Command, cold: bool = True) -> float:
        """The highest sum of the resident memory of all its processes, sampled in a run that is not timed."""
        process, peak = self._start(command, cold)(), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(one.memory_info().rss for one in (parent, *parent.children(recursive=True))))
            time.sleep(0.02)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return peak / 1e6

    def race(
        self, job: str, ours: Command, peer: Command, target: float, check: Callable[[], None], cold: bool = True
    ) -> Iterator[Row]:
        """Medians of alternating runs. `check` must raise unless what ours left in `out` is right."""
        if not self.wants(job):
            return
        times = [(self.seconds(peer, cold), self.seconds(ours, cold)) for _ in range(self.repeat)]
        check()
        theirs, mine = (statistics.median(side) for side in zip(*times, strict=True))
        yield Row(
            job, f"{mine:.2f} s", f"{theirs:.2f} s", f"{theirs / mine:.2f}x", f"{target:g}x", theirs / mine >= target
        )

    def memory(self, job: str, command: Callable[[], Command], limit_megabytes: int = 1000) -> Iterator[Row]:
        """`command` is called only if the job is wanted, as it may have large inputs to make."""
        if self.wants(job):
            peak = self.peak_megabytes(command())
            yield Row(job, f"{peak:.0f} MB", target=f"under {limit_megabytes} MB", met=peak < limit_megabytes)

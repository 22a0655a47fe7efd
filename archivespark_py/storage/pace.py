"""How often a host may be asked. The processes of one machine take turns through a table in the cache folder."""

import os
import sqlite3
import threading
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage import settings
from archivespark_py.storage.cache import cache_folder

# Requests a second, by host and start of path. The Internet Archive asks for 80% of its limits of 30 and 600 a
# minute. Common Crawl publishes no figure: these follow cdx_toolkit (index) and cc-downloader's ten threads (data).
SERVICES: dict[str, dict[str, float]] = {
    "web.archive.org": {"/cdx": 0.4, "/web/timemap": 0.4, "": 8},
    "wayback.archive-it.org": {"": 1},
    "index.commoncrawl.org": {"": 1},
    "data.commoncrawl.org": {"": 10},
}
_QUEUES: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_TAKE_TURN = "INSERT INTO turns VALUES (?1, ?3) ON CONFLICT DO UPDATE SET next = ?3 WHERE next <= ?2 RETURNING 1"
_POSTPONE = "INSERT INTO turns VALUES (?1, ?2) ON CONFLICT DO UPDATE SET next = max(next, ?2)"


@dataclass(frozen=True, slots=True)
class Pace:
    """The seconds between the requests that share a key."""

    key: str
    interval: float

    @classmethod
    def of(cls, url: str, usual_rate: float) -> Pace:
        """`usual_rate` is for hosts that neither the user nor `SERVICES` names. A rate of 0 is no limit."""
        parts = urlsplit(url)
        host, chosen = (parts.hostname or "").rstrip("."), _chosen_rates()
        paths = SERVICES.get(host, {"": chosen.get("", 0 if is_loopback(host) else usual_rate)})
        path = next(start for start in paths if parts.path.startswith(start))
        rate = chosen.get(host, paths[path])
        # Paths with the same limit draw on one allowance.
        key = f"{host} {paths[path] if host in SERVICES else parts.port}"
        return cls(key, max(settings.number("ARCHIVESPARK_MACHINES", 1), 1) / rate if rate else 0)

    def wait(self) -> None:
        """Return when it is this request's turn."""
        if not self.interval and not (cache_folder() / "pace.db").exists():
            return
        with _QUEUES[self.key]:
            while True:
                turns = _execute("SELECT next FROM turns WHERE key = ?", self.key)
                now = time.time()
                if turns and turns[0][0] > now:
                    time.sleep(turns[0][0] - now)
                elif not self.interval or _execute(_TAKE_TURN, self.key, now, now + self.interval):
                    return

    def hold(self, seconds: float) -> None:
        """Keep every thread and process from asking for a while."""
        _execute(_POSTPONE, self.key, time.time() + seconds)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _chosen_rates() -> dict[str, float]:
    """From text like `5` or `example.org=0.5, 5`. The rate without a host has the key ""."""
    entries = (entry.strip().rpartition("=") for entry in os.environ.get("ARCHIVESPARK_PACE", "").split(","))
    return {
        host.strip().lower(): settings.parse_number("ARCHIVESPARK_PACE", rate.strip())
        for host, _, rate in entries
        if host or rate
    }


def _execute(statement: str, *values: str | float) -> list[tuple[float]]:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "pace.db", timeout=60, autocommit=True)) as table:
            table.executescript("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS turns (key PRIMARY KEY, next)")
            return table.execute(statement, values).fetchall()
    except (OSError, sqlite3.Error) as error:
        raise ArchiveSparkError(
            f"Cannot keep the pace of requests in '{folder}': {error}. Set ARCHIVESPARK_CACHE to a writable folder."
        ) from error

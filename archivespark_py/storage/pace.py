"""How often a host may be asked. The processes of one machine take turns through a table in the cache folder."""

import json
import logging
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_TABLE = "pace.json"
_LONG_PAUSE = 5
_QUEUES: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

log = logging.getLogger("archivespark")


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
        if not self.interval and not (cache_folder() / _TABLE).exists():
            return
        with _QUEUES[self.key]:
            while pause := self._take_turn():
                if pause > self.interval + _LONG_PAUSE:
                    log.warning(f"{self.key.split()[0]} has asked for a pause. Waiting {pause:.0f} s more.")
                time.sleep(pause)

    def hold(self, seconds: float) -> None:
        """Keep every thread and process from asking for a while."""
        with _turns() as turns:
            turns[self.key] = max(turns.get(self.key, 0), time.time() + seconds)

    def _take_turn(self) -> float:
        """0 if it was taken, else the seconds until the next one."""
        with _turns() as turns:
            pause = max(turns.get(self.key, 0) - time.time(), 0)
            if self.interval and not pause:
                turns[self.key] = time.time() + self.interval
            return pause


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


@contextmanager
def _turns() -> Iterator[dict[str, float]]:
    """The time of each key's next turn, where that is still to come. Changes are saved."""
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / _TABLE, "a+") as file:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # some network file systems have no locks
                    fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            saved, now = {}, time.time()
            with suppress(ValueError):  # a killed process may have left it half written
                saved = json.load(file)
            turns = {key: due for key, due in saved.items() if due > now}
            yield turns
            if turns != saved:
                file.truncate(0)
                json.dump(turns, file)
    except OSError as error:
        raise ArchiveSparkError(
            f"Cannot keep the pace of requests in '{folder}': {error}. Set ARCHIVESPARK_CACHE to a writable folder."
        ) from error

"""A real pywb on loopback. It pins old libraries, so it lives in the venv that ARCHIVESPARK_TEST_PYWB names."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.needs import need


def pywb_command(name):
    """The path of one of pywb's programs, such as `cdx-indexer`."""
    venv = os.environ.get("ARCHIVESPARK_TEST_PYWB")
    need(venv, "a venv with pywb, named by ARCHIVESPARK_TEST_PYWB")
    return str(Path(venv, "bin", name))


@contextmanager
def pywb(collections, **settings):
    """Serve `{name: (index file or folder, folder of archives)}` and give the address, without a final slash.

    A collection's CDX server is at `/{name}/cdx`, its replay at `/{name}/{timestamp}id_/{url}`.
    """
    wayback = pywb_command("wayback")
    paths = {
        name: {"index_paths": str(index), "archive_paths": f"{archives}/"}
        for name, (index, archives) in collections.items()
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        Path(folder, "config.yaml").write_text(json.dumps({"collections": paths} | settings))
        server = subprocess.Popen([wayback, "-b", "127.0.0.1", "-p", str(port)], cwd=folder, stdout=log, stderr=log)
        try:
            _wait_until_listening(server, port, Path(log.name))
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            server.wait()


def _wait_until_listening(server, port, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=1).close()
            return
        except OSError:
            time.sleep(0.05)
    raise RuntimeError(f"pywb did not start: {log.read_text()}")

"""A standalone Spark cluster on loopback: a master, and two workers with one core each."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
_SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_DAEMONS = "-Dspark.master.rest.enabled=false -Dspark.worker.timeout=600"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


def _listens(port):
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


@contextmanager
def standalone_session(folder, connect_port):
    """Executors share nothing with the driver but the file system. The driver also serves Spark Connect."""
    import pyspark
    from pyspark.sql import SparkSession

    home, port = Path(pyspark.__file__).parent, free_port()
    master = f"spark://{HOST}:{port}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ARCHIVESPARK_")}
    environment |= {"SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": f"{_SMALL_JVM} {_DAEMONS}"}
    processes = []

    def start(name, role, *arguments):
        command = [home / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", HOST, "--webui-port", "0"]
        with (folder / f"{name}.log").open("wb") as log:
            options = {"stdout": log, "stderr": log, "env": environment, "cwd": folder, "process_group": 0}
            processes.append(subprocess.Popen([*command, *map(str, arguments)], **options))

    try:
        start("master", "master.Master", "--port", port)
        wait_until(lambda: _listens(port), "the master")
        for name in ("one", "two"):
            start(name, "worker.Worker", "--cores", 1, "--memory", "1g", "--work-dir", folder / name, master)
        settings = {
            "spark.driver.host": HOST,
            "spark.driver.extraJavaOptions": _SMALL_JVM,
            "spark.executor.extraJavaOptions": _SMALL_JVM,
            "spark.executor.cores": 1,
            "spark.pyspark.python": sys.executable,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.network.timeout": "600s",
            "spark.locality.wait": 0,
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": connect_port,
        }
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        gateway = session.sparkContext._gateway
        try:
            wait_for_executors(session)
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.kill()
            gateway.proc.wait()
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_for_executors(session):
    tracker = session.sparkContext._jsc.sc().statusTracker()
    wait_until(lambda: len(tracker.getExecutorInfos()) == 3, "two executors beside the driver")

"""The JVM of a Spark session that the CLI starts itself."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seamline.engines.spark.versions import javas_for

# What the JVM says about the options that Spark's launcher gives it. No option turns these off.
_BOOT_WARNING = re.compile(rb"WARNING: (Using incubator modules|package \S+ not in java\.base)")
_STDERR = 2


def java_fault(spark_version: str) -> str | None:
    """Why this Spark cannot run on the machine's Java. On one that is too new it would fail obscurely."""
    home, javas = os.environ.get("JAVA_HOME"), javas_for(spark_version)
    found = "there is none"
    if java := shutil.which(f"{home}/bin/java" if home else "java"):
        said = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
        release = re.search(r'version "(?:1\.)?(\d+)', said)
        if release and int(release[1]) in javas.releases:
            return None
        found = f"{java} is Java {release[1]}" if release else f"{java} does not run"
    return (
        f"Spark {spark_version} needs Java {javas.in_words}, and {found}: install it (on Debian or Ubuntu, "
        f"openjdk-{javas.newest_known}-jre-headless) or set JAVA_HOME"
    )


def launch_settings(master: str, memory: int) -> dict[str, Any]:
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    quiet = Path(__file__).with_name("quiet.properties").as_uri()
    settings = {
        "spark.app.name": "seamline",
        "spark.master": master,
        "spark.driver.memory": f"{min(max(memory >> 21, 1024), 8192)}m",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={quiet}",
        "spark.ui.showConsoleProgress": str(sys.stderr.isatty()).lower(),
    }
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
        settings |= {"spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1))}
    return settings


@contextlib.contextmanager
def quiet_stderr() -> Iterator[int]:
    """A descriptor for the JVM. All that is written to it reaches stderr, but for the boot warnings."""
    reading, writing = os.pipe()
    threading.Thread(target=_relay, args=[reading], daemon=True).start()
    try:
        yield writing
    finally:
        os.close(writing)


def _relay(descriptor: int) -> None:
    with io.BufferedReader(io.FileIO(descriptor)) as said:
        while ahead := said.peek():
            is_line = b"\n" in ahead or ahead.startswith(b"WARNING")  # the progress bar ends no line
            text = said.readline() if is_line else said.read(len(ahead))
            if not _BOOT_WARNING.match(text):
                with contextlib.suppress(OSError):  # the JVM would block if nobody read on
                    os.write(_STDERR, text)

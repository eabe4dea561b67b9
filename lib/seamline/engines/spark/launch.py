"""The settings of a Spark session that the CLI starts itself."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from seamline.errors import SeamlineError


def launch_settings(master: str, memory: int) -> dict[str, Any]:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{home}/bin/java" if home else "java"):
        raise SeamlineError(
            "Spark needs Java 17 or later: install it (on Debian or Ubuntu, openjdk-17-jre-headless) "
            "or set JAVA_HOME. --engine local needs no Java."
        )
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

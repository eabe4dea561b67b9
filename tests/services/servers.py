"""The database servers: those that the environment names, or else throwaway ones on 127.0.0.1."""

import contextlib
import getpass
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.request import urlopen

from tests.services.programs import free_port, installed, listens, running
from tests.services.proxy import Proxy


@contextlib.contextmanager
def mysql_server():
    """Gives mysql://user:password@host:port, for a user who may create databases and users."""
    if url := os.environ.get("SEAMLINE_TEST_MYSQL"):
        yield url.rstrip("/")
        return
    with own_mysql_server() as url:
        yield url


@contextlib.contextmanager
def own_mysql_server(*options):
    prefix, port = installed("mysql-server"), free_port()
    with tempfile.TemporaryDirectory(prefix="seamline-mysql-") as folder:
        mysqld = [prefix / "bin/mysqld", "--no-defaults", f"--user={getpass.getuser()}"]
        mysqld += [f"--basedir={prefix}", f"--datadir={folder}/data"]
        subprocess.run([*mysqld, "--initialize-insecure"], check=True, capture_output=True)
        mysqld += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        mysqld += ["--mysqlx=OFF", "--skip-log-bin", *options]
        log = Path(folder, "log")
        with running(mysqld, log, lambda: "ready for connections" in log.read_text() and listens(port)):
            yield f"mysql://root@127.0.0.1:{port}"


@contextlib.contextmanager
def elasticsearch_server():
    """Gives elasticsearch://host:port: a real Elasticsearch if one is named, else OpenSearch in disguise."""
    if url := os.environ.get("SEAMLINE_TEST_ELASTICSEARCH"):
        yield url.rstrip("/")
        return
    with _opensearch() as port, Proxy(f"http://127.0.0.1:{port}") as proxy:
        yield proxy.url


@contextlib.contextmanager
def _opensearch():
    prefix, port = installed("opensearch"), free_port()
    home = prefix / "libexec/opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="seamline-opensearch-", dir="/tmp") as name:
        folder = Path(name)
        _configure(home, folder, port)
        user = {}
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
            user = {"user": "nobody", "group": 65534, "extra_groups": []}
        environment = os.environ | {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder / "tmp"),
            "OPENSEARCH_JAVA_OPTS": "-Xms1g -Xmx1g -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m",
        }
        health = f"http://127.0.0.1:{port}/_cluster/health?wait_for_status=yellow"
        command = [home / "bin/opensearch"]
        with running(
            command, folder / "log", lambda: urlopen(health).read(), env=environment, cwd=folder, **user
        ):
            yield port


def _configure(home, folder, port):
    for name in ("config", "data", "logs", "tmp"):
        (folder / name).mkdir()
    shutil.copy(home / "config/log4j2.properties", folder / "config")
    options = re.sub(r".*gc\.log.*", "", (home / "config/jvm.options").read_text())
    options = options.replace("=logs/", f"={folder}/logs/").replace("Path=data", f"Path={folder}/data")
    (folder / "config/jvm.options").write_text(options)
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    (folder / "config/opensearch.yml").write_text(
        "".join(f"{key}: {value}\n" for key, value in settings.items())
    )

"""The jobs under spark-submit, with executors in other processes."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
import uuid
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from seamline.tables import STORED
from tests.deployment.conftest import ROOT, environment_in, spark_settings
from tests.services.programs import free_port, kill, running, wait_until

pytestmark = pytest.mark.spark

EXAMPLES = ROOT / "examples"
SECRET = "open-sesame-4711"


def fetch(port, path):
    return urlopen(f"http://127.0.0.1:{port}/{path}", timeout=60).read().decode()


def submit(programs, environment, *arguments):
    command = [programs / "spark-submit", "--conf", "spark.driver.host=127.0.0.1", *arguments]
    done = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, timeout=600, cwd="/"
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout + done.stderr


@pytest.fixture
def cluster(installed_python, tmp_path):
    """A standalone master with two workers."""
    programs, environment = spark_settings(installed_python)
    environment |= {"SPARK_DAEMON_MEMORY": "256m", "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    environment["SPARK_LOCAL_DIRS"] = str(tmp_path / "scratch")
    port, page = free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:

        def start(name, kind, *arguments):
            command = [programs / "spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1"]
            log = tmp_path / f"{name}.log"
            return stack.enter_context(running([*command, *arguments], log, env=environment))

        start("master", "master.Master", "--port", port, "--webui-port", page)
        wait_until(lambda: fetch(page, "json/"), "the master")
        size = ["--webui-port", 0, "--cores", 1, "--memory", "1g"]
        workers = [start(name, "worker.Worker", *size, "--work-dir", tmp_path / name, url) for name in "ab"]
        wait_until(lambda: json.loads(fetch(page, "json/"))["aliveworkers"] == 2, "the workers")
        yield SimpleNamespace(url=url, page=page, workers=workers, programs=programs, environment=environment)


@pytest.fixture
def mysql_with_password(mysql):
    user = f"u{uuid.uuid4().hex[:12]}"
    mysql.sql("CREATE USER %s IDENTIFIED BY %s", user, SECRET)
    mysql.sql(f"GRANT ALL ON {mysql.database}.* TO %s", user)
    yield f"mysql://{user}:{SECRET}@{mysql.server.host}:{mysql.server.port}/{mysql.database}"
    mysql.sql("DROP USER %s", user)


@pytest.mark.service
def test_three_jobs_fill_both_stores_though_a_worker_dies(
    cluster, mysql, mysql_with_password, elastic, cli, tmp_path
):
    cli("generate", "logs", "-n", 40_000, "--files", 3, "--multi-line", 0.05, "--to", "logs/")
    jobs = {
        "ranges": ["exclusive", EXAMPLES / "ranges"],
        "traffic": [EXAMPLES / "access.log", "--networks", EXAMPLES / "networks.csv"],
        "merge": [tmp_path / "logs"],
    }
    driver_page, seen = free_port(), []

    def look_around_and_kill():
        application = "api/v1/applications/" + json.loads(fetch(driver_page, "api/v1/applications"))[0]["id"]
        pages = ["environment/", *(f"{application}/{page}" for page in ("environment", "jobs", "sql"))]
        seen.extend([*(fetch(driver_page, page) for page in pages), fetch(cluster.page, "json/")])
        kill(cluster.workers[0])

    both_are_writing = threading.Barrier(2, look_around_and_kill)

    def kill_in_mid_write(request, forward):
        answer = forward()
        if b'"record"' in request.body and "_bulk" in request.path and cluster.workers[0].poll() is None:
            both_are_writing.wait(200)
        return answer

    (events := tmp_path / "events").mkdir()
    settings = {"eventLog.enabled": "true", "eventLog.dir": events, "eventLog.compress": "false"}
    settings |= {
        "ui.port": driver_page,
        "default.parallelism": 4,
        "sql.shuffle.partitions": 4,
        "locality.wait": 0,
        "redaction.regex": "house",  # a site's own pattern
        "house.word": SECRET,
    }
    options = [word for key, value in settings.items() for word in ("--conf", f"spark.{key}={value}")]
    with elastic.proxy(kill_in_mid_write) as proxy:
        stores = ["--to", mysql_with_password, "--to", f"{proxy.url}/{elastic.prefix}?api_key={SECRET}"]
        for job, arguments in jobs.items():
            cli(job, *arguments, "--to", mysql.url, "--to", elastic.url, "--dataset", "local")
            script = [ROOT / f"jobs/{job}.py", *arguments, *stores, "--dataset", "cluster"]
            seen.append(
                submit(cluster.programs, cluster.environment, "--master", cluster.url, *options, *script)
            )

    for store in (mysql, elastic):
        for table in (name for name, declared in STORED.items() if declared.job in jobs):
            rows = store.rows(table, "dataset", *STORED[table].columns)
            local, remote = ([row[1:] for row in rows if row[0] == name] for name in ("local", "cluster"))
            assert local and remote == local, table
        assert store.runs_held() == 6
        seen.append(repr(store.documents("runs")))
    history = "".join(file.read_text() for file in events.rglob("events_*"))
    assert "ExecutorLostFailure" in history and "sun.java.command" in history
    logs = [file.read_text() for pattern in ("*.log", "[ab]/*/*/std*") for file in tmp_path.glob(pattern)]
    assert not [text for text in (history, *seen, *logs) if SECRET in text]


def test_executors_without_the_package_get_it_from_py_files(wheel, cli, tmp_path):
    python, _ = environment_in(tmp_path / "bare")
    programs, environment = spark_settings(python)
    # This master keeps its executors' files under SPARK_HOME.
    (home := tmp_path / "spark").mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(programs.parent / name)
    (home / "RELEASE").touch()
    archive = shutil.copy(wheel, tmp_path / "seamline.zip")
    listed = EXAMPLES / "ranges/blocklist-a.txt"
    os.mkfifo(pipe := tmp_path / "pipe")  # only the driver can read it, so it must be shipped too
    threading.Thread(target=pipe.write_bytes, args=(listed.read_bytes(),), daemon=True).start()
    submit(
        programs,
        environment | {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"},
        *("--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false", "--py-files", archive),
        *("--conf", "spark.default.parallelism=2", ROOT / "jobs/ranges.py", "exclusive", pipe),
        *(EXAMPLES / "ranges/blocklist-b.txt", "--to", tmp_path / "result.txt"),
    )
    expected = cli("ranges", "exclusive", listed, EXAMPLES / "ranges/blocklist-b.txt").stdout
    assert expected and (tmp_path / "result.txt").read_bytes() == expected

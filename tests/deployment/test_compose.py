"""The stack's files, as far as they can be checked without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from seamline.databases.elasticsearch.session import elastic_server
from seamline.databases.mysql.session import mysql_server
from seamline.tables import STORED
from tests.deployment.conftest import ROOT
from tests.services.fixtures import required
from tests.services.programs import installed

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def services():
    with required("or put docker-compose on the PATH"):
        program = shutil.which("docker-compose") or installed("docker-compose") / "bin/docker-compose"
    command = [program, "--profile", "*", "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)["services"]


def test_the_stack_is_pinned_checked_and_private(services):
    assert set(services) == {
        "mysql",
        "elasticsearch",
        "kibana",
        "kafka",
        "spark-master",
        "spark-worker",
        "jupyter",
        "demo",
    }
    base = re.search(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    for name, service in services.items():
        assert re.search(r":\d+\.\d+\.\d+", service.get("image", base)), name
        assert name == "demo" or service["healthcheck"]["test"], name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name


def test_the_worker_and_the_drivers_share_the_data_folder_and_no_other_of_the_host(services):
    bound = [
        (name, volume["source"], volume["target"])
        for name, service in sorted(services.items())
        for volume in service.get("volumes", ())
        if volume["type"] != "volume"
    ]
    assert bound == [(name, str(ROOT / "data"), "/data") for name in ("demo", "jupyter", "spark-worker")]


def test_notebooks_use_the_workers_master(services):
    master = services["spark-worker"]["command"][-1]
    assert f"--master {master} " in services["jupyter"]["environment"]["PYSPARK_SUBMIT_ARGS"]
    assert not [path for path in ROOT.glob("notebooks/*.ipynb") if ".master(" in path.read_text()]


def test_kafka_is_optional_and_tells_the_host_its_published_port(services):
    kafka = services["kafka"]
    assert kafka["profiles"] == ["kafka"]
    assert f"127.0.0.1:{kafka['ports'][0]['published']}" in kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_the_image_has_the_projects_python_and_its_first_runs_work():
    recipe = (ROOT / "Dockerfile").read_text()
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}." in recipe
    runs = re.findall(r"(?:RUN|&&) seamline (.*) > /dev/null", recipe)
    assert {run.split()[0] for run in runs} >= {"ranges", "merge", "traffic"}
    for run in runs:
        assert subprocess.check_output([sys.executable, "-m", "seamline", *run.split()], cwd=ROOT), run


def test_jupyter_has_the_variables_that_the_database_notebook_reads(services):
    wanted = set(re.findall(r"SEAMLINE_[A-Z]+_URL", (ROOT / "notebooks/3-databases.ipynb").read_text()))
    hosts = {urlsplit(services["jupyter"]["environment"][name]).hostname for name in wanted}
    assert hosts == {"mysql", "elasticsearch"}


def test_the_stacks_own_urls_may_carry_its_password(services, monkeypatch):
    environment = services["jupyter"]["environment"]
    monkeypatch.setenv("SEAMLINE_MYSQL_PASSWORD", environment["SEAMLINE_MYSQL_PASSWORD"])
    assert mysql_server(environment["SEAMLINE_MYSQL_URL"]).parameters == {"tls": "unverified"}
    assert not elastic_server(environment["SEAMLINE_ELASTICSEARCH_URL"]).sends_secret_afar


def test_the_demo_fills_every_table_of_both_stores(services, mysql, elastic, tmp_path):
    """test_cluster.py covers spark-submit, so here a stand-in runs each job in-process."""
    stand_in = tmp_path / "spark-submit"
    stand_in.write_text(
        f'#!/bin/sh\njob=$(basename "$5" .py); shift 5; "{sys.executable}" -m seamline $job "$@"\n'
    )
    stand_in.chmod(0o755)
    urls = {"mysql": mysql.url, "elasticsearch": elastic.url}
    command = [urls.get(word.partition("://")[0], word) for word in services["demo"]["command"]]
    subprocess.run(
        command, cwd=ROOT, check=True, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    )
    for store in (mysql, elastic):
        for table in STORED:
            assert set(store.rows(table, "dataset")) == {("demo",)}, table

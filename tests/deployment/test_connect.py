"""The DataFrame API through Spark Connect, where there is no RDD and no SparkContext."""

import subprocess
import sys

import pytest

from tests.deployment.conftest import ROOT, spark_settings
from tests.services.programs import free_port, listens, running

EXAMPLES = ROOT / "examples"


@pytest.mark.spark
def test_every_function_gives_the_in_process_result(cli, tmp_path):
    programs, environment = spark_settings(sys.executable)
    port = free_port()
    settings = {"connect.grpc.binding.address": "127.0.0.1", "connect.grpc.binding.port": port}
    settings |= {"driver.host": "127.0.0.1", "ui.enabled": "false", "sql.shuffle.partitions": 2}
    server = [programs / "spark-submit", "--master", "local[2]"]
    server += [word for key, value in settings.items() for word in ("--conf", f"spark.{key}={value}")]
    server += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with running(server, tmp_path / "log", lambda: listens(port), env=environment, cwd=tmp_path):
        # A process that has used Spark Connect cannot go back to classic sessions, so the client has its own.
        client = [sys.executable, "-m", __name__, f"sc://127.0.0.1:{port}"]
        done = subprocess.run(client, cwd=ROOT, capture_output=True, text=True, timeout=600)
        remote = {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
        command = cli("ranges", "union", "--engine", "spark", stdin=b"10.0.0.0/31\n10.0.0.2\n", env=remote)
    assert command.stdout == b"10.0.0.0-10.0.0.2\n"
    assert (done.returncode, done.stdout) == (0, "all agree\n"), done.stderr[-6000:]


def compare_with_in_process(url):
    import pyarrow as pa
    from pyspark.sql import SparkSession

    import seamline

    spark = SparkSession.builder.remote(url).getOrCreate()
    before = spark.conf.getAll
    blocks = {"range": ["10.0.0.0/24", "10.0.0.64/26", "10.0.0.0/25", "2001:db8::/64"], "site": list("aabb")}
    blocks, clients = pa.table(blocks), pa.table({"address": ["10.0.0.70", "192.0.2.1", "2001:db8::1"]})
    log = pa.table({"value": (EXAMPLES / "access.log").read_text().splitlines()})

    def results(frame, **session):
        traffic = seamline.traffic(
            frame(log), networks=str(EXAMPLES / "networks.csv"), tables=["reports", "alerts"]
        )
        return {
            "exclusive": seamline.exclusive(frame(blocks), set_column="site"),
            "subtract": seamline.subtract(frame(blocks), minus=frame(clients)),
            "flatten": seamline.flatten(frame(blocks), label="site"),
            "lookup": seamline.lookup(frame(clients), frame(blocks), label="site"),
            "merge": seamline.merge(str(EXAMPLES / "logs"), **session),
            "reports": traffic.reports,
            "alerts": traffic.alerts,
        }

    expected = results(lambda table: table)
    for name, found in results(spark.createDataFrame, spark=spark).items():
        assert type(found).__module__.startswith("pyspark.sql.connect"), name
        table = found.toArrow().cast(expected[name].schema)
        assert table.num_rows and sorted(map(repr, table.to_pylist())) == sorted(
            map(repr, expected[name].to_pylist())
        ), name
    assert spark.conf.getAll == before
    print("all agree")


if __name__ == "__main__":
    compare_with_in_process(sys.argv[1])

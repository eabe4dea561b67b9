"""The JVM that the CLI starts."""

import re

import pytest

from seamline.engines.spark.launch import java_fault


@pytest.mark.spark
def test_a_run_on_spark_leaves_stderr_to_seamline(cli):
    done = cli("ranges", "union", "--engine", "spark", stdin=b"10.0.0.0/25\n10.0.0.128/25\n")
    assert done.stdout == b"10.0.0.0-10.0.0.255\n"
    assert [line for line in done.stderr.splitlines() if not re.search(b"compiling|^Picked up", line)] == []


@pytest.mark.spark
def test_what_else_the_jvm_says_reaches_stderr(cli, tmp_path):
    said = "WARNING: Using incubator modules: jdk.incubator.vector\\nError: no room for the heap\\n"
    (launcher := tmp_path / "bin/spark-submit").parent.mkdir()
    launcher.write_text(f"#!/bin/sh\nprintf '{said}' >&2; sleep 0.2; exit 1\n")
    launcher.chmod(0o755)
    done = cli("ranges", "union", "--engine", "spark", env={"SPARK_HOME": str(tmp_path)}, code=1)
    assert b"no room for the heap\n" in done.stderr and b"incubator" not in done.stderr
    assert b"Spark did not start" in done.stderr


@pytest.mark.parametrize(
    ("spark_version", "java", "fault"),
    [
        ("3.5.10", "1.8.0_402", None),
        ("3.5.10", "21.0.4", "needs Java 8, 11 or 17, and .* is Java 21.*openjdk-17"),
        ("4.0.5", "25", "needs Java 17 or 21, and .* is Java 25.*openjdk-21"),
        ("4.3.0", "11.0.2", "needs Java 17 or later, and .* is Java 11"),
        ("4.3.0", "25.0.3", None),
    ],
)
def test_each_spark_asks_for_its_own_java(tmp_path, monkeypatch, spark_version, java, fault):
    (program := tmp_path / "bin/java").parent.mkdir()
    program.write_text(f"#!/bin/sh\necho 'openjdk version \"{java}\" 2024-01-16' >&2\n")
    program.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    found = java_fault(spark_version)
    assert re.search(fault, found) if fault else found is None

import os
import subprocess
import sys

import pytest

from seamline.cli.caller import arguments_after

LIST = b"10.0.0.0/24\n"


@pytest.mark.parametrize(
    "arguments", ["--help", "ranges union --help", "traffic --help", "merge --nonsense", "monitor -h"]
)
def test_help_and_usage_errors_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "seamline", *arguments.split()],
        capture_output=True,
        text=True,
    )
    assert "Usage:" in done.stdout + done.stderr
    assert not {"numpy", "numba", "polars", "pyarrow", "pyspark"} & set(done.stderr.split())


def test_exit_codes_and_tracebacks(cli):
    bad = cli("ranges", "union", stdin=b"10.0.0.1\n\x1b[2J\n", code=1)
    assert bad.stderr.endswith(
        b"stdin:2: not an address, a CIDR or a range: '\\x1b[2J' (--skip-bad goes on without it)\n"
    )
    assert b"Traceback" not in bad.stderr
    assert b"Traceback" in cli("ranges", "union", "absent", code=1, env={"DEBUG": "true"}).stderr
    assert b"--minus" in cli("ranges", "subtract", code=2).stderr


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    command = f"{sys.executable} -m seamline"
    script = f"{command} generate ranges -n 200k | {command} ranges union | head -1"
    done = subprocess.run(["bash", "-o", "pipefail", "-c", script], capture_output=True)
    assert (done.returncode, done.stdout.count(b"\n")) == (0, 1)
    assert not [line for line in done.stderr.splitlines() if b"compiling" not in line]


def test_a_closed_pipe_does_not_cost_the_other_destinations(cli, tmp_path):
    cli("generate", "ranges", "-n", "200k", "--to", "list")
    script = f"{sys.executable} -m seamline ranges union list --to - --to out | head -1"
    subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "out").read_bytes() == cli("ranges", "union", "list").stdout


def test_in_process_runs_need_no_java_and_spark_says_what_to_install(cli):
    bare = {"PATH": os.path.dirname(sys.executable), "JAVA_HOME": ""}
    assert cli("ranges", "union", stdin=LIST, env=bare).stdout == b"10.0.0.0-10.0.0.255\n"
    assert b"Java 17" in cli("ranges", "union", "--engine", "spark", stdin=LIST, env=bare, code=1).stderr


@pytest.mark.spark
def test_auto_hands_a_big_job_to_spark_and_says_so(cli, tmp_path):
    (tmp_path / "list").write_bytes(LIST * 1000)
    done = cli("ranges", "union", "list", "--memory", "1k", "--to", "-", "--to", "parts/")
    assert b"running on Spark" in done.stderr
    assert (
        done.stdout
        == b"10.0.0.0-10.0.0.255\n"
        == b"".join(part.read_bytes() for part in (tmp_path / "parts").iterdir())
    )


def test_version_and_completion(cli):
    assert cli("--version").stdout.startswith(b"seamline 0.")
    asked = {"_SEAMLINE_COMPLETE": "bash_complete", "COMP_WORDS": "seamline ranges ex", "COMP_CWORD": "2"}
    assert cli(env=asked).stdout == b"plain,exclusive\n"


def test_a_glob_that_the_shell_spread_after_minus_is_refused(cli, tmp_path):
    for name, entry in {"block": "10.0.0.0/30", "one": "10.0.0.1", "other": "8.8.8.8"}.items():
        (tmp_path / name).write_text(entry + "\n")
    assert b"repeat --minus" in cli("ranges", "subtract", "block", "--minus", "one", "other", code=2).stderr
    assert (
        cli("ranges", "subtract", "--minus", "one", "block").stdout
        == b"10.0.0.0-10.0.0.0\n10.0.0.2-10.0.0.3\n"
    )


def test_an_extension_picks_the_form_or_is_refused(cli, tmp_path):
    cli("ranges", "union", "--to", "out.cidr", stdin=b"10.0.0.0-10.0.0.3\n")
    assert (tmp_path / "out.cidr").read_text() == "10.0.0.0/30\n"
    assert b"not xlsx" in cli("ranges", "union", "--to", "out.xlsx", code=2).stderr


def test_a_warm_run_leaves_numbas_compiler_unloaded(tmp_path):
    (tmp_path / "list").write_text("10.0.0.0/30\n")
    command = [sys.executable, "-X", "importtime", "-m", "seamline", "ranges", "union", tmp_path / "list"]
    imports = [subprocess.run(command, capture_output=True, check=True).stderr for _ in range(2)][-1]
    assert b"numba.core.caching" in imports
    assert b"numba.np.arraymath" not in imports


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("ranges flatten a --label x --label=y", b"--label"),
        ("traffic --table alerts a --table clients", b"--table"),
        ("generate ranges -n 1 --count 2", b"--count"),
    ],
)
def test_an_option_of_one_value_loses_none(cli, arguments, option):
    assert option + b" takes one value" in cli(*arguments.split(), code=2).stderr


def test_saying_the_same_thing_twice_is_no_fault(cli):
    assert cli("ranges", "union", "--format", "cidr", "--format", "cidr", stdin=LIST).stdout == LIST


@pytest.mark.parametrize("before", [["ranges", "union"], ["--debug", "ranges", "union"], ["union"]])
def test_the_recorded_command_keeps_an_input_that_is_named_like_it(before):
    arguments = ["ranges", "--dataset", "union"]
    assert arguments_after(["ranges", "union"], [*before, *arguments]) == arguments

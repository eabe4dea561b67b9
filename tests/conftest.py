import os
import subprocess
import sys

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before Numba is imported; executors and subprocesses inherit it
os.environ["TZ"] = "Asia/Kathmandu"  # no result may depend on it
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# These JVMs do little work each, and optimising it would take longer.
os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC"
os.environ.pop("SEAMLINE_ENGINE", None)

import pytest
from hypothesis import HealthCheck, settings

from seamline.engines.local import LocalEngine

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

pytest_plugins = ["tests.services.fixtures"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, one worker starts the servers and one the Spark session."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        if group := next((name for name in ("service", "spark") if item.get_closest_marker(name)), None):
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def spark():
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request):
    """Each engine in turn. A small `engine.grain` makes tiny splits and many partitions."""
    if request.param == "local":
        chosen = LocalEngine()
    else:
        from seamline.engines.spark.engine import SparkEngine

        chosen = SparkEngine(request.getfixturevalue("spark"))
    with chosen:
        yield chosen


@pytest.fixture
def cli(tmp_path):
    """Run the command in `tmp_path`, check its exit code, and return the finished process."""

    def run(*arguments, stdin=b"", code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "seamline", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=os.environ | (env or {}),
            timeout=300,
        )
        assert done.returncode == code, done.stderr.decode()
        return done

    return run

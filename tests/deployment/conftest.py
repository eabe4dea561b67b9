"""The built wheel, and Python environments that cannot see the checkout."""

import compileall
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def environment_in(folder):
    """A Python with Seamline's dependencies only, and the folder for its own packages."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    # The .pth files in a folder that is added this way are not read, so an editable install stays hidden.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python", packages


def spark_settings(python):
    import pyspark

    home = Path(pyspark.__file__).parent
    settings = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": str(python), "PYSPARK_DRIVER_PYTHON": str(python)}
    # A cluster's master, workers and executors are not started by spark-submit, and need its flags too.
    settings |= {"JAVA_TOOL_OPTIONS": os.environ["SPARK_SUBMIT_OPTS"], "PYTHONPATH": ""}
    return home / "bin", os.environ | settings


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def installed_python(wheel, tmp_path_factory):
    """A Python that has the wheel in a read-only folder."""
    python, packages = environment_in(tmp_path_factory.mktemp("installed"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages)
    compileall.compile_dir(packages, quiet=1)  # as pip would
    subprocess.run(["chmod", "-R", "a-w", packages], check=True)
    yield python
    subprocess.run(["chmod", "-R", "u+w", packages], check=True)

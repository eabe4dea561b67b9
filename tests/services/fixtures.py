"""`mysql`, `elastic`, and `store` for each in turn. Libraries are imported only if a test asks for one."""

import contextlib
import os
import shutil
import subprocess

import pytest

from tests.services.programs import UnavailableError


@contextlib.contextmanager
def required(otherwise):
    """Leave a test out, saying why, if its program cannot be had. In CI that is a failure."""
    try:
        yield
    except UnavailableError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"left out: {error}; {otherwise}")


def program(name):
    """The path of a program that a test needs."""
    with required("install it to run this test"):
        if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
            raise UnavailableError(f"there is no {name}")
    return path


@pytest.fixture(scope="session")
def mysql_base():
    from tests.services.servers import mysql_server

    with required("or name a server in SEAMLINE_TEST_MYSQL"), mysql_server() as url:
        yield url


@pytest.fixture(scope="session")
def elastic_base():
    from tests.services.servers import elasticsearch_server

    with required("or name a server in SEAMLINE_TEST_ELASTICSEARCH"), elasticsearch_server() as url:
        yield url


@pytest.fixture
def mysql(mysql_base):
    from tests.services.readers import MysqlReader

    with contextlib.closing(MysqlReader(mysql_base)) as reader:
        yield reader


@pytest.fixture
def elastic(elastic_base):
    from tests.services.readers import ElasticReader

    with contextlib.closing(ElasticReader(elastic_base)) as reader:
        yield reader


@pytest.fixture(params=["mysql", "elastic"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def certify(tmp_path):
    """Makes a self-signed certificate for a name such as IP:127.0.0.1. Its key is beside it, as .key."""

    def make(name):
        file = tmp_path / f"{name.partition(':')[2]}.pem"
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName={name}"
        files = ["-out", file, "-keyout", file.with_suffix(".key")]
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        return file

    return make

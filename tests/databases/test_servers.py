import pytest

from seamline.databases.retries import TransientError, retry
from seamline.databases.servers import is_loopback, parse_server
from seamline.destinations.registry import database_destination
from seamline.errors import SeamlineError, UsageError, redact
from tests.databases.jobs import a_run


@pytest.mark.parametrize("password", ["plain", "a@b", "a/b?c#d", "a:b", "x@host/db"])
def test_a_pasted_password_is_read_whole_and_never_shown(password):
    url = f"mysql://me:{password}@[::1]:3307/db?table=t"
    server = parse_server(url, 3306, ["table"])
    assert (server.password, server.parameters) == (password, {"table": "t"})
    assert server.name == "mysql://me@[::1]:3307/db"
    assert password not in repr(server) + redact(url)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@/db",
        "mysql://me:hunter2 x@localhost/db",
        "mysql://me:hunter2@localhost:99999/db",
        "mysql://me:hunter2@localhost",
        "mysql://me:hunter2/db",
        "mysql:///me:hunter2@localhost/db",
        "mysql://me@localhost/db?tls=hunter2",
        "mysql://me@localhost/db?hunter2",
        "elasticsearch://me:hunter2@localhost/Upper",
        "elasticsearch://localhost/*",
        "elasticsearch://localhost/p?api_key=id:hunter2",
    ],
)
def test_a_bad_url_is_refused_without_its_secret(url):
    with pytest.raises(UsageError) as caught:
        database_destination(url, ["ranges"], 1)
    assert "hunter2" not in str(caught.value)


def test_only_failures_that_may_pass_are_retried():
    failures = [SeamlineError("for good"), TransientError("for now"), TransientError("for now")]

    def action():
        raise failures.pop()

    with pytest.raises(SeamlineError, match="for good"):
        retry(action, 60)


def test_only_this_machine_is_loopback():
    assert all(
        map(is_loopback, ["localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "[::1]", "[::ffff:127.0.0.1]"])
    )
    assert not any(
        map(is_loopback, ["db", "192.0.2.1", "127.0.0.1.example", "localhost.example", "[2001:db8::1]"])
    )


@pytest.mark.parametrize(
    ("login", "variable"),
    [("me:hunter2@db/p", ""), ("db/p?api_key=hunter2", ""), ("me@db/p", "PASSWORD"), ("db/p", "API_KEY")],
)
def test_a_secret_goes_afar_over_plain_http_only_if_the_url_says_so(monkeypatch, login, variable):
    """Choosing a destination connects to nothing."""
    plain = database_destination("elasticsearch://db/p", ["ranges"], 1)
    monkeypatch.setenv(f"SEAMLINE_ELASTICSEARCH_{variable}", "hunter2")
    with pytest.raises(UsageError, match=r"elasticsearch\+https://.*elasticsearch\+http://"):
        database_destination(f"elasticsearch://{login}", ["ranges"], 1)
    database_destination(f"elasticsearch://{login.replace('db', 'localhost')}", ["ranges"], 1)
    database_destination(f"elasticsearch+https://{login}", ["ranges"], 1)
    told = database_destination(f"elasticsearch+http://{login}", ["ranges"], 1)
    assert told.name.replace("me@", "") == plain.name  # a monitor's queue goes by this name


@pytest.mark.parametrize("dataset", ["mysql://me:hunter2@db/logs", "https://hooks.example/hunter2"])
def test_a_secret_is_not_stored_as_a_datasets_name(dataset):
    destination = database_destination("mysql://me@localhost/logs", ["ranges"], 1)
    destination._begin = pytest.fail
    with pytest.raises(UsageError, match="cannot be a URL"):
        destination.open(a_run(dataset))

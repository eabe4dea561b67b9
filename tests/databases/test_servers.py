import pytest

from seamline.databases.retries import TransientError, retry
from seamline.databases.servers import parse_server
from seamline.destinations.registry import database_destination
from seamline.errors import SeamlineError, UsageError, redact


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

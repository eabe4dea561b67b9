import os

import pytest

from seamline.cli.main import run
from seamline.destinations.base import Catalogue
from seamline.destinations.choice import choose_destinations
from seamline.destinations.registry import LOCAL_FILES, medium_of
from seamline.errors import SeamlineError, UsageError, notes, redact, without_credentials
from seamline.options import OutputOptions

PASSWORDS = ["hunter2", "hunter2 tiger", "hunter2@tiger", "hunter2/tiger", "1/hunter2?tiger#:", "/hunter2"]
OPENINGS = ["mysql:/", "mysql//", "mysql:", "mysql/", "mysql;//", "mysql::/", "mysql:\\\\", " mysql://", ""]
OPENINGS += [
    "jdbc:mysql://",
    "postgres://",
    "POSTGRES://",
    "mysql+pymysql://",
    "elasticsearch+https:/",
    "msql:/",
]
MISTYPED = [
    f"{opening}me:{password}@127.0.0.1:1/db"
    for opening in OPENINGS
    for password in PASSWORDS
    if opening or password[0] != "/"
]
MISTYPED += [
    "mysql:/me@corp:hunter2@127.0.0.1/db",
    "me:hunter2@127.0.0.1",
    "postgres://me:hunter2/db",
    "jdbc:mysql://127.0.0.1:1/db?user=me&password=hunter2 tiger",
    "jdbc:sqlserver://127.0.0.1:1;password=hunter2",
    "http://127.0.0.1:1/services/T0/B0/hunter2",
    "HTTPS://127.0.0.1:1/hunter2?tiger",
    "https:/127.0.0.1:1/hunter2",
    "https//127.0.0.1:1/hunter2",
    "http://127.0.0.1:1?hunter2",
    "hooks.example/services/T0/B0/hunter2",
]


def leaks(text):
    return "hunter2" in text or "tiger" in text


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_is_no_destination_and_is_never_shown(url):
    with pytest.raises(UsageError, match=r"mysql://, elasticsearch://.* s3://") as caught:
        medium_of(url)
    assert not leaks(str(caught.value))
    for message in (url, f"--to={url}", f"Invalid value: {url!r} is not a size", f"{url}: no such file"):
        assert not leaks(repr(SeamlineError(message)))
        assert redact(redact(message)) == redact(message)


@pytest.mark.parametrize(
    "url",
    [
        "mysql:me:hunter2 tiger@db",
        "postgres://me:hunter2?tiger@db/x",
        "MYSQL://me:hunter2 tiger@db/x",
        "http://127.0.0.1:1/hunter2",
    ],
)
@pytest.mark.parametrize(
    "option", ["--to", "--rejects", "--window", "--since", "--zone", "--networks", "--format", "--"]
)
def test_no_option_shows_a_secret_or_makes_a_file_of_it(tmp_path, monkeypatch, capfd, url, option):
    monkeypatch.chdir(tmp_path)
    for setting in ("handlers", "propagate", "level"):  # the command sets them
        monkeypatch.setattr(notes, setting, getattr(notes, setting))
    (tmp_path / "log").write_text('192.0.2.1 - - [01/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5\n')
    assert run(["traffic", "log", option, url]) in (1, 2)
    assert not leaks("".join(capfd.readouterr()))
    assert os.listdir() == ["log"]


@pytest.mark.parametrize(
    "text",
    [
        "mysql://me@db:3306/logs: Access denied for user 'me'@'localhost'",
        "mysql://me@[::1]:3306/logs: Access denied for user 'me'@'localhost'",
        "elasticsearch://127.0.0.1:9200/p: the record at app@1.log:3 was refused",
        "app.log:12: no time in 'mail from a@b.example/x'",
        """a.log:1: '192.0.2.1 "GET / HTTP/1.1" 200 5 "http://example.com/page"'""",
        "referrer=https://example.com/page",
        "--webhook takes an http:// or https:// URL with no user name",
        "spark://master:7077",
        "s3://logs/app?region=us-east-1&endpoint_override=127.0.0.1:9000",
        "'2001:db8::1-fe80::2' is not a range",
    ],
)
def test_text_with_no_secret_stays_whole(text):
    assert redact(text) == text


@pytest.mark.parametrize("url", ["mysql://me:a=hunter2@db/logs", "https://hooks.example/a?code=hunter2"])
def test_a_secret_that_an_option_takes_apart_is_not_shown(cli, url):
    done = cli("merge", "--zone", url, stdin=b"2024-03-01 10:00:00 a\n", code=2)
    assert b"'***'" in done.stderr and not leaks(done.stderr.decode())


def test_what_names_a_dataset_loses_its_password_and_nothing_else():
    assert (
        without_credentials("mysql://me:a@b@db/x?api_key=k&table=t")
        == "mysql://me:***@db/x?api_key=***&table=t"
    )
    assert without_credentials("https://example.com/page") == "https://example.com/page"


@pytest.mark.parametrize(
    "name",
    [
        "-",
        "mysql/out.csv",
        "http/a/b",
        "10:00@web1.csv",
        "at-10:00.csv",
        "./me:x@y",
        "a//b",
        "www.example.com/services/a.csv",
    ],
)
def test_a_path_is_a_path(name):
    assert medium_of(name) is LOCAL_FILES


@pytest.mark.parametrize(
    "name", ["s3:/bucket/parts/", "mysql:/db/logs", "mysql//me@db/logs", "kafka://db/topic"]
)
def test_a_url_with_no_secret_does_not_become_a_folder_either(name):
    with pytest.raises(UsageError, match="one of mysql://"):
        medium_of(name)


def test_each_medium_declares_what_it_can_do():
    names = ["out.csv", "s3://bucket/out.csv", "MySQL://me@db/logs", "elasticsearch+http://db/logs"]
    assert [medium_of(name).appends_live for name in names] == [True, False, True, True]
    chosen = choose_destinations(
        OutputOptions(tuple(names), connections=3), Catalogue({"csv": "alerts"}, ["alerts", "reports"]), []
    )
    assert [(one.takes("reports"), one.connections) for one in chosen] == [(False, None)] * 2 + [
        (True, 3)
    ] * 2
    assert chosen[2].name == "mysql://me@db:3306/logs"


def test_one_file_under_two_names_is_refused():
    with pytest.raises(UsageError, match="given twice"):
        choose_destinations(OutputOptions(("out", "./out")), Catalogue({"csv": "alerts"}), [])

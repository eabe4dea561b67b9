"""`seamline traffic` as a process."""

import gzip

import pytest

from tests.pipelines.traffic.oracle import START, Hit


def test_text_has_reports_and_alerts_in_time_order(cli, write):
    hits = [
        Hit(START + 3),
        Hit(START + 3, section="/b", status=503, bytes=1500),
        Hit(START + 4, "192.0.2.200", "/b", "POST"),
        Hit(START + 25),
    ]
    write("192.0.2.0/25,office\n", "networks.csv")
    log = "".join(hit.line for hit in hits).encode()
    done = cli(
        "traffic",
        "--window",
        6,
        "--networks",
        "networks.csv",
        "--top",
        1,
        stdin=log,
        env={"ALERT_THRESHOLD": "0.4"},
    )
    causes = "network office (+2), subnet 192.0.2.0/24 (+3), client 192.0.2.1 (+2), section /b (+2)"
    assert [" ".join(line.split()) for line in done.stdout.decode().splitlines()] == [
        "High traffic generated an alert - hits = 3, triggered at 2024-03-01T10:00:05Z",
        f"causes: {causes}, route /b/x (+2)",
        "top sections: /b (2)",
        "top clients: 192.0.2.1 (2)",
        "top networks: office (2)",
        "2024-03-01T10:00:00Z to 2024-03-01T10:00:10Z: 3 hits, 1.5 kB, 33% 5xx",
        "section /b 2 hits 1.5 kB 50% 5xx GET (1), POST (1); 200 (1), 503 (1)",
        "and 1 more section",
        "client 192.0.2.1 2 hits 1.5 kB 50% 5xx",
        "network office 2 hits 1.5 kB 50% 5xx",
        "host shop.example 3 hits 1.5 kB 33% 5xx",
        "Traffic returned to normal - hits = 1, recovered at 2024-03-01T10:00:10Z",
        f"causes: {causes}, route /b/x (+2)",
        "lasted 5 s, peak hits = 3",
        "2024-03-01T10:00:20Z to 2024-03-01T10:00:30Z: 1 hit, 5 B, 0% 5xx",
        "section /a 1 hit 5 B 0% 5xx GET (1); 200 (1)",
        "client 192.0.2.1 1 hit 5 B 0% 5xx",
        "network office 1 hit 5 B 0% 5xx",
        "host shop.example 1 hit 5 B 0% 5xx",
        "Total: 4 hits, 1.5 kB, 25% 5xx; 1 alert fired",
    ]


def test_every_line_is_accounted_for_and_rejects_are_kept(cli, write, tmp_path):
    bad = [
        b"junk \xff\n",
        Hit(START, status=2000).line.encode(),
        Hit(START).line.replace("01/Mar", "31/Feb").encode(),
    ]
    write(
        gzip.compress(b"".join([Hit(START).line.encode(), b"\n", *bad, Hit(START - 1).line.encode()])), "a.gz"
    )
    rejects = ["--rejects", "bad.txt", "--max-rejects", "60%"]
    done = cli("traffic", "a.gz", "--since", START, *rejects, "--table", "clients")
    assert done.stdout == b"client,network,hits,bytes\n192.0.2.1,,1,5\n"
    assert (tmp_path / "bad.txt").read_bytes() == b"".join(bad)
    for note in (
        b"a.gz:3: the line does not",
        b"a.gz:4: the status",
        b"a.gz:5: the time",
        b"read 6 lines: 1 counted, 2 excluded",
        b"3 rejected",
    ):
        assert note in done.stderr


def test_fail_on_alert_has_its_own_exit_code_and_still_writes(cli, write, tmp_path):
    write(Hit(START, status=500).line)
    cli("traffic", "access.log", "--fail-on-alert", "--to", "out.csv")
    rule = ["--error-share", "5%", "--error-min-hits", 1]
    cli("traffic", "access.log", "--fail-on-alert", *rule, "--to", "out.jsonl", code=3)
    assert '"status":500' in (tmp_path / "out.jsonl").read_text()


def test_strangers_text_is_inert(cli, write):
    write(
        '{"ts":1709287200,"ip":"::1","method":"GET","uri":"/"}\n{"ts":1709287200,"ip":"=1+1","method":"@x","uri":"/\\u001b[2J\\n\\u009b\\u202e{}"}\n'
    )
    text = cli("traffic", "access.log", "--per", "section=0").stdout.decode()
    assert text.replace("\n", "").isprintable()
    assert "High traffic for section /\\x1b[2J\\n\\x9b\\u202e{} generated" in text
    assert b"\n'=1+1," in cli("traffic", "access.log", "--table", "clients").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["--per", "client"],
        ["--per", "network=1"],
        ["--threshold", "nan"],
        ["--error-share", "5"],
        ["--table", "alerts", "--format", "text"],
        ["--rejects", "access.log"],
    ],
)
def test_bad_usage(cli, write, arguments):
    write(Hit(START).line)
    assert cli("traffic", "access.log", *arguments, code=2).stdout == b""


def test_an_option_whose_field_no_hit_has_is_named(cli, write):
    log = write('{"time":"2024-03-01T10:00:00Z","path":"/a","outcome":503}\n', "hits.jsonl")
    options = ("--error-share", "5%", "--per", "host=1", "--per", "client=1")
    for command in ("traffic", "monitor"):
        remarks = cli(command, log, *options).stderr.decode()
        for field, option in (
            ("status", "--error-share"),
            ("host", "--per host"),
            ("client", "--per client"),
        ):
            assert f"no hit has a {field}, so {option} does nothing" in remarks
    assert b"no hit has" not in cli("traffic", log, *options[:2], "--field", "status=outcome").stderr


def test_durations_take_units(cli, write):
    log = write("".join(Hit(START + second).line for second in range(0, 7200, 7)))
    spelled = cli("traffic", log, "--interval", "1h", "--window", "1.5m", "--for", "3s", "--threshold", "0.1")
    plain = cli("traffic", log, "--interval", "3600", "--window", "90", "--for", "3", "--threshold", "0.1")
    assert spelled.stdout == plain.stdout
    assert b"generated an alert" in plain.stdout
    assert b"not a whole number of seconds" in cli("traffic", log, "--window", "0.5", code=2).stderr

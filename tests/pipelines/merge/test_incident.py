"""Filters, levels, shifts, container logs, and merges that are kept."""

import json
from datetime import timedelta

import pytest

import seamline
from seamline.errors import UsageError

WHEN = "2024-03-13 15:04:05"
JAVA = [f"{WHEN} ERROR failed", "java.io.IOException: closed", "\tat A.b", "Caused by: x", "\t... 3 more"]
PYTHON = ["ERROR:root:failed", "Traceback (most recent call last):", '  File "a.py"', "    b()", "Boom: <x>"]


@pytest.fixture
def kept(tmp_path):
    def run(text, **settings):
        (tmp_path / "a.log").write_bytes(text if isinstance(text, bytes) else text.encode())
        return seamline.merge(tmp_path / "a.log", **settings).sort_by("line")["record"].to_pylist()

    return run


@pytest.mark.parametrize(
    ("form", "low", "high"),
    [
        (f"{WHEN},250 [main-1] {{}} a.B - ERROR [error] level=error", "INFO ", "WARN "),
        (f"{WHEN} - shop.db - {{}} - ERROR", "DEBUG", "CRITICAL"),
        (f"{WHEN} main {{}} x", "INFO", "SEVERE"),
        (f"{{}}: {WHEN} x", "INFO", "ERROR"),
        (f"[{WHEN}] production.{{}}: x", "INFO", "ERROR"),
        (f"{WHEN} UTC [7] me@shop {{}}:  x", "LOG", "FATAL"),
        (f"{WHEN} \x1b[31m{{}}\x1b[0m x", "INF", "WRN"),
        (f"{WHEN}\t{{}}\tx", "info", "warn"),
        (f"{WHEN} {{}} x", "info", "warning"),
        ("2024/03/13 15:04:05 [{}] 7#7: ERROR", "notice", "crit"),
        ("[Wed Mar 13 15:04:05 2024] [core:{}] x", "trace3", "error"),
        ("<{}>Mar 13 15:04:05 host app: ERROR", "14", "27"),
        ("{}0313 15:04:05.000250 1 a.go:7] ERROR", "I", "W"),
        ("03-13 15:04:05.250  1702  2395 {} Manager: x", "D", "E"),
        ("[1:2:0313/150405.250:{}:a.cc(7)] x", "INFO", "ERROR"),
        ('ts=1710342245 msg="level=error" level={}', "debug", "warn"),
        (
            '{{"ts":1710342245,"m":"\\"level\\":\\"error\\"","a":{{"level":"error"}},"level":{}}}',
            '"info"',
            '"WARN"',
        ),
        ('{{"@timestamp":1710342245,"log":{{"level":"{}"}}}}', "info", "error"),
        ('{{"level":{},"time":1710342245000}}', "30", "50"),
        ('{{"__REALTIME_TIMESTAMP":"1710342245000000","PRIORITY":"{}","MESSAGE":"ERROR"}}', "6", "3"),
        ('{{"log":"[{}] x\\n","stream":"stderr","time":"2024-03-13T15:04:05Z"}}', "INFO", "ERROR"),
    ],
)
def test_the_level_is_found_where_the_format_puts_it(kept, form, low, high):
    assert kept(f"{form.format(low)}\n{form.format(high)}\n", level="warn") == [form.format(high)]


def test_a_column_may_hold_the_level(kept):
    rows = [f"time,note,Level\n{WHEN},ERROR,Information", f"{WHEN},fine,Warning"]
    assert kept("\n".join(rows), level="warning") == rows[1:]


def test_a_record_with_no_level_is_kept_only_from_a_file_with_none(kept):
    lines = [f"{WHEN} {said}" for said in ("error rate is 0", "no ERROR here", "I am up", "got [warn] back")]
    assert kept("\n".join(lines), level="fatal") == lines
    assert kept("\n".join([*lines * 2000, f"{WHEN} ERROR late"]), level="warn") == [f"{WHEN} ERROR late"]


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"grep": "caf.$"}, [0, 1]),
        ({"grep": "CAFÉ", "ignore_case": True}, [0, 1]),
        ({"grep": "caf\udce9"}, [0, 1]),
        ({"grep": r"caf.\r\n\tat"}, [0]),
        ({"grep": [r"^\tat", r"a\z"]}, [0, 2]),
        ({"grep": "caf", "grep_not": "Main"}, [1]),
        ({"grep": "(a+)+b"}, []),
    ],
)
def test_patterns_see_whole_records_and_any_bytes(kept, settings, rows):
    text = b"1710342245 caf\xe9\r\n\tat Main\n" + "1710342246 café\n1710342247 ".encode() + b"a" * 5000
    assert [int(record[:10]) - 1710342245 for record in kept(text, **settings)] == rows


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"grep": r"(a)\1"}, "--grep .* backreferences"),
        ({"grep_not": "a)(b"}, "--grep-not"),
        ({"level": "loud"}, "trace, debug"),
        ({"shift": "soon"}, "not a shift"),
        ({"shift": "db*=1s"}, "no input matches 'db"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(kept, settings, cause):
    with pytest.raises(UsageError, match=cause):
        kept(f"{WHEN} x\n", **settings)


def test_a_shift_moves_instants_and_is_explained(tmp_path, caplog):
    (tmp_path / "db").write_text(f"{WHEN} WARN x\n")
    caplog.set_level("INFO", "seamline")
    for shift in ("-1m30.25s", {"d*": timedelta(seconds=-90.25)}, ["1h", "db=-90250ms"]):
        table = seamline.merge(tmp_path, shift=shift, until=WHEN, explain=True)
        assert f"{table['time'][0].as_py():%T.%f}" == "15:02:34.750000"
    assert "shift -90.25s; " in caplog.text
    assert f"line 1 has time 2024-03-13T15:02:34.75Z and level warn: '{WHEN} WARN x'" in caplog.text


def in_cri(time, message, stream="stderr", whole=True):
    return f"{time} {stream} {'F' if whole else 'P'} {message}"


def in_docker(time, message, stream="stderr", whole=True):
    return json.dumps({"log": message + "\n" * whole, "stream": stream, "time": time})


def in_compose(time, message):
    return f"web-1  | {time} {message}"


def at(second):
    return f"2024-03-13T15:{second // 60:02}:{second % 60:02}.000000001Z"


@pytest.mark.parametrize("wrap", [in_cri, in_docker, in_compose])
@pytest.mark.parametrize("trace", [JAVA, PYTHON])
def test_a_containers_trace_stays_with_its_message(kept, wrap, trace):
    lines = [wrap(at(second), message) for second, message in enumerate([*trace, "listening"])]
    late = wrap(at(600), "  a line that only looks like a frame")
    assert kept("\n".join([*lines, late])) == ["\n".join(lines[:-1]), lines[-1], late]
    assert kept("\n".join(lines), level="error", grep="^(Boom|Caused by): ") == ["\n".join(lines[:-1])]


@pytest.mark.parametrize("wrap", [in_cri, in_docker])
def test_a_partial_line_stays_with_its_rest_past_the_other_stream(kept, wrap):
    lines = [
        wrap(at(0), "id=ab", whole=False),
        wrap(at(0), "", "stdout"),
        wrap(at(90), "cd"),
        wrap(at(90), "x"),
    ]
    assert kept("\n".join(lines)) == ["\n".join(lines[:3]), lines[3]]
    assert kept("\n".join([lines[0], *lines[2:]]), grep="id=abcd") == [f"{lines[0]}\n{lines[2]}"]


@pytest.mark.parametrize("name", ["kept.parquet", "kept.jsonl.gz", "kept/"])
def test_a_merge_that_was_kept_can_be_cut_again(tmp_path, name):
    (logs := tmp_path / "logs").mkdir()
    (logs / "z").write_text("\n".join([f"{WHEN} INFO tie", *JAVA]))
    (logs / "a").write_text('Mar 13 16:04:05 "tie" \\ é\nMar 13 16:04:09 last\n')
    (tmp_path / "new").write_text("2024-03-13T15:04:07Z ERROR new\n")
    inputs, stamps = [logs / "z", logs / "a"], {"year": 2024, "zone": "a=Europe/Paris"}
    seamline.merge(inputs, to=f"{tmp_path}/{name}", format="parquet" if name == "kept/" else None, **stamps)
    for cut in ({}, {"grep": r'^\tat|"tie"'}, {"level": "warn"}):
        again = seamline.merge([tmp_path / name, tmp_path / "new"], **cut)
        assert again == seamline.merge([*inputs, tmp_path / "new"], **stamps, **cut)
    seamline.merge(tmp_path / name, to=tmp_path / "out.log", source=True, grep="last")
    assert (tmp_path / "out.log").read_text() == f"{logs}/a: Mar 13 16:04:09 last\n"

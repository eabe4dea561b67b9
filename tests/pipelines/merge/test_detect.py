import os
from datetime import UTC, datetime

import pytest

import seamline
from seamline.errors import SeamlineError

WHEN = "2024-03-13 15:04:05"
TRACE = "Caused by: token from 2020-01-01T00:00:00Z\n\t2020-01-01 00:00:00 in a row\n\n"
STAMPED = [
    ("2024-03-13T15:04:05Z x", ""),
    ("2024-03-13t17:04:05.000000001+02:00 x", ".000000001"),
    ("2024-03-13 10:04:05,250 -0500 x", ".250"),
    ("2024-03-13 08:04:05.1 PDT [1] LOG: x", ".100"),
    ("20240313T150405Z x", ""),
    ("2024-03-13 23:04:05.1 WITA [1] LOG: x", ".100"),
    ("20240313150405250 INFO x", ".250"),
    ("web 20240313150405250 x", ".250"),
    ("req=20240229235959001 2024-03-13 15:04:05 x", ""),
    ('{"id":20240229235959001,"seen":"2024-03-13T15:04:05Z"}', ""),
    ('{"instant":{"epochSecond":1710342245,"nanoOfSecond":250},"level":"INFO"}', ".000000250"),
    ("[2024-03-13 15:04:05,250] INFO x", ".250"),
    ("2024-03-13 15:04:05-4711-INFO x", ""),
    ("Mar 13 15:04:05 host sshd[1]: x", ""),
    ("<34>Mar 13 15:04:05 host su: at 2020-01-01 00:00:00", ""),
    ("<165>1 2024-03-13T15:04:05.003Z host app - - x", ".003"),
    ('::1 - - [13/Mar/2024:08:04:05 -0700] "GET / HTTP/1.1" 200 1', ""),
    ("[Wed Mar 13 15:04:05.250000 2024] [core:error] x", ".250"),
    ("2024/03/13 15:04:05 [error] 7#7: x", ""),
    ("[GIN] 2024/03/13 - 15:04:05 | 200 |", ""),
    ("E0313 15:04:05.000250 12 main.go:7] x", ".000250"),
    ("I20240313 15:04:05.000250 12 main.cc:7] x", ".000250"),
    ("24/03/13 15:04:05 INFO Executor: x", ""),
    ("240313 150405 148 INFO dfs.DataNode: x", ""),
    ("03-13 15:04:05.250  1702  2395 D WindowManager: x", ".250"),
    ("1710342245 x", ""),
    ("[1710342245.5] x", ".500"),
    ("1710342245000000007 x", ".000000007"),
    ("type=SYSCALL msg=audit(1710342245.250:42): x", ".250"),
    ("13/03/2024 15:04:05 x", ""),
    ("3/13/2024 3:04:05 PM x", ""),
    ("13.03.2024 15:04:05 x", ""),
    ("Mar 13, 2024 3:04:05 PM org.example.Main run", ""),
    ("13-Mar-2024 15:04:05.250 INFO [main] x", ".250"),
    ("Wed Mar 13 16:04:05 CET 2024 x", ""),
    ("1:M 13 Mar 2024 15:04:05.250 * x", ".250"),
    ("WARN: 2024-03-13 15:04:05 x", ""),
    (" INFO [Service Thread] 2024-03-13 15:04:05,250 x", ".250"),
    ("I, [2024-03-13T15:04:05.250000 #1]  INFO -- : x", ".250"),
    ("\x1b[32m2024-03-13 15:04:05\x1b[0m x", ""),
    ("\x1b[1;31merror\x1b[0m \x1b[2m2024-03-13 15:04:05\x1b[0m x", ""),
    ("web-1  | 2024-03-13T15:04:05Z 2020-01-01 00:00:00 x", ""),
    ("api.log.2017-05-16_13:53:08 2024-03-13 15:04:05 x", ""),
    ("2017-05-16_13:53:08.log:2024-03-13 15:04:05 x", ""),
    ('level=info msg="at time=2020-01-01T00:00:00Z" time="2024-03-13T15:04:05Z"', ""),
    ("level=info ts=1710342245.25 msg=x", ".250"),
    ('{"log":"2020-01-01 00:00:00 x\\n","stream":"stdout","time":"2024-03-13T15:04:05.25Z"}', ".250"),
    ('{"__MONOTONIC_TIMESTAMP":"38708007","__REALTIME_TIMESTAMP":"1710342245000250"}', ".000250"),
    ('{"user":{"time":"2020-01-01T00:00:00Z"},"time":12,"@timestamp":"2024-03-13T15:04:05Z"}', ""),
    ('{"t":{"$date":"2024-03-13T15:04:05.250+00:00"},"s":"I"}', ".250"),
    ('{"id":1234567890,"seen":"13\\/Mar\\/2024:15:04:05 +0000"}', ""),
    ('{"items":[{"id":1},{"id":2}],"time":"2024-03-13T15:04:05Z"}', ""),
    ('"Mar 13, 2024 @ 15:04:05.250",web,x', ".250"),
    ('web,"a, b",2024-03-13 15:04:05,200', ""),
]


@pytest.mark.parametrize(("line", "fraction"), STAMPED)
@pytest.mark.parametrize("between", ["", TRACE])
def test_the_stamp_is_found_and_a_date_in_a_trace_is_not(times_of, line, fraction, between):
    text = f"{line}\n{between}{line}\r\n{line}\n{line}"
    assert times_of(text, year=2024) == [WHEN + fraction] * 4


@pytest.mark.parametrize(
    "text",
    [
        "id,created,Time Stamp\n1,2020-01-01 00:00:00,2024-03-13 15:04:05\n",
        'Export of 2024\r\n\r\n"host";"TIME"\r\n"a";"13.03.2024 15:04:05"\r\n;\r\n',
        "host\tdate\ttime\na\t2024-03-13\t15:04:05\n",
        '"date","time","what"\n"2024-03-13","15:04:05","x"\n',
        "wann,status,pfad\n2024-03-13 15:04:05,200,/\n",
        "# Exported: 2019-05-04\ntime,client\n2024-03-13 15:04:05,10.0.0.2\n",
        "Exported 2019-05-04 10:00 UTC,,\ntime,client,n\n2024-03-13 15:04:05,10.0.0.2,1\n",
        "host|ts\na|1710342245000\n",
        'time,message\n2024-03-13T15:04:05Z,"two\nlines"\n',
    ],
)
def test_a_table_is_read_by_its_header(times_of, text):
    assert times_of(text) == [WHEN]


@pytest.mark.parametrize(
    "text",
    [
        f"time,level,message\n{WHEN},250,INFO,x\n",
        f"Times are UTC, always\n{WHEN},250 INFO x\n",
        "".join(f"{'setting' * (row % 3)}{chr(65 + row % 26)} 1234567\n" for row in range(99))
        + f"{WHEN},250\n",
    ],
)
def test_what_is_above_the_stamps_does_not_cost_their_fraction(times_of, text):
    assert times_of(text) == [WHEN + ".250"]


def test_a_prefix_may_vary(times_of):
    lines = ["1.2.3.4 - - [13/Mar/2024:15:04:05 +0000] x\n"] * 400 + [
        "::1 - a b [13/Mar/2024:15:04:05 +0000] x\n"
    ]
    assert times_of("".join(lines)) == [WHEN] * 401


def test_a_level_tells_a_record_from_a_trace(times_of):
    text = f"INFO {WHEN} x\nExpires 2020-01-01 00:00:00\n WARN {WHEN} y\nAUDIT {WHEN} z\n"
    assert times_of(text) == [WHEN] * 3


def test_many_dates_in_one_trace_do_not_outvote_its_stamp(times_of):
    assert times_of(f"{WHEN} failed\n" + "row 2020-01-01 00:00:00\n" * 300) == [WHEN]


def test_json_lines_may_differ_in_their_key(times_of):
    assert times_of('{"time":"2024-03-13T15:04:05Z"}\n{"ts":1710342245}\n{"no":1}\n') == [WHEN] * 2


def test_a_message_is_not_taken_for_a_zone_or_half_of_the_day(times_of):
    assert times_of(f"{WHEN} a\n{WHEN} -0500 b\n{WHEN} PM c\n{WHEN} EST d\n{WHEN} e\n") == [WHEN] * 5


def test_the_first_stamp_may_be_far_down(times_of):
    assert times_of("banner 12:30 and 1234567\n" * 30_000 + f"{WHEN} x\n") == [WHEN]


def test_day_and_month_are_told_apart_far_down(times_of):
    assert times_of("01/03/2024 10:00:00 x\n" * 20_000 + "13/03/2024 15:04:05 y\n")[-2:] == [
        "2024-03-01 10:00:00",
        WHEN,
    ]


def test_a_two_digit_year_is_the_part_that_does_not_change_overnight(times_of):
    assert times_of("13/03/24 15:04:05 INFO x\n14/03/24 00:00:00 INFO y\n")[0] == WHEN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x [2024|073|15h04m05] y\n", {"time_format": "[%Y|%j|%Hh%Mm%S]"}),
        ('{"time":"2020-01-01T00:00:00Z","a":{"b":1710342245}}\n', {"time_field": "a.b"}),
        ("time=2020-01-01T00:00:00Z sent=2024-03-13T15:04:05Z\n", {"time_field": "sent"}),
        (f"time,Sent At\n2020-01-01 00:00:00,{WHEN}\n", {"time_field": "sent_at"}),
        (f"2020-01-01 00:00:00;{WHEN}\n", {"time_field": "2"}),
        ("Wed Mar 13 15:04:05 2024 x\n", {"time_format": "%c"}),
        ("2024-03-13 20:34:05 IST x\n", {}),
        ("2024-03-13 23:04:05 CST x\n", {"zones": ("asia/shanghai",)}),
        ("2024-03-13 17:04:05 x\n", {"zones": ("UTC", "a.*=+02:00")}),
    ],
)
def test_options_override(times_of, text, options):
    assert times_of(text, **options) == [WHEN]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("nothing here\ncall 1234567890\n", {}, "a.log:2: no timestamps"),
        ("time,what\n45364.62784,x\n", {}, "a.log:2: .* a spreadsheet's day number"),
        (
            '{"Records":[{"at":"2024-03-13 15:04:05"},{"at":"2024-03-13 15:04:06"}]}\n',
            {},
            "one object on each",
        ),
        ('[\n  {\n    "time": "2024-03-13T15:04:05Z"\n  }\n]\n', {}, "one object on each line"),
        (f'[{{"time":"{WHEN}"}},{{"time":"{WHEN}"}}]', {}, "a.log:1: the line holds a JSON array"),
        (f'{{"time":"{WHEN}"}}' * 2, {}, "a.log:1: the line holds several JSON objects"),
        ("<Events>" + f"<Event><Time At='{WHEN}'/></Event>" * 2, {}, "a.log:1: the line holds several XML"),
        (f"---\nlevel: info\ntime: {WHEN}\nmsg: x\n" * 2, {}, "a.log:3: .* begins above its time"),
        ("__CURSOR=s\n__REALTIME_TIMESTAMP=1710342245000000\nMESSAGE=x\n\n" * 2, {}, "begins above its time"),
        ("10:00:00 no date\n", {}, "no timestamps with a date"),
        (f"{WHEN} x\n", {"time_format": "%d.%m.%Y %T"}, "no timestamps that fit --time-format"),
        ("01/02/2024 10:00:00 x\n", {}, "a.log: day and month cannot be told apart"),
        (f"{WHEN} x\r{WHEN} y\r", {}, "a.log: the lines end in CR alone"),
        ("Feb 29 10:00:00 x\n", {"year": 2023}, "29 February"),
        ("0001-01-01T00:00:00Z x\n", {}, "a.log:1: a table holds the years"),
    ],
)
def test_what_cannot_be_known_is_refused(times_of, text, options, cause):
    with pytest.raises(SeamlineError, match=cause):
        times_of(text, **options)


@pytest.mark.parametrize(
    ("days", "modified", "years"),
    [
        (["Dec 31", "Jan  1"], (2021, 1, 1), [2020, 2021]),
        (["Dec  3"], (2021, 1, 5), [2020]),
        (["Jan  2", "Jun  1", "Nov  1", "Feb  1"], (2021, 3, 1), [2020, 2020, 2020, 2021]),
        (["Feb 29", "Mar  1"], (2023, 6, 1), [2020, 2020]),
    ],
)
def test_a_missing_year_has_the_file_end_before_it_was_modified(tmp_path, days, modified, years):
    path = tmp_path / "syslog"
    path.write_text("".join(f"{day} 10:00:00 x\n" for day in days))
    os.utime(path, (0, datetime(*modified, tzinfo=UTC).timestamp()))
    assert [time.year for time in seamline.merge(path)["time"].to_pylist()] == years


@pytest.mark.parametrize(
    "text",
    [
        "Host: web\n" + f"Date: {WHEN}\nLevel: info\nText: x\n" * 2,
        "ValueError: x\n" + f"ERROR: {WHEN} failed\nValueError: x\n" * 2,
        f'{{"time":"{WHEN}","text":"}}{{","more":"}}{{\\"a"}}\n' * 2,
    ],
)
def test_records_that_begin_with_their_stamp_are_whole(times_of, text):
    assert times_of(text) == [WHEN] * 2

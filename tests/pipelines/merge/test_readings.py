"""Files that once were misread: several layouts, split fields, stray years, slow logs and holes."""

import gzip
import os
from datetime import UTC, datetime

import pytest

import seamline
from seamline.errors import SeamlineError, UsageError
from seamline.parse.layouts import SPELLINGS

WHEN = "2024-03-13 15:04:05"
MIB = 1 << 20
# Without its letter, glog's is too like a number. A lone abbreviation is taken for a word of the message.
SAMPLES = [
    one for spelling in SPELLINGS for one in spelling.samples if one[:5] != "0313 " and "PDT" not in one
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_stamp_of_any_layout_begins_a_record_alone_or_among_others(times_of, sample):
    among = times_of(
        f"2024-03-13 15:00:00 a\n\t{sample} b\nsince {sample} c\n{sample} d\n[{sample}] e\n{WHEN} f\n"
    )
    assert [time[:19] for time in among] == ["2024-03-13 15:00:00", WHEN, WHEN, WHEN]
    if "24" not in (sample[:2], sample[6:8]):  # one date with a short year does not tell its order
        assert [time[:19] for time in times_of(f"{sample} a\n", year=2024)] == [WHEN]


@pytest.mark.parametrize(
    "line",
    [
        "E0313 15:04:05.000000 1 a.go:1] x",
        f"ERROR {WHEN} x",
        '::1 - - [13/Mar/2024:15:04:05 +0000] "GET / HTTP/1.1" 200 1',
        '{"level":"info","ts":1710342245}',
        'time="2024-03-13T15:04:05Z" msg=x',
    ],
)
def test_another_logs_line_begins_a_record_far_down_an_archive(tmp_path, line):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"2024-03-13 15:00:00 a\n" * 20_000 + line.encode()))
    assert seamline.merge(tmp_path, since=WHEN)["record"].to_pylist() == [line]


@pytest.mark.parametrize(
    "line", ["1234567890 rows", '{"time":"2020-01-01T00:00:00Z"}', f"AND '{WHEN}'", f"Error: {WHEN} is late"]
)
def test_what_a_message_may_hold_begins_none(times_of, line):
    assert times_of(f"{WHEN} a\n{line}\n{WHEN} b\n") == [WHEN] * 2


def test_day_and_month_of_another_layout_follow_the_file_or_stop_the_run(times_of):
    assert times_of("2024-03-01 10:00:00 a\n03/01/2024 10:00:01 b\n" * 2)[1] == "2024-03-01 10:00:01"
    with pytest.raises(SeamlineError, match="'%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'"):
        times_of("2024-08-01 10:00:00 a\n03/01/2024 10:00:01 b\n" * 2)


@pytest.mark.parametrize(
    ("text", "fraction"),
    [
        ('{"timestamp":{"seconds":1710342245,"nanos":250000000}}', ".250"),
        ('{"tv_sec":1710342245,"tv_usec":250}', ".000250"),
        (f'{{"asctime":"{WHEN}","msecs":250.5}}', ".250500"),
        (f'{{"time":"{WHEN}","ms":2500,"took_ms":7}}', ""),
        ('{"date":"2024-03-13","msg":"x","time":"15:04:05.25"}', ".250"),
        ("ts=1710342245 usec=250000 msg=x", ".250"),
        ('<30>device="fw" date=2024-03-13 time=16:04:05 timezone="CET" msg=x', ""),
        ('time=10:04:05 id=7 date=2024-03-13 tz="-0500"', ""),
        ("Date,Host,Time\n13.03.2024,a,15:04:05", ""),
        ("date;time;ms\n2024-03-13;15:04:05;250", ".250"),
        ("[12:34:0313/150405.250:ERROR:main.cc(7)] x", ".250"),
        ("#open\t2019-01-01-00-00-00\n#fields\tts\n1710342245.25\tx\n#close\t2019-01-01-00-00-09", ".250"),
        ("type=LOGIN msg=audit(1710342245.250:42): x\n", ".250"),
        ("2024-03-13T16:04:05[Europe/Berlin] x", ""),
    ],
)
def test_a_stamp_is_put_together_from_its_parts(times_of, text, fraction):
    assert times_of(text + "\n", year=2024) == [WHEN + fraction]


def test_a_duration_is_no_fraction(times_of):
    assert times_of("time,ms\n" + "".join(f"{WHEN} ,{ms}\n" for ms in (120, 340, 115))) == [WHEN] * 3


@pytest.mark.parametrize(
    "text",
    [
        f'{{"created":"2020-01-01 00:00:00","updated":"{WHEN}"}}\n'.replace("ted", "ted_on_date"),
        f"created_on_date,updated_on_date\n2020-01-01 00:00:00,{WHEN}\n",
    ],
)
def test_two_fields_with_an_equal_claim_stop_the_run(times_of, text):
    with pytest.raises(
        SeamlineError, match=rf"'created_on_date' \('2020.* and 'updated.*{WHEN}.*--time-field"
    ):
        times_of(text)
    assert times_of(text, time_field="updated_on_date") == [WHEN]


@pytest.mark.parametrize(
    "text",
    [
        f"#Date: {WHEN}\n" + "15:04:06 GET /\n" * 5,
        f"[    0.000000] Linux, built {WHEN}\n" + "[    0.100000] x\n" * 5,
        "IP a > b: seq 2398030442, win 1\nIP b > a: seq 1252624761, win 1\n",
    ],
)
def test_a_log_with_no_dates_is_not_read_by_those_in_its_text(times_of, text):
    with pytest.raises(SeamlineError, match="no timestamps"):
        times_of(text)


def test_an_input_format_overrides_the_choice(times_of):
    assert times_of("01/02/2024 10:00 x\n", input_format="month-first") == ["2024-01-02 10:00:00"]
    assert times_of(f'2020-01-01 00:00:00 time="{WHEN}"\n', input_format="logfmt") == [WHEN]
    with pytest.raises(SeamlineError, match="that fit --input-format 'cri'"):
        times_of(f"{WHEN} x\n", input_format="cri")
    with pytest.raises(UsageError, match="use one of text, json"):
        times_of(f"{WHEN} x\n", input_format="yaml")


@pytest.mark.parametrize(
    ("days", "modified", "years"),
    [
        ("Sep 1, Jan 1, Sep 1", "2024-09-02", [2024, 2024, 2024]),
        ("Sep 1, Dec 31, Jan 1, Sep 2", "2024-09-03", [2024, 2023, 2024, 2024]),
        ("Dec 15, Jan 1, Dec 15", "2024-12-16", [2024, 2024, 2024]),
        ("Sep 1, Jan 1", "2024-09-02", [2024, 2024]),
        ("Jan 1, Dec 15", "2024-12-16", [2024, 2024]),
        ("Jun 30, Jan 1", "2025-01-02", [2024, 2025]),
        ("Jun 1, Jan 20, Jan 21", "2025-08-01", [2024, 2025, 2025]),
        ("Dec 28, Jan 1", "2025-01-02", [2024, 2025]),
        ("Dec 31, Jan 1, Dec 31, Jan 1", "2025-01-02", [2024, 2025, 2024, 2025]),
        ("Mar 20, Feb 1", "2024-04-01", [2024, 2024]),
    ],
)
def test_a_boot_line_leaves_the_year_alone_and_a_long_silence_does_not(tmp_path, days, modified, years):
    (path := tmp_path / "syslog").write_text("".join(f"{day} 00:00:05 x\n" for day in days.split(", ")))
    os.utime(path, (0, datetime.fromisoformat(modified).replace(tzinfo=UTC).timestamp()))
    assert [time.year for time in seamline.merge(path).sort_by("line")["time"].to_pylist()] == years


def test_stamps_with_a_year_give_it_to_those_beside_them(times_of):
    times = times_of("Dec 31 23:59:59 old\n" * 900 + "2019-01-01T00:00:01Z new\n")
    assert times[-2:] == ["2018-12-31 23:59:59", "2019-01-01 00:00:01"]


def test_an_old_slow_log_is_timed_by_its_set_lines(tmp_path):
    entry = "# User@Host: a\n# Query_time: 1\nSET insert_id=7,timestamp={};\nSELECT '{}';"
    entries = ["# Time: 240313 17:04:09\n" + entry.format(1710342249, WHEN), entry.format(1710342245, WHEN)]
    (tmp_path / "slow.log").write_text("\n".join(entries))
    assert seamline.merge(tmp_path)["record"].to_pylist() == entries[::-1]


@pytest.mark.parametrize(("cut", "size"), [(b"\n", 2 * MIB), (b"\n", 70 * MIB), (b"", 70 * MIB)])
def test_a_hole_of_any_size_is_stepped_over(tmp_path, cut, size):
    with (tmp_path / "a").open("wb") as file:
        file.write(b"1710342247 c\n1710342245 a" + cut)
        file.seek(size)
        file.write(b"1710342246 b\0\n")
    assert seamline.merge(tmp_path)["record"].to_pylist() == [
        "1710342245 a",
        "1710342246 b\0",
        "1710342247 c",
    ]


def test_text_with_no_time_is_skipped_and_all_unreadable_logs_are_named(tmp_path, caplog):
    (tmp_path / "a.log").write_text(f"{WHEN} x\n")
    (tmp_path / "README").write_text("Logs are kept here.\n")
    assert len(seamline.merge(tmp_path)) == 1
    assert "README: skipped: text with no time in it" in caplog.text
    (tmp_path / "b.log").write_text("15:04:05 no date\n")
    (tmp_path / "c.log").write_text("01/02/2024 10:00:00 x\n")
    with pytest.raises(SeamlineError, match=r"(?s)2 inputs.*b\.log:1: no timestamps.*c\.log: day and month"):
        seamline.merge(tmp_path)
    assert len(seamline.merge(tmp_path, skip="[bc].log")) == 1


@pytest.mark.parametrize("label", ["[pod/a-name-that-is-long-and-has-no-digit/app] ", "web-1  | ", "host "])
def test_layouts_may_change_behind_a_label(times_of, label):
    lines = ["13/Mar/2024:15:04:05 +0000 a"] * 3 + ["2024-03-13 15:05 b", "  at 2024-03-13 15:06:00"]
    assert times_of("".join(f"{label}{line}\n" for line in lines)) == [WHEN] * 3 + ["2024-03-13 15:05:00"]


@pytest.mark.parametrize("label", ["1|app  | ", "11:47:34 12|my-app | ", "PM2    | ", "11:47:34 web.1 | "])
def test_a_stamp_behind_a_process_managers_label_begins_a_record(times_of, label):
    text = f"2021-01-01 00:00:00 a\n{label}{WHEN}: b\n{label}Error: at {WHEN}\n7|{WHEN}|a row\n"
    assert times_of(text) == ["2021-01-01 00:00:00", WHEN]


def test_a_log_may_turn_into_nginxs_json_far_below_its_head(times_of):
    text = "2024-03-13 15:00:00 a\n" * 1000 + '{"time_local":"13/Mar/2024:16:04:05 +0100","status":"200"}\n'
    assert times_of(text)[999:] == ["2024-03-13 15:00:00", WHEN]


def test_a_nested_key_with_a_usual_name_stamps_a_line_that_has_no_other(times_of):
    nested, other = f'{{"a":{{"b":{{"timestamp":"{WHEN}"}}}}}}\n', "2024-01-01 00:00:00"
    assert times_of(nested + f"{other} a\n" * 2) == [WHEN, other, other]
    assert times_of(f'{{"ts":"{other}"}}\n' * 2 + nested) == [other, other, WHEN]


def test_a_date_in_a_log_of_uptimes_is_no_stamp(times_of):
    with pytest.raises(SeamlineError, match="no timestamps"):
        times_of(f"   0.000412000s  INFO a: began={WHEN}\n" + "   1.500000000s  INFO a: b\n" * 3)


def test_a_date_and_time_that_contradict_an_epoch_stop_the_run(times_of):
    line = "date=2024-03-%d time=17:04:05 unit=a eventtime=1710342245\n"
    assert times_of(line % 13) == [WHEN]
    with pytest.raises(SeamlineError, match=r"'eventtime' .* and 'time' "):
        times_of(line % 20)
    assert times_of(line % 20, time_field="time") == ["2024-03-20 17:04:05"]

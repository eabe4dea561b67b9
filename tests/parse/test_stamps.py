from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.errors import UsageError
from seamline.kernels.text import spans_of
from seamline.parse.layouts import AmbiguousDates, compile_layout, spelled
from seamline.parse.rivals import field_layout
from seamline.parse.stamps import NO_STAMP, parse_stamps
from seamline.parse.zones import Clock

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FORMATS = [
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%d/%b/%Y:%H:%M:%S %z",
    "%a %b %d %H:%M:%S %Y",
    "%A, %d %B %Y %I:%M:%S %p",
    "%y%m%d %H%M%S",
    "%Y.%j %H:%M",
]
offsets = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
moments = st.datetimes(datetime(1000, 1, 2), datetime(9999, 12, 30), timezones=offsets)  # noqa: DTZ001


def texts(*items):
    return spans_of([item.encode() for item in items])


def micros(moment):
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def iso(seconds):
    return np.asarray(seconds).astype("datetime64[s]").astype(str).tolist()


@given(st.sampled_from(FORMATS), moments, st.lists(st.sampled_from([0, 1, 7, 60, 3600, -86400]), max_size=9))
def test_neighbouring_stamps_read_as_strptime_reads_them(pattern, start, steps):
    written = [(start + timedelta(seconds=step)).strftime(pattern) for step in [0, *steps]]
    mixed = [text for stamp in written for text in (stamp, stamp[:9], stamp)]
    stamps = parse_stamps(texts(*mixed), compile_layout(pattern), whole=True)
    expected = [micros(datetime.strptime(text, pattern)) for text in written]  # noqa: DTZ007
    found = stamps.seconds * 10**6 + stamps.nanos // 1000
    assert found[0::3].tolist() == found[2::3].tolist() == expected
    assert not stamps.kinds[1::3].any()


@given(
    st.lists(st.tuples(st.integers(0, 28), st.sampled_from("0123569-:T+Z.x ")), max_size=12), st.booleans()
)
def test_a_damaged_stamp_reads_the_same_whatever_came_before(edits, whole):
    good = "2024-02-29T10:59:58.123+02:00"
    damaged = [good[:at] + character + good[at + 1 :] for at, character in edits]
    rows = [text for bad in damaged for text in (good, bad, bad)]
    layout = field_layout(texts(good), "field")
    together = parse_stamps(texts(*rows), layout, whole)
    alone = [[column[0] for column in parse_stamps(texts(row), layout, whole)] for row in rows]
    assert np.column_stack(together).tolist() == alone


@pytest.mark.parametrize(
    "text", ["2023-02-29 10:00:00", "1900-02-29 10:00:00", "2024-13-01 10:00:00", "2024-03-01 24:00:00", ""]
)
def test_a_date_that_does_not_exist_is_no_stamp(text):
    assert parse_stamps(texts(text), compile_layout("%F %T"), whole=True).kinds[0] == NO_STAMP


@pytest.mark.parametrize(
    ("text", "instant", "nanos"),
    [
        ("2024-03-13T10:00:00.123456789123-03:30", "2024-03-13T13:30:00", 123456789),
        ("2024-03-13 10:00:00 +0100 CET", "2024-03-13T09:00:00", 0),
        ("Wed, 13 Mar 2024 10:00:00 GMT+2", "2024-03-13T08:00:00", 0),
        ("13/Mar/2024:10:00:00.655", "2024-03-13T10:00:00", 655000000),
        ("3/13/2024 12:05\u202fAM", "2024-03-13T00:05:00", 0),
        ("13/3/24 1:05 p.m.", "2024-03-13T13:05:00", 0),
        ("01.03.2024 10:00", "2024-03-01T10:00:00", 0),
        ("804571201", "1995-07-01T04:00:01", 0),
        ("1709287201000.5", "2024-03-01T10:00:01", 500000),
        ("1709287201000000007", "2024-03-01T10:00:01", 7),
        ("1.7092872015e+09", "2024-03-01T10:00:01", 500000000),
    ],
)
def test_a_fields_layout_is_found(text, instant, nanos):
    stamps = parse_stamps(texts(text), field_layout(texts(text, "junk"), "field"), whole=True)
    assert (iso(stamps.seconds), stamps.nanos[0]) == ([instant], nanos)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("%s.%f", "1710342245.25"),
        ("%s%3N", "1710342245250"),
        ("%F %T:", "2024-03-13 15:04:05.25:"),
        ("%F %T:%L", "2024-03-13 15:04:05:250"),
        ("%x%t%X%Z", "03/13/24\t15:04:05,25UTC"),
    ],
)
def test_a_fraction_is_kept_however_the_format_spells_it(pattern, text):
    stamps = parse_stamps(texts(text), compile_layout(pattern), whole=True)
    assert (iso(stamps.seconds), stamps.nanos[0]) == (["2024-03-13T15:04:05"], 250_000_000)


def test_day_and_month_are_not_guessed():
    with pytest.raises(AmbiguousDates, match="'%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"):
        field_layout(texts("01/02/2024 10:00"), "field")


@pytest.mark.parametrize(
    "text", ["Wed, 13 Mar 2024 10:00:00 GMT", "13/Mar/2024:10:00:00.5 -0700", "3-13-2024, 1:05 PM +02:00"]
)
def test_a_layout_that_is_spelled_out_reads_the_same(text):
    found = field_layout(texts(text), "field")
    given = compile_layout(spelled(found, text.encode()))
    assert np.array_equal(*(parse_stamps(texts(text), layout, whole=True) for layout in (found, given)))


@pytest.mark.parametrize(
    "pattern", ["%Y-%m-%d %Q", "%H:%M:%S", "%d %T", "%j %T", "%F %H:%m:%S", "%F %I:%M:%S"]
)
def test_a_useless_format_is_refused(pattern):
    with pytest.raises(UsageError):
        compile_layout(pattern)


@given(
    st.sampled_from(["America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.sampled_from(["2023-04-01T13", "2023-10-28T23", "2023-11-05T04", "2023-12-31T12", "2024-03-10T05"]),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%b %d %H:%M:%S"]),
    st.integers(1, 100),
)
def test_the_clock_undoes_a_zone_and_a_missing_year_in_any_chunks(zone, start, pattern, chunk):
    instants = [datetime.fromisoformat(start + ":00Z") + timedelta(minutes=11 * step) for step in range(100)]
    walls = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    clock, written = Clock(zone, walls[0].year), [wall.strftime(pattern) for wall in walls]
    settled = [
        clock.settle(parse_stamps(texts(*written[at : at + chunk]), compile_layout(pattern), whole=True))
        for at in range(0, len(written), chunk)
    ]
    assert np.concatenate(settled).tolist() == [instant.timestamp() for instant in instants]


def test_a_late_line_does_not_move_the_year_or_the_hour():
    written = ["Nov 5 01:30:02", "Nov 5 01:30:00", "Dec 31 23:59:58", "Jan 1 00:00:00", "Dec 31 23:59:59"]
    stamps = parse_stamps(texts(*written), compile_layout("%b %d %T"), whole=True)
    assert iso(Clock("America/New_York", 2023).settle(stamps)) == [
        *("2023-11-05T05:30:02", "2023-11-05T05:30:00"),
        *("2024-01-01T04:59:58", "2024-01-01T05:00:00", "2024-01-01T04:59:59"),
    ]

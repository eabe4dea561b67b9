from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.errors import UsageError
from seamline.kernels.text import spans_of
from seamline.parse.layouts import (
    SPELLINGS,
    AmbiguousDates,
    compile_layout,
    layouts_of,
    rivals_among,
    spelled,
)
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
    "text",
    [
        "Wed, 13 Mar 2024 10:00:00 GMT",
        "13/Mar/2024:10:00:00.5 -0700",
        "3-13-2024, 1:05 PM +02:00",
        "13/03/2024 3:04:05 p. m.",
        "13/3/2024 下午 3:04 Asia/Taipei",
    ],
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
    st.booleans(),
    st.integers(1, 100),
)
def test_the_clock_undoes_a_given_zone_or_the_stamps_region_in_any_chunks(zone, start, is_written, chunk):
    instants = [datetime.fromisoformat(start + ":00Z") + timedelta(minutes=11 * step) for step in range(100)]
    walls = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    clock, pattern = (Clock(None, follows_regions=True), "%F %T %Z") if is_written else (Clock(zone), "%F %T")
    written = [f"{wall:%F %T} {zone if is_written else ''}" for wall in walls]
    settled = [
        clock.settle(parse_stamps(texts(*written[at : at + chunk]), compile_layout(pattern), whole=True))
        for at in range(0, len(written), chunk)
    ]
    assert np.concatenate(settled).tolist() == [instant.timestamp() for instant in instants]


@pytest.mark.parametrize(
    ("spelling", "sample"),
    [(one, sample) for one in SPELLINGS for sample in one.samples],
    ids=lambda one: one[0],
)
def test_a_sample_is_claimed_by_its_own_layout_and_misread_by_none(spelling, sample):
    readers = []
    for rivals in rivals_among(SPELLINGS):
        for pattern, layout in zip(rivals, layouts_of(rivals), strict=True):
            stamps = parse_stamps(texts(sample), layout, whole=True)
            is_rival = len(rivals) > 1 and pattern != spelling.pattern
            if stamps.kinds[0] and not is_rival:  # rivals are told apart by a file's other dates
                readers.append(pattern)
                assert iso(stamps.seconds) == [f"{2024 if layout.has_year else 2000}-03-13T15:04:05"], pattern
    assert readers[0] == spelling.pattern


@pytest.mark.parametrize(
    "months",
    [
        "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "JÄNNER Februar MÄRZ April Mai Juni Juli August Sept. Oktober November Dezember",
        "janv. févr. mars avril mai juin juil. août sept. oct. nov. déc.",
        "ene feb mar abr may jun jul ago sept oct nov dic",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "jan. fev. mar. abr. mai. jun. jul. ago. set. out. nov. dez.",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月",
        " ".join(f"{number}월" for number in range(1, 13)),
    ],
)
@pytest.mark.parametrize("form", ["{} 05, 2024 10:00", "mar. 5 {} 2024 10:00", "Di {} 5 10:00 2024"])
def test_every_month_of_a_language_is_read(months, form):
    written = texts(*(form.format(month) for month in months.split()))
    stamps = parse_stamps(written, field_layout(written, "field"), whole=True)
    assert iso(stamps.seconds) == [f"2024-{month:02}-05T10:00:00" for month in range(1, 13)]


@pytest.mark.parametrize("form", ["{time} {half}", "{half} {time}", "{half}{time}"])
@pytest.mark.parametrize("halves", ["a. m.|p. m.", "上午|下午", "午前|午後", "오전|오후"])
def test_each_half_of_the_day_is_read(form, halves):
    times = [(half, time) for half in halves.split("|") for time in ("12:00:01", "12:00:02", "3:00:00")]
    written = texts(*("2024/3/13 " + form.format(half=half, time=time) for half, time in times))
    stamps = parse_stamps(written, field_layout(written, "field"), whole=True)
    assert [int(text[11:13]) for text in iso(stamps.seconds)] == [0, 0, 3, 12, 12, 15]


def test_a_word_that_is_no_one_month_or_region_is_not_taken_for_one():
    stamps = parse_stamps(texts("5 jui 2024 10:00", "5 Marx 2024 10:00"), compile_layout("%d %b %Y %R"), True)
    assert not stamps.kinds.any()
    written = texts("2024-07-01 10:00 Europe/Nowhere", "2024-07-01 10:00 Europe/Berlin")
    stamps = parse_stamps(written, compile_layout("%F %R %Z"), whole=True)
    assert iso(stamps.seconds) == ["2024-07-01T10:00:00", "2024-07-01T08:00:00"]


@given(st.text("0123456789", min_size=1, max_size=12), st.sampled_from(["", " 7", "/7", ":7", "é7", "Z"]))
def test_a_fraction_of_any_length_is_cut_to_nanoseconds(digits, rest):
    lines = texts(f"2024-03-01 10:00:00.{digits}{rest}", "99")  # the next line's digits touch it
    stamps = parse_stamps(lines, compile_layout("%F %T%.f"), whole=False)
    assert stamps.kinds[0] != NO_STAMP
    assert stamps.nanos[0] == int(digits[:9].ljust(9, "0"))


def test_a_colon_begins_a_fraction_of_three_or_six_digits():
    lines = texts(*(f"Tue Jul 14 11:01:17:{digits} 2020" for digits in ("259", "259149", "2591")))
    stamps = parse_stamps(lines, compile_layout("%a %b %d %T%.f %Y"), whole=False)
    assert stamps.nanos.tolist() == [259_000_000, 259_149_000, 0]
    assert stamps.kinds[2] == NO_STAMP


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "pattern", ["%F %T%.f%#z", "%F %H:%M%#S%.f%#p%~z", "%F %T%.f", "%F %T%.f%z %j", "%F %T%.f%#z%#z"]
)
def test_a_stamp_reads_the_same_after_any_neighbour(pattern, whole):
    parts = [
        ["2024-03-01 10:00"],
        [":05", ":05", ":5", ":53", ""],
        ["", ".123", ".456", ",456", ":789", ":78", ".1234", ".12x", ".", ".1234567891"],
        ["", "Z", "Z", "+01", "+01:30", " CET", " PM", " Europe/Berlin", " UTC"],
        ["", "", " ", " text", " 12", " 13", "1", "x", "]", "+2", " +02", "\0"],
    ]
    chance, layout = np.random.default_rng(1), compile_layout(pattern)
    written, chosen = [], [own[0] for own in parts]
    for part in chance.integers(1, len(parts), 3000):
        chosen[part] = parts[part][chance.integers(len(parts[part]))]
        written += ["".join(chosen)] * 2
    alone = {text: np.concatenate(parse_stamps(texts(text), layout, whole)).tolist() for text in set(written)}
    together = np.column_stack(parse_stamps(texts(*written), layout, whole)).tolist()
    assert together == [alone[text] for text in written]

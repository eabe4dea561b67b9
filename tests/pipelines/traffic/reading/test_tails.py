"""Agents, referrers and latencies, as servers and spreadsheets really write them."""

import pytest

import seamline
from tests.pipelines.traffic.reading.test_formats import COMMON, EPOCH

URL, AGENT = "https://a.example/?q=1", "Mozilla/5.0 (X11) Gecko/1"
COMBINED_FORMAT = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
TAILS = [
    f" 99 {URL} {AGENT}",
    f" {URL} {AGENT}",
    f' "{URL}" "{AGENT}"',
    f' "{URL}" "{AGENT}" "-" TLSv1.3 text/html',
    f' 99 "{URL}" "{AGENT}"',
]


@pytest.mark.parametrize("first", TAILS)
@pytest.mark.parametrize("count", [1, 5, 100])
def test_a_log_may_mix_bare_and_quoted_agents(read, first, count):
    tails = [first] * count + TAILS
    assert set(read("\n".join(COMMON + tail for tail in tails), "referrer agent")) == {(URL, AGENT)}


@pytest.mark.parametrize(
    "text",
    [
        'Mozilla "t"',
        '"Mozilla/5.0 (X11)"',
        'say "hi" there',
        'a 5" screen',
        'a"b',
        'say "hi" and "bye"',
        'https://a.example/?q="a" "b"',
        "ends in \\",
    ],
)
def test_a_quote_with_no_escape_is_part_of_its_agent_or_referrer(read, text):
    pairs = [(URL, AGENT), (URL, AGENT), (URL, text), (text, AGENT)]
    for end, log_format in [(' "x" 250ms', None), (' "x" 250000', COMBINED_FORMAT + ' "%v" %D')]:
        lines = "\n".join(f'{COMMON} "{referrer}" "{agent}"{end}' for referrer, agent in pairs)
        assert read(lines, "referrer agent latency", log_format=log_format) == [(*one, 0.25) for one in pairs]
    if not text.endswith("\\"):
        assert read(f'{COMMON} "{URL}" "{text}"', "referrer agent") == [(URL, text)]


def test_an_agent_that_imitates_the_fields_after_it_is_read_whole(read):
    agents = [AGENT, AGENT, 'x" 1 "shop@docker" "http://a" 9ms']
    lines = [f'{COMMON} "-" "{agent}" 7 "shop@docker" "http://10.0.0.1:80" 250ms' for agent in agents]
    assert read("\n".join(lines), "agent latency") == [(agent, 0.25) for agent in agents]


@pytest.mark.parametrize("tail", [' 7 "cut sho', ' 7 "a 5\\" screen" 9'])
def test_a_later_field_with_a_lone_quote_leaves_the_agent_as_it_is(read, tail):
    assert read(f'{COMMON} "-" "{AGENT}"{tail}', "agent") == [(AGENT,)]


@pytest.mark.parametrize(
    "tail",
    [
        '"{}" "{}""-"',
        '"{}""{}"',
        '"{}"|"{}"|0.1',
        '"{}" "{}"0.1 "x"',
        '"{}" "{}"rt=1 a="b"',
        '"{}"\t"{}"\t""',
    ],
)
def test_quoted_fields_need_no_space_between_them(read, tail):
    assert read(f"{COMMON} {tail.format(URL, AGENT)}", "referrer agent") == [(URL, AGENT)]


def table(delimiter, name, latencies, size="7"):
    rows = [("time", "path", "bytes", name), *((EPOCH, "/a", size, latency) for latency in latencies)]
    return "\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in rows)


@pytest.mark.parametrize(
    ("delimiter", "written", "last"),
    [
        (";", ["250", "1.250"], 1250),
        (",", ["250", "1.250"], 1250),
        (",", ["250", "1,250"], 1250),
        (";", ["12,5", "1.253"], 1253),
        (";", ["12,5", "1,250"], 1.25),
        (";", ["12,5", "1.250,5"], 1250.5),
        (";", ["0.5", "1.250"], 1.25),
        (";", ["1.250.000", "1.253"], 1253),
        (";", ["4000", "1,253"], 1.253),
        (",", ["0,5", "1,253"], 1.253),
        (",", ["1.253"], 1.253),
        ("\t", ["1.250"], 1.25),
        (",", ["250"] * 200 + ["1.253"], 1253),
        (";", ["250", "1 250"], 1250),
    ],
)
def test_a_column_shows_whether_its_marks_part_thousands(read, delimiter, written, last):
    assert read(table(delimiter, "duration_ms", written), "latency")[-1] == (pytest.approx(last / 1000),)


def test_sizes_show_it_too_and_seconds_have_fractions(read):
    assert read(table(";", "duration_ms", ["1.253"], size="12.345"), "latency bytes") == [(1.253, 12345)]
    assert read(table(";", "request_time", ["2", "1,250", "1.250"]), "latency") == [(2,), (1.25,), (1.25,)]


@pytest.mark.parametrize("written", ["1.253", "1,253"])
def test_a_latency_that_may_be_either_stops_the_run(read, written):
    with pytest.raises(seamline.SeamlineError, match=f"{written}' may have a thousands separator"):
        read(table(";", "duration_ms", [written]), "latency")


def test_the_names_that_splunk_suggests_for_nginx(read):
    line = f'src_ip="192.0.2.1" time={EPOCH} status="404" bytes_out="7" uri_query="a=b" uri_path="/a"'
    assert read(line, "client path query bytes") == [("192.0.2.1", "/a", "a=b", 7)]


def test_a_target_may_have_spaces(read):
    lines = [COMMON.replace("/shop/7", target) for target in ("/a/my file.pdf", "/a?q=b c&")]
    assert read("\n".join(lines), "path query") == [("/a/my file.pdf", "a=b"), ("/a", "q=b c&?a=b")]


def test_apaches_log_of_ciphers_is_skipped_in_a_folder(write, tmp_path):
    write(COMMON, "ssl_access_log")
    write('[21/Mar/2024:11:00:07 +0100] 192.0.2.1 TLSv1.3 AES-GCM "GET / HTTP/1.1" 1234', "ssl_request_log")
    assert seamline.hits(str(tmp_path)).num_rows == 1

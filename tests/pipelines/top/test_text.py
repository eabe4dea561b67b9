"""The summary and the aligned table."""

import pytest
from rich.cells import cell_len

import seamline
from tests.pipelines.top.oracle import Hit, log_of
from tests.pipelines.traffic.oracle import START

HITS = [
    *[Hit(latency=0.012, referrer="https://a.example/")] * 6,
    Hit(START + 3700, "2001:db8::1", "/b", 503, 2000, 1.5, "curl/8.5.0"),
    Hit(START, "2001:db8::1", "/b", 404, 0, 0.0004),
]


@pytest.fixture
def text(write, tmp_path):
    def text(content, **settings):
        seamline.top(write(content), to=tmp_path / "top.txt", **settings)
        return (tmp_path / "top.txt").read_text()

    return text


def test_the_summary(text):
    assert text(log_of(HITS)) == (
        "Period   2024-03-01T10:00:00Z to 2024-03-01T11:01:40Z (1h 1m)\n"
        "Hits     8, 2.0 kB sent\n"
        "Errors   1 5xx (12.5%)\n"
        "Status   2xx 75.0%, 4xx 12.5%, 5xx 12.5%\n"
        "Latency  p50 12 ms, p95 1.5 s, p99 1.5 s\n\n"
        "Paths\n  6  75.0%  /a\n  2  25.0%  /b\n\n"
        "Failing paths (5xx, and their share of the path's hits)\n  1  50.0%  /b\n\n"
        "Clients                                 Bots\n"
        "  6  75.0%  192.0.2.1                     1  12.5%  curl\n"
        "  2  25.0%  2001:db8::1\n\n"
        "Referrers\n  6  75.0%  https://a.example/\n"
    )


def test_the_table(text):
    assert text(log_of(HITS), by=["path", "bot"], sort="p99") == (
        "path  bot   hits   bytes  errors     p50     p95     p99\n"
        "/b    curl     1  2.0 kB       1   1.5 s   1.5 s   1.5 s\n"
        "/a    -        6    30 B       0   12 ms   12 ms   12 ms\n"
        "/b    -        1     0 B       0  0.4 ms  0.4 ms  0.4 ms\n"
    )


def test_what_a_log_lacks_is_not_shown(text, caplog):
    log = "time,path\n2024-03-01T10:00:00Z,/a\n"
    assert (
        text(log)
        == "Period   2024-03-01T10:00:00Z to 2024-03-01T10:00:00Z\nHits     1\n\nPaths\n  1   100%  /a\n"
    )
    assert text(log, by="path", sort="p95") == "path  hits\n/a       1\n"
    assert "no hit has a latency, so --sort p95 does nothing" in caplog.text
    assert text(log, where="path=/b") == "No hits\n"


def test_strange_text_is_inert_and_stays_aligned(text):
    log = log_of(Hit(path=path) for path in ["/\x1b[2J\u202e", "/日本語", "/" + "語" * 99])
    summary, table = text(log), text(log, by="path")
    assert all(line.isprintable() for line in (summary + table).split("\n"))
    assert max(map(cell_len, summary.splitlines())) == 80
    assert "/" + "語" * 99 in table.splitlines()
    assert {cell_len(line) for line in table.splitlines() if line.endswith(("0", "errors"))} == {80}


def test_the_command(cli):
    done = cli("top", "--by", "status", "--top", "1", "--format", "csv", stdin=log_of(HITS).encode())
    assert done.stdout == b"status,hits,bytes,errors,p50,p95,p99\n200,6,30,0,0.012,0.012,0.012\n"

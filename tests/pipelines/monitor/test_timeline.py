import io
from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from seamline.engines.local import LocalEngine
from seamline.pipelines.monitor.clock import PATIENCE
from seamline.pipelines.monitor.rendering.view import View
from seamline.pipelines.traffic.inputs import HitSource
from seamline.pipelines.traffic.pipeline import Traffic
from seamline.pipelines.traffic.reading.reader import open_files
from seamline.sources.finding import find_sources
from tests.pipelines.monitor.rig import START, Rig, Scripted, line

RULES = {"error_share": 0.3, "error_min_hits": 3, "floor": 0.3, "per": (("section", 0.5),)}


def logs(most_delay):
    steps = st.tuples(
        st.sampled_from([0, 0, 0, 0, 1, 1, 2, 7, 30, 4000]),
        st.integers(0, most_delay),
        st.sampled_from("ab"),
        st.sampled_from([200, 200, 500]),
    )

    def lines(drawn):
        clocks = accumulate(step for step, *_ in drawn)
        return [
            line(clock - delay, section, status)
            for clock, (_, delay, section, status) in zip(clocks, drawn, strict=True)
        ]

    return st.lists(steps, min_size=15, max_size=60).map(lines)


def replay(lines, size, hold):
    feed = Scripted()
    rig = Rig(feed, hold=hold, **RULES)
    for start in range(0, len(lines), size):
        feed.chunks.append(b"".join(lines[start : start + size]))
        rig.settle()
    rig.end()
    return rig


@settings(max_examples=30)
@given(lines=logs(5), size=st.integers(1, 9), hold=st.sampled_from([0, 3]))
def test_any_chunking_gives_the_output_of_traffic(tmp_path_factory, lines, size, hold):
    rig = replay(lines, size, hold)
    (path := tmp_path_factory.mktemp("log") / "access.log").write_bytes(b"".join(lines))
    with LocalEngine() as engine:
        reading = rig.timeline.reading
        output = Traffic.fold(
            engine, HitSource(open_files(engine, find_sources([str(path)]), reading)), reading, ["text"]
        ).output("text")
        assert (
            rig.text.getvalue().decode()
            == b"".join(output.parts.map(output.forms["text"].encode).stream()).decode()
        )


@settings(max_examples=20)
@given(lines=logs(40), size=st.integers(1, 9))
def test_late_lines_are_kept_and_do_not_depend_on_chunking(lines, size):
    chunked, whole = replay(lines, size, 0), replay(lines, len(lines), 0)
    assert sum(hits for _, hits, _ in chunked.reports()) == len(lines)
    assert chunked.json.getvalue().decode() == whole.json.getvalue().decode()
    assert chunked.text.getvalue().decode() == whole.text.getvalue().decode()


def test_silence_closes_the_report_and_resolves_the_alert():
    rig = Rig(Scripted(line(0) * 11), floor=0.1)
    rig.settle()
    rig.settle(after=5.9)
    assert rig.alerts() == []
    rig.settle(after=0.2)
    assert (rig.alerts(), rig.reports()) == ([(1, "traffic", "firing", 11)], [])
    rig.settle(after=9)
    assert rig.reports() == [(0, 11, False)]
    rig.settle(after=1)
    assert rig.alerts()[1:] == [(11, "floor", "firing", 0), (11, "traffic", "resolved", 0)]
    rig.settle(after=86_400)
    assert rig.timeline.tail.is_empty()


def test_a_backlog_is_not_silence():
    rig = Rig(Scripted(*[line(0) * 4] * 5), pace=100)
    rig.watcher.step()
    while rig.watcher.inputs[0].feed.chunks[1:]:
        rig.watcher.step()
    assert rig.reports() == []
    rig.end()
    assert rig.reports() == [(0, 20, False)]


def test_a_late_line_counts_in_the_windows_still_to_come():
    rig = Rig(Scripted(line(8) * 10, line(16), line(9) + line(9, status=504)))
    rig.end()
    assert rig.reports() == [(0, 10, False), (0, 1, True), (0, 1, True), (10, 1, False)]
    assert rig.alerts() == [(12, "traffic", "firing", 12)]
    assert b"2024-03-01T10:00:00Z (late): 2 more hits: /a (2); 200 (1), 504 (1)\n" in rig.text.getvalue()


def test_a_stamp_from_the_far_future_does_not_drag_the_clock():
    for place in (0, 3):
        seconds = [0, 1, 2, 3, 4, 5, 20]
        seconds.insert(place, 10**9)
        rig = Rig(feed := Scripted())
        for second in seconds:
            feed.chunks.append(line(second))
            rig.settle()
            rig.settle(after=1)
        assert rig.reports() == [(0, 6, False)]


def test_one_line_with_the_present_time_moves_the_clock():
    rig = Rig(Scripted(line(-7200) * 3, line(0)))
    rig.wall = START
    rig.settle()
    assert rig.reports() == [(-7200, 3, False)]


def test_a_fast_file_does_not_make_a_slow_one_late():
    slow = Scripted()
    rig = Rig(Scripted(b"".join(map(line, range(300)))), slow)
    for second in range(0, 30, 2):
        slow.chunks.append(line(second))
        rig.settle()
        rig.settle(after=2)
    assert rig.reports() == [(0, 15, False), (10, 15, False)]
    rig.settle(after=10)  # the slow one has stopped, and is no longer waited for
    assert len(rig.reports()) >= 29


def test_a_header_may_come_before_its_rows():
    rig = Rig(
        Scripted(
            b"Export\n", b"remotehost,date,request,status,bytes\n", b"h,1709287200,GET /a HTTP/1.1,200,5\n"
        )
    )
    rig.end()
    assert rig.reports() == [(0, 1, False)]
    assert rig.watcher.counts["rejected"] == 0


def test_the_view_fits_and_keeps_text_inert():
    rig = Rig(feed := Scripted())
    for width, height in ((40, 16), (140, 40)):
        view = View(rig.timeline, Console(file=io.StringIO(), width=width, height=height))
        rig.watcher.deliver = view.show
        feed.chunks.append(b"".join(line(width + second, "[red]\x1b[2J") * 3 for second in range(25)))
        rig.settle()
        rig.settle(after=PATIENCE)
        view.console.print(view.render())
        screen = view.console.file.getvalue()
        assert len(screen.splitlines()) <= height
        assert "High traffic" in screen
        assert "\x1b" not in screen
    assert "/[red]\\x1b[2J" in screen


def test_lines_that_show_no_format_get_one_remark_without_waiting_for_more(caplog):
    rig = Rig(Scripted(b"INFO started\n"))
    for _ in range(3):
        rig.settle(after=3)
    assert caplog.text.count("scripted:1: not recognised as an access log") == 1

import pytest

from tests.pipelines.monitor.rig import START, Rig, Scripted, line

HOUR, YEAR = 3600, 365 * 86_400
BURST = [(206, "traffic", "firing", 30), (225, "traffic", "resolved", 25)]


def hits(first, end, rate, status=200):
    return [line(second, status=status) for second in range(first, end) for _ in range(rate)]


def replay(lines, size, **settings):
    rig = Rig(feed := Scripted(), **{"threshold": 2.5} | settings)
    for start in range(0, len(lines), size):
        feed.chunks.append(b"".join(lines[start : start + size]))
        rig.settle()
    rig.end()
    return rig


def live(rig, first, end, *writers):
    """Each writer is a feed, and what it gets in a given second."""
    for second in range(first, end):
        for feed, lines_at in writers:
            if lines := lines_at(second):
                feed.chunks.append(b"".join(lines))
        rig.settle()
        rig.settle(after=0.5)
        rig.wall += 0.5


def near_burst(rig):
    return [alert for alert in rig.alerts() if 0 <= alert[0] <= 600]


def total(rig):
    return sum(count for _, count, _ in rig.reports())


@pytest.mark.parametrize("error", [HOUR, -HOUR, 30 * YEAR, -30 * YEAR])
@pytest.mark.parametrize(("before", "wrong"), [(0, 3), (100, 3), (0, 3000), (100, 3000), (100, 12_000)])
def test_wrong_stamps_hide_no_alert_and_lose_no_hit(error, before, wrong, caplog):
    lines = hits(0, before, 1) + hits(error, error + 1, wrong) + hits(200, 220, 5) + hits(220, 260, 1)
    whole, pieces = replay(lines, len(lines)), replay(lines, len(lines) // 4)
    assert near_burst(whole) == [BURST[0], (227, "traffic", "resolved", 22)]
    assert total(whole) == len(lines)
    assert pieces.json.getvalue() == whole.json.getvalue()
    assert "the stamps" in caplog.text or (error < 0 and not before)  # that one is just a gap


def test_a_short_wrong_stretch_does_not_interrupt_an_alert():
    rig = replay(hits(0, 30, 5) + hits(HOUR, HOUR + 1, 3) + hits(30, 60, 5), 50, floor=0.1)
    assert [alert[:3] for alert in rig.alerts() if alert[0] < 60] == [(6, "traffic", "firing")]


def test_a_true_gap_is_a_gap(caplog):
    rig = replay(hits(0, 20, 1) + hits(HOUR, HOUR + 20, 1), 7, floor=0.1)
    assert rig.alerts() == [(30, "floor", "firing", 0), (HOUR + 1, "floor", "resolved", 1)]
    assert not caplog.text


@pytest.mark.parametrize("wall", [START + 200, 2e9])
def test_a_clock_that_was_saved_wrong_recovers(wall, caplog):
    first = Rig(Scripted(b"".join(hits(YEAR, YEAR + 20, 5))), threshold=2.5, wall=wall)
    first.settle()
    first.watcher.finish()
    rig = Rig(feed := Scripted(), threshold=2.5, saved=first.timeline.save(), wall=wall)
    live(rig, 200, 215, (feed, lambda second: hits(second, second + 1, 5)))
    assert [alert[2] for alert in first.alerts() + rig.alerts()] == ["firing", "resolved", "firing"]
    assert near_burst(rig) == BURST[:1]
    assert "the stamps went back" in caplog.text


@pytest.mark.parametrize("wall", [START + 170, 2e9])
@pytest.mark.parametrize("bursting", ["right", "ahead"])
@pytest.mark.parametrize("right_from", [170, 185])
def test_a_log_two_hours_ahead_silences_neither(wall, bursting, right_from, caplog):
    def writer(name, error, first):
        def lines_at(second):
            rate = 9 if name == bursting and second >= 215 else int(second >= first and second % 3 == 0)
            return hits(second + error, second + error + 1, rate)

        return Scripted(), lines_at

    writers = writer("right", 0, right_from), writer("ahead", 2 * HOUR, 170)
    rig = Rig(*(feed for feed, _ in writers), threshold=2.5, wall=wall)
    live(rig, 170, 228, *writers)
    [(at, _, state, _)] = rig.alerts()
    assert (state, 215 < at < 222) == ("firing", True)
    assert "the stamp" in caplog.text
    rig.end()
    assert total(rig) == rig.watcher.counts["counted"]


def test_a_server_whose_clock_jumps_into_the_future_is_still_watched(caplog):
    rig = Rig(feed := Scripted(), threshold=2.5, wall=START + 190)
    live(rig, 190, 200, (feed, lambda second: hits(second, second + 1, 1)))
    live(rig, 200, 201, (feed, lambda second: hits(second + YEAR, second + YEAR + 1, 5)))
    assert "is in the future" in caplog.text
    live(rig, 201, 216, (feed, lambda second: hits(second + YEAR, second + YEAR + 1, 5)))
    assert [alert[:3] for alert in rig.alerts()] == [(204, "traffic", "firing")]
    assert total(rig) == 60


@pytest.mark.parametrize("delay", [30, 140])
def test_timeouts_count_for_errors_from_their_arrival(delay):
    lines = []
    for second in range(200, 260):
        lines += [line(second), *[line(second - delay, "slow", 504)] * (220 <= second < 240)]
    rigs = [replay(lines, size, error_share=0.2, error_min_hits=10) for size in (7, len(lines))]
    assert rigs[0].json.getvalue() == rigs[1].json.getvalue()
    assert [alert[:3] for alert in rigs[0].alerts()] == [
        (218, "errors", "firing"),
        (243, "errors", "resolved"),
    ]
    assert rigs[0].rows("alerts")[0]["top_sections"] == "/slow (3)"


def test_the_floor_fires_for_a_site_that_is_down_from_the_start():
    rig = Rig(feed := Scripted(), floor=0.5, threshold=100, wall=START)
    live(rig, 0, 20)
    assert rig.alerts() == [(10, "floor", "firing", 0)]
    live(rig, 20, 30, (feed, lambda second: hits(second, second + 1, 5)))
    assert rig.alerts()[1:] == [(21, "floor", "resolved", 5)]


@pytest.mark.parametrize("wall", [START, 2e9])
def test_a_buffered_log_does_not_make_the_floor_flap(wall):
    rig = Rig(feed := Scripted(), floor=0.5, threshold=100, wall=wall)
    live(rig, 0, 100, (feed, lambda second: hits(second - 30, second, 1) if second % 30 == 0 else []))
    assert rig.alerts() == []
    assert not any(late for *_, late in rig.reports())
    live(rig, 100, 125)
    assert rig.alerts() == [(96, "floor", "firing", 4)]


@pytest.mark.parametrize("behind_from", [170, 180])
def test_a_log_two_hours_behind_the_present_does_not_set_the_time(behind_from):
    def behind_at(second):
        return hits(second - 2 * HOUR, second - 2 * HOUR + 1, 9 if second >= 200 else second >= behind_from)

    writers = (Scripted(), lambda second: [line(second)]), (Scripted(), behind_at)
    rig = Rig(*(feed for feed, _ in writers), threshold=3, wall=START + 170)
    live(rig, 170, 212, *writers)
    [(at, _, state, _)] = rig.alerts()
    assert (state, 200 <= at < 205) == ("firing", True)


def test_a_rotated_log_beside_a_live_one_is_no_wrong_clock(caplog):
    rig = Rig(Scripted(b"".join(hits(-HOUR, -HOUR + 5, 1))), feed := Scripted(), threshold=2.5)
    live(rig, 200, 215, (feed, lambda second: hits(second, second + 1, 5)))
    assert (rig.alerts(), caplog.text) == (BURST[:1], "")


def test_a_live_leap_is_named_and_undone(caplog):
    rig = Rig(feed := Scripted(), threshold=2.5)
    live(rig, 180, 185, (feed, lambda second: [line(second)]))
    live(rig, 185, 200, (feed, lambda second: [line(second + HOUR)]))
    assert "counts as a gap" in caplog.text
    live(rig, 200, 215, (feed, lambda second: hits(second, second + 1, 5)))
    assert rig.alerts() == BURST[:1]


def test_a_monitor_that_was_held_up_does_not_take_that_for_a_buffer():
    rig = Rig(feed := Scripted(), floor=0.5, threshold=100)
    live(rig, 0, 3, (feed, lambda second: [line(second)]))
    feed.chunks.append(b"".join(hits(3, 100, 1)))
    rig.settle(after=97)
    live(rig, 100, 114)
    assert rig.alerts() == [(106, "floor", "firing", 4)]

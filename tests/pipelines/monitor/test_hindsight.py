"""What the monitor keeps for the causes of alerts, also over a restart."""

import pytest

from seamline.options.alerts import Slow
from seamline.pipelines.monitor.state import StateFile
from tests.pipelines.monitor.rig import START, Rig, Scripted
from tests.pipelines.traffic.alerts.oracle import HOUR, Visit
from tests.pipelines.traffic.alerts.test_rules import spiking
from tests.stored.loader import INPUTS, place_state


def feed_of(visits, size=200):
    chunks = (visits[at : at + size] for at in range(0, len(visits), size))
    return Scripted(*("".join(visit.line for visit in chunk).encode() for chunk in chunks))


def watch(visits, saved=None, **rules):
    rig = Rig(feed_of(visits), saved=saved, **rules)
    rig.settle()
    return rig


def steady(start, end, rate=1, **fields):
    return [Visit(START + second, **fields) for second in range(start, end) for _ in range(rate)]


def test_a_slow_hit_that_comes_late_counts_from_its_arrival():
    timeouts = steady(10, 11, 3, path="/report", latency=60_000)
    rig = watch(steady(0, 70) + timeouts + steady(70, 99), slow=Slow(95, 1), error_min_hits=5)
    assert rig.alerts() == [(65, "slow", "firing", 13), (75, "slow", "resolved", 10)]
    assert all("section /report (+3)" in row["causes"] for row in rig.rows("alerts"))


@pytest.mark.parametrize("stop", [HOUR // 2, HOUR + 100])
def test_a_restart_changes_no_alert(stop):
    visits, rules = spiking(0), {"window": 20, "threshold": 0.2, "spike": 3}
    cut = sum(visit.second < START + stop for visit in visits)
    before = watch(visits[:cut], **rules)
    after, whole = watch(visits[cut:], before.timeline.save(), **rules), watch(visits, **rules)
    assert before.rows("alerts") + after.rows("alerts") == whole.rows("alerts")
    assert "spike" in {row["rule"] for row in after.rows("alerts")}


def test_a_long_scan_leaves_only_its_alert_s_windows_in_memory():
    scan = [
        Visit(START + n // 20, f"10.0.{n // 256}.{n % 256}", f"/{n}x", agent=f"{n} {'x' * 900}")
        for n in range(12_000)
    ]
    rig = Rig(feed := Scripted())
    for chunk in feed_of(scan, 1000).chunks:
        feed.chunks.append(chunk)
        rig.settle()
    _, rows = rig.timeline.save()
    assert rows.height < 6 * 10 * 20
    assert rows["agent"].str.len_chars().max() < 250
    assert rig.timeline.ongoing().select("rule", "duration", "peak").rows() == [("traffic", 593, 200)]


def test_the_text_ends_with_what_is_still_firing_and_a_total():
    rig = watch(steady(0, 30) + steady(30, 45, 3, path="/b", status=503), threshold=2)
    rig.end()
    assert rig.text.getvalue().decode().splitlines()[-4:] == [
        "High traffic is still firing at 2024-03-01T10:00:45Z",
        "  causes:       subnet 192.0.2.0/24 (+20), client 192.0.2.1 (+20), section /b (+30), "
        "route /b (+30), agent Firefox (+20)",
        "  lasted 9 s so far, peak hits = 30",
        "Total: 75 hits, 375 B, 60% 5xx; 1 alert fired",
    ]


def test_a_state_of_version_1_goes_on_under_more_rules(tmp_path):
    rest = place_state(tmp_path, "http://127.0.0.1/hook")
    state = StateFile(str(tmp_path / "monitor.state"))
    facts, tail, _ = state.saved()
    state.close()
    rules = {"window": 600, "threshold": 0.015, "lateness": 90, "per": (("subnet", 0.012), ("agent", 1))}
    resumed = Rig(Scripted(rest), saved=(facts, tail), spike=3, slow=Slow(95, 1), floor=0.001, **rules)
    whole = Rig(Scripted((INPUTS / "followed.log").read_bytes()), floor=0.001, **rules)
    rows = []
    for rig in (resumed, whole):
        rig.end()
        rows.append([(row["at"], row["rule"], row["state"], row["hits"]) for row in rig.rows("alerts")])
    recoveries = [row for row in rows[0] if row[2] == "resolved"]
    assert recoveries == [row for row in rows[1] if row[2] == "resolved"][-len(recoveries) :]
    assert {row[1] for row in recoveries} >= {"traffic", "subnet"}
    (old,) = (row for row in resumed.rows("alerts") if row["rule"] == "traffic")
    assert (old["duration"], old["peak"], old["causes"]) == (1082, 21, None)

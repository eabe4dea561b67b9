import random
from collections import Counter

import numpy as np
import pytest

from seamline.engines.local import LocalEngine
from seamline.options import AlertOptions, TrafficOptions
from seamline.pipelines.traffic.alerts import partitioned
from seamline.pipelines.traffic.alerts.sliding import Stays, window_leaders
from tests.pipelines.monitor.rig import Rig, Scripted
from tests.pipelines.traffic.alerts.oracle import SUSPECTS
from tests.pipelines.traffic.alerts.oracle import alerts as expected_alerts
from tests.pipelines.traffic.oracle import START, Hit
from tests.pipelines.traffic.test_pipeline import rows, run


@pytest.mark.parametrize("seed", range(30))
def test_leaders_equal_those_of_each_window_counted_alone(seed):
    draw = random.Random(seed)
    names = [f"{draw.choice('aBé')}{number}" for number in range(draw.choice([1, 2, 7, 60]))]
    firsts = [draw.randrange(40) for _ in range(draw.choice([0, 1, 20, 200]))]
    stays = [(draw.choice(names), at, at + draw.randint(1, 15), draw.randint(-2, 4)) for at in firsts]
    expected = []
    for window in range(60):
        sums = Counter()
        for name, first, end, hits in stays:
            sums[name] += hits * (first <= window < end)
        ranked = sorted((+sums).items(), key=lambda entry: (-entry[1], entry[0]))
        expected += [(window, *entry) for entry in ranked[:3]]
    numbered = [(sorted(names).index(name), *rest) for name, *rest in stays]
    found = window_leaders(Stays(*np.array(numbered, np.int64).reshape(-1, 4).T), 3)
    assert [
        (window, sorted(names)[name], hits) for window, name, hits in zip(*found, strict=True)
    ] == expected


def flapping(seconds):
    """Two hits in every other second, each from a new client, keep an odd window at its threshold."""
    times = [second for second in range(0, seconds, 2) for _ in range(2)]
    return [Hit(START + at, f"10.0.{n // 256}.{n % 256}", f"/{n % 7}") for n, at in enumerate(times)]


def test_long_windows_that_flap_match_the_oracle(engine, write):
    hits = flapping(400)
    options = TrafficOptions(alerts=AlertOptions(window=101, threshold=1, per=(("section", 0.14),)))
    engine.grain = 2e-4
    found = rows(run(engine, write, hits, options, ["alerts"]), "alerts")
    assert found == expected_alerts(hits, options.alerts)
    assert len(found) > 300


def test_the_monitor_names_the_same_culprits(write):
    hits, options = flapping(300), TrafficOptions(alerts=AlertOptions(window=101, threshold=1))
    rig = Rig(Scripted("".join(hit.line for hit in hits).encode()), window=101)
    rig.end()
    with LocalEngine() as engine:
        found = rows(run(engine, write, hits, options, ["alerts"]), "alerts")
    assert found == expected_alerts(hits, options.alerts)
    assert [(row["top_clients"], row["causes"]) for row in rig.rows("alerts")] == [
        (row[9], row[11]) for row in found
    ]


def test_what_crosses_partitions_does_not_grow_with_firings_times_clients(write, monkeypatch):
    sent, deal = [], partitioned.deal
    monkeypatch.setattr(
        partitioned, "deal", lambda some, parts: sent.append(some.height) or deal(some, parts)
    )
    hits = flapping(4000)
    with LocalEngine() as engine:
        engine.grain = 3e-3
        options = TrafficOptions(alerts=AlertOptions(window=2001, threshold=1))
        assert len(rows(run(engine, write, hits, options, ["alerts"]), "alerts")) > 1900
    # Each of a hit's names, and its count, goes to four homes at most. The leaders are a few to an alert.
    assert 0 < sum(sent) < (4 * (len(SUSPECTS) + 1) + 10) * len(hits)

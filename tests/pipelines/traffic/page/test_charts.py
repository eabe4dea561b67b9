from itertools import pairwise

import pytest

from tests.pipelines.traffic.oracle import START, time
from tests.pipelines.traffic.page.pages import DAY, HOUR, RULES, burst, chart_data, hit, page_of, random_hits


@pytest.mark.parametrize(("length", "count"), [(3000, 40), (9000, 3000), (6 * DAY, 3000)])
def test_every_point_is_true(tmp_path, length, count):
    hits = [*random_hits(length, count), *burst(length // 2 + 7, 20, 9, request_time=2)]
    data = chart_data(page_of(tmp_path, hits, threshold=1))
    assert sum(mean is not None for mean in data["windowed"]) > 10
    for at, (start, end) in enumerate(pairwise(data["times"])):
        inside = [one for one in hits if start <= one["time"] < end]
        assert data["rate"][at] == pytest.approx(len(inside) / (end - start), 1e-3)
        errors = sum(one["status"] >= 500 for one in inside)
        assert data["classes"]["5xx"][at] == pytest.approx(errors / (end - start), 1e-3)
        assert sum(rates[at] for rates in data["classes"].values()) == pytest.approx(data["rate"][at], 2e-3)
        latencies = sorted(one["request_time"] for one in inside)
        median = pytest.approx(latencies[(len(inside) - 1) // 2], 0.01) if inside else None
        assert data["latencies"]["p50"][at] == median
        if data["windowed"][at] is not None:
            in_window = sum(start - 120 <= one["time"] < start for one in hits)
            assert data["windowed"][at] == pytest.approx(in_window / 120, 1e-3)


def test_an_incident_in_a_long_log_rises_when_it_did(tmp_path):
    began = 3 * DAY + 570  # late in a bucket of ten minutes
    data = chart_data(page_of(tmp_path, [*map(hit, range(0, 6 * DAY, 200)), *burst(began, 20, 9)], **RULES))
    assert (
        next(at for at, rate in zip(data["times"], data["rate"], strict=True) if rate > 0.5) == START + began
    )
    assert max(data["rate"]) == pytest.approx(9, abs=0.2) and len(data["times"]) < 1500


def test_a_stray_stamp_costs_no_detail(tmp_path):
    page = page_of(tmp_path, [*map(hit, range(600)), hit(-3650 * DAY), hit(3650 * DAY)])
    assert chart_data(page)["view"] == [START, START + 600] and "2&nbsp;more hits far outside" in page
    assert "by 1&nbsp;s" in page


@pytest.mark.parametrize("others", [range(0, 3 * DAY, 900), range(0, 3 * DAY, 10 * HOUR), [-40 * DAY] * 60])
def test_a_flood_makes_neither_ordinary_days_nor_another_alert_far_off(tmp_path, others):
    seconds = [*others, *[DAY] * 5000]
    page = page_of(tmp_path, map(hit, seconds), **RULES)
    assert chart_data(page)["view"] == [START + min(seconds), START + max(seconds) + 1]
    assert "far outside" not in page


def test_the_mean_is_not_drawn_where_its_window_began_before_since(tmp_path):
    data = chart_data(page_of(tmp_path, burst(0, 100, 2), since=time(START + 50), **RULES))
    assert data["windowed"] == [None] * 10 + [2] * 41


def test_the_view_takes_in_a_silence_up_to_until(tmp_path):
    page = page_of(tmp_path, burst(0, 20, 2), floor=1, until=time(START + 500), **RULES)
    assert chart_data(page)["view"] == [START, START + 499]

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from seamline.options import DAY, TrafficOptions
from seamline.pipelines.traffic.reading.accounting import counts_of
from seamline.pipelines.traffic.rendering.page import Facts, page_form

EXAMPLES = Path(__file__).parents[3] / "examples"
START = 1_709_287_200
MARKUP = "</script><img src=x onerror=document.title='run'>\x1b[2J\u202e$style"
ALERTS = {"at": pl.Int64, "rule": pl.String, "scope": pl.String, "state": pl.String}
ALERTS |= dict.fromkeys(["hits", "errors", "duration", "peak"], pl.Int64)
ALERTS |= dict.fromkeys(["top_sections", "top_clients", "top_networks"], pl.String)


def cube_of(seconds, seed=0):
    random, size = np.random.default_rng(seed), len(seconds)
    return pl.DataFrame(
        {
            "second": np.sort(seconds),
            "section": [f"/s{number}" for number in random.integers(40, size=size)],
            "status": random.choice([0, 101, 200, 200, 200, 301, 404, 503], size),
            "client": [f"192.0.2.{number}" for number in random.integers(250, size=size)],
            "network": random.choice(["", "office", "cloud"], size),
            "hits": random.integers(1, 5, size),
            "bytes": random.integers(9000, size=size),
        }
    )


def spread(length, size=5000):
    return START + np.random.default_rng(1).integers(length, size=size)


def episode(at, until=None, scope="", top="/api (900)"):
    rule = "client" if scope else "traffic"
    firing = (at, rule, scope, "firing", 1300, 13, None, None, top, top, top)
    resolved = until and (until, rule, scope, "resolved", 1100, 0, until - at, 2000, None, None, None)
    return [firing, resolved] if until else [firing]


def page_of(cube, alerts=(), cuts=(), name="access.log"):
    table = pl.DataFrame(list(alerts), ALERTS, orient="row")
    table = table.with_columns(pl.from_epoch("at").dt.replace_time_zone("UTC"))
    first, last = cube["second"].min() or 0, cube["second"].max() or 0
    form = page_form(Facts(TrafficOptions(), table, (first, last), counts_of([]), [name]))
    partition = np.searchsorted(np.sort(cuts), cube["second"].to_numpy())
    cubes = cube.with_columns(part=partition).partition_by("part", include_key=False)
    return form.finish([form.encode(part) for part in cubes]).decode()


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


@pytest.mark.parametrize("length", [100, 4000, 30 * DAY])
def test_the_bytes_do_not_depend_on_the_partitions(length):
    cube = cube_of(spread(length))
    assert page_of(cube) == page_of(cube, cuts=spread(length, 2)) == page_of(cube, cuts=spread(length, 25))


def test_top_lists_are_exact():
    cube = cube_of(spread(4000))
    totals = Counter()
    for client, hits in cube.select("client", "hits").rows():
        totals[client] += hits
    page = page_of(cube, cuts=spread(4000, 25))
    shown = re.findall(r"<th>(192[\d.]+)<progress max=\d+ value=(\d+)", page)
    expected = sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))[:10]
    assert [(client, int(hits)) for client, hits in shown] == expected


@pytest.mark.parametrize(("length", "size"), [(3000, 40), (9000, 5000)])
def test_the_lines_pass_through_the_true_rates(length, size):
    cube = cube_of(spread(length, size))
    data, (first, last) = data_of(page_of(cube)), cube["second"][[0, -1]]
    step, hits = data["step"], np.zeros(length + 400)
    np.add.at(hits, cube["second"].to_numpy() - START + 200, cube["hits"].to_numpy())
    for start in range(data["times"][0], data["times"][-1] + 1, step):
        end, seconds = start + step - START + 200, min(start + step, last + 1) - max(start, first)
        rate, windowed = (np.interp(start, data["times"], data[name]) for name in ("rate", "windowed"))
        assert rate == pytest.approx(hits[end - step : end].sum() / seconds, 1e-3)
        assert windowed == pytest.approx(hits[end - 120 : end].sum() / 120, 1e-3)
    assert np.sum(list(data["classes"].values()), 0) == pytest.approx(data["rate"], 2e-3)


def test_a_month_with_a_flood_of_alerts_stays_small():
    flood = [row for at in range(START, START + 5000 * 500, 500) for row in episode(at, at + 9, f"c{at}")]
    page = page_of(cube_of(spread(30 * DAY, 50_000)), [*flood, *episode(START + 29 * DAY)])
    assert len(page) < 500_000
    assert "High traffic" in page and "4,501 more are left out" in page


def test_a_stray_stamp_costs_no_detail():
    cube = cube_of(np.append(spread(600), [0, START + 3650 * DAY])).with_columns(hits=1)
    page = page_of(cube)
    assert data_of(page)["step"] == 1 and data_of(page)["view"] == [START, START + 599]
    assert "2 more hits far outside" in page


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, and afterwards check that it raised no error and asked for nothing else."""
    tab, trouble = browser.new_page(offline=True, timezone_id="Asia/Kathmandu"), []
    tab.on("pageerror", trouble.append)
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))

    def open_page(page, width=1280):
        (tmp_path / "report.html").write_text(page)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((tmp_path / "report.html").as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield open_page
    tab.close()
    assert trouble == []


@pytest.mark.service
@pytest.mark.parametrize("width", [1280, 360])
def test_the_example_report_in_a_browser(cli, tmp_path, visit, width):
    cli("traffic", EXAMPLES / "access.log", "--networks", EXAMPLES / "networks.csv", "--to", "report.html")
    tab = visit((tmp_path / "report.html").read_text(), width)
    expect(tab.locator("canvas")).to_have_count(2)
    expect(tab.locator(".figures dd").first).to_have_text("2,300")
    expect(tab.locator("article")).to_contain_text(["scraper-cloud"])
    expect(tab.locator("#networks tbody th").first).to_have_text("scraper-cloud")
    tab.locator("#rate .u-over").hover()
    expect(tab.locator("#rate .u-legend")).to_contain_text("2024-03-01T10:03:4")
    expect(tab.locator("#reset")).to_be_hidden()
    tab.get_by_text("Show in chart").click()
    tab.locator("#reset").click()
    expect(tab.locator("#reset")).to_be_hidden()


@pytest.mark.service
def test_text_from_logs_stays_text(visit):
    hostile = MARKUP + "x" * 5000
    cube = cube_of(spread(600)).with_columns(
        pl.lit(hostile).alias(key) for key in ("section", "client", "network")
    )
    tab = visit(page_of(cube, episode(START + 9, scope=hostile, top=hostile), name=hostile), 360)
    assert tab.locator("img").count() == 0 and tab.title().startswith("Traffic report")
    assert tab.locator("body").inner_text().count(ascii(MARKUP)[1:-1]) == 8


@pytest.mark.service
def test_the_policy_blocks_a_script_that_got_in(browser):
    tab = browser.new_page(offline=True)
    tab.set_content(page_of(cube_of(spread(60))).replace("<h1>", "<script>document.title='run'</script><h1>"))
    assert tab.title().startswith("Traffic report")


@pytest.mark.service
@pytest.mark.parametrize("seconds", [[], [START], [0, *range(START, START + 50)]])
def test_odd_logs_draw_without_errors(visit, seconds):
    tab = visit(page_of(cube_of(np.array(seconds, np.int64))))
    expect(tab.locator("canvas")).to_have_count(2 if seconds else 0)
    expect(tab.locator("#everything")).to_be_visible(visible=len(seconds) > 1)


def test_each_rule_gets_its_own_card(cli):
    rules = ["--error-share", "5%", "--floor", 2, "--per", "client=3"]
    page = cli("traffic", EXAMPLES / "access.log", *rules, "--format", "html").stdout.decode()
    alerts = pl.read_csv(cli("traffic", EXAMPLES / "access.log", *rules, "--table", "alerts").stdout)
    titles = re.findall(r"<h3>(.*?)</h3>", page)
    assert len(titles) == (alerts["state"] == "firing").sum()
    assert set(titles) == {
        "High traffic",
        "Server errors",
        "Low traffic",
        "Busy client <code>203.0.113.5</code>",
    }
    assert f"{alerts.filter(rule='errors')['peak'].max():,} errors in 120 s" in page

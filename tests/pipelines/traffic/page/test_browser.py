import io
import shutil
import subprocess
from collections import Counter
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pipelines.traffic.oracle import START
from tests.pipelines.traffic.page.pages import DAY, EXAMPLES, HOUR, RULES, burst, hit, page_of, random_hits

pytestmark = pytest.mark.service

MARKUP = "</script><img src=x onerror=document.title='run'>\x1b[2J\u202e$style"
LIGHT_MEAN, DARK_MEAN = (0x14, 0x31, 0x5F), (0xDB, 0xE8, 0xFF)
CLASSES = {
    "2xx": (0x3A, 0xA5, 0x79),
    "3xx": (0x4F, 0x8F, 0xE6),
    "4xx": (0xE8, 0xA7, 0x2F),
    "5xx": (0xD6, 0x34, 0x2C),
}
OPAQUE_PIXELS = """canvas => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height), counts = {};
    for (let at = 0; at < data.length; at += 4)
        if (data[at + 3] === 255) counts[data.slice(at, at + 3)] = (counts[data.slice(at, at + 3)] ?? 0) + 1;
    return counts;
}"""
BOXES_OF_WORDS = """([root, pattern]) => {
    const walker = document.createTreeWalker(document.querySelector(root), NodeFilter.SHOW_TEXT), boxes = [];
    while (walker.nextNode())
        for (const { index, 0: word } of walker.currentNode.data.matchAll(new RegExp(pattern, "g"))) {
            const range = new Range();
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + word.length);
            boxes.push([...range.getClientRects()].map(box => [box.top, box.left]));
        }
    return boxes;
}"""


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Ten incidents. The worst is in the middle, the least begins day 1, and one with 4xx ends the log."""
    hits = [one | {"status": 200} for one in random_hits(6 * DAY, 2000)]
    hits += [one for number in range(8) for one in burst(DAY + number * 5 * HOUR, 10, 6 + number)]
    hits += [*burst(3 * DAY, 60, 30), *burst(6 * DAY, 10, 30, status=404)]
    return page_of(tmp_path_factory.mktemp("week"), hits, **RULES)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, and afterwards check that it raised no error and asked for nothing else."""
    tabs, trouble = [], []

    def open_page(page, width=1280, **settings):
        size = {"width": width, "height": 900}
        tabs.append(
            tab := browser.new_page(offline=True, timezone_id="Asia/Kathmandu", viewport=size, **settings)
        )
        tab.on("pageerror", trouble.append)
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))
        (tmp_path / "report.html").write_text(page)
        tab.goto((tmp_path / "report.html").as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert trouble == []


def view(tab):
    return [
        datetime.fromisoformat(end).timestamp() - START for end in tab.locator("#view time").all_inner_texts()
    ]


def pixels(tab, chart):
    counts = tab.locator(f"#{chart} canvas").evaluate(OPAQUE_PIXELS)
    return Counter({tuple(map(int, colour.split(","))): count for colour, count in counts.items()})


def point(tab, across):
    """A share of the way across the first chart."""
    plot = tab.locator("#rate .u-over")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    return {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] / 2}


def printed(tab, tmp_path):
    """The text of all the sheets, and the first one's pixels."""
    tab.pdf(path=tmp_path / "report.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    image = io.BytesIO(subprocess.check_output(["pdftoppm", "-l", "1", "-r", "130", tmp_path / "report.pdf"]))
    _, size, _ = (image.readline() for _ in range(3))
    return text, np.frombuffer(image.read(), np.uint8).reshape(-1, int(size.split()[0]), 3).astype(int)


def columns_with(colour, image):
    """Where each pixel of about that colour is, as a share of the way across."""
    return np.nonzero(np.abs(image - colour).max(axis=2) < 20)[1] / image.shape[1]


def test_the_example_report(cli, tmp_path, visit):
    cli("traffic", EXAMPLES / "access.log", "--networks", EXAMPLES / "networks.csv", "--to", "report.html")
    tab = visit((tmp_path / "report.html").read_text())
    expect(tab.locator("canvas")).to_have_count(2)
    expect(tab.locator("article")).to_contain_text(["network scraper-cloud (+"])
    expect(tab.locator("#networks tbody th").first).to_have_text("scraper-cloud")
    expect(tab.locator("#unscripted")).to_be_hidden()
    tab.locator("#rate .u-over").hover()
    expect(tab.locator("#rate .legend")).to_contain_text("2024-03-01T10:03:4")


def test_a_band_leads_to_its_incident_and_back_and_zooming_narrows_the_list(visit, week):
    tab = visit(week)
    expect(tab.locator("canvas")).to_have_count(3)
    expect(tab.locator("article:visible")).to_have_count(3)
    tab.mouse.click(**point(tab, 0.17))
    expect(tab.locator("#incident-10")).to_be_focused()
    tab.locator("#incident-10 button").click()
    start, end = view(tab)
    assert DAY - 60 < start < DAY and DAY + 10 < end < DAY + 60
    expect(tab.locator("article:visible .rank")).to_have_text(["10"])
    tab.locator("#reset").click()
    tab.mouse.move(**point(tab, 0.4))
    tab.mouse.down()
    tab.mouse.move(**point(tab, 0.6))
    tab.mouse.up()
    assert view(tab) == pytest.approx([2.4 * DAY, 3.6 * DAY], abs=HOUR)
    expect(tab.locator("article:visible .rank")).to_have_text(["1", "3"])
    expect(tab.locator("#narrowed")).to_have_text("2 of 10 in the zoomed time")
    expect(tab.locator("article:focus")).to_have_count(0)


def test_the_keyboard_zooms_and_never_loses_focus(visit, week):
    tab = visit(week)
    whole = view(tab)
    tab.locator("#incident-1 button").press("Enter")
    expect(tab.locator("#charts")).to_be_focused()
    start, end = view(tab)
    tab.keyboard.press("+")
    assert view(tab) == pytest.approx([start + (end - start) / 4, end - (end - start) / 4], abs=1)
    for key in ("-", "ArrowRight"):
        tab.keyboard.press(key)
    assert view(tab) == pytest.approx([start + (end - start) / 4, end + (end - start) / 4], abs=1)
    tab.locator("#reset").press("Enter")
    expect(tab.locator("#reset")).to_be_focused()
    assert view(tab) == whole
    for key in ("Tab", "Tab", "Enter"):  # past the scale, to the first marker
        tab.keyboard.press(key)
    expect(tab.locator("#incident-1")).to_be_focused()


def test_a_finger_zooms_and_taps_a_band(visit, week):
    tab = visit(week, 320, has_touch=True, is_mobile=True)
    screen, path = tab.context.new_cdp_session(tab), [point(tab, across) for across in (0.25, 0.4, 0.6, 0.75)]
    top = tab.locator("#charts").bounding_box()["y"]
    for kind, points in [("Start", path[:1]), *(("Move", [one]) for one in path[1:]), ("End", [])]:
        tab.wait_for_timeout(200 * (kind == "End"))  # else it is a fling, and the next tap only stops that
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(tab.locator("#narrowed")).to_contain_text("in the zoomed time")
    assert view(tab) == pytest.approx([1.5 * DAY, 4.5 * DAY], abs=2 * HOUR)
    assert tab.locator("#charts").bounding_box()["y"] == pytest.approx(top, abs=2)
    tab.touchscreen.tap(**point(tab, 0.5))
    expect(tab.locator("#incident-1")).to_be_focused()


def test_hiding_a_class_takes_its_hits_away(visit, tmp_path):
    tab = visit(
        page_of(tmp_path, [one for status in (200, 301, 404, 503) for one in burst(0, 60, 1, status=status)])
    )
    for hidden in ("5xx", "4xx"):
        tab.get_by_label(hidden).uncheck()
        drawn = pixels(tab, "classes")
        assert drawn[CLASSES[hidden]] == 0 and drawn[CLASSES["2xx"]] > 5000
        assert drawn[CLASSES["3xx"]] == pytest.approx(drawn[CLASSES["2xx"]], 0.1)


def test_the_log_scale_redraws_the_chart(visit, week):
    tab = visit(week)
    flat = tab.locator("#rate canvas").screenshot()
    tab.get_by_label("Log scale").check()
    assert tab.locator("#rate canvas").screenshot() != flat


def test_the_charts_follow_the_theme_and_print_in_light_colours(visit, tmp_path):
    tab = visit(page_of(tmp_path, burst(0, 300, 2), **RULES))
    assert pixels(tab, "rate")[LIGHT_MEAN] > 300
    tab.emulate_media(color_scheme="dark")
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert pixels(tab, "rate")[DARK_MEAN] > 300 and pixels(tab, "rate")[LIGHT_MEAN] == 0
    _, image = printed(tab, tmp_path)
    assert len(columns_with(LIGHT_MEAN, image)) > 700 and np.median(image) == 255
    assert pixels(tab, "rate")[DARK_MEAN] > 300


def test_print_has_every_incident_and_the_last_burst(visit, week, tmp_path):
    text, image = printed(visit(week, 1600), tmp_path)
    assert text.count("Causes") == 10
    assert 0.9 < columns_with(CLASSES["4xx"], image).max() < 0.99


def test_without_scripts_all_but_the_charts_is_there(visit, week):
    tab = visit(week, java_script_enabled=False)
    expect(tab.locator("#unscripted")).to_be_visible()
    expect(tab.locator("article:visible")).to_have_count(10)
    expect(tab.locator("button:visible")).to_have_count(0)


def test_no_number_breaks_on_a_narrow_screen(visit, tmp_path):
    hits = burst(0, 20, 120, path="/" + "long" * 40, bytes=987_654_321, request_time=0.1234, status=503)
    tab = visit(page_of(tmp_path, hits, error_share=0.1, **RULES), 320)
    tab.locator("summary").click()
    numbers = tab.evaluate(BOXES_OF_WORDS, ["body", r"\d[\d,.:TZ-]*(\xa0\w+)?"])
    assert len(numbers) > 40 and all(len({top for top, _ in boxes}) <= 1 for boxes in numbers)


def test_right_to_left_names_keep_their_places(visit, tmp_path):
    hits = [*burst(0, 10, 4, path="/אב/גד"), *burst(0, 10, 3, path="/سلام")]
    tab = visit(page_of(tmp_path, hits, **RULES))
    tab.locator("summary").click()
    for root in ("article dd", "details div:nth-child(3)", "#routes tbody"):
        places = [boxes[0] for boxes in tab.evaluate(BOXES_OF_WORDS, [root, r"[\u0590-\u06ff]+|\d+"])]
        in_lines = [(round(top / 9), left) for top, left in places]
        assert len(places) > 3 and all(a[1] < b[1] for a, b in pairwise(in_lines) if abs(a[0] - b[0]) <= 1)


def test_text_from_logs_stays_text(visit, tmp_path):
    hostile, name = MARKUP + "x" * 5000, "<img src=x>.log"
    (tmp_path / "networks.csv").write_text(f"192.0.2.0/24,{hostile}\n")
    hits = burst(
        0, 20, 9, path=f"/{hostile.replace(' ', '/')}", user_agent=hostile, referrer=hostile, status=404
    )
    labels = {"networks": tmp_path / "networks.csv", "add": {"owner": tmp_path / "networks.csv"}}
    tab = visit(page_of(tmp_path, hits, name, per={"agent": 1}, where="path!=<img>", **labels, **RULES), 320)
    assert tab.locator("img").count() == 0 and tab.title().startswith("Traffic report")
    for place in ("article h3", "article dd", "#referrers", "#networks", "#by-owner"):
        expect(tab.locator(place).first).to_contain_text(ascii(MARKUP)[1:-1])


def test_the_policy_blocks_a_script_that_got_in(browser, week):
    with browser.new_page(offline=True) as tab:
        tab.set_content(week.replace("<h1>", "<script>document.title='run'</script><h1>"))
        assert tab.title().startswith("Traffic report")


@pytest.mark.parametrize("seconds", [[], [0], [-3650 * DAY, *range(50)]])
def test_odd_logs_draw_without_errors(visit, tmp_path, seconds):
    tab = visit(page_of(tmp_path, map(hit, seconds)))
    expect(tab.locator("canvas")).to_have_count(2 if seconds else 0)
    expect(tab.locator("#everything")).to_be_visible(visible=len(seconds) > 1)
    if len(seconds) > 1:
        tab.locator("#everything").click()
        assert view(tab)[0] < -3650 * DAY

// Draws the report's two charts. The rest of the page is plain HTML and needs no script.
(() => {
  const element = (id) => document.getElementById(id);
  const data = JSON.parse(element("data").textContent);
  if (!data) return;

  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  const iso = (second) => new Date(second * 1000).toISOString().replace(".000", "");
  const number = (value) => (value == null ? "" : value.toLocaleString("en", { maximumSignificantDigits: 4 }));
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const span = (from, to) => ({ min: from, max: Math.max(to, from + data.step) });
  const usual = span(...data.view);
  const everything = span(data.times[0], data.times.at(-1));
  const charts = [];

  // Ticks fall on UTC's own minutes, hours and days, whatever the reader's zone.
  const DAY = 86400;
  const TICKS = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200]
    .concat([1, 2, 4, 7, 14, 28, 91, 182, 365, 730, 1826, 3652, 36524, 365242].map((days) => days * DAY));
  function tickLabels(chart, ticks, axis, space, length) {
    return ticks.map((tick, index) => {
      const [day, time] = iso(tick).split("T");
      if (length >= DAY) return day;
      const isNewDay = index === 0 || !iso(ticks[index - 1]).startsWith(day);
      return time.slice(0, length < 60 ? 8 : 5) + (isNewDay ? `\n${day}` : "");
    });
  }

  function shadeAlerts(chart) {
    const { left, top, width, height } = chart.bbox;
    chart.ctx.fillStyle = `${colour("alert")}22`;
    for (const ends of data.alerts) {
      const [from, to] = ends.map((second) => chart.valToPos(second, "x", true));
      const start = Math.max(from, left);
      const end = Math.min(Math.max(to, from + 2 * devicePixelRatio), left + width);
      if (end > start) chart.ctx.fillRect(start, top, end - start, height);
    }
  }

  function zoom(range) {
    for (const chart of charts) chart.setScale("x", range);
  }

  function offerZooms(chart) {
    const isUsual = chart.scales.x.min === usual.min && chart.scales.x.max === usual.max;
    element("reset").hidden = isUsual;
    element("everything").hidden = !isUsual || (usual.min === everything.min && usual.max === everything.max);
  }

  // Each line is a uPlot series with its `points`, and with `own` when those are a stack's running total.
  function draw(id, height, lines) {
    const box = element(id);
    const axis = { stroke: colour("quiet"), grid: { stroke: colour("rule"), width: 1 }, ticks: { show: false } };
    const series = lines.map(({ points, own = points, ...style }) => ({
      points: { show: data.times.length === 1 },
      value: (chart, value, index, at) => (at == null ? "" : number(own[at])),
      ...style,
    }));
    const options = {
      width: box.clientWidth,
      height,
      padding: [8, 20, 0, 0],
      scales: { x: { time: false }, y: { range: (chart, low, high) => [0, (high || 1) * 1.05] } },
      axes: [
        { ...axis, incrs: TICKS, space: 80, size: 42, values: tickLabels },
        { ...axis, size: 46, values: (chart, ticks) => ticks.map(compact.format) },
      ],
      series: [{ label: " ", value: (chart, second) => (second == null ? "" : iso(second)) }, ...series],
      cursor: { y: false, sync: { key: "time" }, bind: { dblclick: () => () => zoom(usual) } },
      legend: { markers: { fill: (chart, index) => series[index - 1].stroke } },
      hooks: { drawClear: [shadeAlerts], setScale: [offerZooms] },
    };
    const chart = new uPlot(options, [data.times, ...lines.map((line) => line.points)], box);
    addEventListener("resize", () => chart.setSize({ width: box.clientWidth, height }));
    charts.push(chart);
  }

  function rateLines() {
    const threshold = data.times.map(() => data.threshold);
    return [
      { label: "busiest second", points: data.busiest, stroke: colour("busiest") },
      { label: "rate", points: data.rate, stroke: colour("rate"), fill: `${colour("rate")}30` },
      { label: `${data.window} s mean`, points: data.windowed, stroke: colour("windowed"), width: 2 },
      { label: "threshold", points: threshold, stroke: colour("alert"), dash: [6, 4], width: 1.5 },
    ].filter((line) => line.points);
  }

  // Errors lie on the axis, where their size is easiest to read. The tallest total is painted first.
  // Outlines show a burst that is narrower than a pixel, and dip below the axis where there are no hits.
  function classLines() {
    const outOfSight = -Math.max(...data.rate) / 20;
    let points = data.times.map(() => 0);
    const stacked = Object.entries(data.classes).reverse().map(([label, own]) => {
      points = points.map((below, at) => below + own[at]);
      const shown = points.map((total) => total || outOfSight);
      return { label, points: shown, own, stroke: colour(label), fill: colour(label) };
    });
    return stacked.reverse();
  }

  element("charts").hidden = false;
  draw("rate", 250, rateLines());
  draw("classes", 170, classLines());
  zoom(usual);

  element("reset").onclick = () => zoom(usual);
  element("everything").onclick = () => zoom(everything);
  for (const button of document.querySelectorAll("button[data-from]")) {
    button.onclick = () => {
      const from = Number(button.dataset.from);
      const to = Number(button.dataset.to || usual.max);
      const margin = Math.max((to - from) / 4, 5 * data.step);
      zoom(span(Math.max(from - margin, everything.min), Math.min(to + margin, everything.max)));
      element("charts").scrollIntoView({ behavior: "smooth" });
    };
  }
})();

// Draws the charts with uPlot. What they show, and where a gesture leads, is decided in page.js.
const element = (id) => document.getElementById(id);
const iso = (second) => new Date(Math.round(second) * 1000).toISOString().replace(".000", "");

// `page` has the view and the bands, and takes `zoom(from, to)`, `reset()` and `pick(second, slack)`.
function makeCharts(data, page) {
  const DAY = 86400;
  // Ticks fall on UTC's own minutes, hours and days, whatever the reader's zone.
  const TICKS = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200]
    .concat([1, 2, 4, 7, 14, 28, 91, 182, 365, 730, 1826, 3652, 36524, 365242].map((days) => days * DAY));
  const AXIS_WIDTH = 52, RIGHT_MARGIN = 36, LEAST_DRAG = 6, THINNEST_BAND = 3;

  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  const digits = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
  const seconds = (value) => (value > 0 && value < 1 ? `${digits(value * 1000)} ms` : `${digits(value)} s`);
  const named = (columns) => Object.entries(columns).map(([label, values]) => ({ label, values, ink: label }));

  const rateLines = [
    { label: "busiest second", values: data.busiest, ink: "busiest" },
    { label: "rate", values: data.rate, ink: "rate", isFilled: true },
    { label: `${data.window} s mean`, values: data.windowed, ink: "windowed", width: 2, isInstant: true },
    { label: "threshold", values: data.times.map(() => data.threshold), ink: "alert", dash: [6, 4] },
  ].filter((line) => line.values);
  const figures = [
    { id: "rate", height: 210, lines: rateLines, tick: compact, value: digits },
    { id: "classes", height: 150, lines: named(data.classes), tick: compact, value: digits, isStacked: true },
    { id: "latency", height: 150, lines: named(data.latencies).reverse(), tick: seconds, value: seconds },
  ].filter((figure) => figure.lines.length || element(figure.id).remove());

  function tickLabels(chart, ticks, axis, space, length) {
    return ticks.map((tick, index) => {
      const [day, time] = iso(tick).split("T");
      if (length >= DAY) return day;
      const isNewDay = index === 0 || !iso(ticks[index - 1]).startsWith(day);
      return time.slice(0, length < 60 ? 8 : 5) + (isNewDay ? `\n${day}` : "");
    });
  }

  function shadeBands(chart) {
    const { left, top, width, height } = chart.bbox;
    chart.ctx.fillStyle = `${colour("alert")}22`;
    const shape = new Path2D(); // one, so that bands are no darker where they meet
    for (const band of page.bands) {
      const [from, to] = [band.from, band.to].map((second) => chart.valToPos(second, "x", true));
      const start = Math.max(from, left);
      const end = Math.min(Math.max(to, from + THINNEST_BAND * devicePixelRatio), left + width);
      if (end > start) shape.rect(start, top, end - start, height);
    }
    chart.ctx.fill(shape);
  }

  // Errors lie on the axis, where their size is easiest to read. The tallest total is painted first.
  function stacked(lines) {
    let below = data.times.map(() => 0);
    const layers = lines.toReversed().map((line) => {
      below = below.map((total, at) => total + line.values[at]);
      return { ...line, values: below };
    });
    return layers.reverse();
  }

  // The points that bear on the view, from the one before it to the one after it.
  function pointsInView() {
    const [from, to] = page.view;
    const [first, last] = [from, to].map((end) => data.times.findLastIndex((time) => time <= end));
    return [Math.max(first, 0), Math.min(last + 1, data.times.length - 1)];
  }

  // A bucket's value is level from its start to its end, so that nothing rises before its time. It is drawn
  // a pixel wide at least: uPlot's own paths lose a burst that is narrower and has a gap on each side.
  function paths(chart, { values, isInstant }) {
    const [stroke, fill] = [new Path2D(), new Path2D()];
    const { left, width } = chart.bbox;
    const x = (at) => Math.min(Math.max(chart.valToPos(data.times[at], "x", true), left - 9 * width), left + 10 * width);
    const y = (value) => chart.valToPos(value, "y", true);
    const [first, last] = pointsInView();
    for (let at = first, isJoined = false; at < last; at++) {
      const [value, next] = [values[at], values[at + Boolean(isInstant)]];
      const isKnown = value !== null && next !== null;
      if (isKnown) {
        const [start, end] = [x(at), Math.max(x(at + 1), x(at) + !isJoined)];
        stroke[isJoined ? "lineTo" : "moveTo"](start, y(value));
        stroke.lineTo(end, y(next));
        fill.rect(Math.round(start), y(value), Math.round(end) - Math.round(start) || 1, y(0) - y(value));
      }
      isJoined = isKnown;
    }
    return { stroke, fill };
  }

  function heightScale(lines, isLogarithmic) {
    const seen = lines.flatMap((line) => line.values.slice(...pointsInView()));
    const positive = seen.filter((value) => value > 0).sort((a, b) => a - b);
    const range = () => [0, (positive.at(-1) ?? 1) * 1.05];
    const nearlyLeast = positive[Math.floor(positive.length / 20)] ?? 1;
    return isLogarithmic ? { range, distr: 4, asinh: 10 ** Math.floor(Math.log10(nearlyLeast)) } : { range };
  }

  // Powers of ten, as many as there is room for.
  function powerTicks(chart, axis, low, high) {
    const [least, most] = [chart.scales.y.asinh * 10, high].map(Math.log10);
    const stride = Math.ceil((most - least + 1) / 4);
    const ticks = [0];
    for (let power = Math.floor(most); power >= least; power -= stride) ticks.splice(1, 0, 10 ** power);
    return ticks;
  }

  function draw(figure, width) {
    const box = element(figure.id).querySelector(".plot");
    const chosen = figure.lines.filter((line) => line.box.checked);
    const lines = figure.isStacked ? stacked(chosen) : chosen;
    const axis = { stroke: colour("quiet"), grid: { stroke: colour("rule"), width: 1 }, ticks: { show: false } };
    const series = lines.map((line) => ({
      [figure.isStacked ? "fill" : "stroke"]: colour(line.ink),
      ...(line.isFilled && { fill: `${colour(line.ink)}30` }),
      width: line.width ?? 1,
      dash: line.dash,
      points: { show: false },
      paths: (chart) => paths(chart, line),
    }));
    const isLogarithmic = page.isLogarithmic && !figure.isStacked; // which would distort the shares
    const powers = isLogarithmic && { splits: powerTicks, filter: (chart, ticks) => ticks };
    const options = {
      width: width ?? box.clientWidth,
      height: figure.height,
      padding: [8, RIGHT_MARGIN, 0, 0],
      scales: { x: { time: false, range: () => page.view }, y: heightScale(lines, isLogarithmic) },
      axes: [
        { ...axis, incrs: TICKS, space: 76, size: 40, gap: 7, values: tickLabels },
        { ...axis, ...powers, size: AXIS_WIDTH, gap: 3, space: 24, values: (chart, ticks) => ticks.map(figure.tick) },
      ],
      series: [{}, ...series],
      cursor: { y: false, points: { show: false }, sync: { key: "time" }, drag: { x: false, y: false },
        bind: { dblclick: () => page.reset } },
      legend: { show: false },
      hooks: { drawClear: [shadeBands], setCursor: [(chart) => readOut(figure, chart)] },
    };
    figure.chart?.destroy();
    figure.chart = new uPlot(options, [data.times, ...lines.map((line) => line.values)], box);
    figure.chart.batch(() => {}); // paints now: printing does not wait
    takeGestures(figure.chart);
  }

  function readOut(figure, chart) {
    const second = chart.cursor.left < 0 ? NaN : chart.posToVal(chart.cursor.left, "x");
    const at = second < data.times.at(-1) ? data.times.findLastIndex((time) => time <= second) : -1;
    figure.time.value = at < 0 ? "" : iso(data.times[at]);
    for (const { values, output } of figure.lines) output.value = values[at] == null ? "" : figure.value(values[at]);
  }

  // Pointer events serve the mouse and the finger alike. A drag zooms, and a tap picks a band.
  function takeGestures(chart) {
    const { over } = chart;
    const place = (event) => Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
    const time = (x) => chart.posToVal(x, "x");
    const select = (left, width) => chart.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
    let start = null;
    const drop = () => ((start = null), select(0, 0));
    over.onpointerdown = (event) => {
      if (event.button) return;
      start = place(event);
      over.setPointerCapture(event.pointerId);
    };
    over.onpointermove = (event) => {
      if (start !== null) select(Math.min(start, place(event)), Math.abs(place(event) - start));
    };
    over.onpointercancel = drop;
    over.onpointerup = (event) => {
      if (start === null) return;
      const [left, right] = [start, place(event)].sort((a, b) => a - b);
      drop();
      if (right - left >= LEAST_DRAG) page.zoom(time(left), time(right));
    };
    over.onclick = (event) => over.isConnected && page.pick(time(place(event)), time(LEAST_DRAG) - time(0));
  }

  function makeLegend(figure) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const legend = element(figure.id).querySelector(".legend");
    for (const line of figure.lines) {
      line.box = make("input", { type: "checkbox", checked: true, onchange: () => draw(figure) });
      line.box.style.accentColor = `var(--${line.ink})`;
      line.output = make("output", { ariaLive: "off" });
      legend.appendChild(make("label")).append(line.box, `${line.label} `, line.output);
    }
    figure.time = legend.appendChild(make("output", { ariaLive: "off" }));
  }

  figures.forEach(makeLegend);
  return {
    draw: (width) => figures.forEach((figure) => draw(figure, width)),
    // How far across the first chart a time is, from 0 to 1.
    place: (second) => (AXIS_WIDTH + figures[0].chart.valToPos(second, "x")) / figures[0].chart.width,
  };
}

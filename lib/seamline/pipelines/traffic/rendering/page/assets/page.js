// Keeps the charts and the list of incidents on the same stretch of time. The rest is plain HTML.
(() => {
  const OPEN_CARDS = 3, MOST_MARKERS = 9, MARKER_WIDTH = 24, SHORTEST_VIEW = 10, PAPER_WIDTH = 860;
  const root = document.documentElement;
  const data = JSON.parse(element("data").textContent);
  root.classList.add("has-script");
  root.classList.toggle("no-hits", !data);
  if (!data) return;

  const incidents = [...document.querySelectorAll("article")].map((card, index) => ({
    card, rank: index + 1, from: Number(card.dataset.from), to: Number(card.dataset.to),
  }));
  // The margin keeps a burst in the first or last second off the chart's edge.
  const padded = ([from, to]) => [from - (to - from) / 200, to + (to - from) / 200];
  const usual = padded(data.view);
  const everything = padded([Math.min(data.times[0], data.view[0]), Math.max(data.times.at(-1), data.view[1])]);
  const same = (one, other) => one.every((end, index) => end === other[index]);
  const bands = [...incidents, ...data.unlisted.map(([from, to]) => ({ from, to }))];
  const page = { view: usual, isLogarithmic: false, bands, zoom, pick, reset: () => show(usual) };
  const charts = makeCharts(data, page);
  let isUnfolded = false;

  const linked = ({ hash }) => incidents.find(({ card }) => hash === `#${card.id}`);

  function inView() {
    const [from, to] = page.view;
    return same(page.view, usual) ? incidents : incidents.filter((one) => one.to >= from && one.from <= to);
  }

  function listIncidents() {
    const listed = inView();
    for (const one of incidents) {
      one.card.hidden = !listed.includes(one);
      one.card.classList.toggle("folded", !isUnfolded && listed.indexOf(one) >= OPEN_CARDS);
    }
    const isNarrowed = listed.length < incidents.length;
    element("narrowed").textContent = isNarrowed
      ? `${listed.length} of ${incidents.length} in the zoomed time`
      : "the worst first".repeat(incidents.length > 1);
    element("more").hidden = listed.length <= OPEN_CARDS;
    element("more").textContent = isUnfolded ? "Show fewer" : `Show ${listed.length - OPEN_CARDS} more`;
  }

  // Where two markers would overlap, the worse incident keeps its own.
  function markIncidents() {
    const [from, to] = page.view;
    const room = MARKER_WIDTH / element("markers").clientWidth;
    const marked = [];
    for (const one of incidents.filter((one) => one.to >= from && one.from <= to)) {
      const place = charts.place((Math.max(one.from, from) + Math.min(one.to, to)) / 2);
      if (marked.every((other) => Math.abs(other.place - place) >= room)) marked.push({ ...one, place });
    }
    const markers = marked.slice(0, MOST_MARKERS).map(({ card, rank, place }) => {
      const properties = { href: `#${card.id}`, className: "rank", textContent: rank, ariaLabel: `Incident ${rank}` };
      const marker = Object.assign(document.createElement("a"), properties);
      marker.style.left = `${100 * place}%`;
      return marker;
    });
    if (element("markers").contains(document.activeElement)) element("charts").focus({ preventScroll: true });
    element("markers").replaceChildren(...markers);
    element("markers").hidden = !incidents.length;
  }

  function draw(width) {
    charts.draw(width);
    markIncidents();
  }

  function setView(view) {
    page.view = view;
    listIncidents();
    draw();
    const ends = same(view, usual) ? data.view : view;
    element("view").querySelectorAll("time").forEach((time, index) => (time.textContent = iso(ends[index])));
    element("reset").ariaDisabled = same(view, usual);
    element("everything").ariaDisabled = same(view, everything);
  }

  // The list may be above the charts, which must stay under the reader's finger as it shrinks.
  function show(view) {
    const top = element("charts").getBoundingClientRect().top;
    setView(view);
    scrollBy(0, element("charts").getBoundingClientRect().top - top);
  }

  function zoom(from, to) {
    const isFarOff = page.view[0] < usual[0] || page.view[1] > usual[1] || to < usual[0] || from > usual[1];
    const [least, most] = isFarOff ? everything : usual;
    const length = Math.max(to - from, SHORTEST_VIEW);
    if (length >= most - least) return show([least, most]);
    const start = Math.min(Math.max((from + to - length) / 2, least), most - length);
    show([start, start + length]);
  }

  // Each end moves by a share of the view's length.
  function move(early, late) {
    const [from, to] = page.view;
    zoom(from + early * (to - from), to + late * (to - from));
  }

  function goTo({ card }) {
    if (card.hidden) page.reset();
    isUnfolded ||= card.classList.contains("folded");
    listIncidents();
    card.querySelector("details").open = true;
    card.focus();
  }

  function pick(second, slack) {
    const near = incidents.filter(({ from, to }) => from - slack <= second && second <= to + slack);
    const [shortest] = near.sort((one, other) => one.to - one.from - (other.to - other.from));
    if (shortest) goTo(shortest);
  }

  function showInChart({ from, to }) {
    const lead = data.window + data.hold;
    const margin = Math.max((to - from) / 4, data.window);
    zoom(from - lead - margin, to + margin);
    element("charts").focus({ preventScroll: true });
    element("charts").scrollIntoView({ block: "nearest" });
  }

  const actions = {
    earlier: () => move(-1 / 4, -1 / 4),
    later: () => move(1 / 4, 1 / 4),
    closer: () => move(1 / 4, -1 / 4),
    wider: () => move(-1 / 2, 1 / 2),
    reset: page.reset,
    everything: () => show(everything),
    more: () => ((isUnfolded = !isUnfolded), listIncidents()),
    logarithmic: () => ((page.isLogarithmic = element("logarithmic").checked), draw()),
  };
  const KEYS = { ArrowLeft: "earlier", ArrowRight: "later", "+": "closer", "=": "closer", "-": "wider", 0: "reset" };
  for (const [id, action] of Object.entries(actions)) element(id).onclick = action;
  for (const one of incidents) one.card.querySelector("button").onclick = () => showInChart(one);
  element("charts").onkeydown = (event) => {
    if (!(event.key in KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[KEYS[event.key]]();
  };
  addEventListener("click", (event) => {
    if (!linked(event.target)) return;
    event.preventDefault();
    goTo(linked(event.target));
  });

  // A canvas keeps the size and colours that it was drawn with.
  const redraw = () => root.classList.contains("paper") || draw();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  let knownWidth = innerWidth; // a phone's height changes as it scrolls
  addEventListener("resize", () => innerWidth === knownWidth || ((knownWidth = innerWidth), redraw()));
  addEventListener("beforeprint", () => (root.classList.add("paper"), draw(PAPER_WIDTH)));
  addEventListener("afterprint", () => (root.classList.remove("paper"), draw()));

  element("everything").hidden = same(usual, everything);
  element("logarithmic").checked = false; // a browser may restore it on reload
  setView(usual);
  if (linked(location)) goTo(linked(location));
})();

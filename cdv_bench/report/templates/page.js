// What moves on the page: the source filter, each failure's player, and the change to paper.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

function make(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

const printing = () => document.documentElement.classList.contains("printing");

// Plots take their colours and size when they are drawn, so a new theme or paper draws them again.
function inEachLook(draw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  addEventListener("newlook", draw);
  return draw();
}

// After Back, a browser refills the controls late and with no change event.
const whenRestored = (apply) => addEventListener("pageshow", () => setTimeout(apply));

class Player {
  constructor(element) {
    this.evidence = dataOf(element);
    this.part = (selector) => element.querySelector(selector);
    const { animation, events, failures, duration } = this.evidence;
    this.viewer = animation && new Viewer(this.part("canvas"), animation, this.evidence.pairs);
    this.sensors = all(".views figure", element).map((figure, i) => new SensorView(figure, this.evidence.views[i], failures[0] ?? duration));
    this.items = events.map((event) => this.listEvent(event));
    Object.assign(this.part("[type=range]"), { max: duration, oninput: (event) => this.seek(+event.target.value) });
    this.part(".play").onclick = () => this.toggle();
    for (const button of all("[data-zoom]", element)) button.onclick = () => this.viewer.magnify(+button.dataset.zoom);
    for (const button of all("[data-time]", element)) button.onclick = () => this.seek(+button.dataset.time);
    for (const button of all("[data-span]", element)) button.onclick = () => this.showSpan(JSON.parse(button.dataset.span));
    // From the start, since what triggered a requirement may lie any time before its failure.
    const whole = [0, Math.max(this.evidence.window[1], Math.min(duration, 1.05 * (failures.at(-1) ?? 0)))];
    inEachLook(() => plotEvidence(this.part(".plot"), this.evidence, whole)).then((plot) => {
      plot.on("plotly_click", ({ points }) => this.seek(points[0].x));
      plot.on("plotly_afterplot", () => this.moveCursor());
    });
    this.seek(failures[0] ?? duration);
  }

  listEvent({ time, text }) {
    const button = Object.assign(make("button", `${time.toFixed(2)} s  ${text}`), { title: text, tabIndex: -1, onclick: () => this.seek(time) });
    const item = this.part(".events").appendChild(within("li", button));
    // One stop for Tab, and arrows within, so that 300 events do not stand before the command.
    if (!item.previousSibling) button.tabIndex = 0;
    button.onkeydown = (event) => {
      const next = { ArrowUp: item.previousSibling, ArrowDown: item.nextSibling }[event.key]?.firstChild;
      if (!next) return;
      event.preventDefault();
      [button.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
      next.click();
    };
    return item;
  }

  showSpan(span) {
    Plotly.relayout(this.part(".plot"), { "xaxis.range": span });
  }

  // Plots that are zoomed in turn the page when the time leaves them.
  follow() {
    const [start, end] = this.part(".plot").layout.xaxis.range;
    const width = end - start;
    const from = Math.max(0, Math.min(this.time - width / 4, this.evidence.duration - width));
    if (this.time < start || this.time > end + 1e-6) this.showSpan([from, from + width]);
  }

  seek(time) {
    this.time = this.part("[type=range]").value = time;
    this.part("output").value = `${time.toFixed(2)} s`;
    this.viewer?.show(time);
    for (const sensor of this.sensors) sensor.show(time);
    this.follow();
    this.moveCursor();
    const current = this.items[this.evidence.events.findLastIndex((event) => event.time <= time)];
    this.part(".now")?.classList.remove("now");
    current?.classList.add("now");
    this.part(".events").scrollTop = (current?.offsetTop ?? 0) - 120;
  }

  moveCursor() {
    const plot = this.part(".plot");
    const [start, end] = plot.layout.xaxis.range;
    const share = (this.time - start) / (end - start);
    this.part(".cursor").hidden = share < 0 || share > 1;
    this.part(".cursor").style.left = `${MARGIN.l + share * (plot.clientWidth - MARGIN.l - MARGIN.r)}px`;
  }

  // The first play starts a little before the failure, which is where the player opens.
  toggle() {
    if (this.timer === undefined || this.time >= this.evidence.duration) this.seek(this.evidence.window[0]);
    this.playing(!this.timer);
  }

  playing(on) {
    clearInterval(this.timer);
    this.part(".play").textContent = on ? "Pause" : "Play";
    this.timer = on && setInterval(() => {
      this.seek(Math.min(this.time + 0.04, this.evidence.duration));
      if (this.time >= this.evidence.duration) this.playing(false);
    }, 40);
  }
}

const playerOf = (element) => (element.player ??= new Player(element));

function startPlayers() {
  for (const element of all(".evidence")) {
    const fold = element.closest("details");
    const start = () => fold.open && playerOf(element);
    fold.addEventListener("toggle", start);
    start();
  }
  for (const link of all("[data-failure-of]")) {
    link.onclick = () => {
      const fold = document.querySelector(link.hash);
      const element = Object.assign(fold, { open: true }).querySelector(".evidence");
      const time = element && playerOf(element).evidence.failed_at?.[link.dataset.failureOf];
      if (Number.isFinite(time)) element.player.seek(time);
    };
  }
}

// Paper has no folds, and nothing is drawn once printing has begun, so all is drawn beforehand.
function preparePrinting() {
  let closed = [];
  const look = (onPaper) => {
    document.documentElement.classList.toggle("printing", onPaper);
    for (const fold of closed) fold.open = onPaper;
    dispatchEvent(new Event("newlook"));
  };
  addEventListener("beforeprint", () => {
    if (!printing()) closed = all("details:not([open])");
    look(true);
    for (const player of all(".evidence").map(playerOf)) player.seek(player.time);
  });
  addEventListener("afterprint", () => look(false));
}

function filterSource(select) {
  select.onchange = () => {
    for (const line of all(".source > div")) {
      line.classList.toggle("other", select.value !== "" && !line.dataset.by?.split(" ").includes(select.value));
    }
  };
  whenRestored(select.onchange);
  for (const link of all("[data-lines-of]")) {
    link.onclick = () => { select.value = link.dataset.linesOf; select.onchange(); };
  }
}

// The tables of a section hold plain text, so a hole is known by how it starts.
function linkHoles() {
  for (const { id, dataset } of all("[data-point]")) {
    for (const cell of all("[id^=section-] td:first-child").filter((cell) => cell.textContent.startsWith(`bin ${dataset.point} `))) {
      cell.replaceChildren(Object.assign(make("a", cell.textContent), { href: `#${id}` }));
    }
  }
}

// A section names a line of source as file.py:12.
function linkLines() {
  const files = all("#code details");
  for (const place of all("[id^=section-] :is(td:first-child, h3, summary)")) {
    const [named, name, number] = place.firstChild?.data?.match(/^([^\s:]+):(\d+)/) ?? [];
    const fitting = named ? files.filter((file) => `/${file.querySelector("b").textContent}`.endsWith(`/${name}`)) : [];
    const line = fitting.length === 1 && all(".source a", fitting[0])[number - 1];
    if (!line) continue;
    line.id ||= `line-${files.indexOf(fitting[0])}-${number}`;
    place.firstChild.replaceWith(Object.assign(make("a", named), { href: `#${line.id}` }), place.firstChild.data.slice(named.length));
  }
}

function openTarget() {
  const fold = document.getElementById(location.hash.slice(1))?.closest("details");
  if (fold) fold.open = true;
}

const listed = dataOf(document.getElementById("tests"));
linkHoles();
linkLines();
linkMentions(listed);
for (const element of all(".curves")) inEachLook(() => plotCurves(element.querySelector("div"), dataOf(element)));
all("#code select").forEach(filterSource);
all(".command").forEach(relocate);
all(".command").forEach(offerCopy);
listTests(document.getElementById("tests"), listed);
openTests(document.querySelector("dialog"), listed);
preparePrinting();
startPlayers();
addEventListener("hashchange", openTarget);
openTarget();

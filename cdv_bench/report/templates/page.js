// What moves on the page: the list of tests, the source filter, and each failure's player.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

function make(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

// Plots take their colours when they are drawn, so they are drawn again when the theme changes.
function inEachTheme(draw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  return draw();
}

// After Back, a browser refills the controls late and with no change event.
const whenRestored = (apply) => addEventListener("pageshow", () => setTimeout(apply));

class Player {
  constructor(element) {
    this.evidence = dataOf(element);
    this.part = (selector) => element.querySelector(selector);
    const { animation, events, failures, duration } = this.evidence;
    this.viewer = animation && new Viewer(this.part("canvas"), animation);
    this.sensors = all(".views figure", element).map((figure, i) => new SensorView(figure, this.evidence.views[i], failures[0] ?? duration));
    this.items = events.map((event) => this.listEvent(event));
    Object.assign(this.part("[type=range]"), { max: duration, oninput: (event) => this.seek(+event.target.value) });
    this.part(".play").onclick = () => this.toggle();
    for (const button of all("[data-zoom]", element)) button.onclick = () => this.viewer.magnify(+button.dataset.zoom);
    inEachTheme(() => plotEvidence(this.part(".plot"), this.evidence)).then((plot) => {
      plot.on("plotly_click", ({ points }) => this.seek(points[0].x));
      plot.on("plotly_afterplot", () => this.moveCursor());
    });
    this.seek(failures[0] ?? duration);
  }

  listEvent({ time, text }) {
    const item = make("li", `${time.toFixed(2)} s  ${text}`);
    Object.assign(item, { title: text, onclick: () => this.seek(time) });
    return this.part(".events").appendChild(item);
  }

  seek(time) {
    this.time = this.part("[type=range]").value = time;
    this.part("output").value = `${time.toFixed(2)} s`;
    this.viewer?.show(time);
    for (const sensor of this.sensors) sensor.show(time);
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

function startPlayers() {
  for (const element of all(".evidence")) {
    const fold = element.closest("details");
    const start = () => fold.open && (element.player ??= new Player(element));
    fold.addEventListener("toggle", start);
    start();
  }
}

function listTests(section) {
  const { tests, marks } = dataOf(section);
  const [search, only, more] = ["[type=search]", "select", "button"].map((part) => section.querySelector(part));
  const row = ([name, status, seconds, verdicts]) => {
    const cells = [...verdicts].map((letter) => Object.assign(make("td", marks[letter].sign, marks[letter].tone), { title: marks[letter].title }));
    const line = document.createElement("tr");
    line.append(make("td", name), make("td", status, status === "passed" ? "good" : "bad"), make("td", seconds.toFixed(1), "number"), ...cells);
    return line;
  };
  let limit = 25;
  const show = () => {
    const wanted = tests.filter(([name, status]) => name.toLowerCase().includes(search.value.toLowerCase()) && status.startsWith(only.value));
    section.querySelector("tbody").replaceChildren(...wanted.slice(0, limit).map(row));
    section.querySelector("output").value = `${Math.min(limit, wanted.length)} of ${wanted.length} shown`;
    more.hidden = wanted.length <= limit;
  };
  search.oninput = only.onchange = show;
  whenRestored(show);
  more.onclick = () => { limit *= 4; show(); };
  show();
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

function openTarget() {
  const fold = document.getElementById(location.hash.slice(1))?.closest("details");
  if (fold) fold.open = true;
}

for (const element of all(".curves")) inEachTheme(() => plotCurves(element.querySelector("div"), dataOf(element)));
all("#code select").forEach(filterSource);
listTests(document.getElementById("tests"));
startPlayers();
addEventListener("hashchange", openTarget);
openTarget();

// The Plotly figures: curves over a count, and a failure's signals and events over time.
"use strict";

const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const MARGIN = { l: 96, r: 12, t: 24, b: 40 };
const PAPER = { width: 660, height: 800 }; // px: a plot this large fits both A4 and Letter, under a heading

// Plotly reads some tags in its labels, and names must stay text.
const literal = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (more) => ({ gridcolor: theme("rule"), zeroline: false, ...more });

function plot(element, traces, layout) {
  const look = { paper_bgcolor: "#0000", plot_bgcolor: "#0000", font: { color: theme("soft"), family: "system-ui, sans-serif" } };
  const size = printing() ? { width: PAPER.width, autosize: false } : { autosize: true };
  element.style.height = `${layout.height}px`;
  return Plotly.react(element, traces, { ...look, ...size, ...layout }, { responsive: true, displayModeBar: false, doubleClick: "autosize" });
}

function plotCurves(element, { across, up, span, curves }) {
  const colorway = ["accent", "good", "warn", "keyword", "bad"].map(theme);
  const dashOf = (i) => ["solid", "dash", "dot", "dashdot"][Math.floor(i / colorway.length) % 4];
  const traces = curves.map(([name, x, y], i) => ({ name: literal(name), x, y, mode: x.length > 1 ? "lines" : "markers", line: { shape: "hv", dash: dashOf(i) } }));
  plot(element, traces, {
    height: 300, colorway, margin: { ...MARGIN, l: 55 }, showlegend: true, hovermode: "x",
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: axis({ title: { text: across } }), yaxis: axis({ title: { text: literal(up) }, range: span }),
  });
}

// A quantity is a line with its limits dashed. A condition is a strip, filled while it is true.
function signalPanel({ title, requirement, logical, lines: [own, ...limits] }) {
  const trace = ({ name, times, values }, line) => ({ x: times, y: values, name: literal(name), mode: "lines", line });
  const line = { color: theme("accent"), width: 1.5 };
  if (logical) {
    const strip = { ...trace(own, { ...line, width: 1, shape: "hv" }), fill: "tozeroy" };
    return { title, requirement, traces: [strip], height: 14, rows: { range: [0, 1], visible: false } };
  }
  const dashed = limits.map((limit) => trace(limit, { color: theme("bad"), width: 1.5, dash: "dash" }));
  return { title, requirement, traces: [trace(own, line), ...dashed], height: 110, rows: {} };
}

function eventPanel(events) {
  const lanes = [...new Set(events.map((event) => event.name))];
  const trace = {
    x: events.map((event) => event.time), y: events.map((event) => lanes.indexOf(event.name)),
    hovertext: events.map((event) => literal(event.text)), hoverinfo: "x+text",
    mode: "markers", cliponaxis: false, marker: { color: theme("warn"), size: 7, symbol: "diamond" },
  };
  const ticktext = lanes.map((name) => `${literal(name.length > 12 ? `${name.slice(0, 11)}…` : name)}  `);
  const rows = { tickvals: [...lanes.keys()], ticktext, range: [lanes.length - 0.5, -0.5], fixedrange: true };
  return { title: "Events", traces: [trace], height: (printing() ? 13 : 18) * lanes.length, rows };
}

// Panels stacked over one time axis, each with a line where its own requirement failed.
function plotEvidence(element, { plots, events, failures, failed_at }, span) {
  const gap = printing() ? 21 : 26;
  const panels = [...plots.map(signalPanel), eventPanel(events)].filter((panel) => panel.height);
  const tall = panels.filter((panel) => panel.rows.range === undefined);
  const excess = panels.reduce((sum, panel) => sum + panel.height + gap, 0) - PAPER.height;
  if (printing() && excess > 0) for (const panel of tall) panel.height = Math.max(28, panel.height - excess / tall.length);
  const total = panels.reduce((sum, panel) => sum + panel.height + gap, 0);
  const layout = {
    height: total + MARGIN.b + MARGIN.t, margin: { ...MARGIN, autoexpand: false }, showlegend: false, annotations: [], shapes: [],
    xaxis: axis({ title: { text: "Time (s)" }, range: [...span], anchor: "free", position: 0 }),
  };
  let top = total;
  const traces = panels.flatMap(({ title, requirement, traces, height, rows }, i) => {
    layout[`yaxis${i + 2}`] = axis({ domain: [(top - height) / total, top / total], nticks: Math.max(2, Math.floor(height / 18)), ...structuredClone(rows) });
    layout.annotations.push({
      text: literal(title), showarrow: false, font: { color: theme("ink") },
      xref: "paper", x: 0, xanchor: "left", xshift: -MARGIN.l, yref: "paper", y: top / total, yanchor: "bottom",
    });
    const own = failed_at?.[requirement];
    for (const time of own === undefined ? failures : [own]) {
      layout.shapes.push({ type: "line", x0: time, x1: time, yref: "paper", y0: (top - height) / total, y1: top / total, line: { color: theme("bad"), width: 1 } });
    }
    top -= height + gap;
    return traces.map((trace) => ({ ...trace, yaxis: `y${i + 2}` }));
  });
  return plot(element, traces, layout);
}

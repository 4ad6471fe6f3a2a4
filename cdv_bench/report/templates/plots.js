// The Plotly figures: curves over a count, and a failure's signals and events over time.
"use strict";

const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const MARGIN = { l: 96, r: 12, t: 24, b: 40 };

// Plotly reads some tags in its labels, and names must stay text.
const literal = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (more) => ({ gridcolor: theme("rule"), zeroline: false, ...more });

function plot(element, traces, layout) {
  const look = { paper_bgcolor: "#0000", plot_bgcolor: "#0000", font: { color: theme("soft"), family: "system-ui, sans-serif" } };
  return Plotly.react(element, traces, { ...look, ...layout }, { responsive: true, displayModeBar: false, doubleClick: "autosize" });
}

function plotCurves(element, { across, up, span, curves }) {
  const colorway = ["accent", "good", "warn", "keyword", "bad"].map(theme);
  const traces = curves.map(([name, x, y]) => ({ name: literal(name), x, y, mode: x.length > 1 ? "lines" : "markers", line: { shape: "hv" } }));
  plot(element, traces, {
    height: 300, colorway, margin: { ...MARGIN, l: 55 }, showlegend: true, hovermode: "x",
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: axis({ title: { text: across } }), yaxis: axis({ title: { text: literal(up) }, range: span }),
  });
}

// A quantity is a line with its limits dashed. A condition is a strip, filled while it is true.
function signalPanel({ title, logical, lines: [own, ...limits] }) {
  const trace = ({ name, times, values }, line) => ({ x: times, y: values, name: literal(name), mode: "lines", line });
  const line = { color: theme("accent"), width: 1.5 };
  if (logical) {
    const strip = { ...trace(own, { ...line, width: 1, shape: "hv" }), fill: "tozeroy" };
    return { title, traces: [strip], height: 14, rows: { range: [0, 1], visible: false } };
  }
  const dashed = limits.map((limit) => trace(limit, { color: theme("bad"), width: 1.5, dash: "dash" }));
  return { title, traces: [trace(own, line), ...dashed], height: 110, rows: {} };
}

function eventPanel(events) {
  const lanes = [...new Set(events.map((event) => event.name))];
  const trace = {
    x: events.map((event) => event.time), y: events.map((event) => lanes.indexOf(event.name)),
    hovertext: events.map((event) => literal(event.text)), hoverinfo: "x+text",
    mode: "markers", marker: { color: theme("warn"), size: 7, symbol: "diamond" },
  };
  const ticktext = lanes.map((name) => literal(name.length > 13 ? `${name.slice(0, 12)}…` : name));
  const rows = { tickvals: [...lanes.keys()], ticktext, range: [lanes.length - 0.5, -0.5], fixedrange: true };
  return { title: "Events", traces: [trace], height: 18 * lanes.length, rows };
}

// Panels stacked over one time axis, with a line at each failure.
function plotEvidence(element, { plots, events, failures, window }) {
  const gap = 26;
  const panels = [...plots.map(signalPanel), eventPanel(events)].filter((panel) => panel.height);
  const total = panels.reduce((sum, panel) => sum + panel.height + gap, 0);
  const layout = {
    height: total + MARGIN.b + MARGIN.t, margin: { ...MARGIN, autoexpand: false }, showlegend: false, annotations: [],
    xaxis: axis({ title: { text: "Time (s)" }, range: [...window], anchor: "free", position: 0 }),
    shapes: failures.map((time) => ({ type: "line", x0: time, x1: time, yref: "paper", y0: 0, y1: 1, line: { color: theme("bad"), width: 1 } })),
  };
  let top = total;
  const traces = panels.flatMap(({ title, traces, height, rows }, i) => {
    layout[`yaxis${i + 2}`] = axis({ domain: [(top - height) / total, top / total], ...structuredClone(rows) });
    layout.annotations.push({
      text: literal(title), showarrow: false, font: { color: theme("ink") },
      xref: "paper", x: 0, xanchor: "left", xshift: -MARGIN.l, yref: "paper", y: top / total, yanchor: "bottom",
    });
    top -= height + gap;
    return traces.map((trace) => ({ ...trace, yaxis: `y${i + 2}` }));
  });
  return plot(element, traces, layout);
}

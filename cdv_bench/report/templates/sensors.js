// What a camera or a lidar had last given the controller, at the player's time.
"use strict";

const REACHES = [0.5, 1, 2, 4, 8, 20, 40, 100, 200]; // m: each divides into four round rings
const HEIGHTS = [2, -2]; // m above a lidar, at the ends of the ramp: a person, from any mounting
const SCALE_TICKS = [0, 0.25, 0.5, 0.75, 1];

function metresIn(numbers) {
  const bytes = new DataView(Uint8Array.from(atob(numbers), (letter) => letter.charCodeAt(0)).buffer);
  return Array.from({ length: bytes.byteLength / 2 }, (_, i) => bytes.getInt16(2 * i, true) / 100);
}

// A beam has a range, or else the number of the mark that says why it has none.
function beamsOf({ numbers, angles: [first, last] }) {
  const ranges = metresIn(numbers);
  const width = (last - first) / Math.max(1, ranges.length - 1);
  return ranges.map((range, i) => ({ angle: first + i * width, width, ...(range < 0 ? { mark: Math.round(-100 * range) - 1 } : { range }) }));
}

function pointsOf({ numbers }) {
  const values = metresIn(numbers);
  return Array.from({ length: values.length / 3 }, (_, i) => values.slice(3 * i, 3 * i + 3));
}

class SensorView {
  constructor(figure, view, time) {
    Object.assign(this, { view, time, part: (selector) => figure.querySelector(selector) });
    for (const button of all("[data-reach]", figure)) button.onclick = () => this.widen(+button.dataset.reach);
    new ResizeObserver(() => this.show(this.time)).observe(figure);
    inEachLook(() => this.show(this.time));
  }

  widen(steps) {
    this.reach = REACHES[REACHES.indexOf(this.reach) + steps] ?? this.reach;
    this.show(this.time);
  }

  show(time) {
    this.time = time;
    const reading = this.view.readings.findLast(({ arrived }) => arrived <= time);
    const isLatest = reading && time < (reading.replaced ?? Infinity);
    const faults = this.view.faults.filter(([, start, end]) => start <= time && time <= end).map(([name]) => name);
    this.part(".when").textContent = this.timing(reading, isLatest);
    this.part(".note").textContent = reading?.note ?? "";
    this.part(".fault").textContent = faults.length ? `Fault: ${faults.join(", ")}` : "";
    this.part(".picture").classList.toggle("outdated", !isLatest);
    this.part("img").hidden = !reading?.image;
    this.part(".plan").hidden = !reading || reading.numbers === undefined;
    if (reading?.image) this.part("img").src = reading.image;
    else if (!this.part(".plan").hidden) this.drawPlan(reading);
    if (this.kind !== reading?.kind) this.showScale((this.kind = reading?.kind));
  }

  timing(reading, isLatest) {
    if (this.time < (this.view.first ?? Infinity)) return "Nothing had arrived yet.";
    if (!reading) return "No reading from this early is kept.";
    const { taken, arrived } = reading;
    const late = arrived - taken >= 0.005 ? ` and received at ${arrived.toFixed(2)} s` : "";
    const standing = isLatest ? `It is the latest, and ${(this.time - taken).toFixed(2)} s old.` : "The controller had a newer one, which is not kept.";
    return `Read at ${taken.toFixed(2)} s${late}. ${standing}`;
  }

  showScale(kind) {
    const { span: [near, far], ramp, marks } = this.view;
    const value = {
      depth: (share) => +(near * (far / near) ** share).toPrecision(2),
      cloud: (share) => HEIGHTS[0] + share * (HEIGHTS[1] - HEIGHTS[0]),
    }[kind];
    this.part(".scale").hidden = !value;
    this.part(".scale").style.borderImageSource = `linear-gradient(to right, ${ramp.map((colour) => `rgb(${colour})`)})`;
    this.part(".scale").replaceChildren(...(value ? SCALE_TICKS.map((share) => make("span", `${value(share)} m`)) : []));
    const keys = Object.entries(["depth", "scan"].includes(kind) ? marks : {}).map(([name, colour]) => {
      const key = make("span", name, "mark");
      key.style.borderColor = colour;
      return key;
    });
    const meaning = { depth: "Depth.", scan: "From above, x up.", cloud: "From above, x up. Colour is height over the sensor." }[kind];
    this.part(".marks").replaceChildren(meaning ?? "", ...keys);
  }

  // The sensor is in the middle, with its x up the page and its y to the left.
  drawPlan(reading) {
    const canvas = this.part("canvas");
    const side = canvas.clientWidth;
    if (!side) return;
    canvas.width = canvas.height = side * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(side / 2, side / 2);
    const beams = reading.kind === "scan" ? beamsOf(reading) : [];
    const points = reading.kind === "cloud" ? pointsOf(reading) : [];
    const ranges = [...beams.flatMap(({ range }) => range ?? []), ...points.map(([x, y]) => Math.hypot(x, y))].sort((a, b) => a - b);
    const usual = ranges[ranges.length >> 1] ?? 2;
    this.reach ??= REACHES.find((reach) => reach >= 1.2 * usual) ?? REACHES.at(-1);
    const rim = side / 2 - 6;
    this.drawBeams(pen, beams, rim);
    for (const [x, y, z] of points.sort((a, b) => a[2] - b[2])) {
      pen.fillStyle = this.shade((z - HEIGHTS[0]) / (HEIGHTS[1] - HEIGHTS[0]));
      pen.fillRect((-y * rim) / this.reach - 1.25, (-x * rim) / this.reach - 1.25, 2.5, 2.5);
    }
    this.drawRings(pen, rim);
  }

  shade(share) {
    const { ramp } = this.view;
    const at = Math.min(1, Math.max(0, share)) * (ramp.length - 1);
    return `rgb(${blend(ramp[Math.floor(at)], ramp[Math.ceil(at)], at % 1)})`;
  }

  // What the beams crossed is tinted. A beam with no range is marked on the rim.
  drawBeams(pen, beams, rim) {
    const colours = Object.values(this.view.marks);
    const [ink, crossed] = [theme("accent"), new Path2D()];
    for (const { angle, width, range, mark } of beams) {
      const turn = -Math.PI / 2 - angle;
      const arc = (radius) => [0, 0, radius, turn - Math.abs(width) / 2, turn + Math.abs(width) / 2];
      if (range === undefined) {
        pen.beginPath();
        pen.arc(...arc(rim + 3));
        Object.assign(pen, { strokeStyle: colours[mark], lineWidth: 5 }).stroke();
        continue;
      }
      const radius = (range * rim) / this.reach;
      crossed.moveTo(0, 0);
      crossed.arc(...arc(Math.min(radius, rim)));
      pen.fillStyle = ink;
      if (radius <= rim) pen.fillRect(radius * Math.cos(turn) - 1.25, radius * Math.sin(turn) - 1.25, 2.5, 2.5);
    }
    Object.assign(pen, { fillStyle: ink, globalAlpha: 0.14 }).fill(crossed);
    pen.globalAlpha = 1;
  }

  drawRings(pen, rim) {
    Object.assign(pen, { strokeStyle: "#8886", fillStyle: theme("ink"), lineWidth: 1, font: "11px system-ui, sans-serif", textAlign: "center" });
    for (const share of SCALE_TICKS.slice(1)) {
      pen.beginPath();
      pen.arc(0, 0, share * rim, 0, 2 * Math.PI);
      pen.stroke();
      pen.fillText(`${share * this.reach} m`, 0, share * rim - 3);
    }
    pen.fill(new Path2D("M0 -6 L4 4 L-4 4 Z"));
  }
}

// The animated view, on a plain canvas with no WebGL. A mesh is triangles. Any other shape is the
// convex hull of some points, grown by a radius, so one routine draws spheres, capsules and boxes.
"use strict";

const MARKED_FOR = 0.3; // s either side of a failure: long enough to be seen while playing
const MARK = ["#f0281e", 7]; // the colour and width of the outline round a marked link

const plus = (a, b) => a.map((value, i) => value + b[i]);
const minus = (a, b) => a.map((value, i) => value - b[i]);
const times = (a, factor) => a.map((value) => value * factor);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const blend = (a, b, share) => plus(times(a, 1 - share), times(b, share));

function place(point, { position, rotation: [w, ...axis] }) {
  const turn = times(cross(axis, point), 2);
  return plus(position, plus(point, plus(times(turn, w), cross(axis, turn))));
}

// A frame has one pose for each of `sampled`, or a single one if it never moves.
function poseAt(poses, sampled, time) {
  const after = poses.length > 1 ? sampled.findIndex((t) => t >= time) : 0;
  const next = after < 0 ? poses.length - 1 : after;
  const previous = Math.max(next - 1, 0);
  const share = Math.min(1, (time - sampled[previous]) / (sampled[next] - sampled[previous] || Infinity));
  const [from, to] = [poses[previous].slice(3), poses[next].slice(3)];
  const rotation = blend(from, dot(from, to) < 0 ? times(to, -1) : to, share);
  return {
    position: blend(poses[previous].slice(0, 3), poses[next].slice(0, 3), share),
    rotation: times(rotation, 1 / Math.hypot(...rotation)),
  };
}

function hull(points) {
  const turnsLeft = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
  const half = (sorted) => sorted.reduce((chain, point) => {
    while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
    return [...chain, point];
  }, []);
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(sorted), ...half(sorted.reverse())];
}

class Viewer {
  constructor(canvas, animation, pairs = []) {
    Object.assign(this, { canvas, animation, pairs, time: 0, yaw: -1.0, pitch: 0.45, zoom: 1 });
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => event.buttons && this.orbit(event.movementX, event.movementY);
    new ResizeObserver(() => this.show(this.time)).observe(canvas);
  }

  orbit(right, down) {
    this.yaw -= right / 120;
    this.pitch = Math.min(Math.PI / 2, Math.max(0, this.pitch + down / 120));
    this.show(this.time);
  }

  magnify(factor) {
    this.zoom *= factor;
    this.show(this.time);
  }

  // From the world to the canvas: pixels right, pixels down, and metres towards the eye.
  camera(centre) {
    const { reach } = this.animation.view;
    const { width, height } = this.canvas;
    const eye = [...times([Math.cos(this.yaw), Math.sin(this.yaw)], Math.cos(this.pitch)), Math.sin(this.pitch)];
    const right = [-Math.sin(this.yaw), Math.cos(this.yaw), 0];
    const up = cross(eye, right);
    const scale = (this.zoom * height) / (2 * reach);
    const project = (point) => {
      const offset = minus(point, centre);
      return [width / 2 + scale * dot(offset, right), height / 2 - scale * dot(offset, up), dot(offset, eye)];
    };
    return { scale, project };
  }

  show(time) {
    this.time = time;
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    const pen = Object.assign(this.canvas.getContext("2d"), { lineJoin: "round", lineCap: "round" });
    const { poses, shapes, view } = this.animation;
    const poseOf = (frame) => poseAt(poses[frame], this.animation.times, time);
    const centre = plus(poseOf(view.follow).position, view.offset);
    const { scale, project } = this.camera(centre);
    this.drawFloor(pen, project, centre);
    const seen = shapes.map((shape) => {
      const pose = poseOf(shape.frame);
      const points = shape.points.map((point) => project(place(point, pose)));
      return { shape, points, depth: points.reduce((sum, point) => sum + point[2], 0) / points.length };
    });
    seen.sort((a, b) => b.shape.furniture - a.shape.furniture || a.depth - b.depth);
    const marked = this.pairs.filter((pair) => Math.abs(pair.time - time) <= MARKED_FOR).flatMap(({ links }) => links);
    for (const { shape, points } of seen) {
      if (shape.faces?.length) this.drawMesh(pen, shape, points, scale, marked.includes(shape.frame));
      else this.drawShape(pen, shape, hull(points), scale, marked.includes(shape.frame));
    }
    for (const [name, frames] of Object.entries(this.animation.people ?? {})) {
      this.drawName(pen, name, seen.filter(({ shape }) => frames.includes(shape.frame)), scale);
    }
  }

  // Over the person's head, or at the top edge if that is out of view.
  drawName(pen, name, parts, scale) {
    const tops = parts.flatMap(({ shape, points }) => points.map(([x, y]) => [x, y - shape.radius * scale]));
    if (!tops.length) return;
    const [x, y] = tops.reduce((highest, top) => (top[1] < highest[1] ? top : highest));
    const size = 13 * devicePixelRatio;
    Object.assign(pen, { globalAlpha: 1, font: `${size}px system-ui, sans-serif`, textAlign: "center", lineWidth: size / 4, strokeStyle: "#fff", fillStyle: "#1b2330" });
    const { width } = this.canvas, half = pen.measureText(name).width / 2 + size / 4;
    const inView = x > -half && x < width + half;
    const at = [inView ? Math.max(half, Math.min(x, width - half)) : x, Math.max(size, y - size / 2)];
    pen.strokeText(name, ...at);
    pen.fillText(name, ...at);
  }

  drawFloor(pen, project, centre) {
    const [x, y] = centre.map(Math.round);
    const reach = Math.min(50, Math.ceil(this.animation.view.reach) + 1);
    for (let metre = -reach; metre <= reach; metre++) {
      pen.moveTo(...project([x + metre, y - reach, 0]));
      pen.lineTo(...project([x + metre, y + reach, 0]));
      pen.moveTo(...project([x - reach, y + metre, 0]));
      pen.lineTo(...project([x + reach, y + metre, 0]));
    }
    pen.strokeStyle = "#8885";
    pen.stroke();
  }

  // Far triangles first, each the darker the more it is turned from the eye.
  drawMesh(pen, { faces, colour, furniture }, points, scale, marked) {
    const depth = (corners) => corners[0][2] + corners[1][2] + corners[2][2];
    const triangles = faces.map((face) => face.map((corner) => points[corner])).sort((a, b) => depth(a) - depth(b));
    const paths = triangles.map((corners) => new Path2D(`M${corners.map(([x, y]) => `${x} ${y}`).join("L")}Z`));
    const [edge, width] = marked ? MARK : ["#222", 2];
    Object.assign(pen, { globalAlpha: furniture ? 0.16 : 1, strokeStyle: edge, lineWidth: width * devicePixelRatio });
    if (marked || !furniture) for (const path of paths) pen.stroke(path);
    const channels = colour.match(/\d+/g).map(Number);
    pen.lineWidth = 1;
    triangles.forEach((corners, i) => {
      const [a, b, c] = corners.map(([x, y, z]) => [x, y, z * scale]);
      const normal = cross(minus(b, a), minus(c, a));
      const facing = Math.abs(normal[2]) / (Math.hypot(...normal) || 1);
      pen.strokeStyle = pen.fillStyle = `rgb(${times(channels, 0.55 + 0.45 * facing)})`;
      pen.fill(paths[i]);
      if (!furniture) pen.stroke(paths[i]); // or the seams show
    });
  }

  drawShape(pen, { radius, colour, furniture }, outline, scale, marked) {
    pen.beginPath();
    pen.moveTo(outline[0][0] + 0.01, outline[0][1]); // a path of no length is not stroked
    for (const [x, y] of outline) pen.lineTo(x, y);
    pen.globalAlpha = furniture ? 0.3 : 1;
    for (const [style, edge] of [marked ? MARK : ["#2229", 2], [colour, 0.1]]) {
      pen.strokeStyle = pen.fillStyle = style;
      pen.lineWidth = 2 * radius * scale + edge * devicePixelRatio;
      pen.stroke();
    }
    pen.fill();
  }
}

// SPDX-License-Identifier: GPL-2.0
// The timeline, where a range of time and a thread or CPU are chosen.
import { button, byId, fill, inputById, make, onKeys, span } from "./dom.js";
import { EVERYTHING, THE_REST, paintTrack, sliceTracks } from "./tracks.js";

const DRAG_PIXELS = 3;
const SLICE_PIXELS = 3;
const MAX_MARKS = 1000;
const UNKNOWN_CPU = 16384;

export class Timeline {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./data.js").Samples} samples
   * @param {() => void} onFilter
   */
  constructor(data, samples, onFilter) {
    this.data = data;
    this.samples = samples;
    this.onFilter = onFilter;
    /** @type {import("./selection.js").Filter} */
    this.filter = { range: null, row: null };
    /** @type {"threads" | "cpus"} */
    this.by = "threads";
    /** @type {import("./selection.js").Range | null} */
    this.magnified = null;
    /** @type {Map<number, HTMLElement>} */
    this.elements = new Map();

    byId("by-thread").addEventListener("click", () => this.showBy("threads"));
    byId("by-cpu").addEventListener("click", () => this.showBy("cpus"));
    byId("magnify").addEventListener("click", () => {
      this.magnified = this.canMagnify ? this.filter.range : null;
      this.draw();
    });
    for (const id of ["from", "to"]) byId(id).addEventListener("change", () => this.takeTyped());
    byId("tracks").addEventListener("pointerdown", (event) => this.drag(event));
    onKeys(byId("surface"), {
      ArrowLeft: () => this.nudge(-0.25, -0.25),
      ArrowRight: () => this.nudge(0.25, 0.25),
      ArrowUp: () => this.nudge(0.25, -0.25),
      ArrowDown: () => this.nudge(-0.5, 0.5),
      Escape: () => this.clear(),
    });
  }

  get whole() {
    const last = this.samples.times.at(-1) ?? 0;
    return { from: 0, to: Math.max(this.data.summary.duration, last + 1) };
  }

  get view() {
    return this.magnified ?? this.whole;
  }

  get canMagnify() {
    return Boolean(this.filter.range) && this.filter.range !== this.magnified;
  }

  clear() {
    this.filter = { range: null, row: null };
    this.magnified = null;
    this.draw();
    this.onFilter();
  }

  /** @param {"threads" | "cpus"} by */
  showBy(by) {
    this.by = by;
    this.draw();
  }

  /**
   * @param {number} one
   * @param {number} other
   */
  rangeBetween(one, other) {
    const from = Math.max(0, Math.round(Math.min(one, other)));
    const to = Math.min(this.whole.to, Math.round(Math.max(one, other)));
    return from < to && to - from < this.whole.to ? { from, to } : null;
  }

  /** @param {Partial<import("./selection.js").Filter>} change */
  choose(change) {
    this.filter = { ...this.filter, ...change };
    this.showFilter();
    this.onFilter();
  }

  takeTyped() {
    const from = 1e6 * inputById("from").valueAsNumber;
    const to = 1e6 * inputById("to").valueAsNumber;
    this.choose({ range: this.rangeBetween(from || 0, to > (from || 0) ? to : Infinity) });
  }

  /**
   * Moves the ends of the range by these parts of its length.
   * @param {number} start
   * @param {number} end
   */
  nudge(start, end) {
    const { from, to } = this.filter.range ?? this.view;
    const length = to - from;
    if (start !== end) {
      this.choose({ range: this.rangeBetween(from + start * length, to + end * length) });
    } else if (this.filter.range) {
      const step = Math.min(Math.max(start * length, -from), this.whole.to - to);
      this.choose({ range: this.rangeBetween(from + step, to + step) });
    } else {
      this.choose({ range: this.rangeBetween(start < 0 ? from : to, from + length / 2) });
    }
  }

  /** @param {PointerEvent} down */
  drag(down) {
    const canvas = down.target;
    if (!(canvas instanceof HTMLCanvasElement) || down.button) return;
    const { left, width } = canvas.getBoundingClientRect();
    const { from, to } = this.view;
    const timeAt = (/** @type {PointerEvent} */ event) =>
      from + (to - from) * Math.min(1, Math.max(0, (event.clientX - left) / width));
    const rangeTo = (/** @type {PointerEvent} */ event) =>
      Math.abs(event.clientX - down.clientX) < DRAG_PIXELS
        ? null : this.rangeBetween(timeAt(down), timeAt(event));
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => this.showRange(rangeTo(event));
    canvas.onpointerup = (event) => this.choose({ range: rangeTo(event) });
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      this.showFilter();
    };
  }

  /**
   * @param {HTMLElement} element
   * @param {number} start
   * @param {number} end
   */
  position(element, start, end) {
    const { from, to } = this.view;
    return span(element, (start - from) / (to - from), (end - start) / (to - from));
  }

  /** @param {import("./selection.js").Range | null} range */
  showRange(range) {
    const { from, to } = range ?? this.whole;
    this.position(byId("range"), from, to).hidden = !range;
    inputById("from").valueAsNumber = from / 1e6;
    inputById("to").valueAsNumber = to / 1e6;
  }

  showFilter() {
    const { range, row } = this.filter;
    const only = row?.by === this.by ? row.id : null;
    this.showRange(range);
    for (const [id, element] of this.elements) {
      element.classList.toggle("dimmed", only !== null && id !== only);
      element.firstElementChild?.setAttribute("aria-pressed", String(id === only));
    }
    byId("magnify").textContent = this.magnified && !this.canMagnify ? "Show all" : "Magnify";
    inputById("magnify").disabled = !range && !this.magnified;
  }

  /** @param {number} id */
  nameOf(id) {
    if (id === EVERYTHING) return this.by === "cpus" ? "All CPUs" : "All threads";
    if (id === THE_REST) return "All others";
    if (this.by === "cpus" && id === UNKNOWN_CPU) return "CPU not recorded";
    if (this.by === "cpus") return `CPU ${id} ${this.data.cores[id] ?? ""}`.trim();
    const { name, tid, host } = this.data.threads[id];
    return `${name} ${tid} ${host}`.trim();
  }

  /** @param {number} id */
  makeTrack(id) {
    const row = { by: this.by, id, name: this.nameOf(id) };
    const name = button(row.name, () => {
      const again = this.filter.row?.by === row.by && this.filter.row.id === id;
      this.choose({ row: again || id < 0 ? null : row });
    });
    name.disabled = id === THE_REST;
    return make("div", "track", name, make("canvas"));
  }

  drawTracks() {
    const list = byId("tracks");
    const slices = Math.max(1, list.clientWidth / SLICE_PIXELS);
    const tracks = sliceTracks(this.samples, this.by, this.view, slices);
    this.elements = new Map(tracks.map(({ id }) => [id, this.makeTrack(id)]));
    fill(list, [...this.elements.values()]);
    const canvases = [...list.querySelectorAll("canvas")];
    const sizes = canvases.map((canvas) => canvas.getBoundingClientRect());
    const colour = getComputedStyle(canvases[0]).color;
    byId("timeline").style.setProperty("--plot", `${sizes[0].width}px`);
    canvases.forEach((canvas, i) => {
      canvas.width = sizes[i].width * devicePixelRatio;
      canvas.height = sizes[i].height * devicePixelRatio;
      paintTrack(canvas, tracks[i], colour);
    });
  }

  drawAxis() {
    const { from, to } = this.view;
    const rough = Math.max(1, (to - from) / 12);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const ticks = [];
    for (let tick = Math.ceil(from / step); tick * step < to && ticks.length < 20; tick++) {
      const time = tick * step;
      ticks.push(this.position(make("span", "", `${time / 1e6} s`), time, time + step));
    }
    fill(byId("axis"), ticks);
  }

  drawMarkers() {
    const { marks, pauses } = this.data.summary;
    const { from, to } = this.view;
    const phases = marks
      .map(({ time, text }, i) => ({ text, start: time, end: marks[i + 1]?.time ?? this.whole.to }))
      .filter(({ start, end }) => end >= from && start <= to)
      .slice(0, MAX_MARKS);
    fill(byId("marks"), phases.map(({ text, start, end }) => this.position(
      button(text || "mark", () => this.choose({ range: this.rangeBetween(start, end) })),
      Math.max(start, from), Math.min(end, to))));
    fill(byId("markers"), [
      ...phases.map(({ start }) => this.position(make("div", "mark"), start, start)),
      // A program can pause a million times, so only those that can be seen are drawn.
      ...pauses
        .filter(({ start, end }) => Math.min(end, to) - Math.max(start, from) >= (to - from) / 4000)
        .map(({ start, end }) => this.position(make("div", "pause"), start, end)),
    ]);
  }

  draw() {
    byId("by-thread").setAttribute("aria-pressed", String(this.by === "threads"));
    byId("by-cpu").setAttribute("aria-pressed", String(this.by === "cpus"));
    this.drawTracks();
    this.drawAxis();
    this.drawMarkers();
    this.showFilter();
  }
}

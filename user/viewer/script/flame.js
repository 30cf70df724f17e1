// SPDX-License-Identifier: GPL-2.0
// The flame graph, with callers above callees. A box is all of a function's nodes on one path.
import { byId, fill, inputById, make, onKeys, span } from "./dom.js";

const MAX_BOXES = 3000;
const MIN_PIXELS = 2;
const NAMED_PIXELS = 22;
const FLAME_HINT = "Press a box to zoom in";

/**
 * @typedef {object} Box
 * @property {number} label
 * @property {number[]} nodes
 * @property {number} amount
 * @property {number} start the amount to its left
 * @property {number} depth
 * @property {Box | null} parent
 * @property {Box[]} [children]
 */

/** @param {import("./data.js").Label} label */
function hueOf({ name, kind }) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 200); i++) {
    hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  }
  return (kind === "kernel" ? 192 : 10) + hash % 32;
}

export class Flame {
  /**
   * @param {import("./data.js").Label[]} labels
   * @param {import("./selection.js").Selected} selected
   * @param {(label: number) => void} onChoose
   */
  constructor(labels, selected, onChoose) {
    this.labels = labels;
    this.selected = selected;
    this.onChoose = onChoose;
    /** @type {number[]} the labels down to the box that fills the width */
    this.path = [];
    this.root = this.makeRoot();
    this.current = this.root;
    /** @type {Map<Box, HTMLElement>} */
    this.elements = new Map();
    /** @type {Uint8Array | null} by label */
    this.matches = null;
    this.chosen = -1;

    byId("unzoom").addEventListener("click", () => this.zoom(this.root));
    byId("flame").addEventListener("pointerleave", () => {
      byId("pointed").textContent = FLAME_HINT;
    });
    onKeys(byId("flame"), {
      "ArrowUp": () => this.focus(this.current.parent),
      "ArrowDown": () => this.focus(this.widestChild()),
      "ArrowLeft": () => this.focus(this.neighbour(-1)),
      "ArrowRight": () => this.focus(this.neighbour(1)),
      "Enter": () => this.zoom(this.current),
      " ": () => this.onChoose(this.current.label),
      "Escape": () => this.zoom(this.root),
    });
  }

  /** @returns {Box} */
  makeRoot() {
    return { label: 0, nodes: [0], amount: this.selected.all, start: 0, depth: 0, parent: null };
  }

  /** @param {import("./selection.js").Selected} selected */
  show(selected) {
    this.selected = selected;
    this.root = this.makeRoot();
    this.draw();
  }

  /** @param {Box} parent */
  childrenOf(parent) {
    if (parent.children) return parent.children;
    const { total, tree: { ends, labels } } = this.selected;
    /** @type {Map<number, Box>} */
    const boxes = new Map();
    for (const node of parent.nodes) {
      for (let child = node + 1; child < ends[node]; child = ends[child]) {
        if (!total[child]) continue;
        const label = labels[child];
        let box = boxes.get(label);
        if (!box) {
          box = { label, nodes: [], amount: 0, start: 0, depth: parent.depth + 1, parent };
          boxes.set(label, box);
        }
        box.nodes.push(child);
        box.amount += total[child];
      }
    }
    parent.children = [...boxes.values()].sort((a, b) => b.amount - a.amount);
    let start = parent.start;
    for (const box of parent.children) {
      box.start = start;
      start += box.amount;
    }
    return parent.children;
  }

  /** The boxes from the root along the path, as far as the filters leave it. */
  followPath() {
    const boxes = [this.root];
    for (const label of this.path) {
      const next = this.childrenOf(boxes[boxes.length - 1]).find((box) => box.label === label);
      if (!next) break;
      boxes.push(next);
    }
    return boxes;
  }

  /**
   * @param {Box} top
   * @param {number} least the amount that is worth a box
   * @returns {Box[]} level by level, from left to right
   */
  boxesFrom(top, least) {
    const boxes = [top];
    for (const box of boxes) {
      if (boxes.length > MAX_BOXES && least < top.amount / 4) return this.boxesFrom(top, 2 * least);
      for (const child of this.childrenOf(box)) if (child.amount >= least) boxes.push(child);
    }
    return boxes;
  }

  /** @param {Box} box */
  describe(box) {
    const { name, module } = this.labels[box.label];
    const amount = `${this.selected.percent(box.amount)}, ${this.selected.describe(box.amount)}`;
    return `${amount}: ${name}${module && ` (${module})`}`;
  }

  /**
   * @param {Box} box
   * @param {Box} top
   * @param {number} pixels the graph's width
   */
  makeElement(box, top, pixels) {
    const label = this.labels[box.label];
    const above = box.depth < top.depth;
    const width = above || box === top ? 1 : box.amount / top.amount;
    const element = make("div", label.unnamed ? "unnamed" : label.kind);
    if (width * pixels >= NAMED_PIXELS) element.append(label.name.slice(0, 400));
    element.classList.toggle("above", above);
    element.setAttribute("role", "button");
    element.tabIndex = box === top ? 0 : -1;
    element.style.setProperty("--depth", String(box.depth));
    element.style.setProperty("--hue", String(hueOf(label)));
    element.onclick = () => this.zoom(box);
    element.onpointerenter = element.onfocus = () => {
      element.title = element.ariaLabel = byId("pointed").textContent = this.describe(box);
    };
    return span(element, width === 1 ? 0 : (box.start - top.start) / top.amount, width);
  }

  /**
   * Stands for the callees that are too narrow for boxes, so that they do not look like self time.
   * @param {Box} box
   * @param {Box} top
   * @param {number} pixels
   */
  makeRest(box, top, pixels) {
    const rest = this.childrenOf(box).filter((child) => !this.elements.has(child));
    const width = rest.reduce((sum, child) => sum + child.amount, 0) / top.amount;
    if (box.depth < top.depth || !rest.length || width * pixels < MIN_PIXELS) return [];
    const element = make("span");
    element.title = `${rest.length} more, too narrow to show`;
    element.style.setProperty("--depth", String(box.depth + 1));
    return [span(element, (rest[0].start - top.start) / top.amount, width)];
  }

  draw() {
    const graph = byId("flame");
    const pixels = Math.max(graph.clientWidth, 100);
    const hadFocus = graph.contains(document.activeElement);
    const above = this.followPath();
    const top = /** @type {Box} */ (above.pop());
    const boxes = [...above, ...this.boxesFrom(top, top.amount * MIN_PIXELS / pixels)];
    this.elements = new Map(boxes.map((box) => [box, this.makeElement(box, top, pixels)]));
    this.current = top;
    this.mark(this.matches, this.chosen);
    const rests = boxes.flatMap((box) => this.makeRest(box, top, pixels));
    const depth = boxes[boxes.length - 1].depth + (rests.length ? 2 : 1);
    byId("flame-window").style.setProperty("--depth", String(depth));
    fill(graph, [...this.elements.values(), ...rests]);
    byId("pointed").textContent = top.amount ? FLAME_HINT : "No samples";
    inputById("unzoom").disabled = top === this.root;
    if (hadFocus) this.focus(top);
  }

  /**
   * @param {Uint8Array | null} matches
   * @param {number} chosen
   */
  mark(matches, chosen) {
    this.matches = matches;
    this.chosen = chosen;
    for (const [{ label }, element] of this.elements) {
      element.classList.toggle("match", Boolean(matches?.[label]));
      element.classList.toggle("chosen", label === chosen);
    }
  }

  /** @param {Box} top */
  zoom(top) {
    this.path = [];
    for (let box = top; box.parent; box = box.parent) this.path.unshift(box.label);
    this.draw();
    this.onChoose(top.label);
  }

  widestChild() {
    return this.childrenOf(this.current)[0];
  }

  /** @param {number} step */
  neighbour(step) {
    const level = [...this.elements.keys()].filter((box) => box.depth === this.current.depth);
    return level[level.indexOf(this.current) + step];
  }

  /** @param {Box | null | undefined} box */
  focus(box) {
    const element = box && this.elements.get(box);
    if (!element) return;
    this.elements.get(this.current)?.setAttribute("tabindex", "-1");
    this.current = box;
    element.tabIndex = 0;
    element.focus();
  }
}

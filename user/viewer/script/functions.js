// SPDX-License-Identifier: GPL-2.0
// The table of functions.
import { byId, commas, fill, make, onKeys } from "./dom.js";
import { isFunction } from "./tree.js";

const PAGE_ROWS = 100;
const SORT_KEYS = /** @type {const} */ (["self", "total", "name", "module"]);

export class FunctionTable {
  /**
   * @param {import("./data.js").Label[]} labels
   * @param {import("./selection.js").Selected} selected
   * @param {(label: number) => void} onChoose
   */
  constructor(labels, selected, onChoose) {
    this.labels = labels;
    this.selected = selected;
    this.onChoose = onChoose;
    this.sums = { self: new Float64Array(), total: new Float64Array() };
    /** @type {Uint8Array | null} by label */
    this.matches = null;
    /** @type {typeof SORT_KEYS[number]} */
    this.key = "self";
    this.descending = true;
    this.limit = PAGE_ROWS;
    this.chosen = -1;
    /** @type {number[]} */
    this.order = [];
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();

    for (const key of SORT_KEYS) {
      byId(`sort-${key}`).addEventListener("click", () => this.sortBy(key));
    }
    byId("more").addEventListener("click", () => this.showMore());
    onKeys(byId("function-rows"), {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      PageUp: () => this.move(-15),
      PageDown: () => this.move(15),
      Home: () => this.move(-Infinity),
    });
  }

  /** @param {import("./selection.js").Selected} selected */
  show(selected) {
    const { labels } = selected.tree;
    this.selected = selected;
    this.sums = selected.sum(this.labels.length, (node) => labels[node]);
    this.list(this.matches);
  }

  /** @param {typeof SORT_KEYS[number]} key */
  sortBy(key) {
    this.descending = key === this.key ? !this.descending : key === "self" || key === "total";
    this.key = key;
    this.list(this.matches);
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  compare(a, b) {
    const { key, labels, sums } = this;
    const ascending = key === "self" || key === "total"
      ? sums[key][a] - sums[key][b]
      : Number(labels[a][key] > labels[b][key]) - Number(labels[a][key] < labels[b][key]);
    return (this.descending ? -ascending : ascending) || sums.total[b] - sums.total[a];
  }

  /** @param {Uint8Array | null} matches */
  list(matches) {
    this.matches = matches;
    this.order = [...this.labels.keys()].filter((label) =>
      this.sums.total[label] && isFunction(this.labels[label]) && (!matches || matches[label]));
    this.order.sort((a, b) => this.compare(a, b));
    this.limit = PAGE_ROWS;
    for (const key of SORT_KEYS) {
      const direction = this.descending ? "descending" : "ascending";
      byId(`sort-${key}`).ariaSort = key === this.key ? direction : null;
    }
    this.draw();
  }

  showMore() {
    this.limit *= 4;
    this.draw();
  }

  /** @param {number} label */
  makeRow(label) {
    const { name, module } = this.labels[label];
    const row = make("tr", "", this.selected.cell(this.sums.self[label]),
      this.selected.cell(this.sums.total[label]), make("td", "", name),
      make("td", "module", module));
    row.title = name;
    row.onclick = () => this.onChoose(label);
    return row;
  }

  draw() {
    const shown = this.order.slice(0, this.limit);
    const all = shown.length === this.order.length;
    this.rows = new Map(shown.map((label) => [label, this.makeRow(label)]));
    fill(byId("function-rows"), [...this.rows.values()]);
    byId("listed").textContent =
      `${all ? "" : `${commas(shown.length)} of `}${commas(this.order.length)}`;
    byId("more").hidden = all;
    this.mark(this.chosen);
  }

  /** @param {number} chosen */
  mark(chosen) {
    const stop = this.rows.has(chosen) ? chosen : this.order[0];
    this.chosen = chosen;
    for (const [label, row] of this.rows) {
      row.ariaSelected = String(label === chosen);
      row.tabIndex = label === stop ? 0 : -1;
    }
  }

  /** @param {number} step */
  move(step) {
    if (!this.order.length) return;
    const from = this.rows.has(this.chosen) ? this.order.indexOf(this.chosen) : 0;
    const to = Math.min(Math.max(from + step, 0), this.order.length - 1);
    if (to >= this.limit) this.showMore();
    this.onChoose(this.order[to]);
    this.rows.get(this.order[to])?.focus();
  }
}

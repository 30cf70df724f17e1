// SPDX-License-Identifier: GPL-2.0
// Loads the data, and keeps the parts of the page in step.
import { loadSamples } from "./data.js";
import { Details } from "./details.js";
import { byId, fill, inputById, make, onKeys } from "./dom.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { Selected } from "./selection.js";
import { showSummary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { isFunction, loadTree } from "./tree.js";

/**
 * Any part of a name in any case, or a regular expression between slashes.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcherOf(query) {
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1));
      return (text) => pattern.test(text);
    } catch {
      return () => false;
    }
  }
  const lower = query.toLowerCase();
  return (text) => text.toLowerCase().includes(lower);
}

class Viewer {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./tree.js").Tree} tree
   * @param {import("./data.js").Samples} samples
   */
  constructor(data, tree, samples) {
    const choose = (/** @type {number} */ label) => {
      if (isFunction(data.labels[label])) this.choose(label);
    };
    this.data = data;
    this.tree = tree;
    this.chosen = -1;
    /** @type {Uint8Array | null} by label */
    this.matches = null;
    this.timeline = new Timeline(data, samples, () => this.applyFilter());
    this.selected = new Selected(tree, samples, this.timeline.filter);
    this.flame = new Flame(data.labels, this.selected, choose);
    this.table = new FunctionTable(data.labels, this.selected, choose);
    this.details = new Details(data, choose);
    this.listen();
    this.timeline.draw();
    this.show();
  }

  listen() {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const { style } = document.documentElement;
    fill(byId("event"), this.data.events.map(({ name }) => make("option", "", name)));
    byId("event").addEventListener("change", () => this.changeEvent().catch(showFailure));
    byId("reset").addEventListener("click", () => this.timeline.clear());
    byId("search").addEventListener("input", () => this.search());
    byId("theme").addEventListener("click", () => {
      const isDark = style.colorScheme ? style.colorScheme === "dark" : dark.matches;
      style.colorScheme = isDark ? "light" : "dark";
      this.timeline.draw();
    });
    dark.addEventListener("change", () => this.timeline.draw());
    addEventListener("resize", () => {
      this.timeline.draw();
      this.flame.draw();
    });
    onKeys(byId("search"), { Enter: () => this.table.move(0) });
    onKeys(document, {
      "/": () => {
        byId("search").focus();
        inputById("search").select();
      },
      "t": () => byId("surface").focus(),
      "g": () => this.flame.focus(this.flame.current),
      "f": () => this.table.move(0),
      "Escape": () => this.timeline.clear(),
    });
  }

  async changeEvent() {
    const list = /** @type {HTMLSelectElement} */ (byId("event"));
    const wanted = list.selectedIndex;
    byId("main").ariaBusy = "true";
    const samples = await loadSamples(this.data.events[wanted], this.tree.renumbered);
    if (wanted !== list.selectedIndex) return;
    this.timeline.samples = samples;
    this.timeline.draw();
    this.applyFilter();
  }

  applyFilter() {
    this.selected = new Selected(this.tree, this.timeline.samples, this.timeline.filter);
    this.show();
  }

  show() {
    const { selected, table } = this;
    const { range, row } = this.timeline.filter;
    byId("scope").textContent = [
      selected.describe(selected.all),
      range && `from ${range.from / 1e6} to ${range.to / 1e6} s`,
      row && `of ${row.name}`,
    ].filter(Boolean).join(" ");
    byId("reset").hidden = !range && !row;
    this.flame.show(selected);
    table.show(selected);
    this.showMatched();
    this.choose(table.sums.total[this.chosen] ? this.chosen : table.order[0] ?? -1);
    byId("main").ariaBusy = "false";
  }

  /** @param {number} label */
  choose(label) {
    this.chosen = label;
    this.flame.mark(this.matches, label);
    this.table.mark(label);
    this.details.show(this.selected, label);
  }

  search() {
    const query = inputById("search").value;
    const test = matcherOf(query);
    this.matches = !query ? null : Uint8Array.from(this.data.labels, (label) =>
      Number(label.kind !== "root" && label.kind !== "process" && test(label.name)));
    this.flame.mark(this.matches, this.chosen);
    this.table.list(this.matches);
    this.showMatched();
  }

  showMatched() {
    const { matches, selected, tree: { labels } } = this;
    const amount = matches && selected.sum(1, (node) => matches[labels[node]] - 1).total[0];
    byId("matched").textContent = amount === null ? "" : `${selected.percent(amount)} match`;
  }
}

/** @param {unknown} error */
function showFailure(error) {
  byId("failure").textContent = `This page cannot be shown (${error}). If the file is not whole, ` +
    "export it again; if it is, open it in a browser from 2024 or later.";
  byId("failure").hidden = false;
}

async function start() {
  /** @type {import("./data.js").Data} */
  const data = JSON.parse(byId("data").textContent ?? "");
  byId("data").remove();
  showSummary(data.summary);
  const tree = await loadTree(data);
  return new Viewer(data, tree, await loadSamples(data.events[0], tree.renumbered));
}

start().catch(showFailure);

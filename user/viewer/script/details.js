// SPDX-License-Identifier: GPL-2.0
// One function's callers, callees and source lines.
import { button, byId, fill, make } from "./dom.js";
import { isFunction } from "./tree.js";

const MAX_NEIGHBOURS = 50;
const CONTEXT_LINES = 3;

/** @typedef {Map<number, number>} SiteByLine */

export class Details {
  /**
   * @param {import("./data.js").Data} data
   * @param {(label: number) => void} onChoose
   */
  constructor(data, onChoose) {
    this.data = data;
    this.onChoose = onChoose;
  }

  /**
   * @param {string} id
   * @param {import("./selection.js").Selected} selected
   * @param {(node: number) => number} neighbourOf
   */
  showNeighbours(id, selected, neighbourOf) {
    const { labels } = this.data;
    const { total } = selected.sum(labels.length, neighbourOf);
    const found = [...labels.keys()].filter((label) =>
      total[label] && (isFunction(labels[label]) || labels[label].kind === "truncated"));
    const rows = found.sort((a, b) => total[b] - total[a]).slice(0, MAX_NEIGHBOURS).map((label) => {
      const link = button(labels[label].name, () => {
        this.onChoose(label);
        (byId(id).querySelector("button") ?? byId("chosen")).focus();
      });
      link.disabled = !isFunction(labels[label]);
      return make("tr", "", selected.cell(total[label]), make("td", "", link));
    });
    const more = found.length - rows.length;
    if (more) rows.push(make("tr", "", make("td"), make("td", "note", `${more} more`)));
    fill(byId(id), found.length ? rows : [make("tr", "", make("td", "note", "None"))]);
  }

  /**
   * @param {import("./selection.js").Selected} selected
   * @param {{self: Float64Array, total: Float64Array}} sums by site
   * @param {Record<number, string>} text
   * @param {SiteByLine} sites
   */
  makeListing(selected, sums, text, sites) {
    const numbers = new Set(sites.keys());
    for (const line of sites.keys()) {
      for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
        if (near in text) numbers.add(near);
      }
    }
    const table = make("table", "", make("tr", "", make("th", "share", "Self"),
      make("th", "share", "Total"), make("th", "", "Line"), make("th")));
    [...numbers].sort((a, b) => a - b).forEach((line, i, all) => {
      const site = sites.get(line) ?? 0;
      table.append(make("tr", i && all[i - 1] < line - 1 ? "apart" : "",
        selected.cell(sums.self[site]), selected.cell(sums.total[site]),
        make("td", "number", line ? String(line) : "?"), make("td", "code", text[line] ?? "")));
    });
    return table;
  }

  /**
   * @param {import("./selection.js").Selected} selected
   * @param {number} label
   */
  showSource(selected, label) {
    const { labels, sites, siteFiles, siteLines } = selected.tree;
    const sums = selected.sum(siteFiles.length, (node) =>
      labels[node] === label ? sites[node] : -1);
    /** @type {Map<number, SiteByLine>} */
    const files = new Map();
    sums.total.forEach((amount, site) => {
      const file = siteFiles[site];
      if (amount) files.set(file, (files.get(file) ?? new Map()).set(siteLines[site], site));
    });
    if (!files.size || (files.size === 1 && files.has(0))) {
      const why = files.size ? "No source lines: this code has no debug information." : "";
      fill(byId("source"), [make("p", "empty", why)]);
      return;
    }
    fill(byId("source"), [...files].flatMap(([file, lines]) => {
      const { path, text, note } = this.data.files[file];
      return [make("h3", "", path || "Unknown file"), ...note ? [make("p", "empty", note)] : [],
        this.makeListing(selected, sums, text, lines)];
    }));
  }

  /**
   * @param {import("./selection.js").Selected} selected
   * @param {number} label negative for none
   */
  show(selected, label) {
    const { labels, parents } = selected.tree;
    const { name, module } = this.data.labels[label] ?? { name: "No function", module: "" };
    byId("chosen").textContent = byId("chosen").title = name;
    byId("chosen-module").textContent = module;
    this.showNeighbours("callers", selected, (node) =>
      labels[node] === label ? labels[parents[node]] : -1);
    this.showNeighbours("callees", selected, (node) =>
      labels[parents[node]] === label ? labels[node] : -1);
    this.showSource(selected, label);
  }
}

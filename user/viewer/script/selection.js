// SPDX-License-Identifier: GPL-2.0
// The samples that the filters let through, added up.
import { commas, duration, make } from "./dom.js";

/**
 * @typedef {{from: number, to: number}} Range
 * @typedef {{by: "threads" | "cpus", id: number, name: string}} Row
 * @typedef {{range: Range | null, row: Row | null}} Filter
 */

export class Selected {
  /**
   * @param {import("./tree.js").Tree} tree
   * @param {import("./data.js").Samples} samples
   * @param {Filter} filter
   */
  constructor(tree, samples, { range, row }) {
    const { from, to } = range ?? { from: -Infinity, to: Infinity };
    const { count, timed, weighted, times, nodes, weights } = samples;
    const ids = row && samples[row.by];
    const self = new Float64Array(tree.count);
    for (let i = 0; i < count; i++) {
      const time = times[i];
      if (ids && ids[i] !== row.id) continue;
      if (timed) {
        const before = Math.max(0, weights[i] - 1000 * (time - from));
        self[nodes[i]] += Math.max(0, weights[i] - before - 1000 * Math.max(0, time - to));
      } else if (time >= from && time < to) {
        self[nodes[i]] += weighted ? weights[i] : 1;
      }
    }
    const total = self.slice();
    for (let node = tree.count - 1; node > 0; node--) total[tree.parents[node]] += total[node];
    this.tree = tree;
    this.timed = timed;
    this.unit = weighted ? "event" : "sample";
    this.self = self;
    this.total = total;
    this.all = total[0];
  }

  /**
   * Self and total by key. A sample counts once in a total, however often its stack has the key.
   * @param {number} size the number of keys
   * @param {(node: number) => number} keyOf negative for none
   */
  sum(size, keyOf) {
    const { count, ends } = this.tree;
    const self = new Float64Array(size);
    const total = new Float64Array(size);
    const countedUntil = new Uint32Array(size);
    for (let node = 0; node < count; node = this.total[node] ? node + 1 : ends[node]) {
      const key = keyOf(node);
      if (key < 0) continue;
      self[key] += this.self[node];
      if (node < countedUntil[key]) continue;
      total[key] += this.total[node];
      countedUntil[key] = ends[node];
    }
    return { self, total };
  }

  /** @param {number} amount */
  percent(amount) {
    return `${(this.all ? 100 * amount / this.all : 0).toFixed(2)}%`;
  }

  /** @param {number} amount */
  describe(amount) {
    const unit = amount === 1 ? this.unit : `${this.unit}s`;
    return this.timed ? duration(amount) : `${commas(amount)} ${unit}`;
  }

  /** @param {number} amount */
  cell(amount) {
    const cell = make("td", "share");
    if (!amount) return cell;
    cell.append(make("span", "", this.timed ? duration(amount) : commas(amount)), " ",
      make("b", "", this.percent(amount)));
    cell.style.setProperty("--share", this.percent(amount));
    return cell;
  }
}

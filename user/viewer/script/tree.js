// SPDX-License-Identifier: GPL-2.0
// The tree of calls, with a node for each source line on each path. Nodes are numbered
// depth first, so those from `node` up to `ends[node]` are it and all that it calls.
import { unpack } from "./data.js";

/** @typedef {Awaited<ReturnType<typeof loadTree>>} Tree */

/** @param {import("./data.js").Data} data */
export async function loadTree(data) {
  const { count } = data.nodes;
  const [distances, packedSites, siteLabels, siteFiles, siteLines] = await Promise.all([
    unpack(data.nodes.distances, new Uint32Array(count)),
    unpack(data.nodes.sites, new Uint32Array(count)),
    unpack(data.sites.labels, new Uint32Array(data.sites.count)),
    unpack(data.sites.files, new Uint32Array(data.sites.count)),
    unpack(data.sites.lines, new Uint32Array(data.sites.count)),
  ]);
  const sizes = new Uint32Array(count).fill(1);
  for (let i = count - 1; i > 0; i--) sizes[i - distances[i]] += sizes[i];

  const [renumbered, nextChild, parents, ends, sites, labels] =
    Array.from({ length: 6 }, () => new Uint32Array(count));
  for (let i = 0; i < count; i++) {
    const parent = i - distances[i];
    const node = nextChild[parent];
    nextChild[parent] += sizes[i];
    nextChild[i] = node + 1;
    renumbered[i] = node;
    parents[node] = renumbered[parent];
    ends[node] = node + sizes[i];
    sites[node] = packedSites[i];
    labels[node] = siteLabels[packedSites[i]];
  }
  return { count, renumbered, parents, ends, sites, labels, siteLabels, siteFiles, siteLines };
}

/** @param {import("./data.js").Label} label */
export function isFunction(label) {
  return label.kind === "user" || label.kind === "kernel";
}

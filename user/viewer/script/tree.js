// SPDX-License-Identifier: GPL-2.0
// The tree of calls, with a node for each source line on each path. Nodes are numbered
// depth first, so those from `node` up to `ends[node]` are it and all that it calls.
import { unpack } from "./data.js";

/** @typedef {Awaited<ReturnType<typeof loadTree>>} Tree */

/** @param {import("./data.js").Data} data */
export async function loadTree(data) {
  const { count } = data.nodes;
  const [distances, packedPlaces, placeLabels, placeFiles, placeLines] = await Promise.all([
    unpack(data.nodes.distances, new Uint32Array(count)),
    unpack(data.nodes.places, new Uint32Array(count)),
    unpack(data.places.labels, new Uint32Array(data.places.count)),
    unpack(data.places.files, new Uint32Array(data.places.count)),
    unpack(data.places.lines, new Uint32Array(data.places.count)),
  ]);
  const sizes = new Uint32Array(count).fill(1);
  for (let i = count - 1; i > 0; i--) sizes[i - distances[i]] += sizes[i];

  const [renumbered, nextChild, parents, ends, places, labels] =
    Array.from({ length: 6 }, () => new Uint32Array(count));
  for (let i = 0; i < count; i++) {
    const parent = i - distances[i];
    const node = nextChild[parent];
    nextChild[parent] += sizes[i];
    nextChild[i] = node + 1;
    renumbered[i] = node;
    parents[node] = renumbered[parent];
    ends[node] = node + sizes[i];
    places[node] = packedPlaces[i];
    labels[node] = placeLabels[packedPlaces[i]];
  }
  return { count, renumbered, parents, ends, places, labels, placeLabels, placeFiles, placeLines };
}

/** @param {import("./data.js").Label} label */
export function isFunction(label) {
  return label.kind === "user" || label.kind === "kernel";
}

// SPDX-License-Identifier: GPL-2.0
// What export/html_data.c puts in the page. Times are microseconds from the collection's start.

/**
 * @typedef {string} Column varints, deflated, in base 64
 *
 * @typedef {object} Summary
 * @property {string} title
 * @property {string[]} headline
 * @property {[string, string][]} metadata
 * @property {string[]} warnings
 * @property {number} duration
 * @property {{time: number, text: string}[]} marks
 * @property {{start: number, end: number}[]} pauses
 *
 * @typedef {object} PackedEvent its samples, in order of time
 * @property {string} name
 * @property {boolean} timed each is an interval that ends at its time
 * @property {boolean} weighted each has its own period
 * @property {number} count
 * @property {Column} steps from the time of the one before
 * @property {Column} threads
 * @property {Column} cpus
 * @property {Column} nodes
 * @property {Column} weights the nanoseconds of each interval, or the period of each sample
 *
 * @typedef {object} Label a function, a process, the root, or the missing end of a stack
 * @property {string} name
 * @property {string} module
 * @property {"root" | "process" | "truncated" | "user" | "kernel"} kind
 * @property {boolean} unnamed
 *
 * @typedef {object} Data
 * @property {Summary} summary
 * @property {PackedEvent[]} events
 * @property {{name: string, tid: number, pid: number, host: string}[]} threads
 * @property {string[]} cores the type of each CPU of a hybrid machine
 * @property {Label[]} labels
 * @property {{path: string, text: Record<number, string>, note: string}[]} files
 * @property {{count: number, labels: Column, files: Column, lines: Column}} sites each is a
 *   label at one source line
 * @property {{count: number, distances: Column, sites: Column}} nodes each with the
 *   distance back to its parent
 */

/**
 * @template {Uint16Array | Uint32Array | Float64Array} Values
 * @param {Column} column
 * @param {Values} values
 */
export async function unpack(column, values) {
  const text = atob(column);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const [buffer] = await Promise.all([
    new Response(inflater.readable).arrayBuffer(), writer.write(deflated), writer.close(),
  ]);
  const bytes = new Uint8Array(buffer);
  for (let i = 0, at = 0; i < values.length; i++) {
    let value = 0;
    let scale = 1;
    for (; bytes[at] > 127; scale *= 128) value += (bytes[at++] - 128) * scale;
    values[i] = value + bytes[at++] * scale;
  }
  return values;
}

/** @typedef {Awaited<ReturnType<typeof loadSamples>>} Samples */

/**
 * @param {PackedEvent} event
 * @param {Uint32Array} renumbered the tree's number for each node of the page's
 */
export async function loadSamples(event, renumbered) {
  const { count, timed, weighted } = event;
  const [times, threads, cpus, nodes, weights] = await Promise.all([
    unpack(event.steps, new Float64Array(count)),
    unpack(event.threads, new Uint32Array(count)),
    unpack(event.cpus, new Uint16Array(count)),
    unpack(event.nodes, new Uint32Array(count)),
    unpack(event.weights, new Float64Array(timed || weighted ? count : 0)),
  ]);
  for (let i = 1; i < count; i++) times[i] += times[i - 1];
  for (let i = 0; i < count; i++) nodes[i] = renumbered[nodes[i]];
  return { count, timed, weighted, times, threads, cpus, nodes, weights };
}

// SPDX-License-Identifier: GPL-2.0
// The timeline's rows: how much each thread or CPU had in each slice of time.

const MAX_TRACKS = 256;
const SAMPLES_PER_SLICE = 6;
const MIN_SLICES = 24;

/** The ids of the tracks that are not one thread's or CPU's. */
export const EVERYTHING = -1;
export const THE_REST = -2;

/** @typedef {{id: number, slices: Float64Array, scale: number}} Track */

/**
 * @param {Float64Array} slices
 * @param {number} start in slices
 * @param {number} end in slices
 */
function addInterval(slices, start, end) {
  const last = Math.min(end, slices.length);
  for (let slice = Math.max(0, Math.floor(start)); slice < last; slice++) {
    slices[slice] += Math.min(end, slice + 1) - Math.max(start, slice);
  }
}

/**
 * @param {import("./data.js").Samples} samples
 * @param {"threads" | "cpus"} by
 * @param {import("./selection.js").Range} view
 * @param {number} mostSlices
 * @returns {Track[]}
 */
export function sliceTracks(samples, by, { from, to }, mostSlices) {
  const { count, timed, weighted, times, weights } = samples;
  const ids = samples[by];
  /** @type {number[]} */
  const amounts = [];
  let inView = 0;
  for (let i = 0; i < count; i++) {
    while (amounts.length <= ids[i]) amounts.push(0);
    amounts[ids[i]] += timed || weighted ? weights[i] : 1;
    if (times[i] >= from && times[i] < to) inView++;
  }
  const busy = [...amounts.keys()].filter((id) => amounts[id]);
  busy.sort((a, b) => amounts[b] - amounts[a]);
  const shown = busy.slice(0, MAX_TRACKS);
  if (by === "cpus") shown.sort((a, b) => a - b);
  if (busy.length > MAX_TRACKS) shown.push(THE_REST);

  const enough = timed ? mostSlices : Math.max(MIN_SLICES, inView / SAMPLES_PER_SLICE);
  const size = Math.ceil(Math.min(mostSlices, enough));
  const rows = shown.map(() => new Float64Array(size));
  const rowOf = amounts.map(() => rows[rows.length - 1]);
  shown.slice(0, MAX_TRACKS).forEach((id, row) => { rowOf[id] = rows[row]; });
  const perTime = size / (to - from);
  for (let i = 0; i < count; i++) {
    const end = (times[i] - from) * perTime;
    if (timed) addInterval(rowOf[ids[i]], end - weights[i] / 1000 * perTime, end);
    else if (end >= 0 && end < size) rowOf[ids[i]][Math.floor(end)] += weighted ? weights[i] : 1;
  }

  const sums = new Float64Array(size).map((_, at) => rows.reduce((sum, row) => sum + row[at], 0));
  const scale = Math.max(...rows.slice(0, MAX_TRACKS).map((row) => Math.max(...row)));
  return [
    { id: EVERYTHING, slices: sums, scale: Math.max(...sums) },
    ...shown.map((id, row) => ({ id, slices: rows[row], scale })),
  ];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Track} track
 * @param {string} colour
 */
export function paintTrack(canvas, { slices, scale }, colour) {
  const { width, height } = canvas;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = colour;
  context.globalAlpha = 0.75;
  context.beginPath();
  slices.forEach((amount, slice) => {
    if (!amount) return;
    const left = Math.round(slice * width / slices.length);
    const right = Math.round((slice + 1) * width / slices.length);
    const tall = Math.ceil(Math.min(1, amount / scale) * (height - 2));
    context.rect(left, height - tall, right - left, tall);
  });
  context.fill();
}

// SPDX-License-Identifier: GPL-2.0
// The collection's metadata and warnings.
import { byId, fill, make } from "./dom.js";

/** @param {import("./data.js").Summary} summary */
export function showSummary({ title, headline, metadata, warnings }) {
  document.title = `${title} - sep`;
  byId("title").textContent = title;
  byId("headline").textContent = headline.filter(Boolean).join(" · ");
  fill(byId("metadata"),
    metadata.flatMap(([key, text]) => [make("dt", "", key), make("dd", "", text)]));
  fill(byId("warnings"), warnings.map((text) => make("li", "", text)));
}

// SPDX-License-Identifier: GPL-2.0
import { byId, fill, make } from "./dom.js";

/** @param {import("./data.js").Summary} summary */
export function showSummary({ title, headline, facts, warnings }) {
  document.title = `${title} - sep`;
  byId("title").textContent = title;
  byId("headline").textContent = headline.filter(Boolean).join(" · ");
  fill(byId("facts"), facts.flatMap(([key, text]) => [make("dt", "", key), make("dd", "", text)]));
  fill(byId("warnings"), warnings.map((text) => make("li", "", text)));
}

// SPDX-License-Identifier: GPL-2.0
// Parses Node.js's own modules with its own copy of Acorn, and keeps some of the trees.
'use strict';
const acorn = require('internal/deps/acorn/acorn/dist/acorn');

const sources = Object.values(process.binding('natives')).filter(text => text?.length < 100000);
const options = { ecmaVersion: 'latest', allowReturnOutsideFunction: true, locations: true };
const trees = [];

function main() {
  const start = process.cpuUsage();

  for (let i = 0; process.cpuUsage(start).user < 1.2e6; i++) {
    try {
      trees[i % 50] = acorn.parse(sources[i % sources.length], options);
    } catch (error) {
      if (!(error instanceof SyntaxError))
        throw error;
    }
    if (i % 40 === 0)
      globalThis.gc?.();
  }
}

main();

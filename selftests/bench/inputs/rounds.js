// SPDX-License-Identifier: GPL-2.0
// For each line, one round of the library's own code. It prints the seconds that it took.
const assert = require("assert");
const readline = require("readline");
const util = require("util");

function tree(depth) {
	return depth ? { depth, left: tree(depth - 1), right: [tree(depth - 1)] } : "leaf";
}

function one_round() {
	for (let i = 0; i < 4; i++) {
		assert.deepStrictEqual(tree(9), tree(9));
		util.inspect(tree(9), { depth: null });
	}
}

readline.createInterface({ input: process.stdin }).on("line", () => {
	const start = performance.now();

	one_round();
	console.log((performance.now() - start) / 1000);
});

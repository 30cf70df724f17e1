// SPDX-License-Identifier: GPL-2.0
// Calls, objects, text, regular expressions and native code.
const zlib = require("zlib");

function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function round(number) {
	const rows = Array.from({ length: 20000 }, (_, i) => ({ id: i, name: `row ${i * number % 977}` }));
	const text = JSON.stringify(rows.sort((a, b) => a.name < b.name ? -1 : 1));
	const counts = new Map();

	for (const word of text.match(/\w+/g))
		counts.set(word, (counts.get(word) || 0) + 1);
	zlib.deflateSync(text);
	return JSON.parse(text).length + counts.size + fibonacci(30);
}

for (let number = 1; number <= 25; number++)
	round(number);

// SPDX-License-Identifier: GPL-2.0
// Runs five functions in turn, and prints the seconds of this thread's CPU time that each took.
// With "wait" it first prints a line, and waits for one.
'use strict';
const fs = require('fs');

// A virtual machine can hold back 60 ms of timer interrupts while this clock runs on.
const SECONDS = 4;
const ROUNDS = 8;
const clock = fs.openSync('/proc/thread-self/schedstat');
const text = Buffer.alloc(64);

function now() {
  process.cpuUsage(); // which brings the thread's total up to date
  return parseInt(text.latin1Slice(0, fs.readSync(clock, text, 0, text.length, 0))) / 1e9;
}

function inlined(x) {
  for (let i = 0; i < 300; i++)
    x = (x * 31 + i) % 1000003;
  return x;
}

function inliner() {
  let x = 1;
  for (let i = 0; i < 4000; i++)
    x = inlined(x);
  return x;
}

class Shape {
  allocates() {
    for (let i = 0; i < 500000; i++)
      this.last = { i, list: [i, i] };
  }
}

Shape.prototype.matches = function () {
  for (let i = 0; i < 1000; i++)
    this.found = /(a|b)+c\d/.test('ababababababababababababababababababababababababcx');
};

const numbers = Array.from({ length: 30000 }, (_, i) => i);

function größe() {
  let sum = 0;
  for (let i = 0; i < 500; i++)
    sum += numbers.indexOf(29000 + i);
  return sum;
}

async function awaits() {
  let x = await 1;
  for (let i = 0; i < 1000000; i++)
    x = (x * 31 + i) % 1000003;
  return x;
}

async function main() {
  const shape = new Shape();
  const parts = [
    ['inlined', 0.3, inliner],
    ['allocates', 0.2, shape.allocates],
    ['Shape.matches', 0.15, shape.matches],
    ['größe', 0.25, größe],
    ['awaits', 0.1, awaits],
  ];
  const seconds = {};

  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, share, part] of parts) {
      const start = now();
      let taken;

      do
        await part.call(shape);
      while ((taken = now() - start) < share * SECONDS / ROUNDS);
      seconds[name] = (seconds[name] ?? 0) + taken;
    }
  }
  console.log(JSON.stringify(seconds));
}

if (process.argv.includes('wait')) {
  fs.writeSync(1, 'ready\n');
  fs.readSync(0, text);
}
main();
